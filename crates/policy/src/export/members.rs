//! Fields as the members of a struct in a source export.

use bellows_envs::{Field, FieldKind};

use super::names::{inert, words};

pub(crate) struct Member<'a> {
    pub field: &'a Field,
    /// Starts with `obs`, so that it is no keyword or macro of any language.
    pub identifier: String,
}

pub(crate) fn members(fields: &[Field]) -> Vec<Member<'_>> {
    let mut members: Vec<Member> = Vec::new();
    for field in fields {
        let plain = [vec!["obs".into()], words(&field.name)].concat().join("_");
        let (mut identifier, mut number) = (plain.clone(), 1);
        while members.iter().any(|member| member.identifier == identifier) {
            number += 1;
            identifier = format!("{plain}_{number}");
        }
        members.push(Member { field, identifier });
    }
    members
}

impl Member<'_> {
    /// Whether it is declared as one number. Any other shape is one flat array.
    pub fn is_scalar(&self) -> bool {
        self.field.shape.is_empty()
    }

    /// One line that is safe in a comment.
    pub fn comment(&self) -> String {
        let name = match self.field.name.as_str() {
            "" => "The observation".into(),
            // A backtick would end the quotation, and the C writer replaces the other two.
            name => format!("The field `{}`", inert(name, &['`', '$', '@'])),
        };
        let shape = match &self.field.shape[..] {
            [] | [_] => String::new(),
            shape => format!(", of shape `{shape:?}` in row-major order"),
        };
        let meaning = match &self.field.kind {
            FieldKind::Categories(counts) => match counts[..] {
                [count] => format!(": a category below {count}"),
                _ => ": categories, each counted from 0".into(),
            },
            FieldKind::Mask => ": not 0 for each action that is allowed".into(),
            _ => String::new(),
        };
        format!("{name}{shape}{meaning}.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_become_distinct_identifiers() {
        let fields = ["arm.Grip", "arm_grip", "type", "", "*/"].map(|name| Field::bytes(name, &[]));
        let identifiers = members(&fields).into_iter().map(|member| member.identifier);
        assert!(identifiers.eq(["obs_arm_grip", "obs_arm_grip_2", "obs_type", "obs", "obs_2"]));
    }
}
