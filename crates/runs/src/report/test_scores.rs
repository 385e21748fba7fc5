//! The spread of single runs' test episodes.

use std::{io, path::Path};

use maud::html;

use super::{
    Section,
    axis::{Axis, round_step},
    band::Moments,
    chart::{Chart, Key, Kind, Mark, Pen, Ruler, draw},
    figure::Figure,
    strips::{self, Strip},
    trace::Point,
};
use crate::{
    logs::LogFile,
    statistics::{self, Estimate},
    text::{counted, grouped, rounded},
};

/// About the most bars of a histogram.
const BARS: f64 = 40.0;

const TITLE: &str = "Test episodes";

/// One run's test.
struct Test<'a> {
    index: usize,
    folder: &'a Path,
    scores: Moments,
    all_whole: bool,
}

/// Equal stretches of the axis of scores.
struct Bins {
    start: f64,
    width: f64,
    count: usize,
}

/// A histogram of the tests of the section's single runs, if any has one.
pub(super) fn figure(section: &Section) -> io::Result<Option<Figure>> {
    let mut tests = Vec::new();
    for (index, subject) in section.subjects.iter().enumerate() {
        let [folder] = &subject.runs[..] else { continue };
        let mut test = Test { index, folder, scores: Moments::default(), all_whole: true };
        for_each_score(folder, |score| {
            test.scores.add(score);
            test.all_whole &= score.fract() == 0.0;
        })?;
        tests.extend((test.scores.count > 0).then_some(test));
    }
    let (svg, caption) = match &tests[..] {
        [] => return Ok(None),
        [test] if section.subjects.len() == 1 => histogram(section, test)?,
        _ if tests.iter().all(Test::is_pass_or_fail) => shares(section, &tests),
        _ => histograms(section, &tests)?,
    };
    Ok(Some(Figure { name: "test".into(), svg, caption }))
}

fn for_each_score(folder: &Path, mut visit: impl FnMut(f64)) -> io::Result<()> {
    let Some(log) = LogFile::open(folder, "test.csv")? else { return Ok(()) };
    let column = log.column("return");
    log.for_each(|row| row.drawable(column).into_iter().for_each(&mut visit))
}

impl Test<'_> {
    fn is_pass_or_fail(&self) -> bool {
        self.all_whole && self.scores.low >= 0.0 && self.scores.high <= 1.0
    }

    fn passes(&self) -> usize {
        (self.scores.mean * self.scores.count as f64).round() as usize
    }

    /// Reads the scores again, since they may be too many to hold.
    fn counts(&self, bins: &Bins) -> io::Result<Vec<usize>> {
        let mut counts = vec![0; bins.count];
        for_each_score(self.folder, |score| {
            counts[(((score - bins.start) / bins.width + 1e-9) as usize).min(bins.count - 1)] += 1;
        })?;
        Ok(counts)
    }

    fn summary(&self) -> String {
        let Moments { count, mean, squares, low, high } = self.scores;
        let episodes = counted(count, "episode");
        if low == high {
            format!("{episodes}, {}scoring {}", if count > 1 { "all " } else { "" }, rounded(low))
        } else if self.is_pass_or_fail() {
            format!("{} of {episodes} scored 1", grouped(self.passes() as u64))
        } else {
            let std = (squares / count as f64).sqrt();
            format!("{episodes}, mean {}, sd {}", rounded(mean), rounded(std))
        }
    }
}

impl Bins {
    /// Bins that hold every score, and an axis to show them on.
    fn holding(tests: &[&Test]) -> (Self, Axis) {
        let low = tests.iter().map(|test| test.scores.low).fold(f64::MAX, f64::min);
        let high = tests.iter().map(|test| test.scores.high).fold(f64::MIN, f64::max);
        if tests.iter().all(|test| test.is_pass_or_fail()) {
            return (Self { start: -0.5, width: 1.0, count: 2 }, Axis::between(-0.5, 1.5, 1.0));
        }
        if high - low <= 1e-6 * high.abs().max(1e-90) {
            let width = high.abs().max(1e-90) / 20.0;
            let axis = Axis::between(low.min(0.0) - width, high.max(0.0) + width, 0.0);
            return (Self { start: low - width / 2.0, width, count: 1 }, axis);
        }
        let finest = if tests.iter().all(|test| test.all_whole) { 1.0 } else { 0.0 };
        let width = round_step((high - low) / BARS).max(finest);
        // A bar for one whole score stands over it. Others start on round numbers, and the last
        // takes its upper edge too, so that none stands beyond the best score possible.
        let start = if width == finest { low - 0.5 } else { (low / width).floor() * width };
        let count = ((high - start) / width - 1e-9).ceil() as usize;
        (Self { start, width, count }, Axis::between(start, start + count as f64 * width, finest))
    }

    /// The corners of each bar that has a height, as scores and counts.
    fn bars(&self, counts: &[usize]) -> Vec<[Point; 4]> {
        let inset = if self.count == 2 { 0.2 } else { 0.0 };
        let bar = |(bin, &count): (usize, &usize)| {
            let edge = |part: f64| self.start + (bin as f64 + part) * self.width;
            let (left, right, top) = (edge(inset), edge(1.0 - inset), count as f64);
            (count > 0).then_some([[left, 0.0], [left, top], [right, top], [right, 0.0]])
        };
        counts.iter().enumerate().filter_map(bar).collect()
    }
}

fn histogram(section: &Section, test: &Test) -> io::Result<(String, String)> {
    let (bins, x) = Bins::holding(&[test]);
    let counts = test.counts(&bins)?;
    let y = Axis::counting(counts.iter().copied().max().unwrap_or(0) as f64);
    let (bars, pen) = (bins.bars(&counts), Pen::number(test.index));
    let mut marks: Vec<_> =
        bars.iter().map(|&bar| Mark { kind: Kind::Bar, pen, points: bar.into() }).collect();
    let mut keys = vec![Key { kind: Kind::Bar, pen, label: test.summary() }];
    let mut labels = Vec::new();
    let mut caption = format!("The final test: {}", test.summary());
    if bins.count <= 2 {
        let label = |[_, [left, top], [right, _], _]: &[Point; 4]| {
            ([left.midpoint(*right), *top], grouped(*top as u64))
        };
        labels.extend(bars.iter().map(label));
    } else {
        let Moments { mean, low, high, .. } = test.scores;
        let pen = Pen { dashes: Some("4 3"), ..Pen::INK };
        marks.push(Mark { kind: Kind::Line, pen, points: vec![[mean, 0.0], [mean, y.high]] });
        keys.push(Key { kind: Kind::Line, pen, label: "mean".into() });
        caption += &format!(", from {} to {}", rounded(low), rounded(high));
    }
    let (x, y) = ((x, "Return".into()), (y, "Episodes".into()));
    let chart = Chart { heading: section.plot_heading(TITLE), x, y, marks, labels, keys };
    Ok((chart.svg(), caption + "."))
}

fn histograms(section: &Section, tests: &[Test]) -> io::Result<(String, String)> {
    let (bins, axis) = Bins::holding(&tests.iter().collect::<Vec<_>>());
    let height = strips::drawing_height(tests.len());
    let mut strips = Vec::new();
    for test in tests {
        let counts = test.counts(&bins)?;
        let (bars, tallest) = (bins.bars(&counts), counts.into_iter().max().unwrap_or(1) as f64);
        let drawing = move |ruler: &Ruler, floor: f64| {
            // Even one episode in a million gets a bar that shows.
            let rise = |count: f64| (count / tallest * (height - 4.0)).max(3.5 * count.min(1.0));
            let place = |[score, count]: Point| [ruler.place(score), floor - rise(count)];
            let pen = Pen::number(test.index);
            html! { @for bar in &bars { (draw(Kind::Bar, pen, &bar.map(place))) } }
        };
        strips.push(Strip {
            label: &section.subjects[test.index].label,
            summary: test.summary(),
            mean: Some(Estimate { value: test.scores.mean, interval: None }),
            drawing: Box::new(drawing),
        });
    }
    let keys = [Key { kind: Kind::Diamond, pen: Pen::INK, label: "mean".into() }];
    let svg = strips::svg(&section.plot_heading(TITLE), (&axis, "Return"), &strips, &keys);
    Ok((svg, "A histogram of each run's final test, scaled to its tallest bar.".into()))
}

fn shares(section: &Section, tests: &[Test]) -> (String, String) {
    let height = strips::drawing_height(tests.len()).min(52.0) - 4.0;
    let strip = |test: &Test| {
        let (pen, share) = (Pen::number(test.index), test.scores.mean);
        let drawing = move |ruler: &Ruler, floor: f64| {
            let (left, right, top) = (ruler.left, ruler.place(share), floor - height);
            draw(Kind::Bar, pen, &[[left, floor], [left, top], [right, top], [right, floor]])
        };
        Strip {
            label: &section.subjects[test.index].label,
            summary: test.summary(),
            mean: statistics::share(test.passes(), test.scores.count),
            drawing: Box::new(drawing),
        }
    };
    let strips: Vec<_> = tests.iter().map(strip).collect();
    let axis = (&Axis::around(0.0, 1.0), "Share of episodes that scored 1");
    let keys = [Key { kind: Kind::Line, pen: Pen::INK, label: "95% interval".into() }];
    let caption = "Each run's final test, with Wilson's interval over its episodes. That says how \
        well the one policy is known, not what another seed would give.";
    (strips::svg(&section.plot_heading(TITLE), axis, &strips, &keys), caption.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bins(scores: &[f64]) -> (f64, f64, usize) {
        let all_whole = scores.iter().all(|score| score.fract() == 0.0);
        let mut test =
            Test { index: 0, folder: Path::new(""), scores: Moments::default(), all_whole };
        scores.iter().for_each(|&score| test.scores.add(score));
        let (bins, _) = Bins::holding(&[&test]);
        (bins.start, bins.width, bins.count)
    }

    #[test]
    fn bins_suit_the_scores() {
        assert_eq!(bins(&[0.0, 0.0]), (-0.5, 1.0, 2));
        assert_eq!(bins(&[500.0, 500.0]), (487.5, 25.0, 1));
        assert_eq!(bins(&[8.0, 11.0]), (7.5, 1.0, 4));
        assert_eq!(bins(&[133.0, 500.0]), (130.0, 10.0, 37));
        assert_eq!(bins(&[-80.5, -61.0]), (-80.5, 0.5, 39));
    }
}
