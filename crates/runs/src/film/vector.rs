//! Turning shapes into SVG paths.

use std::collections::HashMap;

use bellows_envs::{Colour, Outline, Point, Scenery};
use maud::{Markup, html};

use super::{
    measures::drawable_size,
    raster::{Backdrop, Edges},
};
use crate::svg::{MOSAIC_CELL_BYTES, append, hex, mosaic};

/// The length of a picture's longer side in path units. Whole units are fine enough, and short.
pub(super) const UNITS: f32 = 6000.0;

/// Converts the scenery's pixels to path units.
#[derive(Clone, Copy)]
pub(super) struct Scale(f32);

impl Scale {
    pub(super) fn of(scenery: &Scenery) -> Self {
        let [width, height] = drawable_size(scenery);
        Self(UNITS / width.max(height))
    }

    pub(super) fn units(self, length: f32) -> i64 {
        (length * self.0).round().clamp(-1e6, 1e6) as i64
    }

    /// Appends `outline` to `path`, always clockwise, so that overlaps within a path stay filled.
    pub(super) fn trace(self, outline: &Outline, path: &mut String) {
        match outline {
            Outline::Circle(centre, radius) => {
                let ([x, y], radius) = (centre.map(|at| self.units(at)), self.units(*radius));
                append(path, format_args!("M{} {y}", x - radius));
                for across in [2 * radius, -2 * radius] {
                    append(path, format_args!("a{radius} {radius} 0 0 1 {across} 0"));
                }
            }
            Outline::Polygon(corners) => {
                let mut corners: Vec<_> =
                    corners.iter().map(|corner| corner.map(|at| self.units(at))).collect();
                let edges = corners.iter().zip(corners.iter().cycle().skip(1));
                if edges.map(|(from, to)| from[0] * to[1] - to[0] * from[1]).sum::<i64>() < 0 {
                    corners.reverse();
                }
                let [x, y] = corners.first().copied().unwrap_or_default();
                append(path, format_args!("M{x} {y}"));
                for edge in corners.windows(2) {
                    match [edge[1][0] - edge[0][0], edge[1][1] - edge[0][1]] {
                        [across, 0] => append(path, format_args!("h{across}")),
                        [0, down] => append(path, format_args!("v{down}")),
                        [across, down] => append(path, format_args!("l{across} {down}")),
                    }
                }
            }
        }
        path.push('z');
    }
}

/// The scenery's shapes in path units, or a coarse mosaic of them if they take over `most_bytes`.
pub(super) fn scenery(scenery: &Scenery, most_bytes: usize) -> Markup {
    let exact = html! {
        @for (colour, path) in layers(scenery) { path fill=(hex(colour)) d=(path) {} }
    };
    if exact.0.len() <= most_bytes {
        return exact;
    }
    let size = drawable_size(scenery);
    let side = ((most_bytes / MOSAIC_CELL_BYTES) as f32).sqrt().min(200.0);
    let pixels = size.map(|length| (length / size[0].max(size[1]) * side) as u32);
    let backdrop = Backdrop::new(scenery, pixels, Edges::Crisp);
    let [across, down] = [0, 1]
        .map(|axis| Scale::of(scenery).units(size[axis]) as f32 / backdrop.size()[axis] as f32);
    let tiles = mosaic(&backdrop.with(&[]), backdrop.size()[0]);
    html! { g transform={ "scale(" (across) " " (down) ")" } { (tiles) } }
}

/// The shapes as few paths. A shape joins the latest path of its colour, unless that would put it
/// under something that it should cover.
fn layers(scenery: &Scenery) -> Vec<(Colour, String)> {
    let (size, scale) = (drawable_size(scenery), Scale::of(scenery));
    let side = if scenery.shapes.len() > 2000 { 1024 } else { 128 };
    // The highest layer so far at each point of a lattice over the picture.
    let mut tops = vec![0_u32; side * side];
    let mut layers: Vec<(Colour, String)> = Vec::new();
    let mut latest = HashMap::new();
    for shape in &scenery.shapes {
        let [low, high] = bounds(&shape.outline);
        let [columns, rows] = [0, 1].map(|axis| {
            let line = |at: f32| (at / size[axis] * side as f32).round() as usize;
            let first = line(low[axis]).min(side - 1);
            first..line(high[axis]).clamp(first + 1, side)
        });
        let spans = rows.map(|row| row * side + columns.start..row * side + columns.end);
        let under = spans.clone().flat_map(|span| &tops[span]).copied().max().unwrap_or(0);
        let layer = latest.entry(shape.colour).or_insert(layers.len());
        if *layer == layers.len() || *layer < under as usize {
            *layer = layers.len();
            layers.push((shape.colour, String::new()));
        }
        scale.trace(&shape.outline, &mut layers[*layer].1);
        spans.for_each(|span| tops[span].fill(*layer as u32));
    }
    layers
}

/// The top left and bottom right corners of the box around `outline`.
fn bounds(outline: &Outline) -> [Point; 2] {
    match outline {
        Outline::Circle(centre, radius) => {
            [centre.map(|at| at - radius), centre.map(|at| at + radius)]
        }
        Outline::Polygon(corners) => [f32::min, f32::max].map(|pick| {
            [0, 1].map(|axis| corners.iter().map(|at| at[axis]).reduce(pick).unwrap_or(0.0))
        }),
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::Shape;

    use super::*;

    const RED: Colour = [255, 0, 0];
    const BLUE: Colour = [0, 0, 255];

    fn layer_colours(shapes: Vec<Shape>) -> Vec<Colour> {
        let scenery =
            Scenery { size: [100.0; 2], seconds_per_step: 0.1, background: [0; 3], shapes };
        layers(&scenery).into_iter().map(|(colour, _)| colour).collect()
    }

    #[test]
    fn a_chessboard_takes_two_paths() {
        let square = |index: usize| {
            let (column, row) = (index % 100, index / 100);
            Shape::rectangle([column as f32, row as f32], [1.0; 2], [RED, BLUE][(column + row) % 2])
        };
        assert_eq!(layer_colours((0..10_000).map(square).collect()), [RED, BLUE]);
    }

    #[test]
    fn a_bullseye_keeps_its_order() {
        let rings = [(40.0, RED), (20.0, BLUE), (5.0, RED)];
        let shapes = rings.map(|(radius, colour)| Shape::circle([50.0; 2], radius, colour));
        assert_eq!(layer_colours(shapes.into()), [RED, BLUE, RED]);
    }

    #[test]
    fn outlines_run_clockwise() {
        let mut path = String::new();
        Scale(10.0).trace(&Outline::Polygon(vec![[0.0, 0.0], [0.0, 2.0], [1.0, 0.0]]), &mut path);
        assert_eq!(path, "M10 0l-10 20v-20z");
    }
}
