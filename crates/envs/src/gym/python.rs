//! Which Python the workers run.

use std::{
    ffi::OsString,
    process::{Command, Stdio},
    sync::LazyLock,
};

/// On Windows `python3` is seldom there, and `python` may be a stub that only points to the Store.
static USUAL: LazyLock<&str> = LazyLock::new(|| match cfg!(windows) {
    true => ["python", "py"].into_iter().find(|name| runs(name)).unwrap_or("python"),
    false => "python3",
});

/// `$BELLOWS_PYTHON`, or else the system's usual name.
pub(super) fn program() -> OsString {
    let chosen = std::env::var_os("BELLOWS_PYTHON").filter(|name| !name.is_empty());
    chosen.unwrap_or_else(|| (*USUAL).into())
}

fn runs(name: &str) -> bool {
    let output = Command::new(name).args(["-c", "pass"]).stdin(Stdio::null()).output();
    output.is_ok_and(|output| output.status.success())
}
