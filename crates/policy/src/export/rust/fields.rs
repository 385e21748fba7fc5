//! The Rust that takes an observation's fields and lays them end to end.

use bellows_envs::{Field, FieldKind};

use super::{file::File, syntax::SYNTAX};
use crate::export::members::{Member, members};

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

impl File<'_> {
    /// Writes `flatten`, and `is_in_range` if there are categories.
    pub(super) fn flatten(&mut self, fields: &[Field]) {
        let (mut steps, mut checks) = (String::new(), Vec::new());
        for (number, member) in (1..).zip(members(fields)) {
            let inputs = format!("inputs[{:?}]", member.inputs);
            let array = match member.is_scalar() {
                true => format!("[observation.{}]", member.identifier),
                false => format!("observation.{}", member.identifier),
            };
            let copy = |conversion| format!("{inputs}.copy_from_slice(&{array}{conversion})");
            let step = match &member.field.kind {
                FieldKind::Floats => copy(""),
                FieldKind::Bytes | FieldKind::Mask => copy(".map(f32::from)"),
                FieldKind::Integers => copy(".map(|number| number as f32)"),
                FieldKind::Categories(counts) => {
                    let (name, kind) =
                        (format!("COUNTS_{number}"), format!("[u32; {}]", counts.len()));
                    let counts = SYNTAX.list(counts.iter().map(usize::to_string));
                    self.store("The number of categories of each element.", &name, &kind, counts);
                    checks.push(format!("are_below(&{array}, &{name})"));
                    format!("one_hot(&{array}, &{name}, &mut {inputs})")
                }
            };
            steps += &format!("    {step};\n");
        }
        let width: usize = fields.iter().map(Field::width).sum();
        self.code.push(format!(
            "#[rustfmt::skip]
fn flatten(observation: &Observation) -> [f32; {width}] {{
    let mut inputs = [0.0; {width}];\n{steps}    inputs\n}}"
        ));
        if !checks.is_empty() {
            let checks = checks.join("\n        && ");
            self.code.push(format!(
                "#[rustfmt::skip]\nfn is_in_range(observation: &Observation) -> bool {{\n    {checks}\n}}"
            ));
            self.code.extend([ARE_BELOW.into(), ONE_HOT.into()]);
        }
    }
}
