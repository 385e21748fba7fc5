//! The transitions of a model, stored for quick sweeps.

use super::induction::{NEGLIGIBLE, induct};
use crate::{Model, Status};

/// The states that can be reached, renumbered in the order found, with their moves end to end.
pub(crate) struct Table {
    starts: Vec<usize>,
    states: usize,
    /// Equally many for each state.
    choices: Vec<Choice>,
    /// The chance and the next state of each move that does not end the episode.
    links: Vec<(f64, usize)>,
}

/// One action in one state.
struct Choice {
    /// Minus infinity for an action that is not allowed.
    mean_reward: f64,
    links_end: usize,
}

impl Table {
    /// The states that `model` can reach when each offers `actions(state)`. `None` if one of them
    /// allows none of those.
    pub fn explore(
        model: &(impl Model + ?Sized),
        states: usize,
        actions: impl Fn(usize) -> std::ops::Range<usize>,
    ) -> Option<Self> {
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
            actions(state).find(|&action| model.allows(state, action))?;
            for action in actions(state) {
                if !model.allows(state, action) {
                    let links_end = table.links.len();
                    table.choices.push(Choice { mean_reward: f64::NEG_INFINITY, links_end });
                    continue;
                }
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
        Some(table)
    }

    pub fn solve(&self, steps: u64) -> Option<f64> {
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
