//! Progress as a few plain lines, for logs and pipes.

use std::{
    io,
    time::{Duration, Instant},
};

use bellows_algos::{Event, Progress, Sink};

use super::text;

/// The pause between lines doubles up to this, so that a long run stays brief.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Plain {
    metric_names: Vec<&'static str>,
    printed_at: Instant,
    /// The counts at the last line.
    printed: Progress,
    pause: Duration,
    metrics: Vec<Option<f64>>,
    validation: Option<f64>,
}

impl Plain {
    pub fn new(metric_names: Vec<&'static str>, from: Progress) -> Self {
        Self {
            metric_names,
            printed_at: Instant::now(),
            printed: from,
            pause: Duration::from_secs(1),
            metrics: Vec::new(),
            validation: None,
        }
    }

    fn print(&mut self, progress: &Progress) {
        let episodes = progress.episodes - self.printed.episodes;
        let mean = (episodes > 0)
            .then(|| (progress.total_score - self.printed.total_score) / episodes as f64);
        let speed =
            (progress.steps - self.printed.steps) as f64 / self.printed_at.elapsed().as_secs_f64();
        let values = [("return", mean), ("validation", self.validation)]
            .into_iter()
            .chain(self.metric_names.iter().copied().zip(self.metrics.iter().copied()))
            .filter_map(|(name, value)| Some(format!("  {name} {}", text::number(value?))));
        text::note(format_args!(
            "step {}{}  {speed:.0} steps/s",
            text::count(progress.steps),
            String::from_iter(values)
        ));

        (self.printed_at, self.printed) = (Instant::now(), *progress);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
    }
}

impl Sink for Plain {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Episode(_) => {}
            Event::Metrics(values) => values.clone_into(&mut self.metrics),
            Event::Validation(verdict) => self.validation = Some(verdict.mean),
        }
        if self.printed_at.elapsed() >= self.pause {
            self.print(progress);
        }
        Ok(())
    }
}
