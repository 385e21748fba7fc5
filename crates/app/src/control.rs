//! What steers work from outside: signals, and the cores that it may use.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

/// By default nothing stops the work, and it has one core.
#[derive(Clone, Default)]
pub struct Control {
    /// Asks the work to stop and save.
    pub stop: Arc<AtomicBool>,
    /// Set as well when nobody is waiting for a result.
    unattended: Arc<AtomicBool>,
    cores: usize,
}

impl Control {
    /// Has Ctrl-C, SIGTERM and a hang-up stop the work, in place of ending the process.
    pub fn by_signals() -> io::Result<Self> {
        let control = Self::default();
        let mut farewells = vec![SIGTERM];
        #[cfg(unix)]
        farewells.extend(Some(signal_hook::consts::SIGHUP).filter(|&signal| !is_ignored(signal)));
        for signal in farewells {
            flag::register(signal, Arc::clone(&control.unattended))?;
            flag::register(signal, Arc::clone(&control.stop))?;
        }
        flag::register(SIGINT, Arc::clone(&control.stop))?;
        Ok(control)
    }

    /// With all cores, or at most `limit`.
    pub fn with_cores(self, limit: Option<u64>) -> Self {
        let all = std::thread::available_parallelism().map_or(1, usize::from);
        Self { cores: limit.map_or(all, |limit| all.min(limit as usize)), ..self }
    }

    pub fn cores(&self) -> usize {
        self.cores.max(1)
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Lets work go on after a stop, unless nobody would see it. Returns whether it may.
    pub fn release(&self) -> bool {
        self.stop.store(false, Ordering::SeqCst);
        self.stop.fetch_or(self.unattended.load(Ordering::SeqCst), Ordering::SeqCst);
        !self.is_stopped()
    }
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
