//! How a trunk's convolutions replace the pictures among a network's inputs.

use std::ops::Range;

use bellows_envs::PictureShape;

use crate::{Convolution, PictureEncoder};

/// A picture, or a run of inputs that pass as they are.
pub(crate) struct Piece<'a> {
    pub inputs: Range<usize>,
    /// Where it lies among all that the convolutions leave.
    pub features: Range<usize>,
    /// Each with the shape that it reads. None if the inputs pass.
    pub convolutions: Vec<(&'a Convolution, PictureShape)>,
}

/// They cover the `width` inputs, in order.
pub(crate) fn pieces<'a>(pictures: &'a [PictureEncoder], width: usize) -> Vec<Piece<'a>> {
    let (mut pieces, mut read, mut given) = (Vec::new(), 0, 0);
    let mut add = |end: usize, size: Option<usize>, convolutions| {
        let features = given..given + size.unwrap_or(end - read);
        if end > read {
            given = features.end;
            pieces.push(Piece { inputs: read..end, features, convolutions });
        }
        read = end;
    };
    for picture in pictures {
        let (mut shape, mut convolutions) = (picture.shape, Vec::new());
        for convolution in &picture.convolutions {
            convolutions.push((convolution, shape));
            shape = convolution.output(shape);
        }
        add(picture.start, None, Vec::new());
        add(picture.start + picture.shape.size(), Some(shape.size()), convolutions);
    }
    add(width, None, Vec::new());
    pieces
}
