//! The marks, keys and sentences of a plot of curves, as they are collected.

use std::iter;

use super::{
    axis::Axis,
    band::Slice,
    chart::{Key, Kind, Mark, Pen},
    trace::{Bucket, Point, Trace},
};

/// Narrower ranges of raw values would look like a bar code.
const MOST_RANGES: usize = 130;

/// A plot in the making.
#[derive(Default)]
pub(super) struct Sketch {
    pub marks: Vec<Mark>,
    pub keys: Vec<Key>,
    /// Sentences, each once.
    pub caption: Vec<String>,
    /// The values that the y axis must hold.
    pub heights: Vec<f64>,
    /// For each arm whose runs end at different places, those places.
    pub stops: Vec<(Pen, Vec<u64>)>,
    pub by_episode: bool,
    pub logarithmic: bool,
}

impl Sketch {
    pub(super) fn mark(&mut self, kind: Kind, pen: Pen, points: Vec<Point>) {
        self.heights.extend(points.iter().map(|[_, y]| y));
        self.marks.push(Mark { kind, pen, points });
    }

    pub(super) fn key(&mut self, kind: Kind, pen: Pen, label: &str) {
        self.keys.push(Key { kind, pen, label: label.into() });
    }

    pub(super) fn say(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if !self.caption.contains(&sentence) {
            self.caption.push(sentence);
        }
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.marks.iter().any(|mark| mark.kind == kind)
    }

    /// Draws every value, or their range where they are too many. Says which it drew.
    pub(super) fn raw(&mut self, pen: Pen, trace: &Trace) -> Kind {
        if !trace.is_merged() {
            self.mark(Kind::Faint, pen, trace.means());
            return Kind::Faint;
        }
        let mut ranges = trace.clone();
        ranges.merge_down_to(MOST_RANGES);
        let edge = |height: fn(&Bucket) -> f64| {
            let first = [trace.first[0], height(&ranges.buckets[0])];
            let rest = ranges.buckets.iter().map(move |bucket| [bucket.x as f64, height(bucket)]);
            iter::once(first).chain(rest)
        };
        let points = edge(|bucket| bucket.high).chain(edge(|bucket| bucket.low).rev()).collect();
        self.mark(Kind::Shade, pen, points);
        Kind::Shade
    }

    pub(super) fn dots(&mut self, kind: Kind, pen: Pen, trace: &Trace) {
        self.mark(kind, pen, trace.means());
        if trace.is_merged() {
            self.say("Validations too close together to plot are averaged.");
        }
    }

    pub(super) fn band(&mut self, pen: Pen, slices: &[Slice]) {
        let edge =
            |end: usize| slices.iter().filter_map(move |at| Some([at.x, at.mean.interval?[end]]));
        let points = edge(1).chain(edge(0).rev()).collect();
        self.marks.push(Mark { kind: Kind::Shade, pen, points });
        // Two seeds give a huge interval, which must not squash the lines.
        for slice in slices {
            let ends = slice.mean.interval.into_iter().flatten();
            self.heights.extend(ends.map(|end| end.max(slice.range[0]).min(slice.range[1])));
        }
        let means = slices.iter().map(|slice| [slice.x, slice.mean.value]).collect();
        self.mark(Kind::Line, pen, means);
    }

    /// Whether the values are all positive or zero, and far enough apart for a logarithmic axis.
    pub(super) fn spans_decades(&self) -> bool {
        let highest = self.heights.iter().copied().fold(0.0, f64::max);
        self.heights.iter().all(|&height| height >= 0.0)
            && highest > 30.0 * least_positive(self.line_heights())
    }

    /// Whether some area reaches beyond `axis`.
    pub(super) fn overflows(&self, axis: &Axis) -> bool {
        let slack = if axis.logarithmic { 0.0 } else { (axis.high - axis.low) / 500.0 };
        let shades = self.marks.iter().filter(|mark| mark.kind == Kind::Shade);
        let mut heights = shades.flat_map(|mark| &mark.points).map(|[_, y]| y);
        heights.any(|y| !(axis.low - slack..=axis.high + slack).contains(y))
    }

    pub(super) fn y_axis(&self) -> Axis {
        let high = self.heights.iter().copied().fold(f64::MIN, f64::max);
        if !self.logarithmic {
            return Axis::around(self.heights.iter().copied().fold(f64::MAX, f64::min), high);
        }
        // A few raw values next to zero would otherwise take up most of the axis.
        let floor = least_positive(self.line_heights()) / 100.0;
        Axis::powers(least_positive(self.heights.iter().copied()).max(floor.min(high)), high)
    }

    fn line_heights(&self) -> impl Iterator<Item = f64> {
        let lines = self.marks.iter().filter(|mark| mark.kind == Kind::Line);
        lines.flat_map(|mark| &mark.points).map(|&[_, y]| y)
    }
}

fn least_positive(values: impl Iterator<Item = f64>) -> f64 {
    values.filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min)
}
