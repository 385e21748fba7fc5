//! Where each part of an observation lies among a body's inputs, and what the state holds.
//!
//! The state is one row of floats in every format. With frames, it starts with a flag that is 1 once
//! an episode is under way, and then has the earlier frames of each part. A memory comes last.

use std::ops::Range;

use bellows_envs::{Field, FieldKind};

use super::{Export, members::members, shape::Space};
use crate::Body;

/// A field other than a mask, or the whole of an index or a vector.
pub(crate) struct Part {
    pub field: Field,
    /// Its identifier in a source export, if the observation has fields.
    pub member: Option<String>,
    /// Whether it has an input for each category. A table reads a category as its number.
    pub is_one_hot: bool,
    /// The inputs that the latest observation fills.
    pub latest: Range<usize>,
    /// The inputs of all its frames, which end with the latest.
    pub stacked: Range<usize>,
    /// Its earlier frames in the state.
    pub earlier: Range<usize>,
}

impl Part {
    /// The number of categories of each element, if it holds categories.
    pub fn counts(&self) -> Option<&[usize]> {
        if let FieldKind::Categories(counts) = &self.field.kind { Some(counts) } else { None }
    }
}

impl Export<'_> {
    pub(super) fn parts(&self) -> Vec<Part> {
        let fields = match self.observations() {
            Space::Discrete(count) => vec![(Field::category("", count), None)],
            Space::Vector(size) => vec![(Field::floats("", &[size]), None)],
            Space::Fields(fields) => Vec::from_iter(
                members(fields).into_iter().map(|own| (own.field.clone(), Some(own.identifier))),
            ),
        };
        let is_network = matches!(self.policy.body, Body::Network { .. });
        let (mut input, mut state) = (0, usize::from(self.stacks()));
        let part = |(field, member): (Field, _)| {
            let is_one_hot = is_network && matches!(field.kind, FieldKind::Categories(_));
            let width = if is_one_hot { field.width() } else { field.size() };
            let before = (self.frames() - 1) * width;
            let (stacked, earlier) = (input..input + before + width, state..state + before);
            (input, state) = (stacked.end, earlier.end);
            Part { field, member, is_one_hot, latest: input - width..input, stacked, earlier }
        };
        fields.into_iter().filter(|(field, _)| field.kind != FieldKind::Mask).map(part).collect()
    }

    /// The number of the body's inputs.
    pub(super) fn width(&self) -> usize {
        self.parts().last().map_or(0, |part| part.stacked.end)
    }

    pub(super) fn frames(&self) -> usize {
        self.policy.frames.as_ref().map_or(1, |frames| frames.count)
    }

    pub(super) fn stacks(&self) -> bool {
        self.policy.frames.is_some()
    }

    /// Whether the inputs must be gathered, since the body does not read the observation as it is.
    pub(super) fn flattens(&self) -> bool {
        self.stacks() || matches!(self.observations(), Space::Fields(_))
    }

    /// The identifier of the mask in a source export, if there is one.
    pub(super) fn mask(&self) -> Option<String> {
        let mut members = members(self.observations().fields()).into_iter();
        Some(members.find(|member| member.field.kind == FieldKind::Mask)?.identifier)
    }

    /// Where the memory lies in the state.
    pub(super) fn memory(&self) -> Range<usize> {
        let start = self.parts().last().map_or(0, |part| part.earlier.end);
        let size = match &self.policy.body {
            Body::Network { trunk, .. } => trunk.memory.as_ref().map(|gru| gru.recurrent.inputs),
            Body::Table(_) => None,
        };
        start..start + size.unwrap_or(0)
    }

    /// The number of floats in the state, if the policy has frames or a memory.
    pub(super) fn state_size(&self) -> Option<usize> {
        Some(self.memory().end).filter(|&size| size > 0)
    }
}
