//! A plot with one strip for each subject, over a shared axis.

use maud::{Markup, html};

use super::{
    axis::Axis,
    chart::{FONT, Heading, Key, Kind, MARGIN, Pen, Ruler, WIDTH, draw},
};
use crate::{
    statistics::Estimate,
    svg::{INK, Px, append},
    text::{fit, width},
};

/// The room for the line of text above each strip.
const LABEL_HEIGHT: f64 = 26.0;

/// The room under each strip for its mean.
const MEAN_HEIGHT: f64 = 16.0;

/// Draws above the height that it is given, with values placed by the ruler.
pub(super) type Drawing<'a> = Box<dyn Fn(&Ruler, f64) -> Markup + 'a>;

/// One subject's part of the plot.
pub(super) struct Strip<'a> {
    pub label: &'a str,
    /// Figures to print opposite the label.
    pub summary: String,
    pub mean: Option<Estimate>,
    pub drawing: Drawing<'a>,
}

/// How tall each of `count` strips' drawings may be.
pub(super) fn drawing_height(count: usize) -> f64 {
    (230.0 / count as f64 - LABEL_HEIGHT - MEAN_HEIGHT).clamp(18.0, 150.0)
}

/// The plot as SVG.
pub(super) fn svg(
    heading: &Heading,
    axis: (&Axis, &str),
    strips: &[Strip],
    keys: &[Key],
) -> String {
    let ruler = Ruler::new(axis.0, MARGIN + 12.0);
    let pitch = LABEL_HEIGHT + drawing_height(strips.len()) + MEAN_HEIGHT;
    let top = |index: usize| heading.bottom() - 10.0 + index as f64 * pitch;
    let mut grid = String::new();
    for index in 0..strips.len() {
        for (value, _) in &axis.0.ticks {
            let (x, y) = (Px(ruler.place(*value)), Px(top(index) + LABEL_HEIGHT));
            append(&mut grid, format_args!("M{x} {y}V{}", Px(top(index + 1))));
        }
    }
    let body = html! {
        @for index in 0..strips.len() {
            rect x=(MARGIN) y=(Px(top(index) + LABEL_HEIGHT)) width=(WIDTH - 2.0 * MARGIN)
                height=(Px(pitch - LABEL_HEIGHT)) fill="#f4f6f8" {}
        }
        path d=(grid) fill="none" stroke="#dfe3e8" {}
        @for (index, strip) in strips.iter().enumerate() {
            @let baseline = Px(top(index) + LABEL_HEIGHT - 6.0);
            @let room = WIDTH - 2.0 * MARGIN - 14.0 - width(&strip.summary, FONT);
            text x=(MARGIN) y=(baseline) fill=(INK) { (fit(strip.label, FONT, room)) }
            text x=(WIDTH - MARGIN) y=(baseline) text-anchor="end" { (strip.summary) }
            ((strip.drawing)(&ruler, top(index + 1) - MEAN_HEIGHT))
            @if let Some(mean) = strip.mean { (mean_mark(&ruler, mean, top(index + 1) - 8.0)) }
        }
        (ruler.draw(top(strips.len()), axis.1))
    };
    heading.over(body, top(strips.len()) + Ruler::HEIGHT, keys)
}

fn mean_mark(ruler: &Ruler, mean: Estimate, y: f64) -> Markup {
    let ends = mean.interval.into_iter().flatten().map(|end| [ruler.place(end), y]);
    html! {
        (draw(Kind::Line, Pen::INK, &ends.collect::<Vec<_>>()))
        (draw(Kind::Diamond, Pen::INK, &[[ruler.place(mean.value), y]]))
    }
}
