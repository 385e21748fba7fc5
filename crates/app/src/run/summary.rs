//! `summary.json`, which `--json` prints, and the same in words.

use bellows_algos::{Ending, Progress};
use bellows_models::Backend;
use bellows_runs::{RunFolder, read_limited};
use serde::{Deserialize, Serialize};

use super::{Test, diagnosis::Diagnosis};
use crate::{config::Config, error::Error, migration, registry::Registry, text};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Its budget was spent.
    Budget,
    /// Validation reached its goal.
    Solved,
    /// It was asked to stop.
    Interrupted,
    /// It diverged, or its environment broke its contract, and would again.
    Failed,
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Budget => Self::Budget,
            Ending::Solved => Self::Solved,
            Ending::Interrupted => Self::Interrupted,
        }
    }
}

/// Where a run's time went. What is missing from its whole went on starting and saving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SecondsByPart {
    /// Building it, and its steps in training.
    pub environment: f64,
    /// Acting and updating.
    pub learning: f64,
    /// Choosing the policy.
    pub validation: f64,
    /// Scoring it.
    pub test: f64,
}

/// What came of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// Its folder; empty if it was not saved.
    pub run: String,
    /// The name of the algorithm.
    pub algo: String,
    /// The id of the environment.
    pub env: String,
    /// Where the networks ran.
    pub backend: Backend,
    /// The name of that device.
    pub adapter: String,
    /// The seed of every random choice.
    pub seed: u64,
    /// Why it ended.
    pub ending: Outcome,
    /// What went wrong, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Training steps.
    pub steps: u64,
    /// Finished training episodes.
    pub episodes: u64,
    /// Learning updates.
    pub updates: u64,
    /// Steps of validation, which `steps` does not include.
    pub validation_steps: u64,
    /// The validation episodes that were cut, for lasting twice as long as any in training.
    pub unfinished_validation_episodes: u64,
    /// The step of the kept policy.
    pub kept_step: Option<u64>,
    /// The first step at which validation confirmed the task solved.
    pub solved_step: Option<u64>,
    /// The time from start to end, over all resumes.
    pub seconds: f64,
    /// Where that went.
    pub seconds_by_part: SecondsByPart,
    /// The mean score of the training episodes.
    pub train_mean_return: Option<f64>,
    /// The test of the kept policy, if there was one.
    pub eval: Option<Test>,
    /// What went wrong, with the likeliest cause first. A healthy run has none.
    pub diagnoses: Vec<Diagnosis>,
}

impl Summary {
    /// The stored summary, wherever the folder is now. It only repeats what a resume can work out
    /// again, so an unreadable one counts as none.
    pub(crate) fn read(folder: &RunFolder) -> Option<Self> {
        let bytes = read_limited(&folder.file(RunFolder::SUMMARY), 1).ok()?;
        let mut stored = serde_json::from_slice(&bytes).ok()?;
        migration::summary(&mut stored);
        Some(Self {
            run: folder.path().display().to_string(),
            ..serde_json::from_value(stored).ok()?
        })
    }

    /// The steps that the run in `folder` trained for, if it has ended.
    pub(crate) fn steps_in(folder: &RunFolder) -> u64 {
        Self::read(folder).map_or(0, |summary| summary.steps)
    }

    pub(crate) fn write(&self, folder: &RunFolder) -> Result<(), Error> {
        let json = serde_json::to_string_pretty(self).map_err(Error::failed)? + "\n";
        Ok(folder.write(RunFolder::SUMMARY, json.as_bytes())?)
    }

    /// Whether a run with these settings has nothing left to do, its test included.
    pub(crate) fn is_final(&self, config: &Config) -> bool {
        let common = &config.common;
        let progress =
            Progress { steps: self.steps, episodes: self.episodes, ..Progress::default() };
        let has_trained = match self.ending {
            Outcome::Solved if common.eval.validation.stop_at < f64::INFINITY => true,
            Outcome::Solved | Outcome::Budget => common.budget.is_spent(&progress),
            Outcome::Interrupted | Outcome::Failed => false,
        };
        let (asked, is_bounded) = (common.eval.episodes, common.eval.test_share.is_finite());
        let is_enough = |test: &Test| {
            let played = test.score.episodes as u64;
            played == asked || (played < asked && (test.endless || (test.shortened && is_bounded)))
        };
        has_trained && (asked == 0 || self.eval.as_ref().is_some_and(is_enough))
    }

    pub(crate) fn verb(&self) -> &'static str {
        match self.ending {
            Outcome::Solved => "Solved",
            Outcome::Budget => "Finished",
            Outcome::Interrupted => "Stopped",
            Outcome::Failed => "Failed",
        }
    }

    pub(crate) fn headline(&self) -> String {
        let score =
            self.eval.as_ref().map(|test| format!(", test {}", text::number(test.score.mean)));
        format!("{}{}", self.verb(), score.unwrap_or_default())
    }

    /// Headings and sentences.
    fn lines(&self) -> Vec<(&'static str, String)> {
        let validation = text::count(self.validation_steps);
        let cut = match self.unfinished_validation_episodes {
            0 => String::new(),
            cut => format!(
                "; {} cut at twice the longest in training",
                text::counted(cut, "episode was", "episodes were")
            ),
        };
        let kept = |step| {
            format!(
                "the policy of step {}, after {validation} validation steps{cut}",
                text::count(step)
            )
        };
        let mut lines = Vec::from_iter(self.kept_step.map(|step| ("Kept", kept(step))));
        if let (Some(share), Some(_)) =
            (self.train_mean_return, self.eval.as_ref().and_then(|test| test.exact_success))
        {
            lines.push((
                "Train",
                format!("{:.1}% of the training episodes reached the goal", 100.0 * share),
            ));
        }
        lines.extend(self.eval.as_ref().map_or(vec![("Score", "not tested".into())], Test::lines));
        let SecondsByPart { environment, learning, validation, test } = self.seconds_by_part;
        lines.extend((self.seconds_by_part != SecondsByPart::default()).then(|| {
            ("Time", format!("environment {environment:.2} s, learning {learning:.2} s, validation {validation:.2} s, test {test:.2} s"))
        }));
        lines
    }

    pub(crate) fn prose(&self, registry: &Registry, folder: &RunFolder) -> String {
        let mut lines = self.lines();
        lines.push(("Run", self.run.clone()));
        let report = folder.file(RunFolder::REPORT);
        lines.extend(report.exists().then(|| ("Report", report.display().to_string())));
        lines.extend(self.diagnoses.iter().map(|found| ("Found", found.text.clone())));
        lines.push(match self.ending {
            _ if !self.diagnoses.is_empty() => ("Next", self.diagnoses[0].next.clone()),
            Outcome::Interrupted => ("Next", registry.command("resume", &self.run)),
            _ if self.eval.as_ref().is_some_and(|test| test.shortened) => {
                ("Next", registry.command("export", &self.run) + " --format onnx --out policy.onnx")
            }
            _ => ("Next", registry.command("eval", &self.run) + " --episodes 1000"),
        });
        format!(
            "{} after {:.2} s: {} training steps, {}, {} updates.\n{}",
            self.verb(),
            self.seconds,
            text::count(self.steps),
            text::counted(self.episodes, "episode", "episodes"),
            text::count(self.updates),
            text::labelled(&lines),
        )
    }
}
