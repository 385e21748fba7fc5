//! Pictures that an environment drew itself, and changing their size.

use std::io;

use bellows_envs::Colour;

/// A picture of at least one pixel.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    /// The number of pixels in a row.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// Each pixel's red, green and blue, row by row from the top.
    pub rgb: &'a [u8],
}

impl<'a> Pixels<'a> {
    pub(super) fn of([width, height]: [usize; 2], colours: &'a [Colour]) -> Self {
        Self { width, height, rgb: colours.as_flattened() }
    }

    pub(super) fn check(self) -> io::Result<()> {
        let (Self { width, height, .. }, bytes) = (self, self.rgb.len());
        if bytes > 0 && bytes == width.saturating_mul(height).saturating_mul(3) {
            return Ok(());
        }
        let problem = format!("{bytes} bytes are no RGB picture of {width} by {height} pixels");
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
    }

    pub(super) fn size(self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// The picture as large as fits in `size` with its proportions kept, centred on black.
    pub(super) fn framed(self, size: [usize; 2]) -> Vec<Colour> {
        let inner = largest_within(self.size(), size);
        // A pixel's difference comes from rounding, and would show as a black edge.
        if size[0] - inner[0] <= 1 && size[1] - inner[1] <= 1 {
            return self.stretched(size);
        }
        let [left, top] = [0, 1].map(|axis| (size[axis] - inner[axis]) / 2);
        let mut canvas = vec![[0; 3]; size[0] * size[1]];
        let rows = canvas.chunks_mut(size[0]).skip(top);
        for (row, colours) in rows.zip(self.stretched(inner).chunks(inner[0])) {
            row[left..][..inner[0]].copy_from_slice(colours);
        }
        canvas
    }

    /// The picture stretched over `size`. Enlarging repeats pixels, so that edges stay crisp.
    /// Shrinking averages them, so that thin lines stay visible.
    pub(super) fn stretched(self, [width, height]: [usize; 2]) -> Vec<Colour> {
        if [width, height] == self.size() {
            return self.rgb.as_chunks().0.to_vec();
        }
        let columns = sources(self.width, width);
        let mut colours = Vec::with_capacity(width * height);
        let mut blended = vec![0.0; 3 * self.width];
        for rows in sources(self.height, height) {
            blended.fill(0.0);
            for (row, weight) in rows {
                let bytes = &self.rgb[row * blended.len()..][..blended.len()];
                for (sum, &byte) in blended.iter_mut().zip(bytes) {
                    *sum += weight * f32::from(byte);
                }
            }
            let (blended, _) = blended.as_chunks::<3>();
            for columns in &columns {
                // The halves make the casts round.
                let mut sum = [0.5; 3];
                for &(column, weight) in columns {
                    let [red, green, blue] = blended[column];
                    sum = [sum[0] + weight * red, sum[1] + weight * green, sum[2] + weight * blue];
                }
                colours.push([sum[0] as u8, sum[1] as u8, sum[2] as u8]);
            }
        }
        colours
    }
}

/// The largest size within `room` that has the proportions of `size`.
pub(super) fn largest_within(size: [usize; 2], room: [usize; 2]) -> [usize; 2] {
    let scale = (room[0] as f64 / size[0] as f64).min(room[1] as f64 / size[1] as f64);
    size.map(|side| ((side as f64 * scale).round() as usize).max(1))
}

/// For each pixel along a side of length `new`, the pixels of the `old` side that make it, with
/// their weights.
fn sources(old: usize, new: usize) -> Vec<Vec<(usize, f32)>> {
    let of = |pixel: usize| {
        // In these units, an old pixel is `new` long and a new one `old`.
        let (start, end) = (pixel * old, (pixel + 1) * old);
        if new >= old {
            return vec![(start.midpoint(end) / new, 1.0)];
        }
        let overlap = |source: usize| end.min((source + 1) * new) - start.max(source * new);
        let weighed = |source| (source, overlap(source) as f32 / old as f32);
        (start / new..end.div_ceil(new)).map(weighed).collect()
    };
    (0..new).map(of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_weighs_by_area_and_enlarging_repeats() {
        let greys = [0, 90, 255].map(|grey| [grey; 3]);
        let row = Pixels::of([3, 1], &greys);
        assert_eq!(row.stretched([2, 1]), [[30; 3], [200; 3]]);
        assert_eq!(row.stretched([5, 1]), [0, 0, 90, 255, 255].map(|grey| [grey; 3]));
    }
}
