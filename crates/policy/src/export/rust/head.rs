//! The Rust that turns scores into an action.

use super::{
    file::File,
    functions,
    syntax::{SYNTAX, float},
};
use crate::{
    Bounds, Head, MASKED,
    export::{precompute::components, text::offset},
};

const MASK: &str = "\
/// A mask that allows nothing changes nothing.
fn mask(scores: &mut [f32], allowed: &[u8]) {
    if allowed.iter().any(|&flag| flag != 0) {
        for (score, _) in scores.iter_mut().zip(allowed).filter(|(_, flag)| **flag == 0) {
            *score = MASKED;
        }
    }
}";

const FIRST_HIGHEST: &str = "\
fn first_highest(scores: &[f32]) -> usize {
    let mut best = (0, scores[0]);
    for (action, &score) in scores.iter().enumerate() {
        if score > best.1 {
            best = (action, score);
        }
    }
    best.0
}";

const SAMPLE: &str = "\
/// Leaves the running sums of the odds in `scores`.
fn sample(scores: &mut [f32], noise: f32) -> usize {
    let highest = scores.iter().fold(f32::NEG_INFINITY, |highest, &score| highest.max(score));
    let mut total = 0.0;
    for score in scores.iter_mut() {
        total += exp(*score - highest);
        *score = total;
    }
    let threshold = if noise > 0.0 { noise * total } else { 0.0 };
    // No sum exceeds the threshold of a noise of 1.
    scores.iter().position(|&sum| sum > threshold || sum >= total).unwrap_or(0)
}";

impl File<'_> {
    /// Writes `scores`, which gives `expression` after the statements in `lines`, under any mask.
    pub(super) fn scores(&mut self, mut lines: Vec<String>, expression: &str) {
        match self.export.mask() {
            None => lines.push(expression.into()),
            Some(member) => {
                self.need(MASK);
                let about = "The score of an action that is not allowed.";
                self.store(about, "MASKED", "f32", float(MASKED));
                lines.extend([
                    format!("let mut scores = {expression};"),
                    format!("mask(&mut scores, &observation.{member});"),
                    "scores".into(),
                ]);
            }
        }
        let ([observation, _], [state, _]) = (self.types(), self.state());
        let (size, body) = (self.export.scores(), lines.join("\n    "));
        self.code.push(format!(
            "#[rustfmt::skip]
fn scores(observation: {observation}{state}) -> [f32; {size}] {{\n    {body}\n}}"
        ));
    }

    /// Writes a `decide` that calls `scores`.
    pub(super) fn head(&mut self) {
        let (export, counts) = (self.export, self.export.choices());
        let scores = format!("scores(observation{})", self.state()[1]);
        if export.policy.head == Head::Argmax {
            let choice = self.choose(&scores, "noise");
            return self.decide(&choice);
        }
        let binding = if export.policy.samples && !counts.is_empty() { "mut " } else { "" };
        let mut body =
            format!("let {binding}scores = {scores};\n    let mut action = [0.0; ACTION_SIZE];\n");
        if !counts.is_empty() {
            let kind = format!("[usize; {}]", counts.len());
            self.store("The options of each choice.", "OPTIONS", &kind, SYNTAX.counts(&counts));
            let choice = self.choose("scores[start..start + count]", "noise[choice]");
            body += &format!(
                "    let mut start = 0;
    for (choice, &count) in OPTIONS.iter().enumerate() {{
        action[choice] = {choice} as f32;
        start += count;
    }}\n"
            );
        }
        if let Some(bounds) = export.bounds() {
            body += &self.place(bounds);
        }
        self.decide(&(body + "    action"));
    }

    /// The expression for the option that is chosen among `scores`.
    fn choose(&mut self, scores: &str, noise: &str) -> String {
        if !self.export.policy.samples {
            self.need(FIRST_HIGHEST);
            return format!("first_highest(&{scores})");
        }
        self.code.extend([SAMPLE.into(), functions::exp()]);
        format!("sample(&mut {scores}, {noise})")
    }

    /// The loop that fills the action's numbers.
    fn place(&mut self, bounds: &Bounds) -> String {
        let export = self.export;
        let numbers: Vec<f32> = components(bounds).flatten().collect();
        let about = "Each component's centre, reach, lowest value and highest value.";
        self.matrix(about, "COMPONENTS", &numbers, 4);
        let slot = offset("index", export.choices().len());
        let mut unit = format!("scores[{}]", offset("index", export.options()));
        if let Some(deviations) = export.deviations() {
            self.code.extend(functions::normal_quantile());
            self.need(functions::SQRT);
            self.vector("Each component's standard deviation.", "DEVIATIONS", deviations);
            unit += &format!(" + DEVIATIONS[index] * normal_quantile(noise[{slot}])");
        }
        if export.squashes() {
            self.tanh();
            unit = format!("tanh({unit})");
        }
        let mut placed = String::from("(centre + reach * unit).max(low).min(high)");
        if export.policy.rounds {
            self.need(functions::ROUND);
            placed = format!("round({placed})");
        }
        format!(
            "    for (index, &[centre, reach, low, high]) in COMPONENTS.iter().enumerate() {{
        let unit = {unit};
        action[{slot}] = {placed};
    }}\n"
        )
    }
}
