//! The spaces and the step limit of an environment.

use crate::{Field, FieldKind, Space};

/// The fixed facts of an environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// What the agent sees.
    pub observations: Space,
    /// What the agent may do.
    pub actions: Space,
    /// The number of steps after which an episode is truncated, or [`NO_LIMIT`](Self::NO_LIMIT).
    pub step_limit: u64,
}

impl Spec {
    /// The step limit of a task whose episodes end by themselves, or never.
    pub const NO_LIMIT: u64 = u64::MAX;
    /// Without a step limit, an episode that has lasted this long is taken never to end.
    pub const ENDLESS: u64 = 1_000_000;

    /// The most steps that an episode is played for.
    pub fn longest_episode(&self) -> u64 {
        if self.step_limit == Self::NO_LIMIT { Self::ENDLESS } else { self.step_limit }
    }

    /// The components of the action whose two bounds are equal. Any choices count as the first ones.
    pub fn fixed_actions(&self) -> Vec<usize> {
        let (Space::Box { low, high } | Space::Mixed { low, high, .. }) = &self.actions else {
            return Vec::new();
        };
        let fixed = (0..low.len()).filter(|&index| low[index] == high[index]);
        fixed.map(|index| self.actions.choices().len() + index).collect()
    }

    /// Refuses a step limit of 0, a space that is empty or inverted, actions that leave no choice,
    /// and a mask that does not fit them. Also refuses more than 1,000,000 discrete observations,
    /// 10,000 discrete actions, 100,000 numbers in a box, 1,000,000 in pictures or 100,000 numbers
    /// and categories in other fields, fields as actions, and a mixed space as observations.
    pub fn check(&self) -> Result<(), String> {
        self.observations.check_as_observations()?;
        self.actions.check_as_actions()?;
        self.check_mask()?;
        if let Space::Box { low, .. } = &self.actions
            && self.fixed_actions().len() == low.len()
        {
            return Err(format!(
                "the action space has equal lower and upper bounds ({}), so there is nothing to \
                 choose; give it the range that an action may take, such as -1 to 1",
                low[0]
            ));
        }
        if self.step_limit == 0 {
            return Err("the step limit is 0, but an episode needs at least one step".into());
        }
        Ok(())
    }

    fn check_mask(&self) -> Result<(), String> {
        let mask = self.observations.fields().iter().find(|field| field.kind == FieldKind::Mask);
        match (mask.map(Field::size), self.actions.choices().iter().sum::<usize>()) {
            (Some(_), 0) => {
                Err("the observation has a mask, but the actions are numbers, not choices".into())
            }
            (Some(flags), options) if flags != options => Err(format!(
                "the mask has {flags} flags, but the actions ({}) need {options}",
                self.actions
            )),
            _ => Ok(()),
        }
    }
}
