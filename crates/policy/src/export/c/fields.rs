//! The C that takes an observation's fields and lays them end to end.

use bellows_envs::{Field, FieldKind};

use super::{header::Header, syntax::SYNTAX};
use crate::export::members::{Member, members};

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
    /// Writes `flatten`, and `is_in_range` if there are categories.
    pub(super) fn flatten(&mut self, fields: &[Field]) {
        let (mut steps, mut checks) = (String::new(), Vec::new());
        for (number, member) in (1..).zip(members(fields)) {
            let (size, start) = (member.field.size(), member.inputs.start);
            let value = format!("observation->{}", member.identifier);
            let step = match member.counts() {
                None if member.is_scalar() => format!("inputs[{start}] = (float){value}"),
                None => format!(
                    "for (size_t i = 0; i < {size}; i++) inputs[{start} + i] = (float){value}[i]"
                ),
                Some(counts) => {
                    self.store(
                        "The number of categories of each element.",
                        &format!("uint32_t $_counts_{number}[{size}]"),
                        SYNTAX.list(counts.iter().map(usize::to_string)),
                    );
                    let address = if member.is_scalar() { "&" } else { "" };
                    let arguments = format!("{address}{value}, $_counts_{number}, {size}");
                    checks.push(format!("$_are_below({arguments})"));
                    format!("$_one_hot({arguments}, inputs + {start})")
                }
            };
            steps += &format!("    {step};\n");
        }
        let observation = self.parameter();
        if !checks.is_empty() {
            let checks = checks.join("\n        && ");
            self.code.extend([ARE_BELOW.into(), ONE_HOT.into()]);
            self.code.push(format!(
                "static inline int $_is_in_range({observation}) {{\n    return {checks};\n}}"
            ));
        }
        self.code.push(format!(
            "static inline void $_flatten({observation}, float *inputs) {{\n{steps}}}"
        ));
    }
}
