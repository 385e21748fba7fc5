//! Which fields are pictures, and how their elements lie.

use serde::{Deserialize, Serialize};

use super::field::{Field, FieldKind};

/// The shortest side of a picture.
const SHORTEST_SIDE: usize = 7;

/// A picture whose elements lie as `[planes, height, width, depth]`. That covers channels first
/// (planes), channels last (depth), and stacked frames of either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PictureShape {
    /// The channels that each lie in one piece.
    pub planes: usize,
    /// In pixels.
    pub height: usize,
    /// In pixels.
    pub width: usize,
    /// The channels that lie side by side in each pixel of a plane.
    pub depth: usize,
}

impl PictureShape {
    /// The elements of one plane.
    pub fn plane_size(self) -> usize {
        self.height * self.width * self.depth
    }

    /// The number of elements.
    pub fn size(self) -> usize {
        self.planes * self.plane_size()
    }
}

impl Field {
    /// Its layout, if it is a picture of at least 7x7: numbers in three or more dimensions, or
    /// bytes in two. Of the last three, two equal ones or else the two longer ends are the sides.
    pub fn picture(&self) -> Option<PictureShape> {
        let [planes, height, width, depth] = match (&self.kind, &self.shape[..]) {
            (FieldKind::Categories(_) | FieldKind::Mask, _) => return None,
            (FieldKind::Bytes, &[height, width]) => [1, height, width, 1],
            (_, &[ref frames @ .., first, second, third]) => {
                let frames: usize = frames.iter().product();
                match first == second || (second != third && third <= first) {
                    true => [frames, first, second, third],
                    false => [frames * first, second, third, 1],
                }
            }
            _ => return None,
        };
        (height.min(width) >= SHORTEST_SIDE).then_some(PictureShape {
            planes,
            height,
            width,
            depth,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_are_found_first_or_last() {
        let layout = |field: Field| {
            field.picture().map(|shape| [shape.planes, shape.height, shape.width, shape.depth])
        };
        for (shape, expected) in [
            (&[84, 84][..], Some([1, 84, 84, 1])),
            (&[4, 84, 84], Some([4, 84, 84, 1])),
            (&[210, 160, 3], Some([1, 210, 160, 3])),
            (&[3, 48, 64], Some([3, 48, 64, 1])),
            (&[7, 7, 20], Some([1, 7, 7, 20])),
            (&[10, 10, 10], Some([1, 10, 10, 10])),
            (&[4, 96, 96, 3], Some([4, 96, 96, 3])),
            (&[2, 3, 9, 9], Some([6, 9, 9, 1])),
            (&[3, 3, 2], None),
            (&[100], None),
        ] {
            assert_eq!(layout(Field::bytes("", shape)), expected, "{shape:?}");
        }
        assert_eq!(layout(Field::floats("prices", &[30, 8])), None);
    }
}
