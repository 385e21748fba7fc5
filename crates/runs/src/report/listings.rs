//! The tables of a page: the caller's own, facts, settings and values.

use std::collections::{HashMap, HashSet};

use maud::{Markup, html};

use super::{
    Subject, Table, ValueMap,
    chart::{Kind, Pen, sample},
};
use crate::text::{grouped, plain};

/// Longer text, such as a large map among the settings, is cut.
const MOST_CELL_LETTERS: usize = 600;

/// A table stops once its rows take this much.
const MOST_TABLE_BYTES: usize = 600_000;

/// The most subjects whose settings fit side by side on paper.
const SIDE_BY_SIDE: usize = 5;

type Pairs = [(String, String)];

/// A table of the caller's.
pub(super) fn table(table: &Table) -> Markup {
    let numeric: Vec<_> = (0..table.columns()).map(|column| table.is_numeric(column)).collect();
    let (mut rows, mut bytes) = (Vec::new(), 0);
    for row in &table.rows {
        let row = html! {
            tr { @for (text, &numeric) in row.iter().zip(&numeric) { (datum(text, numeric)) } }
        };
        bytes += row.0.len();
        if bytes > MOST_TABLE_BYTES {
            break;
        }
        rows.push(row);
    }
    html! {
        @if !table.caption.is_empty() { h3 { (cell(&table.caption)) } }
        .scroll { table {
            thead { tr {
                @for (name, &numeric) in table.header.iter().zip(&numeric) {
                    th.number[numeric] { (cell(name)) }
                }
            } }
            tbody { @for row in &rows { (row) } }
        } }
        @if let hidden @ 1.. = table.rows.len() - rows.len() {
            p.note { (grouped(hidden as u64)) " more rows are left out, to keep this page small." }
        }
    }
}

/// One subject's facts as cards, or several subjects' as a table.
pub(super) fn facts(subjects: &[Subject]) -> Markup {
    let (names, values) = by_key(subjects.iter().map(|subject| &subject.facts[..]));
    html! {
        @match subjects {
            _ if names.is_empty() => {}
            [subject] => dl.facts {
                @for (name, value) in &subject.facts { (definition(name, value)) }
            },
            _ => .scroll { table {
                thead { tr { th {} @for name in &names { th { (cell(name)) } } } }
                tbody {
                    @for (index, values) in values.iter().enumerate() {
                        tr {
                            th { (label(subjects, index)) }
                            @for name in &names { (datum(values.get(name).unwrap_or(&""), false)) }
                        }
                    }
                }
            } },
        }
    }
}

/// The settings that differ, side by side, then those that all subjects share.
pub(super) fn settings(subjects: &[Subject]) -> Markup {
    let (keys, values) = by_key(subjects.iter().map(|subject| &subject.settings[..]));
    let listed: Vec<_> = (0..subjects.len()).filter(|&index| !values[index].is_empty()).collect();
    let Some(first) = listed.first().map(|&index| &values[index]) else { return html! {} };
    let is_shared = |key: &&str| listed.iter().all(|&at| values[at].get(key) == first.get(key));
    let (shared, differing): (Vec<_>, Vec<_>) = keys.into_iter().partition(is_shared);
    let value = |index: usize, key: &str| datum(values[index].get(key).unwrap_or(&"–"), false);
    html! {
        @if !differing.is_empty() {
            h3 { "Settings that differ" }
            // Many subjects with few differences, as in a sweep, read better one to a row.
            @if listed.len() > SIDE_BY_SIDE && differing.len() <= SIDE_BY_SIDE {
                .scroll { table.differences {
                    thead { tr { th {} @for key in &differing { th { (cell(key)) } } } }
                    tbody { @for &index in &listed { tr {
                        th { (label(subjects, index)) }
                        @for key in &differing { (value(index, key)) }
                    } } }
                } }
            } @else {
                @for group in listed.chunks(SIDE_BY_SIDE) {
                    .scroll { table.differences {
                        thead { tr { th {} @for &at in group { th { (label(subjects, at)) } } } }
                        tbody { @for key in &differing { tr {
                            th { (cell(key)) }
                            @for &index in group { (value(index, key)) }
                        } } }
                    } }
                }
            }
        }
        @if !shared.is_empty() {
            h3 { @if listed.len() > 1 { "Settings in common" } @else { "Settings" } }
            dl.settings { @for key in shared { (definition(key, first[key])) } }
        }
    }
}

/// The table of values with each state's greedy action in bold, if it is short enough.
pub(super) fn values(values: &ValueMap, subtitle: &str) -> Option<Markup> {
    let table = values.table().filter(|table| !table.rows.is_empty())?;
    let first_action = table.header.len() - values.actions;
    let is_greedy = |state: usize, column: usize| {
        let acts = values.map().is_none_or(|map| !matches!(map.letters[state], b'H' | b'G'));
        acts && column == first_action + values.greedy(state).0
    };
    let rows: Vec<_> = table.rows.iter().enumerate().collect();
    let parts = if rows.len() > 20 { 3 } else { 1 };
    Some(html! {
        .values.wide[parts > 1] {
            h4 { (cell(&table.caption)) }
            p.note { (cell(subtitle)) }
            .parts { @for part in rows.chunks(rows.len().div_ceil(parts)) {
                .scroll { table {
                    thead { tr { @for name in &table.header { th { (cell(name)) } } } }
                    tbody { @for &(state, row) in part { tr {
                        @for (column, text) in row.iter().enumerate() {
                            td.greedy[is_greedy(state, column)] { (cell(text)) }
                        }
                    } } }
                } }
            } }
            p.note { "The action that the policy takes in each state is in bold." }
        }
    })
}

/// `text` made plain, but for its line breaks, and cut if it is very long.
pub(super) fn cell(text: &str) -> String {
    let cut = text.char_indices().nth(MOST_CELL_LETTERS).map(|(at, _)| at);
    let lines: Vec<_> = text[..cut.unwrap_or(text.len())].lines().map(plain).collect();
    lines.join("\n") + if cut.is_some() { "…" } else { "" }
}

fn definition(name: &str, value: &str) -> Markup {
    html! { div { dt { (cell(name)) } dd { (cell(value)) } } }
}

/// A table's cell, which may wrap only if it is long.
fn datum(text: &str, numeric: bool) -> Markup {
    html! { td.number[numeric].long[text.len() > 24] { (cell(text)) } }
}

/// A subject's label, after a piece of its line.
fn label(subjects: &[Subject], index: usize) -> Markup {
    html! {
        svg.swatch width="20" height="10" { (sample(Kind::Line, Pen::number(index), [0.0, 5.0])) }
        (cell(&subjects[index].label))
    }
}

/// Every key in the order first seen, and each list's value for each of its keys.
fn by_key<'a>(
    lists: impl Iterator<Item = &'a Pairs> + Clone,
) -> (Vec<&'a str>, Vec<HashMap<&'a str, &'a str>>) {
    let mut seen = HashSet::new();
    let keys = lists.clone().flatten().map(|(key, _)| key.as_str()).filter(|key| seen.insert(*key));
    let values = lists.map(|list| list.iter().map(|(key, value)| (&**key, &**value)).collect());
    (keys.collect(), values.collect())
}
