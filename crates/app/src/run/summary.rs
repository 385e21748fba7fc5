//! `summary.json`, which `--json` prints, and the same in words.

use bellows_algos::{Ending, Progress};
use bellows_models::Backend;
use bellows_runs::{RunFolder, read_limited};
use serde::{Deserialize, Serialize};

use super::Test;
use crate::{config::Config, display::text, error::Error};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Budget,
    Solved,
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
    pub learning: f64,
    pub validation: f64,
    pub test: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub run: String,
    pub algo: String,
    pub env: String,
    pub backend: Backend,
    pub adapter: String,
    pub seed: u64,
    pub ending: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub steps: u64,
    pub episodes: u64,
    pub updates: u64,
    pub validation_steps: u64,
    /// Those that were cut, for lasting twice as long as any in training.
    #[serde(default)]
    pub unfinished_validation_episodes: u64,
    pub kept_step: Option<u64>,
    pub solved_step: Option<u64>,
    pub seconds: f64,
    #[serde(default)]
    pub seconds_by_part: SecondsByPart,
    pub train_mean_return: Option<f64>,
    pub eval: Option<Test>,
}

impl Summary {
    /// The stored summary, wherever the folder is now. It only repeats what a resume can work out
    /// again, so an unreadable one counts as none.
    pub fn read(folder: &RunFolder) -> Option<Self> {
        let stored =
            serde_json::from_slice(&read_limited(&folder.file(RunFolder::SUMMARY), 1).ok()?)
                .ok()?;
        Some(Self { run: folder.path().display().to_string(), ..stored })
    }

    pub fn write(&self, folder: &RunFolder) -> Result<(), Error> {
        let json = serde_json::to_string_pretty(self).map_err(Error::failed)? + "\n";
        Ok(folder.write(RunFolder::SUMMARY, json.as_bytes())?)
    }

    /// Whether a run with these settings has nothing left to do, its test included.
    pub fn is_final(&self, config: &Config) -> bool {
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

    pub fn verb(&self) -> &'static str {
        match self.ending {
            Outcome::Solved => "Solved",
            Outcome::Budget => "Finished",
            Outcome::Interrupted => "Stopped",
            Outcome::Failed => "Failed",
        }
    }

    pub fn headline(&self) -> String {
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

    pub fn prose(&self, folder: &RunFolder) -> String {
        let mut lines = self.lines();
        lines.push(("Run", self.run.clone()));
        let report = folder.file(RunFolder::REPORT);
        lines.extend(report.exists().then(|| ("Report", report.display().to_string())));
        lines.push(match self.ending {
            Outcome::Interrupted => ("Next", text::command("resume", &self.run)),
            _ if self.eval.as_ref().is_some_and(|test| test.shortened) => {
                ("Next", text::command("export", &self.run) + " --format onnx --out policy.onnx")
            }
            _ => ("Next", text::command("eval", &self.run) + " --episodes 1000"),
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
