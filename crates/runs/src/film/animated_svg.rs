//! A film as an SVG picture that moves by SMIL, with no script.

use bellows_envs::{Outline, Point, Shape};
use maud::{Markup, html};

use super::{
    Film,
    measures::{PAUSE_SECONDS, drawable_size},
    vector::{self, Scale, UNITS},
};
use crate::{
    svg::{Px, append, document, hex},
    text::trimmed,
};

/// The length of the picture's longer side, in pixels.
const LONGER_SIDE: f64 = 520.0;

/// The height of the bar under the picture that shows how far the episode has come.
const BAR: f64 = 4.0;

impl Film {
    /// A looping SVG of at most about `most_bytes`, which a program that cannot animate shows as
    /// the first frame. To fit, it passes over steps and coarsens the scenery, but keeps the pace.
    pub fn svg(&self, most_bytes: usize) -> String {
        let scenery = vector::scenery(&self.scenery, most_bytes / 2);
        let room = most_bytes.saturating_sub(scenery.0.len()).max(1);
        // No screen shows more than about 60 steps a second.
        let mut stride = (1.0 / 60.0 / self.seconds_per_step()).ceil() as usize;
        let mut figures = self.moving_figures(stride);
        while figures.0.len() > room && stride < self.last_step() {
            stride *= figures.0.len().div_ceil(room);
            figures = self.moving_figures(stride);
        }
        let scale = Scale::of(&self.scenery);
        let [across, down] = drawable_size(&self.scenery).map(|length| scale.units(length));
        let [width, height] =
            [across, down].map(|units| units as f64 * LONGER_SIDE / f64::from(UNITS));
        let body = html! {
            svg width=(Px(width)) height=(Px(height)) viewBox={ "0 0 " (across) " " (down) } {
                rect width=(across) height=(down) fill=(hex(self.scenery.background)) {}
                (scenery)
                (figures)
            }
            rect y=(Px(height)) width=(Px(width)) height=(BAR) fill="#e4e8ec" {}
            rect y=(Px(height)) width="0" height=(BAR) fill="#7b8794" {
                animate attributeName="width" values={ "0;" (Px(width)) ";" (Px(width)) }
                    keyTimes={ "0;" (trimmed(self.share_elapsed(self.last_step()), 4)) ";1" }
                    dur=(self.duration()) repeatCount="indefinite" {}
            }
        };
        document([width, height + BAR], "The agent playing one episode", body)
    }

    fn seconds(&self) -> f64 {
        (self.last_step() + 1) as f64 * self.seconds_per_step() + PAUSE_SECONDS
    }

    fn duration(&self) -> String {
        trimmed(self.seconds(), 2) + "s"
    }

    fn share_elapsed(&self, step: usize) -> f64 {
        step as f64 * self.seconds_per_step() / self.seconds()
    }

    /// A path for each place in the frames' lists of figures.
    fn moving_figures(&self, stride: usize) -> Markup {
        let steps = self.steps_shown(stride);
        let places = steps.iter().map(|&step| self.figures(step).len()).max().unwrap_or(0);
        html! { @for place in 0..places { (self.moving_figure(place, &steps)) } }
    }

    fn moving_figure(&self, place: usize, steps: &[usize]) -> Markup {
        let scale = Scale::of(&self.scenery);
        let shapes: Vec<_> = steps.iter().map(|&step| self.figures(step).get(place)).collect();
        let path = |shape: &Option<&Shape>| {
            let mut path = String::new();
            match shape {
                Some(shape) => scale.trace(&shape.outline, &mut path),
                None => path.push_str("M0 0"),
            }
            path
        };
        let colour = |shape: &Option<&Shape>| shape.map(|shape| shape.colour).unwrap_or_default();
        let slid = |shape: &Option<&Shape>| {
            let slide = slide(&shapes[0]?.outline, &(*shape)?.outline, scale)?;
            Some(slide.map(|length| scale.units(length)))
        };
        let slides: Option<Vec<_>> = shapes.iter().map(slid).collect();
        let duration = self.duration();
        html! {
            path fill=(hex(colour(&shapes[0]))) d=(path(&shapes[0])) {
                @if let Some(slides) = slides {
                    @let written = |[across, down]: [i64; 2]| format!("{across} {down}");
                    @if let Some((times, values)) = self.changes(steps, slides, written) {
                        animateTransform attributeName="transform" type="translate"
                            calcMode="discrete" keyTimes=(times) values=(values)
                            dur=(duration) repeatCount="indefinite" {}
                    }
                } @else {
                    (self.animate("d", self.changes(steps, shapes.iter().map(path), |path| path)))
                }
                (self.animate("fill", self.changes(steps, shapes.iter().map(colour), hex)))
            }
        }
    }

    fn animate(&self, attribute: &str, changes: Option<(String, String)>) -> Markup {
        html! {
            @if let Some((times, values)) = changes {
                animate attributeName=(attribute) calcMode="discrete" keyTimes=(times)
                    values=(values) dur=(self.duration()) repeatCount="indefinite" {}
            }
        }
    }

    /// SMIL's lists of when a value changes and to what, unless it never does.
    fn changes<T: Clone + PartialEq>(
        &self,
        steps: &[usize],
        values: impl IntoIterator<Item = T>,
        written: impl Fn(T) -> String,
    ) -> Option<(String, String)> {
        let mut changes: Vec<_> = steps.iter().zip(values).collect();
        changes.dedup_by(|later, earlier| later.1 == earlier.1);
        (changes.len() > 1).then(|| {
            let (mut times, mut values) = (String::new(), String::new());
            for (&step, value) in changes {
                let separator = if times.is_empty() { "" } else { ";" };
                let time = (self.share_elapsed(step) * 1e5) as u32;
                append(&mut times, format_args!("{separator}0.{time:05}"));
                append(&mut values, format_args!("{separator}{}", written(value)));
            }
            (times, values)
        })
    }
}

/// How far `from` must slide to become `to`, if sliding is all that it takes.
fn slide(from: &Outline, to: &Outline, scale: Scale) -> Option<Point> {
    let between = |from: &Point, to: &Point| [to[0] - from[0], to[1] - from[1]];
    match (from, to) {
        (Outline::Circle(from, old), Outline::Circle(to, new)) if old == new => {
            Some(between(from, to))
        }
        (Outline::Polygon(from), Outline::Polygon(to)) if from.len() == to.len() => {
            let slide = between(from.first()?, to.first()?);
            let alike = |(from, to)| {
                between(&slide, &between(from, to)).map(|gap| scale.units(gap)) == [0, 0]
            };
            from.iter().zip(to).all(alike).then_some(slide)
        }
        _ => None,
    }
}
