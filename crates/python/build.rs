//! Puts the Python side of the link where maturin takes it for the wheel.

use std::{env, fs, io, path::Path};

const LINK: &str = "../envs/src/gym/bellows_link";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LINK}");
    let out = env::var_os("OUT_DIR").expect("cargo names the folder");
    for entry in fs::read_dir(LINK)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "py") {
            fs::copy(entry.path(), Path::new(&out).join(entry.file_name()))?;
        }
    }
    Ok(())
}
