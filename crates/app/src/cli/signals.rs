//! Letting signals stop the work, in place of ending the process.

use std::{io, sync::Arc};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

use super::print;
use crate::control::Control;

/// A control that Ctrl-C, SIGTERM and a hang-up stop, and whose notes are printed.
pub fn control() -> io::Result<Control> {
    let control = Control::default().with_listener(Arc::new(print::note));
    let mut farewells = vec![SIGTERM];
    #[cfg(unix)]
    farewells.extend(Some(signal_hook::consts::SIGHUP).filter(|&signal| !is_ignored(signal)));
    #[cfg(windows)]
    farewells.push(signal_hook::consts::SIGBREAK);
    for signal in farewells {
        flag::register(signal, Arc::clone(&control.unattended))?;
        flag::register(signal, Arc::clone(&control.stop))?;
    }
    flag::register(SIGINT, Arc::clone(&control.stop))?;
    Ok(control)
}

/// Under `nohup` a hang-up is ignored, and must stay so.
#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe call reads a signal's disposition")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
