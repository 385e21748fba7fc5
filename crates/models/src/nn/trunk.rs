//! The shape of what stands before a network's dense layers: convolutions, normalised layers and memory.

use std::ops::Range;

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::Layer;

/// The first biases of a GRU's update gates, from its first unit to its last. The units then start
/// with memories from one step to over a hundred (after Tallec and Ollivier, 2018).
const UPDATE_BIASES: [f32; 2] = [-2.0, 5.0];

/// Three stages in a row, of which any may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrunkConfig {
    /// The width of the input.
    pub inputs: usize,
    /// In order. Each is replaced where it lies by its last convolution's outputs.
    pub pictures: Vec<PictureConfig>,
    /// The widths of fully connected layers, each with a ReLU.
    pub dense: Vec<usize>,
    /// Whether a LayerNorm (Ba et al., 2016) comes before each ReLU.
    pub is_normalised: bool,
    /// The width of a gated recurrent unit (Cho et al., 2014), or 0.
    pub memory: usize,
}

/// A picture among a network's inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PictureConfig {
    /// The first of its inputs.
    pub start: usize,
    /// How they lie: `[planes, height, width, depth]`.
    pub shape: [usize; 4],
    /// At least one `[channels, kernel, stride]`, each without padding and with a ReLU.
    pub convolutions: Vec<[usize; 3]>,
}

/// A convolution, then any LayerNorm over its channels, then ReLU. A dense layer is the
/// convolution of one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Of its input: `[planes, height, width, depth]`.
    pub shape: [usize; 4],
    /// The side of a patch.
    pub kernel: usize,
    /// The pixels from one patch to the next.
    pub stride: usize,
    /// From a patch, as `[planes, kernel, kernel, depth]`, to the channels of one pixel.
    pub layer: Layer,
    /// Its one row of weights holds the gains, and its biases the offsets.
    pub norm: Option<Layer>,
}

/// A [`TrunkConfig`], with the place of each part in the flat parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trunk {
    config: TrunkConfig,
    segments: Vec<Segment>,
    dense: Vec<Block>,
    gru: Option<[Layer; 2]>,
    outputs: usize,
    parameter_count: usize,
}

/// A run of inputs: a picture, or else numbers that pass as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Where it lies in the input.
    pub inputs: Range<usize>,
    /// None, unless it is a picture.
    pub blocks: Vec<Block>,
}

impl Segment {
    /// The width of what it gives.
    pub fn outputs(&self) -> usize {
        self.blocks.last().map_or(self.inputs.len(), Block::outputs)
    }
}

impl Block {
    /// The height and the width of its output.
    pub fn sides(&self) -> [usize; 2] {
        [1, 2].map(|axis| (self.shape[axis] - self.kernel) / self.stride + 1)
    }

    /// The pixels of its output.
    pub fn pixels(&self) -> usize {
        self.sides().iter().product()
    }

    /// The width of its flat input.
    pub fn inputs(&self) -> usize {
        self.shape.iter().product()
    }

    /// The width of its flat output.
    pub fn outputs(&self) -> usize {
        self.pixels() * self.layer.outputs
    }

    /// Where its parameters lie.
    pub fn all(&self) -> Range<usize> {
        self.layer.all().start..self.norm.unwrap_or(self.layer).all().end
    }
}

impl From<TrunkConfig> for Trunk {
    fn from(config: TrunkConfig) -> Self {
        let mut end = 0;
        let mut matrix = |inputs, outputs| {
            let layer = Layer { inputs, outputs, activation: None, start: end };
            end = layer.all().end;
            layer
        };
        let mut chain = |mut shape: [usize; 4], convolutions: &[[usize; 3]]| {
            Vec::from_iter(convolutions.iter().map(|&[channels, kernel, stride]| {
                let layer = matrix(shape[0] * kernel * kernel * shape[3], channels);
                let norm = config.is_normalised.then(|| matrix(1, channels));
                let block = Block { shape, kernel, stride, layer, norm };
                shape = [1, block.sides()[0], block.sides()[1], channels];
                block
            }))
        };
        let (mut segments, mut next) = (Vec::new(), 0);
        for &PictureConfig { start, shape, ref convolutions } in &config.pictures {
            segments.push(Segment { inputs: next..start, blocks: Vec::new() });
            next = start + shape.iter().product::<usize>();
            segments.push(Segment { inputs: start..next, blocks: chain(shape, convolutions) });
        }
        segments.push(Segment { inputs: next..config.inputs, blocks: Vec::new() });
        segments.retain(|segment| !segment.inputs.is_empty());

        let joined = segments.iter().map(Segment::outputs).sum();
        let dense = Vec::from_iter(config.dense.iter().map(|&width| [width, 1, 1]));
        let dense = chain([1, 1, 1, joined], &dense);
        let (features, memory) = (dense.last().map_or(joined, Block::outputs), config.memory);
        let gru = (memory > 0).then(|| [features, memory].map(|inputs| matrix(inputs, 3 * memory)));
        let outputs = if memory > 0 { memory } else { features };
        Self { config, segments, dense, gru, outputs, parameter_count: end }
    }
}

impl Trunk {
    /// What it was made from.
    pub fn config(&self) -> &TrunkConfig {
        &self.config
    }

    /// Together they cover the input.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// What follows the segments' outputs, end to end.
    pub fn dense(&self) -> &[Block] {
        &self.dense
    }

    /// What reads the features and what reads the state. Each gives the reset gates, the update
    /// gates and the candidates.
    pub fn gru(&self) -> Option<[Layer; 2]> {
        self.gru
    }

    /// The width of what it gives.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The number of its parameters, which are the first of a network's.
    pub fn parameter_count(&self) -> usize {
        self.parameter_count
    }

    /// The convolutions, and then the dense layers.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.segments.iter().flat_map(|segment| &segment.blocks).chain(&self.dense)
    }

    /// In the order in which they lie.
    pub(super) fn matrices(&self) -> impl Iterator<Item = Layer> {
        let of_blocks = self.blocks().flat_map(|block| [Some(block.layer), block.norm]).flatten();
        of_blocks.chain(self.gru.into_iter().flatten())
    }

    /// Fills its part of `values`, which are zeros, with weights that keep the signal's size
    /// (He et al., 2015).
    pub(super) fn initialise(&self, values: &mut [f32], stream: &mut impl Rng) {
        let blocks = self.blocks().map(|block| (block.layer, 6.0));
        for (layer, gain) in blocks.chain(self.gru.into_iter().flatten().zip([3.0, 1.0])) {
            let bound = (gain / layer.inputs as f32).sqrt();
            values[layer.weights()].fill_with(|| stream.random_range(-bound..bound));
        }
        let norms = self.blocks().filter_map(|block| block.norm);
        norms.for_each(|norm| values[norm.weights()].fill(1.0));
        if let Some([input, _]) = self.gru {
            let ([first, last], width) = (UPDATE_BIASES, self.config.memory);
            for (unit, bias) in values[input.biases()][width..2 * width].iter_mut().enumerate() {
                *bias = first + (last - first) * (unit as f32 + 0.5) / width as f32;
            }
        }
    }
}
