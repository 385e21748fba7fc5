//! Whether a space holds something, and is not too large. Each problem is worded to follow its name.

use std::collections::HashSet;

use super::field::{Field, FieldKind, label};

/// Of a box, and of the inputs that fields other than pictures become.
const MOST_NUMBERS: usize = 100_000;
const MOST_NUMBERS_IN_PICTURES: usize = 1_000_000;

pub fn check_size(size: usize, limit: usize, unit: &str) -> Result<(), String> {
    match size {
        0 => Err("is empty".into()),
        _ if size > limit => Err(format!("has {size} {unit}, more than the limit of {limit}")),
        _ => Ok(()),
    }
}

pub fn check_choices(counts: &[usize], limit: usize) -> Result<(), String> {
    if counts.is_empty() {
        return Err("is mixed but has no choice; numbers alone are a `Space::Box`".into());
    }
    if let Some(choice) = counts.iter().position(|&count| count == 0) {
        return Err(format!("has no option in choice {choice}"));
    }
    check_size(counts.iter().copied().fold(0, usize::saturating_add), limit, "options")
}

pub fn check_box(low: &[f32], high: &[f32]) -> Result<(), String> {
    check_bounds(low, high)?;
    check_size(low.len(), MOST_NUMBERS, "numbers")
}

fn check_bounds(low: &[f32], high: &[f32]) -> Result<(), String> {
    if low.len() != high.len() {
        return Err(format!("has {} lower bounds but {} upper ones", low.len(), high.len()));
    }
    for (index, (&low, &high)) in low.iter().zip(high).enumerate() {
        if !(low <= high && low < f32::INFINITY && high > f32::NEG_INFINITY) {
            return Err(format!(
                "bounds component {index} from {low} to {high}, which no number satisfies"
            ));
        }
    }
    Ok(())
}

pub fn check_fields(fields: &[Field]) -> Result<(), String> {
    let mut names = HashSet::new();
    for field in fields {
        if !names.insert(&field.name) {
            return Err(format!("has the {} twice", label(&field.name)));
        }
        check_field(field)
            .map_err(|problem| format!("has the {}, which {problem}", label(&field.name)))?;
    }
    match fields {
        [] => return Err("is empty".into()),
        [Field { kind: FieldKind::Mask, .. }] => return Err("has nothing but a mask".into()),
        _ => {}
    }
    let inputs = fields.iter().filter(|field| field.kind != FieldKind::Mask);
    let (pictures, others): (Vec<_>, _) = inputs.partition(|field| field.picture().is_some());
    check_width(&pictures, MOST_NUMBERS_IN_PICTURES, "numbers in pictures")?;
    check_width(&others, MOST_NUMBERS, "numbers and categories")
}

fn check_width(fields: &[&Field], limit: usize, unit: &str) -> Result<(), String> {
    let Some(widest) = fields.iter().max_by_key(|field| field.width()) else { return Ok(()) };
    check_size(fields.iter().map(|field| field.width()).sum(), limit, unit)
        .map_err(|problem| format!("{problem}; the {} has {}", label(&widest.name), widest.width()))
}

fn check_field(field: &Field) -> Result<(), String> {
    let size = field.size();
    let limit = if field.picture().is_some() { MOST_NUMBERS_IN_PICTURES } else { MOST_NUMBERS };
    check_size(size, limit, "numbers")?;
    match (&field.kind, &field.bounds) {
        (FieldKind::Mask, _) if field.name != Field::MASK => {
            Err(format!("is a mask, and so must be called `{}`", Field::MASK))
        }
        (kind, _) if field.name == Field::MASK && *kind != FieldKind::Mask => {
            Err("has the name that is kept for a mask; use `Field::mask`, or rename it".into())
        }
        (FieldKind::Categories(_), Some(_)) => Err("has both categories and bounds".into()),
        (FieldKind::Categories(counts), None) if counts.len() != size => {
            Err(format!("has {size} elements but {} counts of categories", counts.len()))
        }
        (FieldKind::Categories(counts), None) if counts.contains(&0) => {
            Err("has an element with no category".into())
        }
        (FieldKind::Categories(_), None) => check_size(field.width(), MOST_NUMBERS, "categories"),
        (_, Some([low, _])) if low.len() != size => {
            Err(format!("has {size} elements but {} lower bounds", low.len()))
        }
        (_, Some([low, high])) => check_bounds(low, high),
        (_, None) => Ok(()),
    }
}
