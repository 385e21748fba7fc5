//! The plots of how training went.

use std::collections::HashSet;

use super::{
    Section,
    axis::Axis,
    band::Band,
    chart::{Chart, Key, Kind, Mark, Pen},
    figure::Figure,
    history::{Curve, End, History, Quantity},
    listings::cell,
    sketch::Sketch,
    trace::{Point, Trace},
};
use crate::text::grouped;

/// With more subjects than this, raw values and the ends of runs would hide the lines.
const FEW_SUBJECTS: usize = 3;

/// An environment may give any number of names in its `info`.
const MOST_INFO_PLOTS: usize = 12;

/// The plots of `section`, whose subjects have these `histories`: first those of scores, then
/// the others.
pub(super) fn figures(section: &Section, histories: &[History]) -> [Vec<Figure>; 2] {
    let plots = Plots { section, histories };
    let scores = [plots.returns(), plots.validations(), plots.kept()];
    let mut others = Vec::from_iter(plots.goals());
    others.extend(plots.still_training());
    others.extend(plots.lengths());
    others.extend(plots.infos());
    let mut names = Vec::new();
    for (quantity, _) in histories.iter().flat_map(|history| &history.curves) {
        if let Quantity::Metric(name) = quantity
            && !names.contains(&name)
        {
            names.push(name);
        }
    }
    others.extend(names.into_iter().filter_map(|name| plots.metric(name)));
    [scores.into_iter().flatten().collect(), others]
}

struct Plots<'a> {
    section: &'a Section,
    histories: &'a [History],
}

impl Plots<'_> {
    fn returns(&self) -> Option<Figure> {
        let mut sketch = self.sketch(&Quantity::Return);
        self.explain_episodes(&mut sketch, &Quantity::Return, "return");
        if !sketch.marks.is_empty() && !self.histories.iter().any(|history| history.is_graded) {
            let meaning = "Every return is 0 or 1, so a mean is the share that succeeded.";
            sketch.caption.insert(1, meaning.into());
        }
        let Some(history) = self.only_run() else {
            return self.finish(sketch, "return", "Training return", "Return");
        };
        if let Some(Curve::Run(trace)) = history.curve(&Quantity::Validation) {
            sketch.say("Dots are validations: the mean return of the policy without exploration.");
            sketch.dots(Kind::Dot, Pen::number(1), trace);
            sketch.key(Kind::Dot, Pen::number(1), "validation");
        }
        if let Some(kept) = history.kept {
            sketch.say("The star marks the policy that was kept.");
            sketch.mark(Kind::Star, Pen::number(4), vec![kept]);
            sketch.key(Kind::Star, Pen::number(4), "kept policy");
        }
        self.finish(sketch, "return", "Return", "Return")
    }

    fn validations(&self) -> Option<Figure> {
        let is_shown_as_goals = |history: &History| {
            let outcomes = history.curve(&Quantity::Reached).or(history.curve(&Quantity::Missed));
            matches!(outcomes, Some(Curve::Run(_)))
        };
        if self.only_run().is_some() || self.histories.iter().all(is_shown_as_goals) {
            return None;
        }
        let mut sketch = self.sketch(&Quantity::Validation);
        sketch
            .caption
            .insert(0, "The latest validation's mean return, without exploration.".into());
        for (index, history) in self.histories.iter().enumerate() {
            history.kept.inspect(|&kept| sketch.mark(Kind::Star, Pen::number(index), vec![kept]));
        }
        if sketch.has(Kind::Star) {
            sketch.key(Kind::Star, Pen::NEUTRAL, "kept policy");
        }
        self.finish(sketch, "validation", "Validation return", "Return")
    }

    fn kept(&self) -> Option<Figure> {
        self.histories.iter().any(History::is_arm).then_some(())?;
        let mut sketch = self.sketch(&Quantity::Kept);
        let opening = "The validation score of the policy that each run would keep if it stopped \
            there. A policy is kept for scoring well, so a fresh test tends to score lower.";
        sketch.caption.insert(0, opening.into());
        let lines = sketch.marks.iter().filter(|mark| mark.kind == Kind::Line);
        let lasts: Vec<_> =
            lines.filter_map(|line| Some((line.pen, *line.points.last()?))).collect();
        let end = lasts.iter().map(|(_, [x, _])| *x).fold(0.0, f64::max);
        for (pen, [x, y]) in lasts.into_iter().filter(|(_, [x, _])| *x < 0.95 * end) {
            sketch.mark(Kind::Faint, pen, vec![[x, y], [end, y]]);
            sketch.say("A pale line goes on from where all of its runs have ended.");
        }
        self.finish(sketch, "kept", "The policy kept so far", "Validation return")
    }

    fn goals(&self) -> Option<Figure> {
        let mut sketch = Sketch { by_episode: self.section.by_episode, ..Sketch::default() };
        sketch.say("Each validation is one episode without exploration.");
        let alone = self.only_run().is_some();
        let outcomes = [
            (Quantity::Reached, Kind::Dot, Pen::number(2), "reached the goal"),
            (Quantity::Missed, Kind::Cross, Pen::number(1), "did not reach it"),
        ];
        let (mut reached, mut total, mut keys) = (0, 0, Vec::new());
        for (index, history) in self.histories.iter().enumerate() {
            let before = total;
            for (quantity, kind, pen, _) in &outcomes {
                let Some(Curve::Run(trace)) = history.curve(quantity) else { continue };
                sketch.dots(*kind, if alone { *pen } else { Pen::number(index) }, trace);
                total += trace.count();
                reached += if *quantity == Quantity::Reached { trace.count() } else { 0 };
            }
            keys.extend((total > before && !alone).then(|| self.subject_key(index, Kind::Bar)));
        }
        sketch.keys = keys;
        for (_, kind, pen, label) in outcomes {
            sketch.key(kind, if alone { pen } else { Pen::NEUTRAL }, label);
        }
        sketch.say(format!("{} of {} reached the goal.", grouped(reached), grouped(total)));
        sketch.heights.push(0.0);
        self.finish(sketch, "goal", "Validation episodes", "Moves")
    }

    fn still_training(&self) -> Option<Figure> {
        let mut sketch = Sketch { by_episode: self.section.by_episode, ..Sketch::default() };
        let arms = self.histories.iter().enumerate().filter(|(_, history)| history.is_arm());
        let arms: Vec<_> = arms.map(|(index, arm)| (index, ends(arm, sketch.by_episode))).collect();
        arms.iter().any(|(_, ends)| some_end_early(ends)).then_some(())?;
        for (index, ends) in arms {
            let mut left = Trace::new(300);
            (0..)
                .zip(&ends)
                .for_each(|(done, &end)| left.push(end, (ends.len() - done - 1) as f64));
            let points = [vec![[0.0, ends.len() as f64]], left.latest()].concat();
            sketch.mark(Kind::Line, Pen::number(index), stairs(&points));
            sketch.keys.push(self.subject_key(index, Kind::Line));
        }
        sketch.say("How many runs were still training. The rest had ended, well or badly.");
        let y = Axis::counting(sketch.heights.iter().copied().fold(0.0, f64::max));
        Some(self.figure(sketch, "running", "Runs still training", (y, "Runs".into())))
    }

    fn lengths(&self) -> Option<Figure> {
        self.histories.iter().any(|history| history.lengths_differ).then_some(())?;
        let mut sketch = self.sketch(&Quantity::Length);
        self.explain_episodes(&mut sketch, &Quantity::Length, "length");
        let validations = self.only_run().and_then(|run| run.curve(&Quantity::ValidationLength));
        if let Some(Curve::Run(trace)) = validations {
            sketch.dots(Kind::Dot, Pen::number(1), trace);
            sketch.key(Kind::Dot, Pen::number(1), "validation");
        }
        self.finish(sketch, "length", "Episode length", "Steps")
    }

    fn infos(&self) -> Vec<Figure> {
        let mut seen = HashSet::new();
        let names = self.histories.iter().flat_map(|history| &history.info_names);
        let names: Vec<_> = names.filter(|&name| seen.insert(name)).collect();
        let plot = |(index, &name): (usize, &&String)| {
            let (quantity, shown) = (Quantity::Info(name.clone()), cell(name));
            let mut sketch = self.sketch(&quantity);
            self.explain_episodes(&mut sketch, &quantity, &format!("“{shown}” in the info"));
            sketch.say("Only the episodes that gave it count.");
            if index + 1 == MOST_INFO_PLOTS && names.len() > MOST_INFO_PLOTS {
                sketch.say(format!(
                    "Only the first {MOST_INFO_PLOTS} names in info.csv are plotted."
                ));
            }
            self.finish(sketch, &format!("info-{name}"), &format!("Info: {shown}"), &shown)
        };
        names.iter().take(MOST_INFO_PLOTS).enumerate().filter_map(plot).collect()
    }

    fn metric(&self, name: &str) -> Option<Figure> {
        let quantity = Quantity::Metric(name.into());
        let mut sketch = self.sketch(&quantity);
        let (title, meaning) = describe(name);
        let smoothed = self.histories.iter().any(|history| history.wavering.contains(&quantity));
        let smoothing = ", smoothed by a moving mean over the latest fortieth of the run";
        sketch.caption.insert(0, format!("{meaning}{}.", if smoothed { smoothing } else { "" }));
        sketch.logarithmic = name.contains("loss") && sketch.spans_decades();
        let scale = if sketch.logarithmic { " (log scale)" } else { "" };
        self.finish(sketch, name, &title, &format!("{title}{scale}"))
    }

    /// The history of the section's subject, if that is all it has and is a single run.
    fn only_run(&self) -> Option<&History> {
        self.histories.first().filter(|history| self.histories.len() == 1 && !history.is_arm())
    }

    fn subject_key(&self, index: usize, kind: Kind) -> Key {
        Key { kind, pen: Pen::number(index), label: self.section.subjects[index].label.clone() }
    }

    /// Every subject's curve of `quantity`.
    fn sketch(&self, quantity: &Quantity) -> Sketch {
        let by_episode = self.section.by_episode && !matches!(quantity, Quantity::Metric(_));
        let mut sketch = Sketch { by_episode, ..Sketch::default() };
        for (index, history) in self.histories.iter().enumerate() {
            let Some(curve) = history.curve(quantity) else { continue };
            match curve {
                Curve::Run(trace) => self.add_run(&mut sketch, index, quantity, trace),
                Curve::Seeds(band) => self.add_arm(&mut sketch, index, quantity, band),
            }
        }
        sketch
    }

    fn add_run(&self, sketch: &mut Sketch, index: usize, quantity: &Quantity, trace: &Trace) {
        let (pen, line) = (Pen::number(index), quantity.line(trace));
        sketch.mark(
            Kind::Line,
            pen,
            if *quantity == Quantity::Kept { stairs(&line) } else { line },
        );
        let alone = self.only_run().is_some();
        if !alone {
            sketch.keys.push(self.subject_key(index, Kind::Line));
        }
        // The raw ranges of long runs would hide each other.
        let is_short = |history: &History| match history.curve(quantity) {
            Some(Curve::Run(trace)) => !trace.is_merged(),
            _ => false,
        };
        let has_room = self.histories.len() <= FEW_SUBJECTS && self.histories.iter().all(is_short);
        if quantity.window(trace).is_some() && (alone || has_room) {
            let kind = sketch.raw(pen, trace);
            if alone {
                sketch.key(kind, pen, if kind == Kind::Faint { "raw" } else { "raw range" });
                sketch.key(Kind::Line, pen, "smoothed");
            }
            sketch.say(match kind {
                Kind::Faint => "A pale line joins the raw values.",
                _ => "The pale area spans the raw values, from lowest to highest.",
            });
        } else if alone && matches!(quantity, Quantity::Return | Quantity::Length) {
            sketch.key(Kind::Line, pen, "training");
        }
    }

    fn add_arm(&self, sketch: &mut Sketch, index: usize, quantity: &Quantity, band: &Band) {
        let (history, pen) = (&self.histories[index], Pen::number(index));
        let ends = ends(history, sketch.by_episode);
        let is_schedule =
            matches!(quantity, Quantity::Metric(_)) && !history.wavering.contains(quantity);
        let drops_runs = is_schedule && some_end_early(&ends);
        sketch.band(pen, &if drops_runs { band.of_those_going() } else { band.of_all() });
        let mut key = self.subject_key(index, Kind::Line);
        let (drawn, runs) = (grouped(band.runs() as u64), grouped(history.ends.len() as u64));
        if drawn == runs {
            key.label += &format!(" ({runs} seeds)");
        } else {
            key.label += &format!(" ({drawn} of {runs} seeds)");
            sketch.say("Seeds that logged no such value are left out; the legend counts the rest.");
        }
        sketch.keys.push(key);
        sketch.say("Lines are means over seeds, and bands their 95% t intervals.");
        if some_end_early(&ends) {
            sketch.say(if drops_runs {
                "This follows a schedule, so only the runs that are still training count."
            } else {
                "A run that has ended stays in the mean, at its last value."
            });
            sketch.stops.push((pen, ends));
        }
    }

    fn explain_episodes(&self, sketch: &mut Sketch, quantity: &Quantity, measure: &str) {
        if sketch.marks.is_empty() {
            return;
        }
        let windows =
            self.histories.iter().filter_map(|history| history.windows.get(quantity).copied());
        let smoothing = match windows.reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])]) {
            None => String::new(),
            Some(widths) => {
                let mut widths = Vec::from(widths.map(grouped));
                widths.dedup();
                format!(", smoothed by a moving mean of the latest {}", widths.join(" to "))
            }
        };
        sketch.caption.insert(0, format!("The {measure} of training episodes{smoothing}."));
    }

    /// The figure, unless nothing was drawn.
    fn finish(&self, mut sketch: Sketch, name: &str, title: &str, y_name: &str) -> Option<Figure> {
        sketch.marks.first()?;
        let y = sketch.y_axis();
        if sketch.overflows(&y) {
            sketch.say("Shading is cut at the edge of the plot.");
        }
        if sketch.has(Kind::Shade) && self.histories.iter().any(History::is_arm) {
            sketch.key(Kind::Shade, Pen::NEUTRAL, "95% interval");
        }
        if !sketch.stops.is_empty() && self.histories.len() <= FEW_SUBJECTS {
            sketch.key(Kind::Tick, Pen::NEUTRAL, "a run ends");
            for (pen, ends) in &sketch.stops {
                let mut places = Trace::new(300);
                ends.iter().for_each(|&end| places.push(end, y.low));
                sketch.marks.push(Mark { kind: Kind::Tick, pen: *pen, points: places.latest() });
            }
        }
        Some(self.figure(sketch, name, title, (y, y_name.into())))
    }

    fn figure(&self, sketch: Sketch, name: &str, title: &str, y: (Axis, String)) -> Figure {
        let ends = self.histories.iter().flat_map(|history| ends(history, sketch.by_episode));
        let x = Axis::between(0.0, ends.max().unwrap_or(1) as f64, 1.0);
        let x_name = if sketch.by_episode { "Training episodes" } else { "Training steps" };
        let chart = Chart {
            heading: self.section.plot_heading(title),
            x: (x, x_name.into()),
            y,
            marks: sketch.marks,
            labels: Vec::new(),
            keys: sketch.keys,
        };
        Figure { name: name.into(), svg: chart.svg(), caption: sketch.caption.join(" ") }
    }
}

/// A metric's title, and the start of a sentence that says what it is.
fn describe(name: &str) -> (String, String) {
    let words = name.replace('_', " ");
    let meaning = match name {
        "reward" => return ("Reward per step".into(), "The mean reward per step".into()),
        "epsilon" => "The chance of a random action".into(),
        "entropy" => "The entropy of the policy's choice of action".into(),
        "approx_kl" => {
            return ("Approximate KL".into(), "How far each update moved the policy".into());
        }
        "clip_fraction" => "The share of probability ratios beyond the clip after an update".into(),
        "explained_variance" => "The share of the returns' variance that the critic foresaw".into(),
        "action_std" => "The deviation of an action, where its bounds are -1 and 1".into(),
        "mean_value" => "The discounted return that the agent expects".into(),
        _ => format!("The {words} during training"),
    };
    let mut letters = words.chars();
    (letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect(), meaning)
}

/// Where each run ended, in rising order.
fn ends(history: &History, by_episode: bool) -> Vec<u64> {
    let place = |end: &End| if by_episode { end.episode } else { end.step };
    let mut ends: Vec<_> = history.ends.iter().map(place).collect();
    ends.sort_unstable();
    ends
}

/// The logs of runs with one budget end a little apart, which does not count.
fn some_end_early(ends: &[u64]) -> bool {
    ends.first().zip(ends.last()).is_some_and(|(&first, &last)| first < last - last / 20)
}

/// A line that holds each value until the next.
fn stairs(points: &[Point]) -> Vec<Point> {
    let steps = points.windows(2).flat_map(|pair| [[pair[1][0], pair[0][1]], pair[1]]);
    points.first().copied().into_iter().chain(steps).collect()
}
