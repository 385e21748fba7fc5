//! The settings of an algorithm, from which agents are made.

use bellows_envs::{Seed, Space, Spec};
use bellows_models::{Blueprint, Device};

use crate::{Agent, Encoding, Networks, Scaling, SettingError};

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
        self.agent_with(setup, None)
    }

    /// An untrained agent, whose networks have a user's `module` if there is one.
    fn agent_with(
        &self,
        setup: &Setup<'_>,
        module: Option<&Blueprint>,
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
        let problem =
            format_args!("does not apply to {}; use dqn, pg, ppo, sac or td3", Self::NAME);
        SettingError::unless(module.is_none() || Self::TAKES_MODULES, "network", problem)?;
        self.build(setup, &mut Networks::new(setup.seed, setup.device, module))
    }
}

/// Which spaces an algorithm works with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinds {
    /// Only [`Space::Discrete`].
    Discrete,
    /// Only [`Space::Box`] and, for observations, [`Space::Fields`].
    Continuous,
    /// Both.
    Any,
}

impl Kinds {
    /// Whether `space` is one of them.
    pub fn contains(self, space: &Space) -> bool {
        self == Self::Any || (self == Self::Discrete) == matches!(space, Space::Discrete(_))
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

    /// The number of discrete actions, or of the components of a continuous one.
    pub fn actions(&self) -> usize {
        Encoding::neutral(&self.spec.actions).width()
    }
}
