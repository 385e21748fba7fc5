//! The table of built-in environments.

use crate::limited::Limited;
use crate::{
    Acrobot, CartPole, CliffWalking, Env, EnvOptions, Factory, FrozenLake, MountainCar,
    MountainCarContinuous, OptionError, Pendulum, Snake, TMaze, Taxi, TicTacToe,
};

/// An environment that can be asked for by name.
#[derive(Debug)]
pub struct EnvEntry {
    /// Its id, which is Gymnasium's if that has the task.
    pub id: &'static str,
    /// The task in a few words.
    pub about: &'static str,
    /// The fields of [`EnvOptions`] that it reads, besides `step_limit`.
    pub options: &'static [&'static str],
    /// Checks the options, and does once the work that all copies share.
    pub prepare: fn(&EnvOptions) -> Result<Factory, OptionError>,
}

const LAKE_OPTIONS: &[&str] = &["slippery", "map", "map_size", "map_holes", "map_seed"];

/// Every built-in environment.
pub const CATALOG: &[EnvEntry] = &[
    EnvEntry {
        id: "CartPole-v1",
        about: "balance a pole on a cart",
        options: &["shaped"],
        prepare: |options| Ok(copies_of(CartPole::default().shaped(options.shaped))),
    },
    EnvEntry {
        id: "FrozenLake-v1",
        about: "cross a slippery 4x4 lake",
        options: LAKE_OPTIONS,
        prepare: |options| FrozenLake::small(options.slippery).remapped(options).map(copies_of),
    },
    EnvEntry {
        id: "FrozenLake8x8-v1",
        about: "cross a slippery 8x8 lake",
        options: LAKE_OPTIONS,
        prepare: |options| FrozenLake::large(options.slippery).remapped(options).map(copies_of),
    },
    EnvEntry {
        id: "CliffWalking-v1",
        about: "walk along a cliff without falling",
        options: &[],
        prepare: |_| Ok(copies_of(CliffWalking::default())),
    },
    EnvEntry {
        id: "Taxi-v4",
        about: "fetch and deliver a passenger",
        options: &[],
        prepare: |_| Ok(copies_of(Taxi::default())),
    },
    EnvEntry {
        id: "Acrobot-v1",
        about: "swing a two-link arm above a line",
        options: &[],
        prepare: |_| Ok(copies_of(Acrobot::default())),
    },
    EnvEntry {
        id: "MountainCar-v0",
        about: "rock a car out of a valley",
        options: &[],
        prepare: |_| Ok(copies_of(MountainCar::default())),
    },
    EnvEntry {
        id: "MountainCarContinuous-v0",
        about: "rock a car out of a valley, with a throttle",
        options: &[],
        prepare: |_| Ok(copies_of(MountainCarContinuous::default())),
    },
    EnvEntry {
        id: "Pendulum-v1",
        about: "swing a pendulum up and hold it there",
        options: &[],
        prepare: |_| Ok(copies_of(Pendulum::default())),
    },
    EnvEntry {
        id: "Snake-v0",
        about: "eat fruit and grow, seeing a picture",
        options: &[],
        prepare: |_| Ok(copies_of(Snake::default())),
    },
    EnvEntry {
        id: "TMaze-v0",
        about: "remember a cue along a corridor",
        options: &["length"],
        prepare: |options| TMaze::new(options.length).map(copies_of),
    },
    EnvEntry {
        id: "TicTacToe-v0",
        about: "beat a random opponent, with masked moves",
        options: &[],
        prepare: |_| Ok(copies_of(TicTacToe::default())),
    },
];

fn copies_of(env: impl Env + Clone + Sync + 'static) -> Factory {
    Box::new(move || Box::new(env.clone()))
}

impl EnvOptions {
    /// `make` under the step limit that these options ask for.
    pub fn limited(&self, make: Factory) -> Result<Factory, OptionError> {
        Ok(match self.chosen_step_limit()? {
            Some(step_limit) => Box::new(move || Box::new(Limited { env: make(), step_limit })),
            None => make,
        })
    }
}

impl EnvEntry {
    /// A maker of copies of the environment, under the step limit that `options` ask for.
    pub fn factory(&self, options: &EnvOptions) -> Result<Factory, OptionError> {
        options.limited((self.prepare)(options)?)
    }

    /// Whether `option` is one that other environments read, but not this one.
    pub fn lacks(&self, option: &str) -> bool {
        !self.options.contains(&option)
            && CATALOG.iter().any(|other| other.options.contains(&option))
    }

    /// Whether `id` is its own, in any letter case, with or without the version.
    pub fn is_named(&self, id: &str) -> bool {
        let unversioned = self.id.rsplit_once("-v").map_or(self.id, |(name, _)| name);
        id.eq_ignore_ascii_case(self.id) || id.eq_ignore_ascii_case(unversioned)
    }

    /// The built-in environment that [is named](Self::is_named) `id`.
    pub fn find(id: &str) -> Option<&'static Self> {
        CATALOG.iter().find(|entry| entry.is_named(id))
    }
}
