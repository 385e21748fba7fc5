//! One self-contained HTML page about runs, with each of its pictures also as an SVG file.

mod axis;
mod band;
mod chart;
mod contents;
mod curves;
mod drawable;
mod figure;
mod heat_map;
mod history;
mod listings;
mod page;
mod seed_scores;
mod sketch;
mod strips;
mod table;
mod test_scores;
mod trace;
mod value_map;

pub use contents::{Report, Section, Subject};
pub use page::Rendered;
pub use table::Table;
pub use value_map::ValueMap;
