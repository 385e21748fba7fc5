//! What a report is to show, as its caller describes it.

use std::path::PathBuf;

use super::{Table, ValueMap, chart::Heading};
use crate::film::Film;

/// What a report is to show. All of its text is shown as it is, never as markup.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The page's heading.
    pub title: String,
    /// Paragraphs under the heading.
    pub intro: Vec<String>,
    /// Tables that come before the sections.
    pub tables: Vec<Table>,
    /// The groups of plots.
    pub sections: Vec<Section>,
}

/// Subjects that share their plots.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// Its heading, which may be empty.
    pub heading: String,
    /// Paragraphs under the heading.
    pub notes: Vec<String>,
    /// What is shown, each in a colour of its own.
    pub subjects: Vec<Subject>,
    /// Whether returns, lengths and validations are plotted against episodes rather than steps.
    pub by_episode: bool,
}

/// A single run, or the seeds of one arm of a study.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// Its name in legends and tables.
    pub label: String,
    /// The folders that hold its logs. Several are drawn as their mean, with an interval.
    pub runs: Vec<PathBuf>,
    /// For an arm, each seed's mean test score. One that is not finite is counted as failed.
    pub seed_scores: Vec<f64>,
    /// Short headline facts, as names and values.
    pub facts: Vec<(String, String)>,
    /// Its settings, as keys and values.
    pub settings: Vec<(String, String)>,
    /// An episode of the agent playing.
    pub film: Option<Film>,
    /// Such an episode as a GIF, shown in place of the film. Other bytes are ignored. It is part of
    /// the page alone, not one of the figures.
    pub gif: Option<Vec<u8>>,
    /// The policy's values, where its states can be listed.
    pub values: Option<ValueMap>,
}

impl Section {
    /// A plot's heading, which names its subject, or else the section, for when it stands alone.
    pub(super) fn plot_heading(&self, title: &str) -> Heading {
        let subtitle = match &self.subjects[..] {
            [subject] => &subject.label,
            _ => &self.heading,
        };
        Heading { title: title.into(), subtitle: subtitle.clone() }
    }
}
