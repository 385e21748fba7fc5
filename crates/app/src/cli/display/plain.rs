//! Progress as a few plain lines, for logs and pipes.

use std::{io, time::Instant};

use bellows_algos::{Event, Progress, Sink};

use super::plots::is_shown;
use crate::{cli::print, heartbeat::Heartbeat, text};

pub struct Plain {
    metric_names: Vec<&'static str>,
    heartbeat: Heartbeat,
    /// The counts at the last line, and its time.
    printed: (Progress, Instant),
    metrics: Vec<Option<f64>>,
    validation: Option<f64>,
    /// While a validation is under way, the pace of its own lines.
    validating: Option<Heartbeat>,
}

impl Plain {
    pub fn new(metric_names: Vec<&'static str>, from: Progress) -> Self {
        Self {
            metric_names,
            heartbeat: Heartbeat::default(),
            printed: (from, Instant::now()),
            metrics: Vec::new(),
            validation: None,
            validating: None,
        }
    }

    fn show_training(&mut self, progress: &Progress) {
        if self.heartbeat.beats() {
            let (before, then) = std::mem::replace(&mut self.printed, (*progress, Instant::now()));
            let episodes = progress.episodes - before.episodes;
            let mean = (episodes > 0)
                .then(|| (progress.total_score - before.total_score) / episodes as f64);
            let speed = (progress.steps - before.steps) as f64 / then.elapsed().as_secs_f64();
            let values = [("return", mean), ("validation", self.validation)]
                .into_iter()
                .chain(self.metric_names.iter().copied().zip(self.metrics.iter().copied()))
                .filter(|(name, _)| is_shown(name))
                .filter_map(|(name, value)| Some(format!("  {name} {}", text::number(value?))));
            print::note(format_args!(
                "step {}{}  {speed:.0} steps/s",
                text::count(progress.steps),
                String::from_iter(values)
            ));
        }
    }

    /// The first validation is announced, and any other once it has taken a while.
    fn show_validating(&mut self, progress: &Progress, steps: u64) {
        let line = || format!("step {}  validating", text::count(progress.steps));
        if self.validating.is_none() && self.validation.is_none() {
            print::note(line());
        }
        if self.validating.get_or_insert_default().beats() {
            print::note(format_args!("{}, {} steps so far", line(), text::count(steps)));
        }
    }
}

impl Sink for Plain {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Episode(..) | Event::Kept(_) => {}
            Event::Metrics(values) => {
                self.metrics.resize(values.len(), None);
                let shown = self.metrics.iter_mut().zip(values);
                shown.for_each(|(shown, value)| *shown = value.or(*shown));
            }
            Event::Validating(steps) => self.show_validating(progress, steps),
            Event::Validation(verdict) => {
                (self.validation, self.validating) = (Some(verdict.mean), None)
            }
        }
        if self.validating.is_none() {
            self.show_training(progress);
        }
        Ok(())
    }
}
