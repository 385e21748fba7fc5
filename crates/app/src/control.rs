//! What steers work from outside, and who hears of it.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// Hears the sentences that are meant for a person.
pub type Listener = Arc<dyn Fn(String) + Send + Sync>;

/// By default nothing stops the work, it has one core, and nobody listens.
#[derive(Clone, Default)]
pub struct Control {
    /// Asks the work to stop and save.
    pub stop: Arc<AtomicBool>,
    /// Set as well when nobody is waiting for a result.
    pub unattended: Arc<AtomicBool>,
    cores: usize,
    listener: Option<Listener>,
}

impl Control {
    pub fn stopped_by(stop: &Arc<AtomicBool>) -> Self {
        Self { stop: Arc::clone(stop), ..Self::default() }
    }

    /// With all cores, or at most `limit`.
    pub fn with_cores(self, limit: Option<u64>) -> Self {
        let all = std::thread::available_parallelism().map_or(1, usize::from);
        Self { cores: limit.map_or(all, |limit| all.min(limit as usize)), ..self }
    }

    pub fn with_listener(self, listener: Listener) -> Self {
        Self { listener: Some(listener), ..self }
    }

    pub fn cores(&self) -> usize {
        self.cores.max(1)
    }

    pub fn note(&self, text: impl Display) {
        self.listener.iter().for_each(|listener| listener(text.to_string()));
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
