//! The settings of an algorithm, from which agents are made.

use bellows_envs::{Seed, Space, Spec};
use bellows_models::Device;

use crate::{
    Agent, Architecture, Encoding, Networks, Scaling, SettingError, acting::stacking::Stacking,
};

/// The settings of an algorithm.
pub trait Algorithm {
    /// What commands and run folders call it.
    const NAME: &'static str;
    /// What it is, in a few words.
    const ABOUT: &'static str;
    /// The observations that it can read.
    const OBSERVATIONS: Kinds = Kinds::Any;
    /// The actions that it can take.
    const ACTIONS: Kinds;
    /// Whether it builds its networks with [`Networks`], so that they can hold a user's module.
    const TAKES_MODULES: bool = true;
    /// TOML, with a table `[preset.environment]` for each pair, and `tune`, the space to search.
    const PRESETS: &'static str = "";

    /// Checks the settings, and makes an untrained agent for a task of the spaces that it claims.
    fn build(
        &self,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError>;

    /// An untrained agent with the built-in networks.
    fn agent(&self, setup: &Setup<'_>) -> Result<Box<dyn Agent>, SettingError> {
        self.agent_with(setup, Architecture::default())
    }

    /// An untrained agent, which reads observations by this `architecture`.
    fn agent_with(
        &self,
        setup: &Setup<'_>,
        architecture: Architecture<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        let unusable = |problem| SettingError::new("env.id", format!("is unusable: {problem}"));
        setup.spec.check().map_err(unusable)?;
        Self::ACTIONS.check(
            &setup.spec.actions,
            "actions",
            Self::NAME,
            ["dqn or ppo", "ppo, sac or td3"],
        )?;
        Self::OBSERVATIONS.check(
            &setup.spec.observations,
            "observations",
            Self::NAME,
            ["ppo"; 2],
        )?;
        let Architecture { module, conv, frames } = architecture;
        for (key, is_given) in [("network", module.is_some()), ("conv", conv.is_some())] {
            let problem =
                format_args!("does not apply to {}; use dqn, pg, ppo, pqn, sac or td3", Self::NAME);
            SettingError::unless(!is_given || Self::TAKES_MODULES, key, problem)?;
        }
        let build = |setup: &Setup<'_>| self.build(setup, &mut Networks::new(setup, architecture)?);
        if frames == 1 { build(setup) } else { Stacking::around(frames, setup, build) }
    }
}

/// Which spaces an algorithm works with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinds {
    /// Only [`Space::Discrete`].
    Discrete,
    /// Only [`Space::Box`] and, for observations, [`Space::Fields`].
    Continuous,
    /// Both, and for actions [`Space::Mixed`].
    Any,
}

impl Kinds {
    /// Whether `space` is one of them.
    pub fn contains(self, space: &Space) -> bool {
        match space {
            Space::Mixed { .. } => self == Self::Any,
            Space::Discrete(_) => self != Self::Continuous,
            Space::Box { .. } | Space::Fields(_) => self != Self::Discrete,
        }
    }

    /// `others` names the algorithms for a discrete space, and those for a continuous one.
    fn check(
        self,
        space: &Space,
        role: &str,
        name: &str,
        others: [&str; 2],
    ) -> Result<(), SettingError> {
        let (has, needs, others) = match space {
            Space::Discrete(_) => ("discrete", "continuous", others[0]),
            Space::Mixed { .. } if self == Self::Discrete => {
                ("multi-part", "discrete", "ppo or pg")
            }
            Space::Mixed { .. } => ("multi-part", "continuous", "ppo or pg"),
            _ => ("continuous", "discrete", others[1]),
        };
        let problem = format_args!("has {has} {role}, but {name} needs {needs} ones; use {others}");
        SettingError::unless(self.contains(space), "env.id", problem)
    }
}

/// What every agent is made for.
#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    /// The task.
    pub spec: &'a Spec,
    /// How observations are brought to about unit size.
    pub scaling: &'a Scaling,
    /// The source of the agent's random streams.
    pub seed: Seed,
    /// Where its networks run.
    pub device: &'a Device,
}

impl Setup<'_> {
    /// How a network reads this task's observations.
    pub fn encoding(&self) -> Result<Encoding, SettingError> {
        self.scaling.encoding(&self.spec.observations)
    }

    /// The number of discrete actions, or of the components of a continuous one, or of both.
    pub fn actions(&self) -> usize {
        scores(&self.spec.actions)
    }
}

/// The number of scores that an action of `space` is made of.
pub(crate) fn scores(space: &Space) -> usize {
    let numbers = match space {
        Space::Box { low, .. } | Space::Mixed { low, .. } => low.len(),
        Space::Discrete(_) | Space::Fields(_) => 0,
    };
    space.choices().iter().sum::<usize>() + numbers
}
