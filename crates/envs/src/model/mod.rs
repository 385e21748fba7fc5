//! The rules of an environment whose every transition is known.

pub(crate) mod induction;
pub(crate) mod states;
mod table;

pub(crate) use self::table::Table;
use crate::{Move, Spec};

/// The rules of an environment with discrete actions, whose observation is its whole state.
///
/// The observation is an index, or else categories and perhaps a mask. The categories are then the
/// digits of the state's index, in the order of the fields, with the last one changing fastest.
pub trait Model {
    /// The states that an episode starts in, all equally likely.
    fn starts(&self) -> Vec<usize>;

    /// Whether the observation's mask allows `action` in `state`.
    fn allows(&self, _state: usize, _action: usize) -> bool {
        true
    }

    /// Calls `visit` with everything that an allowed `action` can lead to from `state`.
    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move));

    /// Whether an episode scores 1 for success and otherwise 0.
    fn score_is_success(&self) -> bool {
        false
    }

    /// The highest expected score under `spec`. Override it only with a quicker way to the same.
    fn best_score(&self, spec: &Spec) -> Option<f64> {
        let (states, actions) = states::counts(spec)?;
        Table::explore(self, states, |_| 0..actions)?.solve(spec.longest_episode())
    }
}
