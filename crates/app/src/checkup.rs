//! Looking for the faults of an environment, before any training.

use std::time::{Duration, Instant};

use bellows_envs::{
    EnvError, Extent, RandomPlay, Seed, Space, Spec, VecEnv,
    gym::{Launch, Output, Sharing},
};
use serde::{Serialize, Serializer};

use crate::{
    config::Config,
    control::Control,
    error::Error,
    run::{self, copies},
    text,
};

const PLAY: Extent = Extent { steps: 5000, time: Duration::from_secs(3) };

/// What random play shows of an environment.
#[derive(Default, Serialize)]
pub struct Checkup {
    /// Its id.
    pub env: String,
    /// Headings and sentences.
    #[serde(serialize_with = "as_object")]
    pub facts: Vec<(&'static str, String)>,
    /// What may spoil a run.
    pub warnings: Vec<String>,
    /// What would.
    pub faults: Vec<String>,
}

fn as_object<S: Serializer>(facts: &[(&str, String)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(facts.iter().map(|(heading, fact)| (heading.to_lowercase(), fact)))
}

impl Checkup {
    /// Plays the environment of `config`.
    pub(crate) fn of(config: &Config, control: &Control) -> Result<Self, Error> {
        let mut checkup = Self { env: config.env.id().into(), ..Self::default() };
        let outcome = match copies::launch(config, control, &Output::default()) {
            Some(launch) => checkup.of_python(&launch),
            None => checkup.of_rust(config),
        };
        if control.is_stopped() { Err(Error::Interrupted) } else { outcome.map(|()| checkup) }
    }

    fn of_rust(&mut self, config: &Config) -> Result<(), Error> {
        let options = &config.common.env.options;
        match config.env.factory(options)?.map(|make| bellows_envs::check(&make)) {
            Some(Err(fault)) => self.faults.push(fault.to_string()),
            _ => drop(self.play(&mut *config.env.native(options, 1, 1)?)),
        }
        Ok(())
    }

    fn of_python(&mut self, launch: &Launch) -> Result<(), Error> {
        let mut envs = launch.start().map_err(copies::refusal)?;
        if !self.play(&mut envs) {
            return Ok(());
        }
        if let Ok(Some(statistics)) = envs.statistics(0) {
            self.warnings.push(format!(
                "{}; an export will need them beside it",
                text::outside_the_policy(&statistics)
            ));
        }
        if envs.renders() {
            match envs.render(0) {
                Ok(Some(picture)) => self
                    .facts
                    .push(("Picture", format!("{} by {} pixels", picture.width, picture.height))),
                Ok(None) => self
                    .warnings
                    .push("`render` gives no RGB array, so there will be no film".into()),
                Err(error) => self.warnings.push(format!("there will be no film: {error}")),
            }
        }
        let copies = match launch.probe(envs) {
            Ok(Sharing::Safe) => "keep apart, so several may share a process",
            Ok(Sharing::Slow) => "mostly wait, so each gets a process",
            Ok(Sharing::Disturbed) => "disturb each other, so each gets a process",
            Ok(Sharing::Unrepeatable) => {
                self.warnings.push(
                    "the same seed and actions do not repeat an episode, so something survives `reset` or is \
                     drawn outside the seed; scores are still true, but `eval` may not repeat a run's test".into(),
                );
                "cannot be shown to keep apart, so each gets a process"
            }
            Err(error) => {
                self.faults.push(error.to_string());
                return Ok(());
            }
        };
        self.facts.push(("Copies", copies.into()));
        Ok(())
    }

    /// Returns whether the environment got through it.
    fn play(&mut self, envs: &mut dyn VecEnv) -> bool {
        let spec = envs.spec().clone();
        self.facts
            .extend([("Sees", spec.observations.to_string()), ("Does", spec.actions.to_string())]);
        self.facts.extend(run::mask_source(envs).map(|source| ("Masks", format!("from {source}"))));
        self.warnings.extend(run::space_warnings(envs));
        let started = Instant::now();
        let play = match RandomPlay::alone(envs, Seed(0), PLAY) {
            Ok(play) => play,
            Err(EnvError::Interrupted) => return false,
            Err(error) => {
                self.faults.push(format!("under random actions, {error}"));
                return false;
            }
        };
        let (steps, episodes) = (play.steps.len() as u64, play.episodes.len() as u64);
        let speed = steps as f64 / started.elapsed().as_secs_f64();
        self.faults.extend(play.check_bounds(&spec.observations).err());

        let limit = (spec.step_limit != Spec::NO_LIMIT)
            .then(|| format!("{} steps", text::count(spec.step_limit)));
        let mut random = format!(
            "{} in {} steps",
            text::counted(episodes, "episode", "episodes"),
            text::count(steps)
        );
        if episodes > 0 {
            let mean =
                play.episodes.iter().map(|episode| episode.score).sum::<f64>() / episodes as f64;
            random += &format!(", with a mean return of {}", text::number(mean));
        } else if limit.is_none() {
            self.warnings.push(format!(
                "no episode ended; if none ever does, set `env.step_limit`, or a test will play {} steps",
                text::count(Spec::ENDLESS)
            ));
        }
        let algorithms = match (&spec.observations, &spec.actions) {
            (_, Space::Mixed { .. }) => "ppo or pg",
            (_, Space::Discrete(_)) => "dqn, ppo, pqn or pg; with few states, q-learning",
            (Space::Discrete(_), _) => "ppo or pg",
            _ => "sac, td3, ppo or pg",
        };
        self.facts.extend([
            ("Limit", limit.unwrap_or("none".into())),
            ("Random", random),
            ("Speed", format!("{} steps a second", text::number(speed))),
            ("Train", algorithms.into()),
        ]);
        let names = Vec::from_iter(play.info.iter().map(|(name, _)| text::plain(name)));
        self.facts.extend((!names.is_empty()).then(|| ("Info", names.join(", "))));
        if play.steps.iter().all(|&(reward, _)| reward == 0.0) {
            self.warnings.push(
                "random actions met no reward, so an agent may find nothing to learn from".into(),
            );
        }
        true
    }

    /// All of it, for a person.
    pub fn prose(&self) -> String {
        let verdict = if self.faults.is_empty() { "no fault found" } else { "it has a fault" };
        let facts = self.facts.iter().map(|(heading, fact)| format!("\n{heading:<8} {fact}"));
        let warnings = self.warnings.iter().map(|warning| format!("\n{:<8} {warning}", "Warning"));
        format!(
            "Checked {}: {verdict}.{}",
            text::plain(&self.env),
            String::from_iter(facts.chain(warnings))
        )
    }
}
