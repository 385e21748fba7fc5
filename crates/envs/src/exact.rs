//! Exact scores for environments whose every transition is known, by backward induction.
//!
//! A score is the expected undiscounted sum of rewards within the step limit, good to ten digits.

use crate::{Env, Space, Spec, Status, Step};

/// The most table entries that one answer may read: enough for any policy on a 500x500 lake.
const WORK_LIMIT: u64 = 8_000_000_000;
const RELATIVE_ERROR: f64 = 1e-10;
/// Values below this count as 0, since subnormal arithmetic is slow.
pub(crate) const NEGLIGIBLE: f64 = 1e-300;

/// One way in which an action can turn out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// The chance of it.
    pub probability: f64,
    /// The state that it ends in.
    pub cell: usize,
    /// Its reward, and whether it ends the episode.
    pub step: Step,
}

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
        let (states, actions) = counts(spec)?;
        Table::explore(self, states, |_| 0..actions).solve(spec.longest_episode())
    }
}

/// The expected score of taking `actions[state]` in every state.
///
/// `None` if `env` has no [`Model`], if `actions` is not one action for each state, or if the
/// answer has not settled after about ten seconds' worth of arithmetic.
pub fn expected_score(env: &dyn Env, actions: &[usize]) -> Option<f64> {
    let (model, spec) = (env.model()?, env.spec());
    let (states, action_count) = counts(&spec)?;
    if actions.len() != states || actions.iter().any(|&action| action >= action_count) {
        return None;
    }
    Table::explore(model, states, |state| actions[state]..actions[state] + 1)
        .solve(spec.longest_episode())
}

/// [`expected_score`] of a policy that samples, with a row of `chances` for each state.
pub fn expected_sampled_score(env: &dyn Env, chances: &[f64]) -> Option<f64> {
    let (model, spec) = (env.model()?, env.spec());
    let (states, actions) =
        counts(&spec).filter(|(rows, columns)| rows * columns == chances.len())?;
    Table::explore(&Sampled { model, chances, actions }, states, |_| 0..1)
        .solve(spec.longest_episode())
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

fn counts(spec: &Spec) -> Option<(usize, usize)> {
    match (&spec.observations, &spec.actions) {
        (Space::Discrete(states), Space::Discrete(actions)) => Some((*states, *actions)),
        _ => None,
    }
}

/// The mean value of `starts` after `steps` sweeps, each of which looks one step further ahead.
///
/// `sweep` reads the values so far and writes the next; `work` is the entries that it reads.
pub(crate) fn induct(
    mut values: Vec<f64>,
    starts: &[usize],
    steps: u64,
    work: usize,
    sweep: impl Fn(&[f64], &mut [f64]),
) -> Option<f64> {
    const SWEEPS_PER_CHECK: u64 = 32;
    let score = |values: &[f64]| {
        starts.iter().map(|&start| values[start]).sum::<f64>() / starts.len() as f64
    };
    let mut earlier = values.clone();
    for done in 1..=steps {
        std::mem::swap(&mut values, &mut earlier);
        sweep(&earlier, &mut values);
        if done.is_multiple_of(SWEEPS_PER_CHECK) {
            // No later sweep can change a value by more than this one did.
            let changes = values.iter().zip(&earlier).map(|(new, old)| (new - old).abs());
            let still_to_come = changes.fold(0.0, f64::max) * (steps - done) as f64;
            if still_to_come <= RELATIVE_ERROR * score(&values).abs() {
                break;
            }
            if done * work as u64 > WORK_LIMIT {
                return None;
            }
        }
    }
    Some(score(&values))
}

/// The states that can be reached, renumbered in the order found, with their moves end to end.
struct Table {
    starts: Vec<usize>,
    states: usize,
    /// Equally many for each state.
    choices: Vec<Choice>,
    /// The chance and the next state of each move that does not end the episode.
    links: Vec<(f64, usize)>,
}

/// One action in one state.
struct Choice {
    mean_reward: f64,
    links_end: usize,
}

impl Table {
    fn explore(
        model: &(impl Model + ?Sized),
        states: usize,
        actions: impl Fn(usize) -> std::ops::Range<usize>,
    ) -> Self {
        let mut numbers = vec![None; states];
        let mut number = |state: usize, found: &mut Vec<usize>| {
            *numbers[state].get_or_insert_with(|| {
                found.push(state);
                found.len() - 1
            })
        };
        let mut found = Vec::new();
        let starts = model.starts().into_iter().map(|start| number(start, &mut found)).collect();
        let mut table = Self { starts, states: 0, choices: Vec::new(), links: Vec::new() };
        while let Some(&state) = found.get(table.states) {
            for action in actions(state) {
                let mut mean_reward = 0.0;
                model.visit_moves(state, action, &mut |way| {
                    mean_reward += way.probability * way.step.reward;
                    if way.step.status == Status::Running {
                        table.links.push((way.probability, number(way.cell, &mut found)));
                    }
                });
                table.choices.push(Choice { mean_reward, links_end: table.links.len() });
            }
            table.states += 1;
        }
        table
    }

    fn solve(&self, steps: u64) -> Option<f64> {
        let choices_per_state = self.choices.len().checked_div(self.states)?;
        let work = self.choices.len() + self.links.len();
        induct(vec![0.0; self.states], &self.starts, steps, work, |values, next| {
            let mut links_start = 0;
            for (next, choices) in next.iter_mut().zip(self.choices.chunks(choices_per_state)) {
                let worths = choices.iter().map(|choice| {
                    let links = &self.links[links_start..choice.links_end];
                    links_start = choice.links_end;
                    let add = |sum, &(chance, state): &(f64, usize)| sum + chance * values[state];
                    links.iter().fold(choice.mean_reward, add)
                });
                let best = worths.fold(f64::NEG_INFINITY, f64::max);
                *next = if best.abs() < NEGLIGIBLE { 0.0 } else { best };
            }
        })
    }
}
