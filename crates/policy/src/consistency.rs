//! Whether the parts of a description fit together.
//!
//! A size that does not fit would be a panic in Bellows, and an access out of bounds in a C export.

use std::collections::HashSet;

use bellows_envs::Field;

use crate::{
    Axis, Body, Cells, Description, Distribution, Encoding, Head, InputScale, Layer, Module,
    NamedTensor, Table,
};

/// Up to here, a float holds the number of every bin exactly.
const MAX_BINS: usize = 1 << 24;

/// The first thing about `policy` that does not fit, if there is one.
pub(crate) fn check(policy: &Description) -> Result<(), &'static str> {
    match &policy.body {
        Body::Table(table) => check_table(table)?,
        Body::Network { encoding, module, layers, .. } => {
            check_network(encoding, module.as_ref(), layers)?;
        }
    }
    let scores = policy.body.outputs();
    if let Head::Clip(bounds) | Head::Squash(bounds) = &policy.head {
        require([bounds.low.len(), bounds.high.len()] == [scores; 2], "each score needs bounds")?;
    }
    match (&policy.distribution, &policy.head) {
        (None, _) => require(!policy.samples, "it samples without a distribution")?,
        (Some(Distribution::Categorical), Head::Argmax) => {}
        (Some(Distribution::Gaussian { std }), Head::Clip(_)) => {
            require(std.len() == scores, "each score needs a deviation")?;
        }
        _ => return Err("its distribution does not fit its head"),
    }
    require(!policy.rounds || policy.head != Head::Argmax, "it rounds a discrete action")
}

pub(crate) fn require(holds: bool, problem: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(problem) }
}

fn check_table(Table { cells, actions, values }: &Table) -> Result<(), &'static str> {
    if let Cells::Grid(axes) = cells {
        require(!axes.is_empty(), "its grid has no axis")?;
        let fits = |axis: &Axis| (1..=MAX_BINS).contains(&axis.bins);
        require(axes.iter().all(fits), "an axis has no bins or too many")?;
    }
    require(values.len() == cells.count().saturating_mul(*actions), "the table's size is wrong")?;
    require(!values.is_empty(), "the table is empty")
}

fn check_network(
    encoding: &Encoding,
    module: Option<&Module>,
    layers: &[Layer],
) -> Result<(), &'static str> {
    let mut width = encoding.width();
    require(width > 0, "it has no inputs")?;
    if let Some(InputScale { std, clip, .. }) = encoding.input_scale() {
        require(std.len() == width, "`mean` and `std` differ in length")?;
        let is_usable = |clip: f32| clip > 0.0 && clip.is_finite();
        require(clip.is_none_or(is_usable), "its clip is not a positive number")?;
    }
    if let Encoding::Fields { fields, .. } = encoding {
        require(fields.iter().all(|field| field.bounds.is_none()), "a field has bounds")?;
        require(encoding.space().check_as_observations().is_ok(), "its fields are no space")?;
        let flattened: usize = fields.iter().map(Field::width).sum();
        require(flattened == width, "its fields are not as wide as its `mean`")?;
    }
    let first = layers.first().ok_or("it has no layer")?;
    if let Some(module) = module {
        check_module(module, width)?;
        // Only running the module would tell how many numbers it gives.
        width = first.inputs;
    }
    for layer in layers {
        require(layer.inputs > 0 && layer.outputs > 0, "a layer has no inputs or no outputs")?;
        let sizes = [layer.inputs, layer.weights.len(), layer.biases.len()];
        let expected = [width, width.saturating_mul(layer.outputs), layer.outputs];
        require(sizes == expected, "a layer's size is wrong")?;
        width = layer.outputs;
    }
    Ok(())
}

fn check_module(module: &Module, width: usize) -> Result<(), &'static str> {
    require(module.inputs == width, "its module is not as wide as its encoding")?;
    let mut names = HashSet::new();
    for NamedTensor { name, shape, values } in &module.tensors {
        require(names.insert(name), "two of its module's tensors have one name")?;
        let size = shape.iter().fold(1, |size, length| length.saturating_mul(size));
        require(values.len() == size, "a tensor of its module does not fill its shape")?;
    }
    Ok(())
}
