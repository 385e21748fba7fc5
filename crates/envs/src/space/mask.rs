//! What a mask allows, where the flags of several choices lie end to end.

use super::value::Value;

/// The flags of each of `choices`. `mask` has one for every option.
pub(crate) fn split<'a>(mut mask: &'a [u8], choices: &[usize]) -> impl Iterator<Item = &'a [u8]> {
    choices.iter().map(move |&count| mask.split_off(..count).expect("the mask fits the actions"))
}

/// The first of `choices` in which `mask` allows no option.
pub(crate) fn closed_choice(mask: &[u8], choices: &[usize]) -> Option<usize> {
    split(mask, choices).position(|flags| flags.iter().all(|&flag| flag == 0))
}

/// Whether `mask` allows each choice of `action`, which fits the action space.
pub(crate) fn allows(mask: &[u8], choices: &[usize], action: Value<'_>) -> bool {
    match action {
        Value::Index(index) => mask[index] != 0,
        _ => split(mask, choices)
            .zip(action.vector())
            .all(|(flags, &chosen)| flags[chosen as usize] != 0),
    }
}
