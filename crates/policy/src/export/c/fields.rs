//! The C that takes an observation's parts and lays them end to end, with their earlier frames.

use bellows_envs::{Field, FieldKind};

use super::{header::Header, syntax::SYNTAX};
use crate::export::{
    inputs::Part,
    members::{Member, members},
    text::offset,
};

const ARE_BELOW: &str = "\
static inline int $_are_below(const int64_t *categories, const uint32_t *counts, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (categories[i] < 0 || categories[i] >= (int64_t)counts[i]) return 0;
    return 1;
}";

const ONE_HOT: &str = "\
static inline void $_one_hot(const int64_t *categories, const uint32_t *counts, size_t size,
                             float *inputs) {
    for (size_t i = 0; i < size; i++)
        for (uint32_t category = 0; category < counts[i]; category++)
            *inputs++ = categories[i] == (int64_t)category ? 1.0f : 0.0f;
}";

const STACK: &str = "\
/* Puts the `earlier` frames before the one that ends `inputs`, and then moves them on by one. */
static inline void $_stack(float *inputs, float *earlier, size_t kept, size_t size, int is_first) {
    for (size_t i = 0; i < kept; i++) inputs[i] = is_first ? inputs[kept + i % size] : earlier[i];
    for (size_t i = 0; i < kept; i++) earlier[i] = inputs[size + i];
}";

pub fn declaration(fields: &[Field]) -> String {
    let declare = |member: &Member| {
        let element = match member.field.kind {
            FieldKind::Bytes | FieldKind::Mask => "uint8_t",
            FieldKind::Floats => "float",
            FieldKind::Integers | FieldKind::Categories(_) => "int64_t",
        };
        let length =
            if member.is_scalar() { String::new() } else { format!("[{}]", member.field.size()) };
        format!("    /* {} */\n    {element} {}{length};\n", member.comment(), member.identifier)
    };
    let members: String = members(fields).iter().map(declare).collect();
    format!("/* What the policy sees. */\nstruct $_observation {{\n{members}}};")
}

impl Header<'_> {
    /// Writes `flatten`, and `is_in_range` if a field holds categories. Returns the statements that
    /// leave the body's inputs in `inputs`.
    pub(super) fn flatten(&mut self) -> String {
        let (mut steps, mut checks) = (Vec::new(), Vec::new());
        let (parts, stacks) = (self.export.parts(), self.export.stacks());
        for (number, part) in (1..).zip(&parts) {
            let (size, start) = (part.field.size(), part.latest.start);
            let is_scalar = part.field.shape.is_empty();
            let value = match &part.member {
                Some(member) => format!("observation->{member}"),
                None if part.is_one_hot => {
                    steps.push("const int64_t category = observation;".into());
                    "category".into()
                }
                None => "observation".into(),
            };
            let address = if is_scalar { "&" } else { "" };
            let categories = format!("{address}{value}, $_counts_{number}, {size}");
            if let Some(counts) = part.counts().filter(|_| part.is_one_hot || part.member.is_some())
            {
                let declaration = format!("uint32_t $_counts_{number}[{size}]");
                let about = "The number of categories of each element.";
                self.store(about, &declaration, SYNTAX.counts(counts));
                checks.extend(part.member.as_ref().map(|_| format!("$_are_below({categories})")));
            }
            steps.push(if part.is_one_hot {
                self.need(ONE_HOT);
                format!("$_one_hot({categories}, {});", offset("inputs", start))
            } else if is_scalar {
                format!("inputs[{start}] = (float){value};")
            } else {
                let input = offset("i", start);
                format!("for (size_t i = 0; i < {size}; i++) inputs[{input}] = (float){value}[i];")
            });
        }
        if stacks {
            self.need(STACK);
            steps.extend(parts.iter().map(|Part { latest, stacked, earlier, .. }| {
                let (inputs, kept, size) =
                    (offset("inputs", stacked.start), earlier.len(), latest.len());
                format!(
                    "$_stack({inputs}, state + {}, {kept}, {size}, state[0] < 0.5f);",
                    earlier.start
                )
            }));
            steps.push("state[0] = 1.0f;".into());
        }
        let observation = self.parameter();
        if !checks.is_empty() {
            let checks = checks.join("\n        && ");
            self.need(ARE_BELOW);
            self.code.push(format!(
                "static inline int $_is_in_range({observation}) {{\n    return {checks};\n}}"
            ));
        }
        let [parameter, state] = if stacks { self.state() } else { [""; 2] };
        let (steps, width) = (steps.join("\n    "), self.export.width());
        self.code.push(format!(
            "static inline void $_flatten({observation}{parameter}, float *inputs) {{\n    {steps}\n}}"
        ));
        format!("    float inputs[{width}];\n    $_flatten(observation{state}, inputs);\n")
    }
}
