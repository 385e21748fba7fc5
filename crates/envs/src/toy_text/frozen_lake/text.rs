//! Reading the rows of a lake's map from text as people type, paste and export it.

/// The most cells that a map may have.
pub(crate) const MAX_CELLS: usize = 250_000;

/// What parts the fields of a spreadsheet, or the items of a list in a program.
const PUNCTUATION: [char; 9] = [',', ';', '[', '"', '\'', '“', '”', '‘', '’'];
const INVISIBLE: [char; 2] = ['\u{feff}', '\u{200b}'];

/// A rectangle of the letters S, F, H and G.
#[derive(Default)]
pub(crate) struct Rows {
    pub width: usize,
    pub letters: Vec<u8>,
    /// The line of the text that each row is on, from 1.
    pub lines: Vec<usize>,
}

impl Rows {
    pub fn read(text: &str) -> Result<Self, String> {
        if text.bytes().filter(|byte| b"SFHGsfhg".contains(byte)).nth(MAX_CELLS).is_some() {
            return Err(format!("the map has more than the limit of {MAX_CELLS} cells"));
        }
        let mut rows = Self::default();
        let lines = text.split("\r\n").flat_map(|part| part.split(['\r', '\n']));
        for (line, number) in lines.zip(1..) {
            // A list of lists may be all on one line.
            for list in line.split(']') {
                rows.add_list(list, number)?;
            }
        }
        if rows.letters.is_empty() { Err("the map has no rows".into()) } else { Ok(rows) }
    }

    /// Adds single letters as one row, and longer items as a row each.
    fn add_list(&mut self, list: &str, line: usize) -> Result<(), String> {
        let mut items = Vec::new();
        for item in list.split(PUNCTUATION) {
            let letters = read_letters(item, line)?;
            if !letters.is_empty() {
                items.push(letters);
            }
        }
        match items.iter().filter(|item| item.len() == 1).count() {
            0 => items.iter().try_for_each(|row| self.add_row(row, line)),
            singles if singles == items.len() => self.add_row(&items.concat(), line),
            _ => Err(format!("line {line} lists both single letters and longer rows")),
        }
    }

    fn add_row(&mut self, row: &[u8], line: usize) -> Result<(), String> {
        match self.lines.first() {
            None => self.width = row.len(),
            Some(_) if row.len() == self.width => {}
            Some(&first) => {
                let cells = if row.len() == 1 { "cell" } else { "cells" };
                let (found, width) = (row.len(), self.width);
                return Err(if first == line {
                    format!("line {line} has a row of {found} {cells} after one of {width}")
                } else {
                    format!("line {line} has {found} {cells}, but line {first} has {width}")
                });
            }
        }
        self.letters.extend(row);
        self.lines.push(line);
        Ok(())
    }
}

fn read_letters(item: &str, line: usize) -> Result<Vec<u8>, String> {
    item.chars()
        .filter(|letter| !letter.is_whitespace() && !INVISIBLE.contains(letter))
        .map(|letter| match letter.to_ascii_uppercase() {
            known @ ('S' | 'F' | 'H' | 'G') => Ok(known as u8),
            _ => Err(format!(
                "line {line} has the unknown letter {letter:?}; a map is made of S (start), \
                 F (frozen), H (hole) and G (goal)"
            )),
        })
        .collect()
}
