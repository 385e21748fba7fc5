//! Turning a run's events into evenly spaced points.
//!
//! Burn's x axis counts the points that it is sent, and its queue has no limit. So each plot gets
//! exactly one point per tick, and a tick is long enough for Burn to keep up with ease.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use bellows_algos::{Budget, Event, Progress};

use crate::text::{self, count};

/// A tick is the smallest power of ten that gives a budget no more ticks than this...
const TICKS: u64 = 5000;
/// ...but no longer than these, so that a huge budget's curves still start at once.
const LONGEST_TICK: Budget = Budget { steps: 1000, episodes: 10 };
/// Validation shares the plot of returns, and may take one point in this many. It is odd because
/// Burn thins a curve by keeping multiples of a power of two, which must leave some of both.
const VALIDATION_SPACING: u64 = 5;
/// The return shown is the mean of the latest twentieth of all episodes, and of at most 100.
const SMOOTHING_SHARE: u64 = 20;
const SMOOTHING_LIMIT: u64 = 100;
/// A speed is measured over about this long at most, and over less only at the start.
const TIMING: Duration = Duration::from_secs(1);

/// Whether a terminal has room for this metric. The logs and the report have them all.
pub fn is_shown(metric: &str) -> bool {
    ![
        "explained_variance",
        "clip_fraction",
        "mean_value",
        "action_std",
        "gradient_norm",
        "learning_rate",
    ]
    .contains(&metric)
}

/// One step along the x axis of one plot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The index in [`Plots::names`].
    pub plot: usize,
    pub is_validation: bool,
    /// `None` before the plot's first value.
    pub value: Option<f64>,
}

pub struct Plots {
    /// The return, the agent's metrics, and the speed.
    pub names: Vec<String>,
    pub latest: Vec<Option<f64>>,
    pub validation: Option<f64>,
    /// Points that have not been shown yet.
    pub queue: Vec<Point>,
    /// For each of the agent's metrics, whether it has a plot.
    has_plot: Vec<bool>,
    /// How many points each plot has had.
    plotted: Vec<u64>,
    /// The validations since the last one plotted. Their mean is the next point.
    unplotted: Vec<f64>,
    returns: VecDeque<f64>,
    budget: Budget,
    tick: u64,
    /// Where a resumed run took up, which is where the x axis starts.
    origin: u64,
    next_tick: u64,
    /// The time and step at which the present and the previous timing began.
    timings: [(Instant, u64); 2],
}

impl Plots {
    pub fn new(metric_names: &[&str], budget: Budget, from: &Progress) -> Self {
        let capitalised = metric_names
            .iter()
            .filter(|name| is_shown(name))
            .map(|name| text::capitalised(&name.replace('_', " ")));
        let names: Vec<String> =
            ["Return".into()].into_iter().chain(capitalised).chain(["Steps/s".into()]).collect();
        let (total, longest) = match budget.steps {
            0 => (budget.episodes, LONGEST_TICK.episodes),
            steps => (steps, LONGEST_TICK.steps),
        };
        let tick =
            ((total - 1) / TICKS).checked_ilog10().map_or(1, |digits| 10_u64.pow(digits + 1));
        let tick = tick.min(longest);
        let origin = if budget.steps == 0 { from.episodes } else { from.steps };
        Self {
            latest: vec![None; names.len()],
            has_plot: metric_names.iter().map(|name| is_shown(name)).collect(),
            plotted: vec![0; names.len()],
            names,
            validation: None,
            queue: Vec::new(),
            unplotted: Vec::new(),
            returns: VecDeque::new(),
            budget,
            tick,
            origin,
            next_tick: 0,
            timings: [(Instant::now(), from.steps); 2],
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
        let size = if self.tick == 1 { String::new() } else { format!("{} ", count(self.tick)) };
        let origin =
            if self.origin == 0 { String::new() } else { format!(" from {}", count(self.origin)) };
        format!("{size}{unit}s{origin}")
    }

    pub fn record(&mut self, progress: &Progress, event: Event<'_>) {
        // A tick closes only once it is past, since several events can share a step.
        self.close_ticks(self.tick_of(progress));
        match event {
            Event::Episode(episode, _) => {
                self.returns.push_front(episode.score);
                self.returns.truncate(
                    (progress.episodes / SMOOTHING_SHARE).clamp(1, SMOOTHING_LIMIT) as usize,
                );
                self.latest[0] = mean(self.returns.iter().copied());
            }
            Event::Metrics(values) => {
                let values = values.iter().zip(&self.has_plot).filter(|(_, has_plot)| **has_plot);
                let shown = self.latest[1..].iter_mut().zip(values.map(|(value, _)| value));
                shown.for_each(|(shown, value)| *shown = value.or(*shown));
                self.latest[self.names.len() - 1] = Some(self.speed(progress.steps));
            }
            Event::Validating(_) | Event::Kept(_) => {}
            Event::Validation(verdict) => {
                self.validation = Some(verdict.mean);
                self.unplotted.push(verdict.mean);
            }
        }
    }

    /// Adds the last points, which no later event will close.
    pub fn complete(&mut self, progress: &Progress) {
        self.close_ticks(self.tick_of(progress) + 1);
        if !self.unplotted.is_empty() {
            self.queue.push(Point {
                plot: 0,
                is_validation: true,
                value: mean(self.unplotted.drain(..)),
            });
        }
    }

    fn tick_of(&self, progress: &Progress) -> u64 {
        (self.position(progress).0 - self.origin).div_ceil(self.tick)
    }

    fn speed(&mut self, steps: u64) -> f64 {
        let now = Instant::now();
        if now - self.timings[0].0 > TIMING / 2 {
            self.timings = [(now, steps), self.timings[0]];
        }
        let (since, steps_before) = self.timings[1];
        (steps - steps_before) as f64 / (now - since).as_secs_f64().max(1e-6)
    }

    fn close_ticks(&mut self, end: u64) {
        for tick in self.next_tick..end {
            for (plot, &latest) in self.latest.iter().enumerate() {
                let has_room = plot == 0 && tick.is_multiple_of(VALIDATION_SPACING);
                let validation = if has_room { mean(self.unplotted.drain(..)) } else { None };
                let (is_validation, value) = (validation.is_some(), validation.or(latest));
                // Gaps wait for a value to follow them: Burn labels a plot of only gaps with nonsense.
                if value.is_some() {
                    let gap = Point { plot, is_validation: false, value: None };
                    self.queue.extend((self.plotted[plot]..tick).map(|_| gap));
                    self.queue.push(Point { plot, is_validation, value });
                    self.plotted[plot] = tick + 1;
                }
            }
        }
        self.next_tick = self.next_tick.max(end);
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    let count = values.len() as f64;
    values.reduce(|sum, value| sum + value).map(|sum| sum / count)
}

#[cfg(test)]
mod tests {
    use bellows_algos::Verdict;
    use bellows_envs::Episode;

    use super::*;

    fn at(steps: u64) -> Progress {
        Progress { steps, ..Progress::default() }
    }

    fn episode(score: f64) -> Event<'static> {
        Event::Episode(Episode { score, length: 1 }, &[])
    }

    #[test]
    fn each_value_lands_on_the_tick_of_its_step() {
        let mut plots = Plots::new(&["loss"], Budget { steps: 50_000, episodes: 0 }, &at(0));
        for (step, score) in [(15, 1.0), (30, 2.0), (50, 3.0)] {
            plots.record(&at(step), episode(score));
        }
        for (step, mean) in [(50, 9.0), (55, 7.0), (60, 9.0)] {
            plots.record(
                &at(step),
                Event::Validation(Verdict { mean, length: 1.0, episodes: 1, kept: true }),
            );
        }
        plots.complete(&at(60));

        let point = |is_validation, value| Point { plot: 0, is_validation, value };
        let (train, valid) = (|value| point(false, Some(value)), |value| point(true, Some(value)));
        let gap = point(false, None);
        assert_eq!(
            plots.queue,
            [gap, gap, train(1.0), train(2.0), train(2.0), valid(9.0), train(3.0), valid(8.0)]
        );
    }

    #[test]
    fn a_tick_grows_with_the_budget_up_to_a_limit() {
        let unit = |steps, episodes| Plots::new(&[], Budget { steps, episodes }, &at(0)).unit();
        let units = [1, 5000, 5001, 50_001, i64::MAX as u64].map(|steps| unit(steps, 0));
        assert_eq!(units, ["steps", "steps", "10 steps", "100 steps", "1,000 steps"]);
        assert_eq!([unit(0, 30), unit(0, 1_000_000)], ["episodes", "10 episodes"]);
    }

    #[test]
    fn the_return_is_raw_at_first_and_a_mean_later() {
        let mut plots = Plots::new(&[], Budget { steps: 9999, episodes: 0 }, &at(0));
        let shown = Vec::from_iter((1..=5000).map(|episodes| {
            plots.record(&Progress { episodes, ..at(episodes) }, episode(episodes as f64));
            plots.latest[0].unwrap()
        }));
        assert_eq!([30, 200, 5000].map(|episode| shown[episode - 1]), [30.0, 195.5, 4950.5]);
    }
}
