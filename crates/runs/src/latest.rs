//! Opening a run's folder: by its path, or as the one that was started last.

use std::{
    cmp::Reverse,
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};

use crate::{
    FolderError, RunFolder,
    folder::{HOME, LOCK, NAME_TIME, STARTED},
    logs::first_wall_time,
    read_limited,
};

impl RunFolder {
    /// Opens the run in `path`. The word `latest` means the one last started under `runs/`,
    /// at any depth but not within a study or a search.
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        Self::open_marked(path, &[Self::CONFIG])
    }

    /// [`open`](Self::open) for a folder that holds any of the files `marks`.
    pub fn open_marked(path: &Path, marks: &[&str]) -> Result<Self, FolderError> {
        if is_marked(path, marks) {
            Ok(Self(path.into()))
        } else if path == Path::new("latest") {
            find(Path::new(HOME), marks).map(Self).ok_or(FolderError::NoRuns)
        } else {
            Err(FolderError::NotARun(path.into()))
        }
    }
}

/// Whether `folder` holds any of the files `marks`.
fn is_marked(folder: &Path, marks: &[&str]) -> bool {
    marks.iter().any(|mark| folder.join(mark).exists())
}

/// Of the folders under `home` that hold any of `marks`, the one that was started last.
fn find(home: &Path, marks: &[&str]) -> Option<PathBuf> {
    // Bellows made it and it is no run, so it is a study or a search and the runs in it are seeds.
    let holds_seeds = |folder: &Path| {
        (is_marked(folder, marks) || is_marked(folder, &[STARTED, LOCK]))
            && !is_marked(folder, &[RunFolder::CONFIG])
    };
    let marked = walk(home, holds_seeds).into_iter().filter(|folder| is_marked(folder, marks));
    // A copy has the start of its original, which is the older folder.
    marked.max_by_key(|folder| (started(folder), Reverse((made(folder), folder.clone()))))
}

/// `top` and the folders under it, each once, without looking into those that are `closed`.
fn walk(top: &Path, closed: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let Ok(real_top) = top.canonicalize() else { return Vec::new() };
    let (mut found, mut ahead) = (Vec::new(), vec![top.to_path_buf()]);
    let mut seen = HashSet::new();
    while let Some(folder) = ahead.pop() {
        let entries = (!closed(&folder)).then(|| fs::read_dir(&folder).ok()).flatten();
        for entry in entries.into_iter().flatten().flatten() {
            let Some(kind) = entry.file_type().ok().filter(|kind| !kind.is_file()) else {
                continue;
            };
            let Ok(real) = entry.path().canonicalize() else { continue };
            // A link to within `top` could get round `closed`, and one to above it leads everywhere.
            let leads_back = real.starts_with(&real_top) || real_top.starts_with(&real);
            if real.is_dir() && !(kind.is_symlink() && leads_back) && seen.insert(real) {
                ahead.push(entry.path());
            }
        }
        found.push(folder);
    }
    found
}

/// The recorded start. For a folder from before there was one, the best evidence that an edit
/// leaves alone: its first event, the time in its name, its seeds' first event, or its own age.
fn started(folder: &Path) -> Option<Timestamp> {
    let recorded = || {
        let bytes = read_limited(&folder.join(STARTED), 1).ok()?;
        str::from_utf8(&bytes).ok()?.trim_start_matches('\u{feff}').trim().parse().ok()
    };
    let of_seeds = || walk(folder, |_| false).iter().filter_map(|seed| first_event(seed)).min();
    recorded()
        .or_else(|| first_event(folder))
        .or_else(|| time_in_name(folder.file_name()?.to_str()?))
        .or_else(of_seeds)
        .or_else(|| made(folder)?.try_into().ok())
}

fn first_event(folder: &Path) -> Option<Timestamp> {
    let since_1970 = SignedDuration::try_from_secs_f64(first_wall_time(folder)?).ok()?;
    Timestamp::from_duration(since_1970).ok()
}

/// The time in a name from [`RunFolder::new_name`]. A later attempt counts as an instant later.
fn time_in_name(name: &str) -> Option<Timestamp> {
    let at_end = |name: &str| {
        let time = name.get(name.len().checked_sub("YYYYMMDD-HHMMSS".len())?..)?;
        TimeZone::system().to_timestamp(DateTime::strptime(NAME_TIME, time).ok()?).ok()
    };
    at_end(name).or_else(|| {
        let (name, attempt) = name.rsplit_once('-')?;
        at_end(name)?.checked_add(SignedDuration::from_nanos(attempt.parse().ok()?)).ok()
    })
}

/// When `folder` came to be. Where the system does not say, its lock does, which is never written.
fn made(folder: &Path) -> Option<SystemTime> {
    let own = folder.metadata().ok()?;
    let locked = || folder.join(LOCK).metadata()?.modified();
    own.created().or_else(|_| locked()).or_else(|_| own.modified()).ok()
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::{Logs, tensorboard::Event};

    const MARKS: [&str; 2] = [RunFolder::CONFIG, "study.toml"];

    struct Desk(TempDir);

    impl Desk {
        fn new() -> Self {
            Self(TempDir::new().unwrap())
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().join("runs").join(name)
        }

        fn start(&self, name: &str, mark: &str) {
            RunFolder::create_at(&self.path(name), &[(mark, b"")]).unwrap();
        }

        fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            fs::write(self.path(name), bytes).unwrap();
        }

        /// A run without a recorded start, whose events began at `wall_time`.
        fn old_run(&self, name: &str, wall_time: f64) {
            let mut header = Vec::new();
            Event::header(wall_time).frame(&mut header);
            self.write(&format!("{name}/events.out.tfevents.{wall_time:.0}.bellows"), header);
            self.write(&format!("{name}/config.toml"), "");
        }

        #[track_caller]
        fn assert_latest(&self, name: &str) {
            assert_eq!(find(&self.path(""), &MARKS), Some(self.path(name)));
        }
    }

    #[test]
    fn the_last_start_counts_whatever_is_edited_or_copied() {
        let desk = Desk::new();
        assert_eq!(find(&desk.path(""), &MARKS), None);
        desk.start("z", MARKS[0]);
        desk.start("sweep/a", MARKS[0]);
        for name in [STARTED, MARKS[0], LOCK] {
            let bytes = |run: &str| fs::read(desk.path(run).join(name)).unwrap();
            desk.write(&format!("z/{name}"), bytes("z"));
            desk.write(&format!("z-copy/{name}"), bytes("z"));
            desk.write(&format!("sweep/a-copy/{name}"), bytes("sweep/a"));
        }
        desk.assert_latest("sweep/a");
        desk.start("z/tuned", MARKS[0]);
        desk.assert_latest("z/tuned");
    }

    #[test]
    fn a_seed_is_never_the_latest() {
        let desk = Desk::new();
        desk.start("run", MARKS[0]);
        desk.start("study", MARKS[1]);
        desk.start("study/arm-1/seed-0", MARKS[0]);
        desk.assert_latest("study");
        assert_eq!(find(&desk.path(""), &MARKS[..1]), Some(desk.path("run")));
    }

    #[test]
    #[cfg(unix)]
    fn links_are_followed_out_but_not_round_or_into_a_study() {
        let desk = Desk::new();
        let link = |to: &str, name: &str| std::os::unix::fs::symlink(to, desk.path(name)).unwrap();
        desk.start("study", MARKS[1]);
        desk.start("study/arm-1/seed-0", MARKS[0]);
        desk.start("../disk/run", MARKS[0]);
        for (to, name) in [(".", "here"), ("..", "up"), ("self", "self"), ("study/arm-1", "arm")] {
            link(to, name);
        }
        desk.assert_latest("study");
        link("../disk", "more");
        link(".", "more/again");
        desk.assert_latest("more/run");
    }

    #[test]
    fn older_folders_go_by_their_events_and_names() {
        let desk = Desk::new();
        // In September 2001.
        desk.old_run("a", 1_000_000_000.4);
        desk.old_run("b", 1_000_000_000.2);
        Logs::open(&RunFolder::open(&desk.path("b")).unwrap(), &[], None).unwrap();
        desk.write("study-dqn-20010101-120000/study.toml", "");
        desk.assert_latest("a");
        for name in ["study-dqn-20020101-120000", "study-dqn-20020101-120000-2"] {
            desk.write(&format!("{name}/study.toml"), "");
            desk.assert_latest(name);
        }
        // In November 2004, and in May 2033.
        desk.write("mine/study.toml", "");
        desk.old_run("mine/arm-1/seed-0", 1.1e9);
        desk.old_run("mine/arm-1/seed-1", 2e9);
        desk.assert_latest("mine");
        desk.old_run("c", 1.2e9);
        desk.assert_latest("c");
    }

    #[test]
    fn a_start_that_a_kill_left_behind_does_not_occupy_a_folder() {
        let desk = Desk::new();
        desk.write("run/started.txt", "2001-01-01T00:00:00Z");
        let taken = RunFolder::create_at(&desk.path("run"), &[]);
        assert!(matches!(taken, Err(FolderError::Occupied(_))));
        desk.write("run/lock", "");
        desk.write("run/started.txt.partial", "20");
        desk.start("earlier", MARKS[0]);
        desk.start("run", MARKS[0]);
        desk.assert_latest("run");
    }
}
