//! The Rust that takes an observation's parts and lays them end to end, with their earlier frames.

use bellows_envs::{Field, FieldKind};

use super::{file::File, syntax::SYNTAX};
use crate::export::{
    inputs::Part,
    members::{Member, members},
};

const ARE_BELOW: &str = "\
fn are_below(categories: &[i64], counts: &[u32]) -> bool {
    categories.iter().zip(counts).all(|(category, &count)| (0..i64::from(count)).contains(category))
}";

const ONE_HOT: &str = "\
fn one_hot(categories: &[i64], counts: &[u32], inputs: &mut [f32]) {
    let mut start = 0;
    for (&category, &count) in categories.iter().zip(counts) {
        inputs[start + category as usize] = 1.0;
        start += count as usize;
    }
}";

const CONVERT: &str = "\
fn convert<T: Copy>(elements: &[T], inputs: &mut [f32], to_float: fn(T) -> f32) {
    inputs.iter_mut().zip(elements).for_each(|(input, &element)| *input = to_float(element));
}";

const STACK: &str = "\
/// Puts the `earlier` frames before the one that ends `inputs`, and then moves them on by one.
fn stack(inputs: &mut [f32], earlier: &mut [f32], is_first: bool) {
    let (older, latest) = inputs.split_at_mut(earlier.len());
    let size = latest.len();
    if is_first {
        earlier.chunks_mut(size).for_each(|frame| frame.copy_from_slice(latest));
    }
    older.copy_from_slice(earlier);
    earlier.copy_from_slice(&inputs[size..]);
}";

pub fn declaration(fields: &[Field]) -> String {
    let declare = |member: &Member| {
        let element = match member.field.kind {
            FieldKind::Bytes | FieldKind::Mask => "u8",
            FieldKind::Floats => "f32",
            FieldKind::Integers | FieldKind::Categories(_) => "i64",
        };
        let kind = match member.is_scalar() {
            true => element.into(),
            false => format!("[{element}; {}]", member.field.size()),
        };
        format!("    /// {}\n    pub {}: {kind},\n", member.comment(), member.identifier)
    };
    let members: String = members(fields).iter().map(declare).collect();
    format!(
        "/// What the policy sees, raw as the environment gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {{\n{members}}}"
    )
}

/// The expression for a slice of its elements.
fn elements(part: &Part) -> String {
    match (&part.member, part.field.shape.is_empty()) {
        (Some(member), true) => format!("&[observation.{member}]"),
        (Some(member), false) => format!("&observation.{member}"),
        (None, true) => "&[observation as i64]".into(),
        (None, false) => "observation".into(),
    }
}

impl File<'_> {
    /// Writes `flatten`, and `is_in_range` if a field holds categories. Returns the statements that
    /// leave the body's inputs in `units`.
    pub(super) fn flatten(&mut self) -> String {
        let (mut steps, mut checks) = (Vec::new(), Vec::new());
        let (parts, stacks) = (self.export.parts(), self.export.stacks());
        for (number, part) in (1..).zip(&parts) {
            let (elements, inputs) = (elements(part), format!("inputs[{:?}]", part.latest));
            let name = format!("COUNTS_{number}");
            if let Some(counts) = part.counts().filter(|_| part.is_one_hot || part.member.is_some())
            {
                let (about, size) = ("The number of categories of each element.", counts.len());
                self.store(about, &name, &format!("[u32; {size}]"), SYNTAX.counts(counts));
                checks.extend(
                    part.member.as_ref().map(|_| format!("are_below({elements}, &{name})")),
                );
            }
            let mut convert = |conversion| {
                self.need(CONVERT);
                format!("convert({elements}, &mut {inputs}, {conversion});")
            };
            steps.push(match part.field.kind {
                _ if part.is_one_hot => {
                    self.need(ONE_HOT);
                    format!("one_hot({elements}, &{name}, &mut {inputs});")
                }
                FieldKind::Floats => format!("{inputs}.copy_from_slice({elements});"),
                FieldKind::Bytes => convert("f32::from"),
                _ => convert("|number| number as f32"),
            });
        }
        if stacks {
            self.need(STACK);
            steps.push("let is_first = core::mem::replace(&mut state[0], 1.0) == 0.0;".into());
            steps.extend(parts.iter().map(|Part { stacked, earlier, .. }| {
                format!("stack(&mut inputs[{stacked:?}], &mut state[{earlier:?}], is_first);")
            }));
        }
        let [parameter, state] = if stacks { self.state() } else { [""; 2] };
        let ([observation, _], width) = (self.types(), self.export.width());
        let steps = steps.join("\n    ");
        self.code.push(format!(
            "#[rustfmt::skip]
fn flatten(observation: {observation}{parameter}, inputs: &mut [f32; {width}]) {{\n    {steps}\n}}"
        ));
        if !checks.is_empty() {
            let checks = checks.join("\n        && ");
            self.code.push(format!(
                "#[rustfmt::skip]\nfn is_in_range(observation: &Observation) -> bool {{\n    {checks}\n}}"
            ));
            self.need(ARE_BELOW);
        }
        format!("let mut units = [0.0; {width}];\n    flatten(observation{state}, &mut units);")
    }
}
