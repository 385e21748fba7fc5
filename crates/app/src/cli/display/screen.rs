//! A run on the terminal: as the dashboard if there can be one, or else as plain lines.

use std::io;

use bellows_algos::{Budget, Event, Progress, Sink};

use super::{dashboard::Dashboard, plain::Plain};
use crate::{control::Control, run::Observer};

pub struct Screen {
    control: Control,
    wants_dashboard: bool,
    dashboard: Option<Dashboard>,
    plain: Plain,
}

impl Screen {
    pub fn new(control: &Control, wants_dashboard: bool) -> Self {
        let plain = Plain::new(Vec::new(), Progress::default());
        Self { control: control.clone(), wants_dashboard, dashboard: None, plain }
    }
}

impl Sink for Screen {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        match &mut self.dashboard {
            Some(dashboard) => dashboard.record(progress, event),
            None => self.plain.record(progress, event),
        }
    }
}

impl Observer for Screen {
    fn begin(
        &mut self,
        title: String,
        metrics: &[&'static str],
        budget: Budget,
        from: &Progress,
    ) -> io::Result<()> {
        self.plain = Plain::new(metrics.into(), *from);
        self.dashboard = (self.wants_dashboard && Dashboard::is_possible())
            .then(|| Dashboard::open(title, metrics, budget, from, &self.control.stop))
            .transpose()?;
        Ok(())
    }

    fn trained(&mut self, progress: &Progress, was_stopped: bool) {
        self.dashboard.take_if(|_| was_stopped);
        self.dashboard.iter_mut().for_each(|dashboard| dashboard.complete(progress));
    }

    fn end(&mut self, headline: &str) {
        if let Some(dashboard) = self.dashboard.take() {
            dashboard.hold(headline);
            self.control.release();
        }
    }

    fn fills_screen(&self) -> bool {
        self.dashboard.is_some()
    }
}
