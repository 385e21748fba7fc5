//! A map coloured by each cell's best value, with the policy as arrows.

use bellows_envs::{Colour, Grid};
use maud::{Markup, html};

use super::{
    ValueMap,
    axis::Axis,
    chart::{Heading, Key, Kind, MARGIN, Pen, WIDTH},
    figure::Figure,
};
use crate::{
    svg::{INK, MOSAIC_CELL_BYTES, Px, append, hex, mosaic},
    text::{rounded, width},
};

/// The room for the map, in pixels.
const ROOM: [f64; 2] = [WIDTH - 2.0 * MARGIN - 96.0, 400.0];

/// The least side of a cell, in pixels, that has room for its number, its letter, and its arrow.
const NUMBER_ROOM: f64 = 38.0;
const LETTER_ROOM: f64 = 16.0;
const ARROW_ROOM: f64 = 8.0;

/// About what a cell with a number, a letter and an arrow takes.
const DETAILED_CELL_BYTES: usize = 110;

/// From low to high. It only darkens, so it survives colour blindness and a grey printer.
const RAMP: [Colour; 4] = [[241, 247, 252], [166, 206, 231], [58, 140, 196], [10, 58, 118]];
const SHADES: usize = 32;
const HOLE: Colour = [154, 147, 140];
const GOAL: Colour = [245, 190, 60];

/// The heat map of `values` in at most about `most_bytes`, if their states are a map's cells.
pub(super) fn figure(values: &ValueMap, subtitle: &str, most_bytes: usize) -> Option<Figure> {
    let heading = Heading { title: values.title.clone(), subtitle: subtitle.into() };
    let map = HeatMap::new(values, values.map()?, heading.bottom(), most_bytes);
    let [width, height] = map.size();
    let tile = map.cell * map.block as f64;
    let tiles = mosaic(&map.tiles(), map.grid.width.div_ceil(map.block));
    let body = html! {
        // Blocks at the right and bottom edges may overhang the map.
        svg x=(MARGIN) y=(Px(map.top)) width=(Px(width)) height=(Px(height)) {
            g transform={ "scale(" (tile as f32) ")" } { (tiles) }
        }
        @if map.shows(ARROW_ROOM) { (map.lines()) (map.arrows()) }
        @if map.shows(LETTER_ROOM) { (map.writing()) } @else { (map.landmarks()) }
        (map.colour_scale())
    };
    let key = |colour, label: &str| Key {
        kind: Kind::Bar,
        pen: Pen { colour, dashes: None },
        label: label.into(),
    };
    let keys = [key("#9a938c", "H: hole or cliff"), key("#f5be3c", "G: goal")];
    let svg = heading.over(body, map.top + height.max(map.scale_height()) + 10.0, &keys);
    Some(Figure { name: "values".into(), svg, caption: map.caption() })
}

struct HeatMap<'a> {
    values: &'a ValueMap,
    grid: &'a Grid,
    rows: usize,
    top: f64,
    /// The side of a cell, in pixels.
    cell: f64,
    /// The side of the squares of cells that share a colour.
    block: usize,
    /// Whether there are bytes enough to draw in each cell.
    detailed: bool,
    scale: Axis,
}

impl<'a> HeatMap<'a> {
    fn new(values: &'a ValueMap, grid: &'a Grid, top: f64, most_bytes: usize) -> Self {
        let (cells, rows) = (grid.letters.len(), grid.letters.len() / grid.width);
        let cell = (ROOM[0] / grid.width as f64).min(ROOM[1] / rows as f64).min(84.0);
        let most_tiles = (most_bytes / MOSAIC_CELL_BYTES).clamp(1, 128 * 128);
        let tiles = |block: usize| grid.width.div_ceil(block) * rows.div_ceil(block);
        let block = (1..cells).find(|&block| tiles(block) <= most_tiles).unwrap_or(cells);
        let detailed = block == 1 && cells * DETAILED_CELL_BYTES <= most_bytes;
        let scale = Axis::around(0.0, 1.0);
        let mut map = Self { values, grid, rows, top, cell, block, detailed, scale };
        let best = || (0..cells).filter_map(|state| map.value(state));
        map.scale = Axis::around(best().fold(f64::MAX, f64::min), best().fold(f64::MIN, f64::max));
        map
    }

    fn size(&self) -> [f64; 2] {
        [self.grid.width, self.rows].map(|cells| cells as f64 * self.cell)
    }

    fn shows(&self, room: f64) -> bool {
        self.detailed && self.cell >= room
    }

    /// The best value in a cell where the agent acts.
    fn value(&self, state: usize) -> Option<f64> {
        let acts = !matches!(self.grid.letters[state], b'H' | b'G');
        Some(f64::from(self.values.greedy(state).1)).filter(|value| acts && value.is_finite())
    }

    fn centre(&self, state: usize) -> [f64; 2] {
        let middle = |index: usize| (index as f64 + 0.5) * self.cell;
        [MARGIN + middle(state % self.grid.width), self.top + middle(state / self.grid.width)]
    }

    fn is_dark(&self, state: usize) -> bool {
        self.value(state).is_some_and(|value| self.scale.share(value) > 0.62)
    }

    /// The colour of each block, row by row.
    fn tiles(&self) -> Vec<Colour> {
        let columns = self.grid.width.div_ceil(self.block);
        let mut tiles = vec![(0.0, 0.0, false); columns * self.rows.div_ceil(self.block)];
        for (state, &letter) in self.grid.letters.iter().enumerate() {
            let (row, column) = (state / self.grid.width, state % self.grid.width);
            let (sum, count, goal) = &mut tiles[row / self.block * columns + column / self.block];
            self.value(state).inspect(|value| (*sum, *count) = (*sum + value, *count + 1.0));
            *goal |= letter == b'G';
        }
        let colour = |(sum, count, goal): (f64, f64, bool)| match (goal, count > 0.0) {
            (true, _) => GOAL,
            (false, true) => shade((self.scale.share(sum / count) * SHADES as f64) as usize),
            (false, false) => HOLE,
        };
        tiles.into_iter().map(colour).collect()
    }

    fn lines(&self) -> Markup {
        let ([width, height], mut path) = (self.size(), String::new());
        for column in 1..self.grid.width {
            let x = Px(MARGIN + column as f64 * self.cell);
            append(&mut path, format_args!("M{x} {}v{}", Px(self.top), Px(height)));
        }
        for row in 1..self.rows {
            let y = Px(self.top + row as f64 * self.cell);
            append(&mut path, format_args!("M{MARGIN} {y}h{}", Px(width)));
        }
        html! { path d=(path) fill="none" stroke="#fff" stroke-width=(Px(self.cell / 30.0)) {} }
    }

    fn arrows(&self) -> Markup {
        let (reach, lift) = if self.shows(NUMBER_ROOM) { (0.17, 0.08) } else { (0.27, 0.0) };
        let (reach, lift) = (reach * self.cell, lift * self.cell);
        let mut paths = [String::new(), String::new()];
        for state in (0..self.grid.letters.len()).filter(|&state| self.value(state).is_some()) {
            let [across, down] = match self.grid.arrows[self.values.greedy(state).0] {
                '←' => [-reach, 0.0],
                '→' => [reach, 0.0],
                '↑' => [0.0, -reach],
                _ => [0.0, reach],
            };
            let [x, y] = self.centre(state);
            let at = |along: f64, aside: f64| {
                let [x, y] = [x + along * across - aside * down, y + along * down + aside * across];
                format!("{} {}", Px(x), Px(y - lift))
            };
            let (tail, tip, barbs) = (at(-1.0, 0.0), at(1.0, 0.0), [at(0.3, 0.7), at(0.3, -0.7)]);
            let path = &mut paths[usize::from(self.is_dark(state))];
            append(path, format_args!("M{tail} {tip}M{} {tip} {}", barbs[0], barbs[1]));
        }
        html! {
            g fill="none" stroke-width=(Px((self.cell / 26.0).max(0.9))) stroke-linecap="round"
                stroke-linejoin="round" {
                @for (path, colour) in paths.iter().zip([INK, "#fff"]) {
                    path d=(path) stroke=(colour) {}
                }
            }
        }
    }

    /// The letters, and the numbers where they fit.
    fn writing(&self) -> Markup {
        let size = (self.cell * 0.27).min(14.0);
        let write = |[x, y]: [f64; 2], size: f64, state: usize, text: &str| {
            let colour = self.is_dark(state).then_some("#fff");
            let baseline = Px(y + 0.36 * size);
            html! { text x=(Px(x)) y=(baseline) font-size=(Px(size)) fill=[colour] { (text) } }
        };
        html! {
            g text-anchor="middle" fill=(INK) {
                @for (state, &letter) in self.grid.letters.iter().enumerate() {
                    @let [x, y] = self.centre(state);
                    @let corner = [x - 0.34 * self.cell, y - 0.32 * self.cell];
                    @match letter {
                        b'H' => (write([x, y], (self.cell * 0.5).min(20.0), state, "H")),
                        b'G' => (write([x, y], (self.cell * 0.5).min(20.0), state, "G")),
                        b'S' => (write(corner, size.max(7.0), state, "S")),
                        _ => {}
                    }
                    @if let Some(value) = self.value(state).filter(|_| self.shows(NUMBER_ROOM)) {
                        @let number = rounded(value);
                        @let size = size.min(0.9 * self.cell / width(&number, 1.0));
                        (write([x, y + 0.3 * self.cell], size, state, &number))
                    }
                }
            }
        }
    }

    /// Badges for the first few starts and goals, on a map whose cells are too small for letters.
    fn landmarks(&self) -> Markup {
        let letters = &self.grid.letters;
        let states = |letter| (0..letters.len()).filter(move |&state| letters[state] == letter);
        html! {
            @for (letter, colour) in [(b'S', [255; 3]), (b'G', GOAL)] {
                @for [x, y] in states(letter).take(4).map(|state| self.centre(state)) {
                    circle cx=(Px(x)) cy=(Px(y)) r="8" fill=(hex(colour)) stroke=(INK) {}
                    text x=(Px(x)) y=(Px(y + 4.0)) font-size="11" text-anchor="middle" fill=(INK) {
                        (char::from(letter))
                    }
                }
            }
        }
    }

    fn scale_height(&self) -> f64 {
        self.size()[1].max(140.0)
    }

    fn colour_scale(&self) -> Markup {
        let (left, height) = (MARGIN + self.size()[0] + 16.0, self.scale_height());
        let shades: Vec<_> = (0..SHADES).rev().map(shade).collect();
        let stretch = height as f32 / SHADES as f32;
        html! {
            g transform={ "translate(" (Px(left)) " " (Px(self.top)) ") scale(14 " (stretch) ")" } {
                (mosaic(&shades, 1))
            }
            @for (value, label) in &self.scale.ticks {
                @let y = self.top + (1.0 - self.scale.share(*value)) * height;
                text x=(Px(left + 20.0)) y=(Px(y + 4.5)) { (label) }
            }
        }
    }

    fn caption(&self) -> String {
        let shown = if self.shows(NUMBER_ROOM) { "colour and number give" } else { "colour gives" };
        let mut caption = format!("Each cell's {shown} the value of its best action");
        caption += if self.shows(ARROW_ROOM) {
            ", and its arrow is that action."
        } else {
            ". The map is too large for arrows."
        };
        if let block @ 2.. = self.block {
            caption +=
                &format!(" Squares of {block} by {block} cells are averaged, without holes.");
        }
        caption + " S is the start."
    }
}

/// The colour of one of the [`SHADES`], from 0 for the lowest.
fn shade(level: usize) -> Colour {
    let along = level.min(SHADES - 1) as f64 / (SHADES - 1) as f64 * (RAMP.len() - 1) as f64;
    let stop = (along as usize).min(RAMP.len() - 2);
    let blend = |from: u8, to: u8| {
        f64::from(from) + (f64::from(to) - f64::from(from)) * (along - stop as f64)
    };
    [0, 1, 2].map(|channel| blend(RAMP[stop][channel], RAMP[stop + 1][channel]).round() as u8)
}
