//! Exact scores for environments whose every transition is known, by backward induction.
//!
//! A score is the expected undiscounted sum of rewards within the step limit, good to ten digits.

use crate::model::{Table, states};
use crate::{Batch, Env};
pub use crate::{Model, Move};

/// The observation of every state, with its mask, in the order of the states' indices. In a state
/// that no running episode reaches, the mask may allow nothing.
///
/// `None` if `env` has no [`Model`].
pub fn observations(env: &dyn Env) -> Option<Batch> {
    states::observations(env.model()?, &env.spec())
}

/// The expected score of taking `actions[state]` in every state.
///
/// `None` if `env` has no [`Model`], if `actions` is not one action for each state, if it would
/// take a masked action, or if the answer has not settled after about ten seconds' worth of
/// arithmetic.
pub fn expected_score(env: &dyn Env, actions: &[usize]) -> Option<f64> {
    let (model, spec) = (env.model()?, env.spec());
    let (states, action_count) = states::counts(&spec)?;
    if actions.len() != states || actions.iter().any(|&action| action >= action_count) {
        return None;
    }
    Table::explore(model, states, |state| actions[state]..actions[state] + 1)?
        .solve(spec.longest_episode())
}

/// [`expected_score`] of a policy that samples, with a row of `chances` for each state.
pub fn expected_sampled_score(env: &dyn Env, chances: &[f64]) -> Option<f64> {
    let (model, spec) = (env.model()?, env.spec());
    let (states, actions) =
        states::counts(&spec).filter(|(rows, columns)| rows * columns == chances.len())?;
    Table::explore(&Sampled { model, chances, actions }, states, |_| 0..1)?
        .solve(spec.longest_episode())
}

/// A model whose only action is to draw one of another model's.
struct Sampled<'a> {
    model: &'a dyn Model,
    chances: &'a [f64],
    actions: usize,
}

impl Sampled<'_> {
    /// The actions that may be drawn in `state`, with their chances.
    fn draws(&self, state: usize) -> impl Iterator<Item = (usize, f64)> {
        let chances = &self.chances[state * self.actions..][..self.actions];
        chances.iter().copied().enumerate().filter(|&(_, chance)| chance != 0.0)
    }
}

impl Model for Sampled<'_> {
    fn starts(&self) -> Vec<usize> {
        self.model.starts()
    }

    fn allows(&self, state: usize, _: usize) -> bool {
        self.draws(state).all(|(action, _)| self.model.allows(state, action))
    }

    fn visit_moves(&self, state: usize, _: usize, visit: &mut dyn FnMut(Move)) {
        for (action, chance) in self.draws(state) {
            self.model.visit_moves(state, action, &mut |way| {
                visit(Move { probability: chance * way.probability, ..way });
            });
        }
    }
}

/// The highest expected score of any policy, even one that knows how many steps are left.
///
/// `None` if `env` has no [`Model`], or if the answer has not settled after about ten seconds'
/// worth of arithmetic.
pub fn best_score(env: &dyn Env) -> Option<f64> {
    env.model()?.best_score(&env.spec())
}

/// Whether the expected score of `env` is a chance of success.
pub fn score_is_success(env: &dyn Env) -> bool {
    env.model().is_some_and(Model::score_is_success)
}
