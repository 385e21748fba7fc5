//! Turning shapes into pixels.

use std::collections::HashMap;

use bellows_envs::{Colour, Outline, Scenery, Shape};
use tiny_skia::{Color, FillRule, Paint, Path, PathBuilder, Pixmap, Point, Rect, Transform};

use super::measures::drawable_size;

/// Crisp scenery is painted at up to this size and then shrunk, or thin lines would vanish.
const OVERSAMPLED_SIDE: u32 = 1024;

/// What becomes of a pixel that shapes share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Edges {
    /// It blends their colours.
    Smooth,
    /// It takes one of them. Among a terminal's few colours, blends come out in strange hues.
    Crisp,
}

/// Scenery that has been painted once, ready for figures.
#[derive(Clone, Debug)]
pub(super) struct Backdrop {
    pixmap: Pixmap,
    transform: Transform,
    edges: Edges,
}

impl Backdrop {
    /// Paints `scenery` stretched over so many pixels, at least one each way.
    pub(super) fn new(scenery: &Scenery, pixels: [u32; 2], edges: Edges) -> Self {
        let [width, height] = pixels.map(|length| length.max(1));
        let size = drawable_size(scenery);
        let transform = Transform::from_scale(width as f32 / size[0], height as f32 / size[1]);
        let zoom = match edges {
            Edges::Smooth => 1,
            Edges::Crisp => (OVERSAMPLED_SIDE / width.max(height)).clamp(1, 8),
        };
        let mut large = blank(width * zoom, height * zoom, scenery.background);
        let zoomed = transform.post_scale(zoom as f32, zoom as f32);
        for shape in &scenery.shapes {
            if let Some(path) = path(&shape.outline, zoomed) {
                fill(&mut large, &path, shape, edges);
            }
        }
        Self { pixmap: shrink(large, zoom), transform, edges }
    }

    pub(super) fn size(&self) -> [usize; 2] {
        [self.pixmap.width() as usize, self.pixmap.height() as usize]
    }

    /// The picture with `figures` on it, row by row.
    pub(super) fn with(&self, figures: &[Shape]) -> Vec<Colour> {
        let mut pixmap = self.pixmap.clone();
        for figure in figures {
            let Some(path) = path(&figure.outline, self.transform) else { continue };
            let bounds = path.bounds();
            let sides = [bounds.width(), bounds.height()].map(|side| side.max(1.0));
            let x = (bounds.left().midpoint(bounds.right()) - sides[0] / 2.0).round();
            let y = (bounds.top().midpoint(bounds.bottom()) - sides[1] / 2.0).round();
            // A figure too thin to show gets whole pixels, unless it is a detail of another.
            let is_alone = |x, y| pixmap.pixel(x, y) == self.pixmap.pixel(x, y);
            let is_thin = bounds.width().min(bounds.height()) < 1.5;
            let widened = Rect::from_xywh(x, y, sides[0], sides[1])
                .filter(|_| is_thin && is_alone(x as u32, y as u32));
            fill(&mut pixmap, &widened.map_or(path, PathBuilder::from_rect), figure, self.edges);
        }
        let (pixels, _) = pixmap.data().as_chunks();
        pixels.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect()
    }
}

/// The squared distance between two colours.
pub(super) fn distance(one: Colour, other: Colour) -> u32 {
    one.into_iter().zip(other).map(|(one, other)| u32::from(one.abs_diff(other)).pow(2)).sum()
}

fn blank(width: u32, height: u32, [red, green, blue]: Colour) -> Pixmap {
    let mut pixmap = Pixmap::new(width, height).expect("callers keep pictures small");
    pixmap.fill(Color::from_rgba8(red, green, blue, 255));
    pixmap
}

fn fill(pixmap: &mut Pixmap, path: &Path, shape: &Shape, edges: Edges) {
    let [red, green, blue] = shape.colour;
    let mut paint = Paint { anti_alias: edges == Edges::Smooth, ..Paint::default() };
    paint.set_color_rgba8(red, green, blue, 255);
    pixmap.fill_path(path, &paint, FillRule::Winding, Transform::identity(), None);
}

/// None for an outline that is empty, or reaches absurdly far.
fn path(outline: &Outline, transform: Transform) -> Option<Path> {
    let path = match outline {
        Outline::Circle([x, y], radius) => PathBuilder::from_circle(*x, *y, *radius),
        Outline::Polygon(corners) => {
            let (&[x, y], rest) = corners.split_first()?;
            let mut builder = PathBuilder::new();
            builder.move_to(x, y);
            rest.iter().for_each(|&[x, y]| builder.line_to(x, y));
            builder.close();
            builder.finish()
        }
    };
    // The rasteriser panics on coordinates that are NaN or astronomically large.
    let is_near = |point: &Point| point.x.abs() < 1e6 && point.y.abs() < 1e6;
    path?.transform(transform).filter(|path| path.points().iter().all(is_near))
}

/// Makes one pixel of each square of `zoom` by `zoom`. Of the colours that fill a quarter of the
/// square, the rarest in the picture wins, which lets a thin line beat its background.
fn shrink(large: Pixmap, zoom: u32) -> Pixmap {
    if zoom == 1 {
        return large;
    }
    let (samples, _) = large.data().as_chunks::<4>();
    let mut areas = HashMap::<_, usize>::new();
    for run in samples.chunk_by(|left, right| left == right) {
        *areas.entry(run[0]).or_default() += run.len();
    }
    let mut small = blank(large.width() / zoom, large.height() / zoom, [0; 3]);
    let (zoom, width) = (zoom as usize, small.width() as usize);
    for (index, pixel) in small.data_mut().as_chunks_mut().0.iter_mut().enumerate() {
        let rows = samples.chunks(width * zoom).skip(index / width * zoom).take(zoom);
        let mut square: Vec<_> =
            rows.flat_map(|row| &row[index % width * zoom..][..zoom]).collect();
        square.sort_unstable();
        let parts = square.chunk_by(|left, right| left == right);
        let large_parts = parts.filter(|part| 4 * part.len() >= square.len()).map(|part| part[0]);
        *pixel = *large_parts.min_by_key(|colour| areas[*colour]).unwrap_or(square[0]);
    }
    small
}
