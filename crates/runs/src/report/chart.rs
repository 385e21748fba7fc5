//! Drawing marks between two axes, with a title and a legend.

use maud::{Markup, html};

use super::{axis::Axis, trace::Point};
use crate::{
    svg::{INK, Px, append, document},
    text::{fit, trimmed, width},
};

/// The width of every picture.
pub(super) const WIDTH: f64 = 520.0;
/// The space that is left clear at a picture's sides.
pub(super) const MARGIN: f64 = 12.0;
/// The size of labels.
pub(super) const FONT: f64 = 13.0;

const PLOT_HEIGHT: f64 = 220.0;

/// A legend with more keys than this counts the rest.
const MOST_KEYS: usize = 30;

/// Okabe and Ito's colours, which stay apart under colour blindness, without the faint yellow.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];
const DASHES: [Option<&str>; 3] = [None, Some("7 4"), Some("2 3")];

/// How one subject is told from the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pen {
    pub colour: &'static str,
    pub dashes: Option<&'static str>,
}

impl Pen {
    /// For keys that explain a kind of mark, whoever's it is.
    pub(super) const NEUTRAL: Self = Self { colour: "#7b8794", dashes: None };
    /// For means and their intervals.
    pub(super) const INK: Self = Self { colour: INK, dashes: None };

    /// The pen of the subject with this index. The first 21 differ.
    pub(super) fn number(index: usize) -> Self {
        let dashes = DASHES[index / COLOURS.len() % DASHES.len()];
        Self { colour: COLOURS[index % COLOURS.len()], dashes }
    }
}

/// What is drawn through or at some points. Later kinds are drawn over earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A pale area with the points as its edge.
    Shade,
    /// A thin pale line.
    Faint,
    /// A solid area with the points as its edge.
    Bar,
    Line,
    /// A short upright stroke above each point.
    Tick,
    Dot,
    Cross,
    Diamond,
    Star,
}

/// Points, and how they are drawn.
pub(super) struct Mark {
    pub kind: Kind,
    pub pen: Pen,
    pub points: Vec<Point>,
}

/// One entry of a legend.
pub(super) struct Key {
    pub kind: Kind,
    pub pen: Pen,
    pub label: String,
}

/// A picture's title, and a line under it that says whose picture it is.
#[derive(Clone)]
pub(super) struct Heading {
    pub title: String,
    pub subtitle: String,
}

impl Heading {
    /// Where the picture under it may begin.
    pub(super) fn bottom(&self) -> f64 {
        if self.subtitle.is_empty() { 44.0 } else { 62.0 }
    }

    /// The whole SVG: this heading, `body` down to `bottom`, and a legend.
    pub(super) fn over(&self, body: Markup, bottom: f64, keys: &[Key]) -> String {
        let room = WIDTH - 2.0 * MARGIN;
        let (legend, bottom) = legend(keys, bottom);
        let picture = html! {
            text x=(MARGIN) y="25" font-size="16" font-weight="bold" fill=(INK) {
                (fit(&self.title, 17.5, room))
            }
            text x=(MARGIN) y="44" { (fit(&self.subtitle, FONT, room)) }
            (body)
            (legend)
        };
        document([WIDTH, bottom + 8.0], &self.title, picture)
    }
}

/// An axis laid across a picture.
pub(super) struct Ruler<'a> {
    pub axis: &'a Axis,
    pub left: f64,
    pub right: f64,
}

impl<'a> Ruler<'a> {
    /// The height of its labels.
    pub(super) const HEIGHT: f64 = 46.0;

    /// As wide as it can be from `left` on, with room for the labels at its ends.
    pub(super) fn new(axis: &'a Axis, left: f64) -> Self {
        let overhang = widest_label(axis) / 2.0 + 4.0;
        Self { axis, left: left.max(overhang), right: WIDTH - overhang.max(MARGIN + 8.0) }
    }

    pub(super) fn place(&self, value: f64) -> f64 {
        self.left + self.axis.share(value) * (self.right - self.left)
    }

    /// The line at height `y`, with its ticks and its name under it.
    pub(super) fn draw(&self, y: f64, name: &str) -> Markup {
        let ticks = &self.axis.ticks;
        let gap = ticks.get(1).map_or(WIDTH, |next| self.place(next.0) - self.place(ticks[0].0));
        let stride = ((widest_label(self.axis) + 8.0) / gap).ceil().max(1.0) as usize;
        let mut path = format!("M{} {}H{}", Px(self.left), Px(y), Px(self.right));
        for (value, _) in ticks {
            append(&mut path, format_args!("M{} {}v4", Px(self.place(*value)), Px(y)));
        }
        html! {
            path d=(path) fill="none" stroke="#9aa5b1" {}
            g text-anchor="middle" {
                @for (value, label) in ticks.iter().step_by(stride) {
                    text x=(Px(self.place(*value))) y=(Px(y + 18.0)) { (label) }
                }
                text x=(Px(self.left.midpoint(self.right))) y=(Px(y + 38.0)) fill=(INK) {
                    (fit(name, FONT, self.right - self.left))
                }
            }
        }
    }
}

/// A plot of marks against two axes.
pub(super) struct Chart {
    pub heading: Heading,
    pub x: (Axis, String),
    pub y: (Axis, String),
    pub marks: Vec<Mark>,
    /// Text that stands above a point.
    pub labels: Vec<(Point, String)>,
    pub keys: Vec<Key>,
}

impl Chart {
    pub(super) fn svg(mut self) -> String {
        let ((x, x_name), (y, y_name)) = (&self.x, &self.y);
        let ruler = Ruler::new(x, MARGIN + 28.0 + widest_label(y).max(24.0));
        let top = self.heading.bottom() + if self.labels.is_empty() { 2.0 } else { 12.0 };
        let bottom = self.heading.bottom() + PLOT_HEIGHT;
        let height = |value: f64| bottom - y.share(value) * (bottom - top);
        let place = |&[x, y]: &Point| [ruler.place(x), height(y)];
        let mut grid = String::new();
        for &(value, _) in &y.ticks {
            let (left, right) = (Px(ruler.left), Px(ruler.right));
            append(&mut grid, format_args!("M{left} {}H{right}", Px(height(value))));
        }
        self.marks.sort_by_key(|mark| mark.kind);
        let (shades, others) =
            self.marks.split_at(self.marks.partition_point(|mark| mark.kind == Kind::Shade));
        let drawn = |mark: &Mark| {
            draw(mark.kind, mark.pen, &mark.points.iter().map(place).collect::<Vec<_>>())
        };
        let body = html! {
            path d=(grid) fill="none" stroke="#e6e9ed" {}
            g text-anchor="end" {
                @for (value, label) in &y.ticks {
                    text x=(Px(ruler.left - 8.0)) y=(Px(height(*value) + 4.5)) { (label) }
                }
            }
            text transform={ "translate(23 " (Px(top.midpoint(bottom))) ") rotate(-90)" }
                text-anchor="middle" fill=(INK) { (fit(y_name, FONT, PLOT_HEIGHT + 10.0)) }
            (ruler.draw(bottom, x_name))
            // Many bands over each other would turn to mud.
            g opacity=(trimmed((3.0 / shades.len() as f64).min(1.0), 2)) {
                @for mark in shades { (drawn(mark)) }
            }
            @for mark in others { (drawn(mark)) }
            @for (point, label) in &self.labels {
                @let [x, y] = place(point);
                text x=(Px(x)) y=(Px(y - 5.0)) text-anchor="middle" fill=(INK) { (label) }
            }
        };
        self.heading.over(body, bottom + Ruler::HEIGHT, &self.keys)
    }
}

/// Draws at `points`, which are in pixels.
pub(super) fn draw(kind: Kind, Pen { colour, dashes }: Pen, points: &[Point]) -> Markup {
    let stamped = |stamp: &str| {
        let mut path = String::new();
        for &[x, y] in points {
            append(&mut path, format_args!("M{} {}{stamp}", Px(x), Px(y)));
        }
        path
    };
    let (radius, diameter) = (dot_radius(points.len()), 2.0 * dot_radius(points.len()));
    let arc = format!("a{radius} {radius} 0 1 0 ");
    let dot = format!("m-{radius} 0{arc}{diameter} 0{arc}-{diameter} 0");
    let cross =
        format!("m-{radius}-{radius}l{diameter} {diameter}m0-{diameter}l-{diameter} {diameter}");
    let star = "m0-8l2.3 4.9 5.3.6-3.9 3.7 1 5.3-4.7-2.6-4.7 2.6 1-5.3-3.9-3.7 5.3-.6z";
    html! {
        @match kind {
            _ if points.is_empty() => {}
            // A line through one point would not show.
            Kind::Line if points.len() == 1 => (draw(Kind::Dot, Pen { colour, dashes }, points)),
            Kind::Shade => path d={ (joined(points)) "z" } fill=(colour) fill-opacity=".17" {},
            Kind::Bar => path d={ (joined(points)) "z" } fill=(colour) stroke="#fff" {},
            Kind::Faint => path d=(joined(points)) fill="none" stroke=(colour)
                stroke-opacity=".4" stroke-linejoin="round" {},
            Kind::Line => path d=(joined(points)) fill="none" stroke=(colour) stroke-width="2"
                stroke-dasharray=[dashes] stroke-linejoin="round" {},
            Kind::Tick => path d=(stamped("v-7")) fill="none" stroke=(colour) stroke-width="1.5" {},
            Kind::Dot => path d=(stamped(&dot)) fill=(colour) stroke="#fff" stroke-width=".6" {},
            Kind::Cross => path d=(stamped(&cross)) fill="none" stroke=(colour)
                stroke-width=(radius / 2.0) {},
            Kind::Diamond => path d=(stamped("m0-6l6 6-6 6-6-6z")) fill=(colour) stroke="#fff" {},
            Kind::Star => path d=(stamped(star)) fill=(colour) stroke=(INK) {},
        }
    }
}

/// The radius of each of `count` dots that are drawn together.
pub(super) fn dot_radius(count: usize) -> f64 {
    if count > 60 { 2.0 } else { 3.5 }
}

/// A path through `points`, without those that lie within a level stretch.
fn joined(points: &[Point]) -> String {
    let mut path = String::from("M");
    let level = |index: usize| points.get(index).map(|[_, y]| (y * 10.0).round() as i64);
    for (index, &[x, y]) in points.iter().enumerate() {
        if index == 0 || level(index - 1) != level(index) || level(index) != level(index + 1) {
            append(&mut path, format_args!("{} {} ", Px(x), Px(y)));
        }
    }
    path.pop();
    path
}

/// The mark that stands for a kind in a legend, 20 pixels wide from `x` and centred on `y`.
pub(super) fn sample(kind: Kind, pen: Pen, [x, y]: Point) -> Markup {
    let (right, top, bottom) = (x + 20.0, y - 5.0, y + 5.0);
    match kind {
        Kind::Shade | Kind::Bar => {
            draw(kind, pen, &[[x, top], [right, top], [right, bottom], [x, bottom]])
        }
        Kind::Faint | Kind::Line => draw(kind, pen, &[[x, y], [right, y]]),
        Kind::Tick => draw(kind, pen, &[[x + 10.0, y + 3.5]]),
        Kind::Dot | Kind::Cross | Kind::Diamond | Kind::Star => draw(kind, pen, &[[x + 10.0, y]]),
    }
}

/// The keys in lines from `top` down, and where they end.
fn legend(keys: &[Key], top: f64) -> (Markup, f64) {
    let (mut x, mut bottom) = (WIDTH, top);
    let mut place = |room: f64| {
        if x + room > WIDTH - MARGIN {
            (x, bottom) = (MARGIN, bottom + 20.0);
        }
        x += room + 14.0;
        [x - room - 14.0, bottom - 9.0]
    };
    let legend = html! {
        @for key in keys.iter().take(MOST_KEYS) {
            @let label = fit(&key.label, FONT, WIDTH - 2.0 * MARGIN - 26.0);
            @let [x, y] = place(26.0 + width(&label, FONT));
            (sample(key.kind, key.pen, [x, y]))
            text x=(Px(x + 26.0)) y=(Px(y + 4.5)) { (label) }
        }
        @if keys.len() > MOST_KEYS {
            @let [x, y] = place(110.0);
            text x=(Px(x)) y=(Px(y + 4.5)) { "and " (keys.len() - MOST_KEYS) " more" }
        }
    };
    (legend, bottom)
}

fn widest_label(axis: &Axis) -> f64 {
    axis.ticks.iter().map(|(_, label)| width(label, FONT)).fold(0.0, f64::max)
}
