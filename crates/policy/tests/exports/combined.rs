//! Seeded policies that combine pictures, norms, masks, mixed actions, frames and memory.

use bellows_envs::{Field, FieldKind, Space};
use bellows_policy::{
    Activation, Axis, Block, Body, Bounds, Cells, Convolution, Description, Distribution, Encoding,
    Frames, Gru, Head, LayerNorm, PictureEncoder, Table, Trunk,
};
use rand::{RngExt, rngs::Xoshiro256PlusPlus as Rng};

use crate::random::{self, floats, layer};

/// What a policy is made of. A part that is 0 or empty is left out.
#[derive(Clone, Copy, Default)]
pub struct Recipe {
    pub is_table: bool,
    pub frames: usize,
    /// The kernel, stride and channels of each, for every picture.
    pub convolutions: &'static [[usize; 3]],
    pub dense: &'static [usize],
    pub norms: bool,
    pub memory: usize,
    pub choices: &'static [usize],
    pub numbers: usize,
    pub samples: bool,
    pub rounds: bool,
}

pub fn policies(rng: &mut Rng) -> Vec<Description> {
    let fields = |fields: &[Field]| Space::Fields(fields.into());
    let vector = || Space::Box { low: vec![-4.0; 2], high: vec![4.0; 2] };
    let dict = fields(&[
        Field::category("door", 3),
        Field::bytes("eye", &[9, 8, 3]),
        Field::mask(9),
        Field::floats("speed", &[2]),
        Field::floats("map", &[2, 7, 7]),
        Field::integers("steps", &[]),
    ]);
    let board = fields(&[Field::categories("", &[3, 2]), Field::mask(5)]);
    let dials =
        fields(&[Field::integers("a", &[]), Field::category("b", 3), Field::bytes("c", &[1])]);
    let index = Recipe { choices: &[5], ..Recipe::default() };
    let table = Recipe { is_table: true, ..index };
    let convolutions = &[[3, 2, 4], [2, 1, 3]];
    let pictures = Recipe { convolutions, dense: &[8], norms: true, ..index };
    let everything = Recipe { frames: 3, memory: 5, choices: &[2, 4, 3], ..pictures };
    let mixed = Recipe { choices: &[3, 2], numbers: 2, ..index };
    [
        (dict.clone(), everything),
        (dict, Recipe { numbers: 1, samples: true, norms: false, frames: 0, ..everything }),
        (fields(&[Field::bytes("", &[2, 11, 9])]), pictures),
        (fields(&[Field::bytes("", &[7, 7])]), Recipe { frames: 2, dense: &[], ..pictures }),
        (board.clone(), Recipe { samples: true, ..index }),
        (board.clone(), Recipe { frames: 2, ..index }),
        (board.clone(), Recipe { samples: true, rounds: true, ..mixed }),
        (board.clone(), table),
        (board, Recipe { frames: 2, choices: &[2, 3], ..table }),
        (dials, table),
        (vector(), Recipe { frames: 2, is_table: true, ..mixed }),
        (vector(), Recipe { frames: 4, memory: 3, choices: &[], numbers: 2, ..index }),
        (vector(), Recipe { choices: &[2; 4], samples: true, dense: &[6, 4], ..pictures }),
        (Space::Discrete(4), Recipe { frames: 3, ..table }),
        (Space::Discrete(4), Recipe { frames: 2, ..mixed }),
        (Space::Discrete(4), Recipe { memory: 4, ..index }),
        (Space::Discrete(4), Recipe { choices: &[2, 2], ..pictures }),
    ]
    .map(|(space, recipe)| recipe.policy(rng, &space))
    .into()
}

impl Recipe {
    pub fn policy(self, rng: &mut Rng, space: &Space) -> Description {
        let frames =
            (self.frames > 0).then(|| Frames { count: self.frames, of: Encoding::neutral(space) });
        let read = if frames.is_some() { space.stacked(self.frames) } else { space.clone() };
        let outputs = self.choices.iter().sum::<usize>() + self.numbers;
        let body = if self.is_table {
            table(rng, read, outputs)
        } else {
            self.network(rng, &read, outputs)
        };
        let bounds = Bounds { low: vec![-1.0; self.numbers], high: vec![3.0; self.numbers] };
        let std = vec![0.5; self.numbers];
        let (head, distribution) = match (self.choices, self.numbers) {
            ([_], 0) => (Head::Argmax, Distribution::Categorical),
            ([], _) => (Head::Clip(bounds), Distribution::Gaussian { std }),
            (counts, _) => (
                Head::Mixed { counts: counts.into(), bounds },
                Distribution::Mixed { choices: counts.len(), std },
            ),
        };
        let Self { samples, rounds, .. } = self;
        Description { body, head, distribution: Some(distribution), samples, rounds, frames }
    }

    fn network(self, rng: &mut Rng, space: &Space, outputs: usize) -> Body {
        let mut encoding = Encoding::neutral(space);
        if let Some(scale) = encoding.input_scale_mut() {
            scale.mean.fill_with(|| rng.random_range(-0.5..0.5));
        }
        let (mut trunk, mut start, mut width) = (Trunk::default(), 0, encoding.width());
        for field in space.fields() {
            if let Some(shape) = field.picture() {
                let (mut convolutions, mut read) = (Vec::new(), shape);
                for &[kernel, stride, channels] in self.convolutions {
                    let block =
                        self.block(rng, read.planes * kernel * kernel * read.depth, channels);
                    let convolution = Convolution { kernel, stride, block };
                    read = convolution.output(read);
                    convolutions.push(convolution);
                }
                width = width - shape.size() + read.size();
                trunk.pictures.push(PictureEncoder { start, shape, convolutions });
            }
            start += field.width();
        }
        for &outputs in self.dense {
            trunk.dense.push(self.block(rng, width, outputs));
            width = outputs;
        }
        if self.memory > 0 {
            let [input, recurrent] =
                [width, self.memory].map(|inputs| layer(rng, inputs, 3 * self.memory));
            (trunk.memory, width) = (Some(Gru { input, recurrent }), self.memory);
        }
        let (trunk, layers) = (Box::new(trunk), vec![layer(rng, width, 6), layer(rng, 6, outputs)]);
        Body::Network { encoding, module: None, trunk, layers, activation: Activation::Tanh }
    }

    fn block(self, rng: &mut Rng, inputs: usize, outputs: usize) -> Block {
        let mut layer = random::layer(rng, inputs, outputs);
        // Sums of about 1 keep the units that follow from saturating.
        layer.weights.iter_mut().for_each(|weight| *weight /= (inputs as f32).sqrt());
        let [gains, offsets] = [1.5, 0.5].map(|reach| floats(rng, outputs, reach));
        Block { layer, norm: self.norms.then_some(LayerNorm { gains, offsets }) }
    }
}

fn table(rng: &mut Rng, space: Space, actions: usize) -> Body {
    let axis = |width| Axis { low: 0.0, width, bins: 3 };
    let axes = |field: &Field| match field.kind {
        FieldKind::Mask => Vec::new(),
        FieldKind::Bytes => vec![axis(90.0); field.size()],
        _ => vec![axis(1.0); field.size()],
    };
    let cells = match space {
        Space::Box { low, .. } => Cells::Grid(vec![axis(0.7); low.len()]),
        _ => Cells::Fields {
            axes: space.fields().iter().flat_map(axes).collect(),
            fields: space.fields().into(),
        },
    };
    // Few distinct values, so that many rows have ties.
    let values = floats(rng, cells.count() * actions, 2.0).into_iter().map(f32::round).collect();
    Body::Table(Table { cells, actions, values })
}
