//! The colours and motifs that the built-in pictures share.

use crate::{Colour, Outline, Point, Shape};

pub const SKY: Colour = [232, 242, 250];
pub const INK: Colour = [44, 54, 72];
pub const WHITE: Colour = [255, 255, 255];
pub const GREY: Colour = [172, 183, 197];
pub const BLUE: Colour = [52, 120, 205];
pub const RED: Colour = [222, 72, 66];
pub const ORANGE: Colour = [240, 146, 56];
pub const GOLD: Colour = [250, 204, 72];
pub const GREEN: Colour = [48, 160, 98];
pub const GRASS: Colour = [160, 208, 142];

pub fn polygon(corners: impl IntoIterator<Item = Point>, colour: Colour) -> Shape {
    Shape { outline: Outline::Polygon(corners.into_iter().collect()), colour }
}

/// A pennant on a pole that stands at `foot`.
pub fn flag(foot @ [x, y]: Point, height: f32, colour: Colour) -> [Shape; 2] {
    let top = y - height;
    let cloth = [[x, top], [x + 0.7 * height, top + 0.27 * height], [x, top + 0.54 * height]];
    [polygon(cloth, colour), Shape::bar(foot, [x, top], 0.1 * height, INK)]
}

/// The agent of a grid: a round face.
pub fn walker(centre @ [x, y]: Point, radius: f32, colour: Colour) -> Vec<Shape> {
    let mut shapes = vec![Shape::circle(centre, radius, colour)];
    for side in [-1.0, 1.0] {
        let eye = [x + side * 0.36 * radius, y - 0.15 * radius];
        shapes.push(Shape::circle(eye, 0.26 * radius, WHITE));
        shapes.push(Shape::circle(eye, 0.13 * radius, INK));
    }
    shapes
}

/// Equal cells that fill a picture, numbered row by row.
#[derive(Clone, Copy)]
pub struct Board {
    pub columns: usize,
    pub cell_size: Point,
}

impl Board {
    /// The place that is `across` of the way through `cell` and `down` of the way down it.
    pub fn at(self, cell: usize, [across, down]: Point) -> Point {
        let (column, row) = ((cell % self.columns) as f32, (cell / self.columns) as f32);
        [(column + across) * self.cell_size[0], (row + down) * self.cell_size[1]]
    }

    pub fn centre(self, cell: usize) -> Point {
        self.at(cell, [0.5, 0.5])
    }

    /// All of `cell` but a thin margin, through which the background shows as a line.
    pub fn tile(self, cell: usize, colour: Colour) -> Shape {
        Shape::rectangle(self.at(cell, [0.025; 2]), self.cell_size.map(|side| 0.95 * side), colour)
    }

    /// A golden tile with a flag on it.
    pub fn goal(self, cell: usize) -> [Shape; 3] {
        let [cloth, pole] = flag(self.at(cell, [0.34, 0.82]), 0.64 * self.cell_size[1], GREEN);
        [self.tile(cell, GOLD), cloth, pole]
    }
}
