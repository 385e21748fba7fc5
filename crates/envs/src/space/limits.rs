//! Whether a space holds something, and is not too large. Each problem is worded to follow its name.

use std::collections::HashSet;

use super::field::{Field, FieldKind, label};

/// Of a box, and of the inputs that fields become.
const MOST_NUMBERS: usize = 100_000;

pub fn check_size(size: usize, limit: usize, unit: &str) -> Result<(), String> {
    match size {
        0 => Err("is empty".into()),
        _ if size > limit => Err(format!("has {size} {unit}, more than the limit of {limit}")),
        _ => Ok(()),
    }
}

pub fn check_box(low: &[f32], high: &[f32]) -> Result<(), String> {
    if low.len() != high.len() {
        return Err(format!("has {} lower bounds but {} upper ones", low.len(), high.len()));
    }
    check_size(low.len(), MOST_NUMBERS, "numbers")?;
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
    let widest = fields.iter().max_by_key(|field| field.width()).ok_or("is empty")?;
    check_size(fields.iter().map(Field::width).sum(), MOST_NUMBERS, "numbers and categories")
        .map_err(|problem| format!("{problem}; the {} has {}", label(&widest.name), widest.width()))
}

fn check_field(field: &Field) -> Result<(), String> {
    let size = field.size();
    check_size(size, MOST_NUMBERS, "numbers")?;
    match (&field.kind, &field.bounds) {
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
        (_, Some([low, high])) => check_box(low, high),
        (_, None) => Ok(()),
    }
}
