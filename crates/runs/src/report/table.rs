//! Rows of text, for a page, a terminal or a spreadsheet.

use std::iter;

use crate::text::{cells, inert, plain};

/// Rows of text under a header. Rows may be ragged; missing cells are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// What the table shows. Only a page shows this.
    pub caption: String,
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells, row by row.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Aligned columns for a terminal, with control characters spelled out. Columns of numbers are
    /// aligned to the right. Every line ends in a line break.
    pub fn text(&self) -> String {
        let lines: Vec<Vec<_>> = self.lines().map(|line| line.map(plain).collect()).collect();
        let width = |cell: &String| cell.chars().map(cells).sum::<usize>();
        let widest = |column: usize| lines.iter().map(|line| width(&line[column])).max();
        let columns: Vec<_> = (0..self.columns())
            .map(|column| (widest(column).unwrap_or(0), self.is_numeric(column)))
            .collect();
        let padded = |(cell, &(room, numeric)): (&String, &(usize, bool))| {
            let padding = " ".repeat(room - width(cell));
            if numeric { padding + cell } else { format!("{cell}{padding}") }
        };
        let written = |line: &Vec<String>| {
            let cells: Vec<_> = line.iter().zip(&columns).map(padded).collect();
            format!("{}\n", cells.join("  ").trim_end())
        };
        lines.iter().map(written).collect()
    }

    /// [`text`](Self::text) in as many parts as it takes to fit `width`. Each part starts with the
    /// first `keys` columns.
    pub fn text_within(&self, width: usize, keys: usize) -> String {
        let part = |start: usize, end: usize| {
            let cut = |row: &Vec<String>| {
                let kept = row
                    .iter()
                    .enumerate()
                    .filter(|(column, _)| *column < keys || (start..end).contains(column));
                kept.map(|(_, cell)| cell.clone()).collect()
            };
            Self {
                caption: String::new(),
                header: cut(&self.header),
                rows: self.rows.iter().map(cut).collect(),
            }
            .text()
        };
        let fits =
            |text: String| text.lines().all(|line| line.chars().map(cells).sum::<usize>() <= width);
        let (mut parts, mut start) = (Vec::new(), keys);
        while parts.is_empty() || start < self.columns() {
            let end = (start + 2..=self.columns())
                .rev()
                .find(|&end| fits(part(start, end)))
                .unwrap_or(start + 1);
            parts.push(part(start, end));
            start = end;
        }
        parts.join("\n")
    }

    /// The header and rows as CSV. Text that a spreadsheet would run as a formula gets a leading
    /// apostrophe; numbers stay as they are.
    pub fn csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for line in self.lines() {
            let cells = line.map(|cell| inert(cell).into_owned());
            writer.write_record(cells).expect("lines are equally long, and memory takes them");
        }
        writer.into_inner().expect("memory takes any bytes")
    }

    pub(super) fn columns(&self) -> usize {
        self.rows.iter().map(Vec::len).fold(self.header.len(), usize::max)
    }

    /// Whether most of the column's filled cells start with a number.
    pub(super) fn is_numeric(&self, column: usize) -> bool {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        let filled = cells.filter(|cell| cell.chars().any(char::is_alphanumeric));
        let numeric = |cell: &&String| {
            cell.trim_start_matches(['-', '+']).starts_with(|first: char| first.is_ascii_digit())
        };
        2 * filled.clone().filter(numeric).count() > filled.count()
    }

    /// The header, if there is one, and the rows, all equally long.
    fn lines(&self) -> impl Iterator<Item = impl Iterator<Item = &str>> {
        let columns = self.columns();
        let header = iter::once(&self.header).filter(|header| !header.is_empty());
        header
            .chain(&self.rows)
            .map(move |line| line.iter().map(String::as_str).chain(iter::repeat("")).take(columns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(lines: &[&[&str]]) -> Table {
        let mut lines = lines.iter().map(|line| line.iter().map(|&cell| cell.into()).collect());
        Table { header: lines.next().unwrap(), rows: lines.collect(), ..Table::default() }
    }

    #[test]
    fn text_lines_up() {
        let table = table(&[&["arm", "mean"], &["漢字", "-80.5"], &["a\nb", "3"], &["short"]]);
        assert_eq!(table.text(), "arm     mean\n漢字   -80.5\na\\nb       3\nshort\n");
    }

    #[test]
    fn a_wide_table_comes_in_parts_that_repeat_its_keys() {
        let table = table(&[&["k", "aa", "bb", "cccccc"], &["x", "1", "2", "3"]]);
        assert_eq!(table.text_within(9, 1), "k  aa  bb\nx   1   2\n\nk  cccccc\nx       3\n");
        assert_eq!(table.text_within(99, 1), table.text());
    }

    #[test]
    fn formulas_are_inert_and_numbers_stay() {
        let table = table(&[
            &["=1+1", "+a", "-inf", "@x"],
            &["-80.5", "+1e-3", "\t1", " =2"],
            &["say \"a,b\"", "\r"],
        ]);
        let expected =
            "'=1+1,'+a,'-inf,'@x\n-80.5,+1e-3,'\t1,' =2\n\"say \"\"a,b\"\"\",\"'\r\",,\n";
        assert_eq!(String::from_utf8(table.csv()).unwrap(), expected);
    }

    #[test]
    fn an_empty_table_is_empty() {
        assert_eq!((Table::default().text(), Table::default().csv()), (String::new(), vec![]));
    }
}
