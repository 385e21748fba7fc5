//! The rules of an environment whose every transition is known.

pub(crate) mod induction;
mod table;

use self::table::Table;
use crate::{Move, Spec};

/// The rules of an environment with discrete actions, whose observation is its whole state.
pub trait Model {
    /// The states that an episode starts in, all equally likely.
    fn starts(&self) -> Vec<usize>;

    /// Calls `visit` with everything that `action` can lead to from `state`.
    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move));

    /// Whether an episode scores 1 for success and otherwise 0.
    fn score_is_success(&self) -> bool {
        false
    }

    /// The highest expected score under `spec`. Override it only with a quicker way to the same.
    fn best_score(&self, spec: &Spec) -> Option<f64> {
        let (states, actions) = spec.discrete_counts()?;
        tabulate(self, states, |_| 0..actions).solve(spec.longest_episode())
    }
}

/// The table of the states that `model` can reach when each state allows `actions(state)`.
pub(crate) fn tabulate(
    model: &(impl Model + ?Sized),
    states: usize,
    actions: impl Fn(usize) -> std::ops::Range<usize>,
) -> Table {
    Table::explore(model.starts(), states, actions, |state, action, visit| {
        model.visit_moves(state, action, visit);
    })
}
