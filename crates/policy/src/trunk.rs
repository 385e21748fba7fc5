//! What stands between a network's encoding and its dense layers.

use bellows_envs::PictureShape;

use crate::Layer;

/// Added to the variance in a [`LayerNorm`].
pub const NORM_EPSILON: f32 = 1e-5;

/// Three stages in a row, of which any may be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trunk {
    /// In the order of the inputs. Each picture is replaced where it lies by the outputs of its last
    /// convolution, and all other inputs pass as they are.
    pub pictures: Vec<PictureEncoder>,
    /// Fully connected.
    pub dense: Vec<Block>,
    /// Its new state is what the trunk gives.
    pub memory: Option<Gru>,
}

/// The convolutions of one picture.
#[derive(Clone, Debug, PartialEq)]
pub struct PictureEncoder {
    /// The first of its inputs.
    pub start: usize,
    /// How they lie.
    pub shape: PictureShape,
    /// At least one.
    pub convolutions: Vec<Convolution>,
}

/// A block that is applied to each square patch, without padding. A patch lies as
/// `[planes, kernel, kernel, depth]`, and the outputs as one plane with the channels as its depth.
#[derive(Clone, Debug, PartialEq)]
pub struct Convolution {
    /// The side of a patch.
    pub kernel: usize,
    /// The pixels from one patch to the next.
    pub stride: usize,
    /// From a patch to the channels of one pixel.
    pub block: Block,
}

impl Convolution {
    /// The shape of its outputs for a picture of the shape `input`, which a patch fits in.
    pub fn output(&self, input: PictureShape) -> PictureShape {
        let patches = |side: usize| (side - self.kernel) / self.stride + 1;
        let (height, width) = (patches(input.height), patches(input.width));
        PictureShape { planes: 1, height, width, depth: self.block.layer.outputs }
    }
}

/// A layer, then a norm of its outputs if there is one, and then ReLU.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// The weights and biases.
    pub layer: Layer,
    /// Over the layer's outputs.
    pub norm: Option<LayerNorm>,
}

/// `(x - mean) / sqrt(variance + NORM_EPSILON) * gain + offset`, without Bessel's correction.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerNorm {
    /// One for each output.
    pub gains: Vec<f32>,
    /// One for each output.
    pub offsets: Vec<f32>,
}

/// A gated recurrent unit (Cho et al., 2014), whose state `h` is zeros at an episode's start.
///
/// Each layer gives three equal parts: `x = input(features)` and `y = recurrent(h)`. Then
/// `r = sigmoid(x0 + y0)`, `z = sigmoid(x1 + y1)`, `n = tanh(x2 + r * y2)`, and the new state is
/// `n + z * (h - n)`. `sigmoid(v)` is found as `0.5 + 0.5 * tanh(0.5 * v)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Gru {
    /// Reads the features.
    pub input: Layer,
    /// Reads the state.
    pub recurrent: Layer,
}
