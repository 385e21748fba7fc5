//! Compiles and runs exports, and compares what they do with what their policies say.

mod agreement;
mod edges;
#[path = "../harness/mod.rs"]
mod harness;
mod random;
mod reference;
mod sampling;

use std::{fs, path::PathBuf};

use bellows_export::Policy;
use tempfile::TempDir;

/// A policy written in every format.
struct Files {
    onnx: PathBuf,
    rust: PathBuf,
    c: PathBuf,
    _folder: TempDir,
}

impl Files {
    fn new(policy: &Policy, name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [onnx, rust, c] = ["p.onnx", "p.rs", "p.h"].map(|file| folder.path().join(file));
        fs::write(&onnx, policy.onnx()).unwrap();
        fs::write(&rust, policy.rust()).unwrap();
        fs::write(&c, policy.c(name)).unwrap();
        Self { onnx, rust, c, _folder: folder }
    }
}
