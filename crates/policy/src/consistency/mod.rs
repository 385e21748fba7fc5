//! Whether the parts of a description fit together.
//!
//! A size that does not fit would be a panic in Bellows, and an access out of bounds in a C export.

mod network;

use bellows_envs::{Field, FieldKind, Space};

use crate::{
    Axis, Body, Cells, Description, Distribution, Encoding, Frames, Head, InputScale, Table,
};

/// Up to here, a float holds the number of every bin exactly.
const MAX_BINS: usize = 1 << 24;

type Problem = &'static str;

/// The first thing about `policy` that does not fit, if there is one.
pub(crate) fn check(policy: &Description) -> Result<(), Problem> {
    match &policy.body {
        Body::Table(table) => check_table(table)?,
        Body::Network { encoding, module, trunk, layers, .. } => {
            check_encoding(encoding)?;
            let reads_index = matches!(encoding, Encoding::OneHot(_)) && module.is_none();
            require(!reads_index || trunk.pictures.is_empty(), "an index is no picture")?;
            network::check(encoding.width(), module.as_ref(), trunk, layers)?;
        }
    }
    let (observations, options) = (policy.body.observations(), check_head(policy)?);
    for mask in observations.fields().iter().filter(|field| field.kind == FieldKind::Mask) {
        require(*mask == Field::mask(options), "its mask does not fit its actions")?;
    }
    policy.frames.as_ref().map_or(Ok(()), |frames| check_frames(frames, &observations))
}

pub(crate) fn require(holds: bool, problem: Problem) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(problem) }
}

/// Gives the number of options in all its choices.
fn check_head(policy: &Description) -> Result<usize, Problem> {
    let scores = policy.body.outputs();
    let (counts, bounds) = match &policy.head {
        Head::Argmax => (&[scores][..], None),
        Head::Clip(bounds) | Head::Squash(bounds) => (&[][..], Some(bounds)),
        Head::Mixed { counts, bounds } => {
            require(!counts.is_empty() && !counts.contains(&0), "a choice has no options")?;
            (&counts[..], Some(bounds))
        }
    };
    let options = counts.iter().copied().fold(0, usize::saturating_add);
    let numbers = scores.checked_sub(options).ok_or("each option needs a score")?;
    if let Some(bounds) = bounds {
        require([bounds.low.len(), bounds.high.len()] == [numbers; 2], "each score needs bounds")?;
    }
    match (&policy.distribution, &policy.head) {
        (None, _) => require(!policy.samples, "it samples without a distribution")?,
        (Some(Distribution::Categorical), Head::Argmax) => {}
        (Some(distribution @ Distribution::Gaussian { .. }), Head::Clip(_))
        | (Some(distribution @ Distribution::Mixed { .. }), Head::Mixed { .. })
            if distribution.parts().0 == counts.len() =>
        {
            require(distribution.parts().1.len() == numbers, "each score needs a deviation")?;
        }
        _ => return Err("its distribution does not fit its head"),
    }
    require(!policy.rounds || policy.head != Head::Argmax, "it rounds a discrete action")?;
    Ok(options)
}

fn check_table(Table { cells, actions, values }: &Table) -> Result<(), Problem> {
    if let Cells::Grid(axes) | Cells::Fields { axes, .. } = cells {
        require(!axes.is_empty(), "its grid has no axis")?;
        let fits = |axis: &Axis| (1..=MAX_BINS).contains(&axis.bins);
        require(axes.iter().all(fits), "an axis has no bins or too many")?;
    }
    if let Cells::Fields { fields, axes } = cells {
        check_fields(fields)?;
        require(elements(&cells.space()) == axes.len(), "each element needs an axis")?;
    }
    require(values.len() == cells.count().saturating_mul(*actions), "the table's size is wrong")?;
    require(!values.is_empty(), "the table is empty")
}

fn check_encoding(encoding: &Encoding) -> Result<(), Problem> {
    let width = encoding.width();
    require(width > 0, "it has no inputs")?;
    if let Some(InputScale { std, clip, .. }) = encoding.input_scale() {
        require(std.len() == width, "`mean` and `std` differ in length")?;
        let is_usable = |clip: f32| clip > 0.0 && clip.is_finite();
        require(clip.is_none_or(is_usable), "its clip is not a positive number")?;
    }
    if let Encoding::Fields { fields, .. } = encoding {
        check_fields(fields)?;
        let flattened: usize = fields.iter().map(Field::width).sum();
        require(flattened == width, "its fields are not as wide as its `mean`")?;
    }
    Ok(())
}

fn check_fields(fields: &[Field]) -> Result<(), Problem> {
    require(fields.iter().all(|field| field.bounds.is_none()), "a field has bounds")?;
    require(Space::Fields(fields.into()).check_as_observations().is_ok(), "its fields are no space")
}

fn check_frames(Frames { count, of }: &Frames, stacked: &Space) -> Result<(), Problem> {
    check_encoding(of)?;
    require(*count >= 2, "it stacks fewer than two frames")?;
    // The sizes come first, since stacking takes memory for each frame.
    let single = of.space();
    let fits = elements(&single).saturating_mul(*count) == elements(stacked)
        && single.stacked(*count) == *stacked;
    require(fits, "its frames are not what it reads")
}

/// The numbers and categories in one observation.
fn elements(space: &Space) -> usize {
    match space {
        Space::Box { low, .. } => low.len(),
        Space::Fields(fields) => {
            fields.iter().filter(|field| field.kind != FieldKind::Mask).map(Field::size).sum()
        }
        _ => 1,
    }
}
