//! Home-made Python environments, as users bring them.

mod combined;
mod scores;
#[cfg(unix)]
mod stopping;
mod what_users_bring;

use std::fs;

use crate::Desk;

/// A desk with the files of `tests/python/cases`.
fn desk() -> Desk {
    let desk = Desk::new();
    let cases = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/python/cases")).unwrap();
    for case in cases.map(|case| case.unwrap().path()).filter(|path| path.is_file()) {
        fs::copy(&case, desk.path("").join(case.file_name().unwrap())).unwrap();
    }
    desk
}

/// The process of each copy in `hurried.py` that has logged `event`.
fn logged(desk: &Desk, event: &str) -> Vec<i32> {
    let life = fs::read_to_string(desk.path("life.txt")).unwrap_or_default();
    life.lines().filter_map(|line| line.strip_prefix(event)?.trim().parse().ok()).collect()
}
