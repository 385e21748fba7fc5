//! One self-contained HTML page about runs, with each of its pictures also as an SVG file.

mod axis;
mod band;
mod chart;
mod curves;
mod figure;
mod heat_map;
mod history;
mod listings;
mod log_file;
mod page;
mod seed_scores;
mod sketch;
mod strips;
mod table;
mod test_scores;
mod trace;
mod value_map;

use std::{io, path::PathBuf};

pub use table::Table;
pub use value_map::ValueMap;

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

/// A finished report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rendered {
    /// The page, which holds its pictures and needs no other file. It is under 5 MB.
    pub html: String,
    /// Each picture's file name, such as `return.svg`, and its SVG. Names are distinct, and made
    /// of lower-case ASCII letters, digits and hyphens.
    pub figures: Vec<(String, String)>,
}

impl Report {
    /// Reads the runs' logs and draws the report. A log that is missing, empty or cut short gives
    /// what it has; one that cannot be read is an error.
    pub fn render(&self) -> io::Result<Rendered> {
        page::render(self)
    }
}

impl Section {
    /// A plot's heading, which names its subject, or else the section, for when it stands alone.
    fn plot_heading(&self, title: &str) -> chart::Heading {
        let subtitle = match &self.subjects[..] {
            [subject] => &subject.label,
            _ => &self.heading,
        };
        chart::Heading { title: title.into(), subtitle: subtitle.clone() }
    }
}
