//! Compiles and runs exports, and compares what they do with what their policies say.

mod agreement;
mod combined;
mod edges;
mod examples;
mod fields;
#[path = "../harness/mod.rs"]
mod harness;
mod random;
mod reference;
mod sampling;
mod trunk;

use std::{fs, path::PathBuf};

use bellows_policy::{
    Description,
    export::{Example, Export},
};
use tempfile::TempDir;

/// Tries to leave a comment in each language, and to be taken for a template's marks.
const TITLE: &str = "a \"b\" */ /* ??/\n#error no\r```\ncompile_error!(); é \u{202e}\0 $@ {x} \\";

/// A policy written in every format.
struct Files {
    onnx: PathBuf,
    rust: PathBuf,
    c: PathBuf,
    _folder: TempDir,
}

impl Files {
    fn new(policy: &Description, name: &str) -> Self {
        Self::with_examples(policy, name, &[])
    }

    fn with_examples(policy: &Description, name: &str, examples: &[Example]) -> Self {
        let export = Export::new(policy, TITLE, random::TANH, examples.into()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let [onnx, rust, c] = ["p.onnx", "p.rs", "p.h"].map(|file| folder.path().join(file));
        fs::write(&onnx, export.onnx()).unwrap();
        fs::write(&rust, export.rust()).unwrap();
        fs::write(&c, export.c(name)).unwrap();
        Self { onnx, rust, c, _folder: folder }
    }
}
