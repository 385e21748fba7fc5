//! What the logs of a run, or of an arm's runs, say about its training.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use super::{
    band::Band,
    trace::{Point, Trace, Window},
};
use crate::{logs::LogFile, text::without_guard};

/// The most columns of `metrics.csv` that are read.
const MOST_METRICS: usize = 32;

/// The most names of `info.csv` that are read. It is more than are plotted, since subjects may
/// meet their names in different orders.
const MOST_INFO_NAMES: usize = 64;

/// More dots than this would run together.
const MOST_DOTS: usize = 200;

/// Something that changes as a run goes on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Quantity {
    Return,
    Length,
    Validation,
    ValidationLength,
    /// The validation score of the policy kept so far.
    Kept,
    /// The length of one-episode validations that reached the goal.
    Reached,
    /// The length of those that did not.
    Missed,
    Metric(String),
    /// A number that the environment gave in an episode's `info`, or that a user logged.
    Info(String),
}

impl Quantity {
    /// How `trace` is smoothed, if it is.
    pub(super) fn window(&self, trace: &Trace) -> Option<Window> {
        let count = trace.count();
        match self {
            Self::Return | Self::Length | Self::Info(_) if count >= 10 => {
                Some(Window::Values((count / 20).clamp(5, (count / 100).max(100))))
            }
            // Rows of metrics thin out, so a number of them would reach ever further back.
            Self::Metric(_) if trace.wavers() => Some(Window::Span(trace.end() / 40)),
            _ => None,
        }
    }

    /// The line that stands for `trace`.
    pub(super) fn line(&self, trace: &Trace) -> Vec<Point> {
        match self.window(trace) {
            Some(window) => trace.smoothed(window),
            None if *self == Self::Kept || !trace.wavers() => trace.latest(),
            None => trace.means(),
        }
    }
}

/// A quantity as one run logged it, or over several.
pub(super) enum Curve {
    Run(Trace),
    Seeds(Band),
}

/// How far a run got.
#[derive(Clone, Copy, Default)]
pub(super) struct End {
    pub step: u64,
    pub episode: u64,
}

/// The training of one subject.
#[derive(Default)]
pub(super) struct History {
    /// Only quantities that have a value.
    pub curves: Vec<(Quantity, Curve)>,
    /// One for each run.
    pub ends: Vec<End>,
    /// The validation of a single run's kept policy.
    pub kept: Option<Point>,
    /// For each quantity that is a mean of training episodes, the narrowest and the widest.
    pub windows: HashMap<Quantity, [u64; 2]>,
    /// The names in `info.csv`, in the order first seen.
    pub info_names: Vec<String>,
    /// Whether some episode's return is neither 0 nor 1.
    pub is_graded: bool,
    /// The quantities that go both up and down in some run.
    pub wavering: Vec<Quantity>,
    /// Whether some episode's length is not its return.
    pub lengths_differ: bool,
}

impl History {
    /// Reads `runs` one after another, keeping about `detail` points of each curve.
    pub(super) fn read(runs: &[PathBuf], by_episode: bool, detail: usize) -> io::Result<Self> {
        let mut history = Self::default();
        for folder in runs {
            let run = Run::read(folder, by_episode, detail, &mut history.info_names)?;
            history.ends.push(run.end);
            history.lengths_differ |= run.lengths_differ;
            history.is_graded |= run.is_graded;
            history.kept = run.kept.filter(|_| runs.len() == 1);
            for (quantity, trace) in run.traces.into_iter().filter(|(_, trace)| trace.count() > 0) {
                history.note_shape(&quantity, &trace);
                if runs.len() == 1 {
                    history.curves.push((quantity, Curve::Run(trace)));
                } else {
                    history.add_seed(&quantity.line(&trace), quantity, detail);
                }
            }
        }
        Ok(history)
    }

    pub(super) fn curve(&self, wanted: &Quantity) -> Option<&Curve> {
        self.curves.iter().find(|(quantity, _)| quantity == wanted).map(|(_, curve)| curve)
    }

    pub(super) fn is_arm(&self) -> bool {
        self.ends.len() > 1
    }

    fn note_shape(&mut self, quantity: &Quantity, trace: &Trace) {
        if trace.wavers() && !self.wavering.contains(quantity) {
            self.wavering.push(quantity.clone());
        }
        if let Some(Window::Values(width)) = quantity.window(trace) {
            let widths = self.windows.entry(quantity.clone()).or_insert([width; 2]);
            *widths = [widths[0].min(width), widths[1].max(width)];
        }
    }

    fn add_seed(&mut self, line: &[Point], quantity: Quantity, detail: usize) {
        if let Some((_, Curve::Seeds(band))) = self.curves.iter_mut().find(|at| at.0 == quantity) {
            return band.add(line);
        }
        let mut band = Band::new(detail / 2);
        band.add(line);
        self.curves.push((quantity, Curve::Seeds(band)));
    }
}

/// The logs of one run.
struct Run {
    by_episode: bool,
    detail: usize,
    traces: Vec<(Quantity, Trace)>,
    end: End,
    kept: Option<Point>,
    lengths_differ: bool,
    is_graded: bool,
}

impl Run {
    fn read(
        folder: &Path,
        by_episode: bool,
        detail: usize,
        info_names: &mut Vec<String>,
    ) -> io::Result<Self> {
        let mut run = Self {
            by_episode,
            detail,
            traces: Vec::new(),
            end: End::default(),
            kept: None,
            lengths_differ: false,
            is_graded: false,
        };
        let log = |name| LogFile::open(folder, name);
        log("episodes.csv")?.map_or(Ok(()), |log| run.read_episodes(log))?;
        log("validation.csv")?.map_or(Ok(()), |log| run.read_validations(log))?;
        log("metrics.csv")?.map_or(Ok(()), |log| run.read_metrics(log))?;
        log("info.csv")?.map_or(Ok(()), |log| run.read_info(log, info_names))?;
        Ok(run)
    }

    fn read_episodes(&mut self, log: LogFile) -> io::Result<()> {
        let [episode, step, score, length] =
            ["episode", "step", "return", "length"].map(|name| log.column(name));
        let [mut scores, mut lengths] = [self.detail; 2].map(Trace::new);
        log.for_each(|row| {
            let Some((episode, step)) = row.count(episode).zip(row.count(step)) else { return };
            let x = self.reach(End { step, episode });
            let (score, length) = (row.drawable(score), row.drawable(length));
            score.inspect(|&score| scores.push(x, score));
            length.inspect(|&length| lengths.push(x, length));
            self.lengths_differ |= score.zip(length).is_some_and(|(score, length)| score != length);
            self.is_graded |= score.is_some_and(|score| score != 0.0 && score != 1.0);
        })?;
        self.traces.extend([(Quantity::Return, scores), (Quantity::Length, lengths)]);
        Ok(())
    }

    fn read_validations(&mut self, log: LogFile) -> io::Result<()> {
        let [step, score, episodes, kept, length, episode] =
            ["step", "return", "episodes", "kept", "length", "episode"]
                .map(|name| log.column(name));
        let [mut scores, mut lengths, mut reached, mut missed] =
            [self.detail.min(MOST_DOTS); 4].map(Trace::new);
        let mut kept_scores = Trace::new(self.detail);
        let mut seeks_goal = true;
        log.for_each(|row| {
            let Some((episode, step)) = row.count(episode).zip(row.count(step)) else { return };
            let Some((score, length)) = row.drawable(score).zip(row.drawable(length)) else {
                return;
            };
            let x = self.reach(End { step, episode });
            scores.push(x, score);
            if row.is_true(kept) {
                self.kept = Some([x as f64, score]);
            }
            self.kept.inspect(|&[_, score]| kept_scores.push(x, score));
            seeks_goal &= row.count(episodes) == Some(1) && (score == 0.0 || score == 1.0);
            lengths.push(x, length);
            if score == 1.0 { &mut reached } else { &mut missed }.push(x, length);
        })?;
        self.traces.extend([(Quantity::Validation, scores), (Quantity::Kept, kept_scores)]);
        if seeks_goal {
            self.traces.extend([(Quantity::Reached, reached), (Quantity::Missed, missed)]);
        } else {
            self.traces.push((Quantity::ValidationLength, lengths));
        }
        Ok(())
    }

    fn read_metrics(&mut self, log: LogFile) -> io::Result<()> {
        let step = log.column("step");
        let names = log
            .names
            .iter()
            .enumerate()
            .filter(|&(column, name)| Some(column) != step && log.column(name) == Some(column));
        let start = |(column, name): (usize, &String)| {
            (column, (Quantity::Metric(name.clone()), Trace::new(self.detail)))
        };
        let mut metrics: Vec<_> = names.take(MOST_METRICS).map(start).collect();
        log.for_each(|row| {
            let Some(step) = row.count(step) else { return };
            self.end.step = self.end.step.max(step);
            for (column, (_, trace)) in &mut metrics {
                row.drawable(Some(*column)).inspect(|&value| trace.push(step, value));
            }
        })?;
        self.traces.extend(metrics.into_iter().map(|(_, metric)| metric));
        Ok(())
    }

    /// Reads the values of `names`, and adds to them those that it meets while there is room.
    fn read_info(&mut self, log: LogFile, names: &mut Vec<String>) -> io::Result<()> {
        let [episode, step, name, value] =
            ["episode", "step", "name", "value"].map(|name| log.column(name));
        let mut traces = vec![Trace::new(self.detail); MOST_INFO_NAMES];
        log.for_each(|row| {
            let Some((episode, step)) = row.count(episode).zip(row.count(step)) else { return };
            let Some((name, value)) = row.text(name).zip(row.drawable(value)) else { return };
            let name = without_guard(name);
            let index = names.iter().position(|known| known == name).unwrap_or(names.len());
            let Some(trace) = traces.get_mut(index) else { return };
            if index == names.len() {
                names.push(name.into());
            }
            trace.push(self.reach(End { step, episode }), value);
        })?;
        self.traces.extend(names.iter().cloned().map(Quantity::Info).zip(traces));
        Ok(())
    }

    /// Notes that the run got so far, and gives that place on the x axis.
    fn reach(&mut self, End { step, episode }: End) -> u64 {
        self.end = End { step: self.end.step.max(step), episode: self.end.episode.max(episode) };
        if self.by_episode { episode } else { step }
    }
}
