//! Making any text safe to show, fitting it into a space, and writing numbers for people.

use std::borrow::Cow;

/// `text` with its control characters spelled out, so that it cannot steer a terminal, reverse the
/// text around it or make XML invalid.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.chars() {
        let steers = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if letter.is_control() || steers || matches!(letter, '\u{fffe}' | '\u{ffff}') {
            plain.extend(letter.escape_default());
        } else {
            plain.push(letter);
        }
    }
    plain
}

/// `cell` with a leading apostrophe, if a spreadsheet would run it as a formula.
pub(crate) fn inert(cell: &str) -> Cow<'_, str> {
    // A spreadsheet would read "-inf" as the negative of a name.
    let is_number = cell.parse().is_ok_and(f64::is_finite);
    let runs =
        cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if runs && !is_number { format!("'{cell}").into() } else { cell.into() }
}

/// `cell` without the apostrophe that [`inert`] gave it.
pub(crate) fn without_guard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| inert(rest) == cell).unwrap_or(cell)
}

/// The terminal cells that `letter` takes: none for an accent, two for East Asian text and emoji.
pub(crate) fn cells(letter: char) -> usize {
    match u32::from(letter) {
        0x300..=0x36f | 0x200b..=0x200d | 0xfe00..=0xfe0f => 0,
        0x1100..=0x115f | 0x2e80..=0xa4cf | 0xac00..=0xd7a3 | 0xf900..=0xfaff => 2,
        0xff00..=0xff60 | 0x1f300..=0x1faff | 0x20000..=0x3ffff => 2,
        _ => 1,
    }
}

/// About how wide `text` is in Helvetica of `size`, erring on the wide side.
pub(crate) fn width(text: &str, size: f64) -> f64 {
    text.chars().map(ems).sum::<f64>() * size
}

fn ems(letter: char) -> f64 {
    match letter {
        'i' | 'j' | 'l' | '\'' | '|' => 0.25,
        ' ' | '.' | ',' | ':' | ';' | '!' | '/' | '\\' | '[' | ']' | 'f' | 't' | 'I' => 0.29,
        '(' | ')' | '-' | 'r' | '"' => 0.36,
        'm' | 'w' | 'M' | '%' => 0.89,
        'W' | '@' | '…' => 1.02,
        'A'..='Z' | '&' => 0.76,
        _ if letter.is_ascii() => 0.58,
        _ => 0.1 + 0.6 * cells(letter) as f64,
    }
}

/// `text`, made plain and no wider than `room`. The middle goes, since paths and lists of settings
/// tend to differ at their ends.
pub(crate) fn fit(text: &str, size: f64, room: f64) -> String {
    let text = plain(text);
    if width(&text, size) <= room {
        return text;
    }
    let half = (room / size - ems('…')) / 2.0;
    let bytes_within = |letters: &mut dyn Iterator<Item = char>| -> usize {
        let mut used = 0.0;
        let fitting = letters.take_while(|&letter| {
            used += ems(letter);
            used <= half
        });
        fitting.map(char::len_utf8).sum()
    };
    let (head, tail) = (bytes_within(&mut text.chars()), bytes_within(&mut text.chars().rev()));
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

/// A whole number with its thousands marked.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Such as "1 step" and "2,000 steps".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// A measurement to three or four figures, without trailing zeros.
pub(crate) fn rounded(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 => return "0".into(),
        0.001..0.01 => 5,
        0.01..0.1 => 4,
        0.1..1.0 => 3,
        1.0..100.0 => 2,
        100.0..1e4 => 1,
        1e4..1e9 => {
            let sign = if value < 0.0 { "-" } else { "" };
            return format!("{sign}{}", grouped(value.abs().round() as u64));
        }
        _ => return format!("{value:.2e}"),
    };
    trimmed(value, decimals)
}

/// `value` with at most so many decimals.
pub(crate) fn trimmed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(plain("a\n\u{1b}[2J\u{202e}é\"<"), "a\\n\\u{1b}[2J\\u{202e}é\"<");
    }

    #[test]
    fn long_text_loses_its_middle() {
        assert_eq!(fit("0123456789", 10.0, 60.0), "0123456789");
        assert_eq!(fit("0123456789", 10.0, 40.0), "01…89");
        assert_eq!(fit("漢字漢字漢字", 10.0, 40.0), "漢…字");
    }

    #[test]
    fn numbers_are_short() {
        let values = [500.0, 492.08, 0.72, -80.5, 0.01234, -1_234_567.8, 1.5e-7, -0.0];
        let texts = ["500", "492.1", "0.72", "-80.5", "0.0123", "-1,234,568", "1.50e-7", "0"];
        assert_eq!(values.map(rounded), texts);
    }

    #[test]
    fn small_numbers_keep_three_digits() {
        assert_eq!([0.00123, 3.2e-5, -4e-9].map(rounded), ["0.00123", "3.20e-5", "-4.00e-9"]);
        for power in -30..12 {
            let value = 1.234 * 10_f64.powi(power);
            let shown: f64 = rounded(value).replace(',', "").parse().unwrap();
            assert!((shown / value - 1.0).abs() < 0.004, "{value} as {shown}");
        }
    }
}
