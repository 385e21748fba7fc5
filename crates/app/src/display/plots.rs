//! Turning a run's events into evenly spaced points.
//!
//! Burn's x axis counts the points that it is sent, and its queue has no limit. So each plot gets
//! exactly one point per tick, and a tick is long enough that a whole run has only a few thousand.

use std::time::{Duration, Instant};

use bellows_algos::{Budget, Event, Progress};

const MAX_TICKS: u64 = 5000;
/// Validation shares the plot of returns, and may take one point in this many. It is odd because
/// Burn thins a curve by keeping multiples of a power of two, which must leave some of both.
const VALIDATION_SPACING: u64 = 5;
/// A speed measured over less time than this is noise.
const SHORTEST_TIMING: Duration = Duration::from_millis(5);

/// One step along the x axis of one plot.
#[derive(Debug, PartialEq)]
pub struct Point {
    /// The index in [`Plots::names`].
    pub plot: usize,
    pub is_validation: bool,
    /// `None` until the plot has its first value.
    pub value: Option<f64>,
}

pub struct Plots {
    /// The return, the agent's metrics, and the speed.
    pub names: Vec<String>,
    pub latest: Vec<Option<f64>>,
    /// Points that have not been shown yet.
    pub queue: Vec<Point>,
    validation: Option<f64>,
    budget: Budget,
    tick: u64,
    next_tick: u64,
    timed: (Instant, u64),
}

impl Plots {
    pub fn new(metric_names: &[&str], budget: Budget) -> Self {
        let capitalised = metric_names.iter().map(|name| name[..1].to_uppercase() + &name[1..]);
        let names: Vec<String> =
            ["Return".into()].into_iter().chain(capitalised).chain(["Steps/s".into()]).collect();
        let total = if budget.steps > 0 { budget.steps } else { budget.episodes };
        let tick =
            ((total - 1) / MAX_TICKS).checked_ilog10().map_or(1, |digits| 10_u64.pow(digits + 1));
        let (latest, timed) = (vec![None; names.len()], (Instant::now(), 0));
        Self {
            names,
            latest,
            queue: Vec::new(),
            validation: None,
            budget,
            tick,
            next_tick: 0,
            timed,
        }
    }

    /// How much of the budget is used, and the whole, in the unit of the x axis.
    pub fn position(&self, progress: &Progress) -> (u64, u64) {
        match self.budget {
            Budget { steps: 0, episodes } => (progress.episodes, episodes),
            Budget { steps, .. } => (progress.steps, steps),
        }
    }

    /// What one unit of the x axis is.
    pub fn unit(&self) -> String {
        let unit = if self.budget.steps > 0 { "step" } else { "episode" };
        match self.tick {
            1 => format!("{unit}s"),
            tick => format!("{} {unit}s", super::text::count(tick)),
        }
    }

    pub fn record(&mut self, progress: &Progress, event: Event<'_>) {
        // A tick closes only once it is past, since several events can share a step.
        self.close_ticks(self.position(progress).0.div_ceil(self.tick), progress, SHORTEST_TIMING);
        match event {
            Event::Episode(episode) => self.latest[0] = Some(episode.score),
            Event::Metrics(values) => self.latest[1..=values.len()].copy_from_slice(values),
            Event::Validation(verdict) => self.validation = Some(verdict.mean),
        }
    }

    /// Adds the last points, which no later event will close.
    pub fn complete(&mut self, progress: &Progress) {
        self.close_ticks(
            self.position(progress).0.div_ceil(self.tick) + 1,
            progress,
            Duration::ZERO,
        );
        if let Some(mean) = self.validation.take() {
            self.queue.push(Point { plot: 0, is_validation: true, value: Some(mean) });
        }
    }

    fn close_ticks(&mut self, end: u64, progress: &Progress, shortest_timing: Duration) {
        if self.next_tick >= end {
            return;
        }
        let (elapsed, steps) = (self.timed.0.elapsed(), progress.steps - self.timed.1);
        if elapsed > shortest_timing && steps > 0 {
            self.latest[self.names.len() - 1] = Some(steps as f64 / elapsed.as_secs_f64());
            self.timed = (Instant::now(), progress.steps);
        }
        for tick in self.next_tick..end {
            let validation = self.validation.take_if(|_| tick.is_multiple_of(VALIDATION_SPACING));
            self.queue.extend(self.latest.iter().enumerate().map(|(plot, &latest)| {
                let validation = validation.filter(|_| plot == 0);
                Point { plot, is_validation: validation.is_some(), value: validation.or(latest) }
            }));
        }
        self.next_tick = end;
    }
}

#[cfg(test)]
mod tests {
    use bellows_algos::Verdict;
    use bellows_envs::Episode;

    use super::*;

    fn at(steps: u64) -> Progress {
        Progress { steps, ..Progress::default() }
    }

    fn returns(plots: &Plots) -> Vec<(bool, Option<f64>)> {
        plots
            .queue
            .iter()
            .filter(|point| point.plot == 0)
            .map(|point| (point.is_validation, point.value))
            .collect()
    }

    #[test]
    fn each_value_lands_on_the_tick_of_its_step() {
        let mut plots = Plots::new(&["loss"], Budget { steps: 50_000, episodes: 0 });
        assert_eq!(plots.unit(), "10 steps");
        for (step, score) in [(15, 1.0), (30, 2.0), (50, 3.0)] {
            plots.record(&at(step), Event::Episode(Episode { score, length: 1 }));
        }
        plots.record(&at(50), Event::Validation(Verdict { mean: 9.0, episodes: 1, kept: true }));
        plots.record(&at(60), Event::Validation(Verdict { mean: 8.0, episodes: 1, kept: false }));
        plots.complete(&at(60));

        let (train, valid) = (|value| (false, Some(value)), |value| (true, Some(value)));
        let nothing = (false, None);
        assert_eq!(
            returns(&plots),
            [
                nothing,
                nothing,
                train(1.0),
                train(2.0),
                train(2.0),
                valid(9.0),
                train(3.0),
                valid(8.0)
            ]
        );
    }

    #[test]
    fn a_run_of_any_length_sends_a_bounded_number_of_points() {
        for steps in [1, 5000, 5001, 50_001, 10_000_000, i64::MAX as u64] {
            let mut plots = Plots::new(&["loss"], Budget { steps, episodes: 0 });
            for event in 1..=20_000 {
                let step = (u128::from(steps) * event / 20_000) as u64;
                plots.record(&at(step), Event::Episode(Episode::default()));
            }
            plots.complete(&at(steps));
            let points = returns(&plots).len() as u64;
            assert!(
                (steps.min(MAX_TICKS / 10)..=MAX_TICKS + 1).contains(&points),
                "{steps}: {points}"
            );
        }
    }
}
