//! A policy that is known to be fit for export, with what every format needs beside it.

use super::{
    Example, TanhFit,
    shape::{Noise, Space},
};
use crate::{
    Body, Bounds, Cells, Description, Distribution, Encoding, Head, Table,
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

    /// Only for asking what an export of `policy` reads and gives.
    pub(super) fn bare(policy: &'a Description) -> Self {
        let tanh = TanhFit { limit: 0.0, numerator: [0.0; 5], denominator: [0.0; 5] };
        Self { policy, title: String::new(), tanh, examples: Vec::new() }
    }

    fn check(&self) -> Result<(), &'static str> {
        consistency::check(self.policy)?;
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

    /// One observation, before any frames are stacked.
    pub(super) fn observations(&self) -> Space<'a> {
        let encoding = match (&self.policy.frames, &self.policy.body) {
            (Some(frames), _) => &frames.of,
            (None, Body::Network { encoding, .. }) => encoding,
            (None, Body::Table(Table { cells, .. })) => {
                return match cells {
                    Cells::Index(count) => Space::Discrete(*count),
                    Cells::Grid(axes) => Space::Vector(axes.len()),
                    Cells::Fields { fields, .. } => Space::Fields(fields),
                };
            }
        };
        match encoding {
            Encoding::OneHot(count) => Space::Discrete(*count),
            Encoding::Scaled { mean, .. } => Space::Vector(mean.len()),
            Encoding::Fields { fields, .. } => Space::Fields(fields),
        }
    }

    pub(super) fn actions(&self) -> Space<'a> {
        match self.policy.head {
            Head::Argmax => Space::Discrete(self.scores()),
            _ => Space::Vector(self.action_size()),
        }
    }

    /// An action's choices and numbers.
    pub(super) fn action_size(&self) -> usize {
        self.choices().len() + self.scores() - self.options()
    }

    /// The number of options in each choice of an action.
    pub(super) fn choices(&self) -> Vec<usize> {
        self.policy.head.actions(self.scores()).choices().into()
    }

    /// The scores that belong to a choice, which come first.
    pub(super) fn options(&self) -> usize {
        self.choices().iter().sum()
    }

    /// Of an action's numbers, if it has any.
    pub(super) fn bounds(&self) -> Option<&'a Bounds> {
        match &self.policy.head {
            Head::Argmax => None,
            Head::Clip(bounds) | Head::Squash(bounds) | Head::Mixed { bounds, .. } => {
                Some(bounds).filter(|bounds| !bounds.low.is_empty())
            }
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

    /// The standard deviation of each of an action's numbers, if the policy samples.
    pub(super) fn deviations(&self) -> Option<&'a [f32]> {
        Some(self.policy.sampled()?.parts().1)
    }

    /// Whether the action is the highest score of a network, where rounding can break a near tie.
    pub(super) fn is_greedy_network(&self) -> bool {
        let is_network = matches!(self.policy.body, Body::Network { .. });
        is_network && self.policy.head == Head::Argmax && !self.policy.samples
    }

    /// Whether an action holds only whole numbers.
    pub(super) fn is_whole(&self) -> bool {
        self.policy.rounds || self.bounds().is_none()
    }

    /// Whether the scores pass through the hyperbolic tangent.
    pub(super) fn squashes(&self) -> bool {
        matches!(self.policy.head, Head::Squash(_))
    }
}
