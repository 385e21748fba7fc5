//! The Rust that turns a network's scores into an action.

use super::{file::File, functions};
use crate::{Bounds, Head, export::precompute::components};

const FIRST_HIGHEST: &str = "\
fn first_highest(scores: [f32; ACTIONS]) -> usize {
    let mut best = (0, scores[0]);
    for (action, &score) in scores.iter().enumerate() {
        if score > best.1 {
            best = (action, score);
        }
    }
    best.0
}";

const PLACE: &str = "\
fn place(units: [f32; ACTION_SIZE]) -> [f32; ACTION_SIZE] {
    core::array::from_fn(|index| {
        let [centre, reach, low, high] = COMPONENTS[index];
        (centre + reach * units[index]).max(low).min(high)
    })
}";

const SAMPLE: &str = "\
fn sample(scores: [f32; ACTIONS], noise: f32) -> usize {
    let highest = scores.iter().fold(f32::NEG_INFINITY, |highest, &score| highest.max(score));
    let mut total = 0.0;
    let sums = scores.map(|score| {
        total += exp(score - highest);
        total
    });
    let threshold = if noise > 0.0 { noise * total } else { 0.0 };
    // No sum exceeds the threshold of a noise of 1.
    sums.iter().position(|&sum| sum > threshold || sum >= total).unwrap_or(0)
}";

const PERTURB: &str = "\
fn perturb(means: [f32; ACTION_SIZE], noise: &[f32; ACTION_SIZE]) -> [f32; ACTION_SIZE] {
    core::array::from_fn(|index| means[index] + DEVIATIONS[index] * normal_quantile(noise[index]))
}";

impl File<'_> {
    pub(super) fn head(&mut self) {
        match &self.export.policy.head {
            Head::Argmax if self.export.policy.samples => {
                self.decide("sample(scores(observation), noise)");
                self.code.extend([SAMPLE.into(), functions::exp()]);
            }
            Head::Argmax => {
                self.decide("first_highest(scores(observation))");
                self.code.push(FIRST_HIGHEST.into());
            }
            Head::Mixed { .. } => unreachable!("`Export::new` refuses it"),
            Head::Clip(bounds) | Head::Squash(bounds) => {
                let (deviations, rounds) = (self.export.deviations(), self.export.policy.rounds);
                let units = match deviations {
                    Some(_) => "perturb(scores(observation), noise)",
                    None => "scores(observation)",
                };
                let squashing = if self.export.squashes() { ".map(tanh)" } else { "" };
                let rounding = if rounds { ".map(round)" } else { "" };
                self.decide(&format!("place({units}{squashing}){rounding}"));
                self.place(bounds);
                if let Some(deviations) = deviations {
                    self.code.push(PERTURB.into());
                    self.code.extend(functions::normal_quantile());
                    self.vector("Each score's standard deviation.", "DEVIATIONS", deviations);
                }
                if rounds {
                    self.code.push(functions::ROUND.into());
                }
            }
        }
    }

    fn place(&mut self, bounds: &Bounds) {
        self.code.push(PLACE.into());
        let numbers: Vec<f32> = components(bounds).flatten().collect();
        let about = "Each component's centre, reach, lowest value and highest value.";
        self.matrix(about, "COMPONENTS", &numbers, 4);
    }
}
