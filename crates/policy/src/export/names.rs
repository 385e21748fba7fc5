//! A user's text, made safe for a comment or an identifier.

/// Spells out whatever could end a comment, continue a line, form a trigraph or reorder the text,
/// and the characters of `also`.
pub(crate) fn inert(text: &str, also: &[char]) -> String {
    let spell = |character| match character {
        ' '..='~' if !matches!(character, '*' | '\\' | '?') && !also.contains(&character) => {
            String::from(character)
        }
        _ => format!("<U+{:04X}>", u32::from(character)),
    };
    text.chars().map(spell).collect()
}

/// The words of `name`, in lower-case ASCII letters and digits.
pub(crate) fn words(name: &str) -> Vec<String> {
    let spell = |character: char| match character.is_ascii() {
        true => character.to_ascii_lowercase().to_string(),
        false => format!("u{:04x}", u32::from(character)),
    };
    let words = name.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).map(|word| word.chars().map(spell).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_keeps_plain_text_and_spells_out_the_rest() {
        assert_eq!(inert("dqn on \"CartPole-v1\" (a/b)", &[]), "dqn on \"CartPole-v1\" (a/b)");
        let spelled = "<U+002A>/<U+000A><U+003F><U+005C><U+00E9><U+202E><U+0024>";
        assert_eq!(inert("*/\n?\\é\u{202e}$", &['$']), spelled);
    }
}
