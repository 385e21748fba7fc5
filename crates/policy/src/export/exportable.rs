//! A policy that is known to be fit for export, with what every format needs beside it.

use super::{
    Example, TanhFit,
    shape::{Noise, Space},
};
use crate::{
    Body, Cells, Description, Distribution, Encoding, Head, Table,
    consistency::{self, require},
};

/// Exports count rows in 32 bits.
const MAX_ENTRIES: usize = i32::MAX as usize;

/// Why a policy cannot be exported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The policy has a user's own module, of this name.
    #[error(
        "the policy has the Burn module `{0}`, which an export cannot hold; load it in Rust with that module instead"
    )]
    Module(String),
    /// Its parts or its examples do not fit together, or no export has a form for them.
    #[error("the policy cannot be exported: {0}")]
    Unfit(&'static str),
}

/// A policy that can be written in every format.
#[derive(Clone, Debug)]
pub struct Export<'a> {
    pub(super) policy: &'a Description,
    pub(super) title: String,
    pub(super) tanh: TanhFit,
    pub(super) examples: Vec<Example>,
}

impl<'a> Export<'a> {
    /// `title` names the policy in the exported file, and may be any text. `tanh` is the one that
    /// it was trained with. The [`examples`](super::examples()) are for a source export's self test.
    pub fn new(
        policy: &'a Description,
        title: &str,
        tanh: TanhFit,
        examples: Vec<Example>,
    ) -> Result<Self, Error> {
        if let Body::Network { module: Some(module), .. } = &policy.body {
            return Err(Error::Module(module.name.clone()));
        }
        let export = Self { policy, title: title.into(), tanh, examples };
        export.check().map_err(Error::Unfit)?;
        Ok(export)
    }

    fn check(&self) -> Result<(), &'static str> {
        consistency::check(self.policy)?;
        let is_plain = match &self.policy.body {
            Body::Table(table) => !matches!(table.cells, Cells::Fields { .. }),
            Body::Network { trunk, encoding, .. } => {
                **trunk == Default::default() && !encoding.space().has_mask()
            }
        };
        let is_mixed = matches!(self.policy.head, Head::Mixed { .. });
        require(is_plain && !is_mixed && self.policy.frames.is_none(), "no export has its parts")?;
        if let Body::Table(table) = &self.policy.body {
            require(table.values.len() <= MAX_ENTRIES, "the table is too large")?;
            require(!self.policy.samples, "a table cannot sample")?;
        }
        let noise_size = self.policy.sampled().map_or(0, Distribution::noise_size);
        for Example { observation, noise, action } in &self.examples {
            let fits = self.observations().holds(observation) && self.actions().holds(action);
            require(fits, "an example is of another space")?;
            require(noise.len() == noise_size, "an example's noise is of the wrong size")?;
        }
        Ok(())
    }

    pub(super) fn observations(&self) -> Space<'a> {
        match &self.policy.body {
            Body::Table(Table { cells: Cells::Index(count), .. })
            | Body::Network { encoding: Encoding::OneHot(count), .. } => Space::Discrete(*count),
            Body::Table(Table { cells: Cells::Grid(axes), .. }) => Space::Vector(axes.len()),
            Body::Network { encoding: Encoding::Scaled { mean, .. }, .. } => {
                Space::Vector(mean.len())
            }
            Body::Table(Table { cells: Cells::Fields { fields, .. }, .. })
            | Body::Network { encoding: Encoding::Fields { fields, .. }, .. } => {
                Space::Fields(fields)
            }
        }
    }

    pub(super) fn actions(&self) -> Space<'a> {
        match self.policy.head {
            Head::Argmax => Space::Discrete(self.scores()),
            Head::Clip(_) | Head::Squash(_) | Head::Mixed { .. } => Space::Vector(self.scores()),
        }
    }

    pub(super) fn scores(&self) -> usize {
        self.policy.body.outputs()
    }

    /// What a policy that samples reads besides its observation.
    pub(super) fn noise(&self) -> Option<Noise> {
        self.policy.sampled().map(|distribution| match distribution {
            Distribution::Categorical => Noise::Single,
            Distribution::Gaussian { .. } | Distribution::Mixed { .. } => Noise::PerComponent,
        })
    }

    /// The standard deviation of each score, if the policy samples a continuous action.
    pub(super) fn deviations(&self) -> Option<&'a [f32]> {
        match self.policy.sampled()? {
            Distribution::Categorical => None,
            Distribution::Gaussian { std } | Distribution::Mixed { std, .. } => Some(std),
        }
    }

    /// Whether the scores pass through the hyperbolic tangent.
    pub(super) fn squashes(&self) -> bool {
        matches!(self.policy.head, Head::Squash(_))
    }
}
