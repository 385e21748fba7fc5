//! What a frozen lake looks like, whatever its size.

use super::map::LakeMap;
use crate::drawing::sketch::{Board, GOLD, GREEN, ORANGE, RED, walker};
use crate::{Colour, Outline, Scenery, Shape};

const LONG_SIDE: f32 = 480.0;
const LEAST_SHORT_SIDE: f32 = 24.0;
/// Smaller cells than this get no outline or ornament.
const LEAST_TILE: f32 = 20.0;
/// A larger map is drawn in patches of several cells, so that its picture stays small.
const MOST_PATCHES_PER_SIDE: usize = 100;
const MOST_MARKED_GOALS: usize = 16;
const LEAST_MARKER_RADIUS: f32 = 9.0;
/// A margin, for the markers that are larger than their cells.
const BANK: f32 = 12.0;

const ICE: Colour = [226, 241, 251];
const CRACK: Colour = [178, 210, 234];
const WATER: Colour = [30, 78, 134];
const START: Colour = [186, 228, 204];

fn board(map: &LakeMap) -> Board {
    let counts = [map.width(), map.letters().len() / map.width()].map(|count| count as f32);
    let side = LONG_SIDE / counts[0].max(counts[1]);
    Board {
        columns: map.width(),
        cell_size: counts.map(|count| side.max(LEAST_SHORT_SIDE / count)),
    }
}

fn side(board: Board) -> f32 {
    board.cell_size[0].min(board.cell_size[1])
}

pub(crate) fn scenery(map: &LakeMap) -> Scenery {
    let board = board(map);
    let (background, shapes, seconds_per_step) = if side(board) >= LEAST_TILE {
        (CRACK, tiles(map, board), 0.25)
    } else {
        (ICE, patches(map, board), 0.05)
    };
    let size = board.at(map.letters().len() - 1, [1.0, 1.0]).map(|side| side + 2.0 * BANK);
    Scenery { size, seconds_per_step, background, shapes: inside_the_bank(shapes) }
}

pub(crate) fn figures(map: &LakeMap, cell: usize) -> Vec<Shape> {
    let board = board(map);
    let (size, colour) = if map.letters()[cell] == b'H' { (0.2, ORANGE) } else { (0.32, RED) };
    let radius = (size * side(board)).max(LEAST_MARKER_RADIUS);
    inside_the_bank(walker(board.centre(cell), radius, colour))
}

fn inside_the_bank(mut shapes: Vec<Shape>) -> Vec<Shape> {
    for shape in &mut shapes {
        let coordinates = match &mut shape.outline {
            Outline::Polygon(corners) => corners.as_flattened_mut(),
            Outline::Circle(centre, _) => centre,
        };
        coordinates.iter_mut().for_each(|coordinate| *coordinate += BANK);
    }
    shapes
}

fn tiles(map: &LakeMap, board: Board) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for (cell, letter) in map.letters().iter().enumerate() {
        match letter {
            b'G' => shapes.extend(board.goal(cell)),
            b'S' => shapes.push(board.tile(cell, START)),
            _ => shapes.push(board.tile(cell, ICE)),
        }
        if *letter == b'H' {
            shapes.push(Shape::circle(board.centre(cell), 0.4 * side(board), WATER));
        }
    }
    shapes
}

/// Patches shaded by their share of holes. A run of one shade is one shape, and ice is left out.
fn patches(map: &LakeMap, board: Board) -> Vec<Shape> {
    let (letters, width) = (map.letters(), map.width());
    let [across, down] =
        [width, letters.len() / width].map(|count| count.div_ceil(MOST_PATCHES_PER_SIDE));
    let mut shapes = Vec::new();
    for (band, band_letters) in letters.chunks(down * width).enumerate() {
        let rows = band_letters.chunks(width);
        let patch =
            |left: usize| shade(rows.clone().flat_map(|row| &row[left..width.min(left + across)]));
        let colours: Vec<Colour> = (0..width).step_by(across).map(patch).collect();
        let mut left = 0;
        for run in colours.chunk_by(Colour::eq) {
            let columns = (run.len() * across).min(width - left);
            if run[0] != ICE {
                let corner = board.at(band * down * width + left, [0.0, 0.0]);
                let size = board.at(0, [columns as f32, rows.len() as f32]);
                shapes.push(Shape::rectangle(corner, size, run[0]));
            }
            left += columns;
        }
    }
    let radius = (0.5 * side(board)).max(LEAST_MARKER_RADIUS);
    for goal in (0..letters.len()).filter(|&cell| letters[cell] == b'G').take(MOST_MARKED_GOALS) {
        shapes.push(Shape::circle(board.centre(goal), 1.4 * radius, GREEN));
        shapes.push(Shape::circle(board.centre(goal), radius, GOLD));
    }
    shapes
}

fn shade<'a>(letters: impl Iterator<Item = &'a u8> + Clone) -> Colour {
    const SHADES: f32 = 4.0;
    let count = |wanted: u8| letters.clone().filter(|&&letter| letter == wanted).count();
    if count(b'G') > 0 {
        return GOLD;
    }
    let depth = (SHADES * count(b'H') as f32 / letters.count() as f32).round() / SHADES;
    std::array::from_fn(|i| ((1.0 - depth) * f32::from(ICE[i]) + depth * f32::from(WATER[i])) as u8)
}
