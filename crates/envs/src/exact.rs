//! Exact scores for environments whose every transition is known, by backward induction.
//!
//! A score is the expected undiscounted sum of rewards within the step limit, good to ten digits.

use crate::Env;
use crate::model::tabulate;
pub use crate::{Model, Move};

/// The expected score of taking `actions[state]` in every state.
///
/// `None` if `env` has no [`Model`], if `actions` is not one action for each state, or if the
/// answer has not settled after about ten seconds' worth of arithmetic.
pub fn expected_score(env: &dyn Env, actions: &[usize]) -> Option<f64> {
    let (model, spec) = (env.model()?, env.spec());
    let (states, action_count) = spec.discrete_counts()?;
    if actions.len() != states || actions.iter().any(|&action| action >= action_count) {
        return None;
    }
    tabulate(model, states, |state| actions[state]..actions[state] + 1)
        .solve(spec.longest_episode())
}

/// [`expected_score`] of a policy that samples, with a row of `chances` for each state.
pub fn expected_sampled_score(env: &dyn Env, chances: &[f64]) -> Option<f64> {
    let (model, spec) = (env.model()?, env.spec());
    let (states, actions) =
        spec.discrete_counts().filter(|(rows, columns)| rows * columns == chances.len())?;
    tabulate(&Sampled { model, chances, actions }, states, |_| 0..1).solve(spec.longest_episode())
}

/// A model whose only action is to draw one of another model's.
struct Sampled<'a> {
    model: &'a dyn Model,
    chances: &'a [f64],
    actions: usize,
}

impl Model for Sampled<'_> {
    fn starts(&self) -> Vec<usize> {
        self.model.starts()
    }

    fn visit_moves(&self, state: usize, _: usize, visit: &mut dyn FnMut(Move)) {
        for (action, chance) in
            self.chances[state * self.actions..][..self.actions].iter().enumerate()
        {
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
