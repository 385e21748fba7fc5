//! What a policy means, written plainly: doubles, the real functions and a real one-hot vector.

use bellows_envs::{Elements, Field, FieldKind, FrameStack, PictureShape, Record};
use bellows_policy::{
    Activation, Block, Body, Cells, Convolution, Description, Encoding, Gru, Head, Layer, Table,
    Trunk, export::Value,
};
use statrs::distribution::{ContinuousCDF, Normal};

pub const MASKED: f64 = -1e30;

/// A policy, and what it has kept of one episode.
pub struct Episode<'a> {
    policy: &'a Description,
    stack: Option<FrameStack>,
    memory: Vec<f64>,
}

impl<'a> Episode<'a> {
    pub fn new(policy: &'a Description) -> Self {
        let stack = policy.frames.as_ref().map(|own| FrameStack::new(&own.of.space(), own.count));
        Self { policy, stack, memory: Vec::new() }
    }

    /// For the next observation, under its mask.
    pub fn scores(&mut self, observation: &Value) -> Vec<f64> {
        let seen = match observation {
            Value::Index(index) => bellows_envs::Value::Index(*index),
            Value::Vector(vector) => bellows_envs::Value::Vector(vector),
            Value::Fields(record) => record.value(),
        };
        let read = owned(self.stack.as_mut().map_or(seen, |stack| stack.push(0, seen)));
        let mut scores = self.body(&read);
        let mask = seen.mask().filter(|mask| mask.iter().any(|&flag| flag != 0));
        for (score, &flag) in scores.iter_mut().zip(mask.unwrap_or_default()) {
            *score = if flag == 0 { MASKED } else { *score };
        }
        scores
    }

    /// For frames that are stacked already, and with no mask.
    fn body(&mut self, read: &Value) -> Vec<f64> {
        match &self.policy.body {
            Body::Table(Table { cells, actions, values }) => {
                let row = &values[row(cells, read) * actions..][..*actions];
                row.iter().map(|&value| value.into()).collect()
            }
            Body::Network { encoding, trunk, layers, activation, .. } => {
                let activate = |sum: f64| match activation {
                    Activation::Relu => sum.max(0.0),
                    Activation::Tanh => sum.tanh(),
                };
                let first = sums(&layers[0], &self.trunk(trunk, inputs(encoding, read)));
                layers[1..].iter().fold(first, |before, layer| {
                    sums(layer, &Vec::from_iter(before.into_iter().map(activate)))
                })
            }
        }
    }

    fn trunk(&mut self, trunk: &Trunk, mut units: Vec<f64>) -> Vec<f64> {
        for picture in trunk.pictures.iter().rev() {
            let place = picture.start..picture.start + picture.shape.size();
            let raw = (units[place.clone()].to_vec(), picture.shape);
            units.splice(place, picture.convolutions.iter().fold(raw, convolve).0);
        }
        let units = trunk.dense.iter().fold(units, |units, own| block(own, &units));
        let Some(Gru { input, recurrent }) = &trunk.memory else { return units };
        let size = recurrent.inputs;
        self.memory.resize(size, 0.0);
        let (x, y) = (sums(input, &units), sums(recurrent, &self.memory));
        let gate = |index: usize| 1.0 / (1.0 + (-x[index] - y[index]).exp());
        for (j, kept) in self.memory.iter_mut().enumerate() {
            let candidate = (x[2 * size + j] + gate(j) * y[2 * size + j]).tanh();
            *kept = (1.0 - gate(size + j)) * candidate + gate(size + j) * *kept;
        }
        self.memory.clone()
    }
}

/// At the start of an episode.
pub fn scores(policy: &Description, observation: &Value) -> Vec<f64> {
    Episode::new(policy).scores(observation)
}

pub fn owned(value: bellows_envs::Value<'_>) -> Value {
    match value {
        bellows_envs::Value::Index(index) => Value::Index(index),
        bellows_envs::Value::Vector(vector) => Value::Vector(vector.into()),
        bellows_envs::Value::Fields(row) => Value::Fields(row.into()),
    }
}

fn sums(layer: &Layer, units: &[f64]) -> Vec<f64> {
    assert_eq!(units.len(), layer.inputs);
    let sum = |output: usize| {
        let weight = |input: usize| f64::from(layer.weights[input * layer.outputs + output]);
        let terms = units.iter().enumerate().map(|(input, unit)| unit * weight(input));
        f64::from(layer.biases[output]) + terms.sum::<f64>()
    };
    (0..layer.outputs).map(sum).collect()
}

fn block(Block { layer, norm }: &Block, units: &[f64]) -> Vec<f64> {
    let (sums, count) = (sums(layer, units), layer.outputs as f64);
    let mean = sums.iter().sum::<f64>() / count;
    let variance = sums.iter().map(|sum| (sum - mean).powi(2)).sum::<f64>() / count;
    let normed = |j: usize| match norm {
        None => sums[j],
        Some(norm) => {
            let standard = (sums[j] - mean) / (variance + 1e-5).sqrt();
            standard * f64::from(norm.gains[j]) + f64::from(norm.offsets[j])
        }
    };
    (0..layer.outputs).map(|j| normed(j).max(0.0)).collect()
}

type Picture = (Vec<f64>, PictureShape);

fn convolve((units, shape): Picture, convolution: &Convolution) -> Picture {
    let PictureShape { planes, height, width, depth } = shape;
    let (kernel, mut outputs) = (convolution.kernel, Vec::new());
    let corners = |side: usize| (0..=side - kernel).step_by(convolution.stride);
    for (top, left) in corners(height).flat_map(|top| corners(width).map(move |left| (top, left))) {
        let mut patch = Vec::new();
        for plane in 0..planes {
            for y in top..top + kernel {
                let start = ((plane * height + y) * width + left) * depth;
                patch.extend(&units[start..][..kernel * depth]);
            }
        }
        outputs.extend(block(&convolution.block, &patch));
    }
    let [height, width] = [height, width].map(|side| corners(side).count());
    (outputs, PictureShape { planes: 1, height, width, depth: convolution.block.layer.outputs })
}

/// The scores of each choice.
pub fn choices<'a>(policy: &Description, mut scores: &'a [f64]) -> Vec<&'a [f64]> {
    let actions = policy.head.actions(scores.len());
    actions.choices().iter().map(|&count| scores.split_off(..count).unwrap()).collect()
}

pub fn action(policy: &Description, scores: &[f64], noise: &[f32]) -> Value {
    nudged_action(policy, scores, noise, 0.0)
}

/// The action if rounding errors moved the threshold of a sampled index by `nudge` of the total, or
/// a number by `nudge` before it is made whole.
pub fn nudged_action(policy: &Description, scores: &[f64], noise: &[f32], nudge: f64) -> Value {
    let choices = choices(policy, scores);
    let choose = |(choice, scores): (usize, &&[f64])| {
        let highest = scores.iter().copied().fold(f64::MIN, f64::max);
        if !policy.samples {
            return scores.iter().position(|&score| score == highest).unwrap();
        }
        let odds: Vec<f64> = scores.iter().map(|score| (score - highest).exp()).collect();
        let threshold = (f64::from(noise[choice]) + nudge) * odds.iter().sum::<f64>();
        let exceeds = |&action: &usize| odds[..=action].iter().sum::<f64>() > threshold;
        (0..odds.len()).find(exceeds).unwrap_or(odds.len() - 1)
    };
    let mut chosen = choices.iter().enumerate().map(choose);
    let (Head::Clip(bounds) | Head::Squash(bounds) | Head::Mixed { bounds, .. }) = &policy.head
    else {
        return Value::Index(chosen.next().unwrap());
    };
    let means = &scores[scores.len() - bounds.low.len()..];
    let number = |index: usize| {
        let (low, high, mut unit) = (bounds.low[index], bounds.high[index], means[index]);
        if let (true, Some(distribution)) = (policy.samples, &policy.distribution) {
            let normal = normal_quantile(noise[choices.len() + index].into());
            unit += f64::from(distribution.parts().1[index]) * normal;
        }
        if let Head::Squash(_) = policy.head {
            unit = unit.tanh();
        }
        if low.is_finite() && high.is_finite() {
            unit = f64::from(low) + (unit + 1.0) / 2.0 * f64::from(high - low);
        }
        let placed = (unit as f32).clamp(low, high);
        if policy.rounds { (placed + nudge as f32).round_ties_even() } else { placed }
    };
    Value::Vector(chosen.map(|index| index as f32).chain((0..means.len()).map(number)).collect())
}

/// Its elements end to end, as the harness takes them.
pub fn elements(record: &Record, with_mask: bool) -> Vec<f32> {
    let kept = record.row().iter().filter(|(name, _)| with_mask || *name != Field::MASK);
    let floats = kept.flat_map(|(_, elements)| match elements {
        Elements::Bytes(bytes) => bytes.iter().map(|&x| x.into()).collect(),
        Elements::Integers(whole) => whole.iter().map(|&x| x as f32).collect(),
        Elements::Floats(floats) => floats.to_vec(),
    });
    floats.collect()
}

pub fn normal_quantile(noise: f64) -> f64 {
    Normal::standard().inverse_cdf(noise.clamp(1e-7, 1.0 - 1e-7))
}

/// Single precision is part of the meaning here: it decides the bin at an edge.
fn row(cells: &Cells, observation: &Value) -> usize {
    match (cells, observation) {
        (Cells::Index(_), Value::Index(index)) => *index,
        (Cells::Grid(axes), Value::Vector(vector)) => {
            axes.iter().zip(vector).fold(0, |row, (axis, value)| {
                let position = (value - axis.low) / axis.width;
                row * axis.bins + (1..axis.bins).filter(|&edge| position >= edge as f32).count()
            })
        }
        (Cells::Fields { axes, .. }, Value::Fields(record)) => {
            row(&Cells::Grid(axes.clone()), &Value::Vector(elements(record, false)))
        }
        _ => panic!("the observation is of another kind"),
    }
}

fn inputs(encoding: &Encoding, observation: &Value) -> Vec<f64> {
    match (encoding, observation) {
        (Encoding::OneHot(count), Value::Index(hot)) => {
            (0..*count).map(|i| (i == *hot).into()).collect()
        }
        (Encoding::Scaled { mean, std, clip }, Value::Vector(vector)) => {
            let scale = |i: usize| (f64::from(vector[i]) - f64::from(mean[i])) / f64::from(std[i]);
            let clip = clip.map_or(f64::INFINITY, f64::from);
            (0..vector.len()).map(|i| scale(i).clamp(-clip, clip)).collect()
        }
        (Encoding::Fields { fields, mean, std, clip }, Value::Fields(record)) => {
            let mut flat = Vec::new();
            for field in fields {
                match (&field.kind, record.row().get(&field.name).unwrap()) {
                    (FieldKind::Mask, _) => {}
                    (FieldKind::Categories(counts), Elements::Integers(hot)) => {
                        for (&count, &hot) in counts.iter().zip(hot) {
                            flat.extend((0..count as i64).map(|i| f32::from(i == hot)));
                        }
                    }
                    (_, Elements::Bytes(bytes)) => flat.extend(bytes.iter().map(|&x| x as f32)),
                    (_, Elements::Integers(whole)) => flat.extend(whole.iter().map(|&x| x as f32)),
                    (_, Elements::Floats(floats)) => flat.extend(floats),
                }
            }
            let scaled = Encoding::Scaled { mean: mean.clone(), std: std.clone(), clip: *clip };
            inputs(&scaled, &Value::Vector(flat))
        }
        _ => panic!("the observation is of another kind"),
    }
}
