//! Turning shapes into pixels.

use bellows_envs::{Colour, Outline, Scenery, Shape};
use tiny_skia::{Color, FillRule, Paint, Path, PathBuilder, Pixmap, Point, Rect, Transform};

/// A small picture's scenery is painted this much larger and averaged, or shapes far smaller than
/// a pixel would vanish.
const OVERSAMPLED_SIDE: u32 = 1024;

/// Scenery that has been painted once, ready for figures.
#[derive(Clone, Debug)]
pub(super) struct Backdrop {
    pixmap: Pixmap,
    transform: Transform,
}

impl Backdrop {
    /// Paints `scenery` stretched over so many pixels, at least one each way.
    pub(super) fn new(scenery: &Scenery, pixels: [u32; 2]) -> Self {
        let [width, height] = pixels.map(|length| length.max(1));
        let size = super::size(scenery);
        let transform = Transform::from_scale(width as f32 / size[0], height as f32 / size[1]);
        let zoom = (OVERSAMPLED_SIDE / width.max(height)).clamp(1, 8);
        let mut large = blank(width * zoom, height * zoom, scenery.background);
        let zoomed = transform.post_scale(zoom as f32, zoom as f32);
        for shape in &scenery.shapes {
            if let Some(path) = path(&shape.outline, zoomed) {
                fill(&mut large, &path, shape);
            }
        }
        Self { pixmap: shrink(large, zoom), transform }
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
            if bounds.width().max(bounds.height()) >= 1.5 {
                fill(&mut pixmap, &path, figure);
                continue;
            }
            // The agent on a huge map still gets a whole pixel.
            let x = bounds.left().midpoint(bounds.right()).floor();
            let y = bounds.top().midpoint(bounds.bottom()).floor();
            if let Some(pixel) = Rect::from_xywh(x, y, 1.0, 1.0) {
                fill(&mut pixmap, &PathBuilder::from_rect(pixel), figure);
            }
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

fn fill(pixmap: &mut Pixmap, path: &Path, shape: &Shape) {
    let [red, green, blue] = shape.colour;
    let mut paint = Paint::default();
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

/// Averages each square of `zoom` by `zoom` pixels into one.
fn shrink(large: Pixmap, zoom: u32) -> Pixmap {
    if zoom == 1 {
        return large;
    }
    let mut small = blank(large.width() / zoom, large.height() / zoom, [0; 3]);
    let (zoom, width) = (zoom as usize, small.width() as usize);
    for (index, byte) in small.data_mut().iter_mut().enumerate() {
        let (x, y, channel) = (index / 4 % width, index / 4 / width, index % 4);
        let sample = |part: usize| {
            let pixel = (y * zoom + part / zoom) * width * zoom + x * zoom + part % zoom;
            usize::from(large.data()[pixel * 4 + channel])
        };
        *byte = ((0..zoom * zoom).map(sample).sum::<usize>() / (zoom * zoom)) as u8;
    }
    small
}
