//! The wording of numbers, tables and names.

use std::io::{self, IsTerminal};

use bellows_envs::Statistics;
use bellows_runs::{Score, report::Table};
pub use bellows_runs::{grouped as count, plain};

/// Such as "1 copy" and "2,000 copies".
pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

/// With as many digits as help at its size.
pub fn number(value: f64) -> String {
    match value.abs() {
        1e9.. => format!("{value:.2e}"),
        1000.0.. => format!("{value:.0}"),
        _ if value.fract() == 0.0 => format!("{value:.1}"),
        10.0.. => format!("{value:.1}"),
        _ => digits(value, 3),
    }
}

/// With so many decimals, or more where that would leave fewer than three significant digits.
pub fn digits(value: f64, decimals: usize) -> String {
    match value.abs() {
        0.0 => format!("{value:.decimals$}"),
        size @ 0.001.. => {
            format!("{value:.*}", decimals.max((2.0 - size.log10().floor()) as usize))
        }
        _ => format!("{value:.2e}"),
    }
}

/// Writes numbers with the decimals that suit the largest of `values`.
pub fn alike(values: &[f64]) -> impl Fn(f64) -> String + Copy + use<> {
    let decimals = if values.iter().all(|value| value.abs() < 10.0) { 3 } else { 1 };
    move |value| digits(value, decimals)
}

pub fn score(score: &Score) -> String {
    let write = alike(&[score.min, score.max]);
    // Equal scores have no spread, whatever the rounding of their sum says.
    let [std, variance] =
        if score.min == score.max { [0.0; 2] } else { [score.std, score.variance] };
    let [mean, std, variance, min, max] =
        [score.mean, std, variance, score.min, score.max].map(write);
    format!(
        "{mean} over {} (std {std}, variance {variance}, min {min}, max {max})",
        counted(score.episodes as u64, "test episode", "test episodes")
    )
}

/// Sentences beside their headings.
pub fn labelled(lines: &[(&str, String)]) -> String {
    Vec::from_iter(lines.iter().map(|(heading, line)| format!("{heading:<6} {line}"))).join("\n")
}

/// `table` for standard output. On a terminal that is too narrow it comes in parts, each of which
/// starts with the first `keys` columns.
pub fn table(table: &Table, keys: usize) -> String {
    let terminal = io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    table.text_within(terminal.map_or(usize::MAX, |(columns, _)| columns.into()), keys)
}

/// With its first letter a capital, if that is ASCII.
pub fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}

/// `word` as a shell reads it back.
pub fn quoted(word: &str) -> String {
    // Windows' shells keep a backslash as it is, and no path there holds a double quote.
    if cfg!(windows) {
        let is_plain =
            word.chars().all(|letter| letter.is_alphanumeric() || r"\/:._-".contains(letter));
        return if is_plain { word.into() } else { format!("\"{word}\"") };
    }
    shlex::try_quote(word).expect("an argument has no NUL").into_owned()
}

/// The name of a type, without its path or its parameters.
pub fn type_name<T>() -> &'static str {
    let path = std::any::type_name::<T>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or_default()
}

pub fn outside_the_policy(statistics: &Statistics) -> String {
    format!(
        "the running statistics of {} lie outside the policy",
        plain(&statistics.holders.join(" and "))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([0, 999, 1000, 12_003_040].map(count), ["0", "999", "1,000", "12,003,040"]);
        let numbers = [0.0, -0.00123, 0.74, 499.96, 25_000.4].map(number);
        assert_eq!(numbers, ["0.0", "-0.00123", "0.740", "500.0", "25000"]);
        let small = [0.0456, 3.2e-5, -4e-9, 1.26].map(alike(&[1.0, 99.0]));
        assert_eq!(small, ["0.0456", "3.20e-5", "-4.00e-9", "1.26"]);
    }
}
