//! A picture with its caption, and the names of pictures' files.

use std::collections::HashSet;

/// A standalone SVG, and what a reader needs to know about it.
pub(super) struct Figure {
    /// Any text, which its file is named after.
    pub name: String,
    pub svg: String,
    pub caption: String,
}

/// The file names that are taken.
#[derive(Default)]
pub(super) struct FileNames(HashSet<String>);

impl FileNames {
    /// A new name made from `parts`, which is safe on any system and in a shell.
    pub(super) fn claim(&mut self, parts: &[&str]) -> String {
        let slugs = parts.iter().map(|part| slug(part)).filter(|slug| !slug.is_empty());
        let mut stem = slugs.collect::<Vec<_>>().join("-");
        // Windows takes these for devices, whatever follows the dot.
        let device = stem.trim_end_matches(|last: char| last.is_ascii_digit());
        if ["", "con", "prn", "aux", "nul", "com", "lpt"].contains(&device) {
            stem = slug(&format!("figure {stem}"));
        }
        let numbered = (2_u64..).map(|number| format!("{stem}-{number}.svg"));
        let mut names = [format!("{stem}.svg")].into_iter().chain(numbered);
        names.find(|name| self.0.insert(name.clone())).expect("some number is free")
    }
}

fn slug(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    slug.truncate(40);
    slug.trim_end_matches('-').to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_safe_and_distinct() {
        let mut names = FileNames::default();
        let parts = [["", "return"], ["", "Return"], ["../A b", "$(x)"], ["", "NUL"], ["é", "/"]];
        let expected = ["return.svg", "return-2.svg", "a-b-x.svg", "figure-nul.svg", "figure.svg"];
        assert_eq!(parts.map(|parts| names.claim(&parts)), expected);
    }
}
