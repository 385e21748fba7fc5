//! The nodes that turn scores into an action.

use super::{
    graph::{MASK, NOISE},
    proto::{self, Graph},
};
use crate::{
    Bounds, Head, MASKED,
    export::{
        Export,
        sampling::{CENTRE, CENTRE_EDGE, LEAST_TAIL, LOWEST_GAP, Ratio, TAIL, TAIL_SHIFT},
    },
};

impl Graph {
    pub fn head(&mut self, export: &Export, scores: &str) -> String {
        let (counts, options) = (export.choices(), export.options());
        let Some(bounds) = export.bounds() else { return self.choose(export, scores, NOISE) };
        let action = if counts.is_empty() {
            self.numbers(export, bounds, scores, NOISE)
        } else {
            let logits = self.columns(scores, 0..options);
            let means = self.columns(scores, options..export.scores());
            let [first, rest] = match export.policy.samples {
                true => [0..counts.len(), counts.len()..export.action_size()]
                    .map(|columns| self.columns(NOISE, columns)),
                false => Default::default(),
            };
            let chosen = self.choose(export, &logits, &first);
            let parts =
                [self.cast(&chosen, proto::FLOAT), self.numbers(export, bounds, &means, &rest)];
            self.join(&parts)
        };
        if export.policy.rounds { self.round(&action) } else { action }
    }

    /// The index of each choice. `noise` is read only if the policy samples.
    fn choose(&mut self, export: &Export, logits: &str, noise: &str) -> String {
        let (counts, is_mixed) = (export.choices(), export.policy.head != Head::Argmax);
        let mut logits = if export.mask().is_some() { self.mask(logits) } else { logits.into() };
        if is_mixed {
            logits = self.row_for_each_choice(&logits, &counts);
        }
        let chosen = match export.policy.samples {
            true => self.sample(&logits, noise),
            false => self.first_highest(&logits),
        };
        if is_mixed { self.reshape(&chosen, &[counts.len()]) } else { chosen }
    }

    /// A mask that allows nothing changes nothing.
    fn mask(&mut self, logits: &str) -> String {
        let (flags, masked) = (self.cast(MASK, proto::FLOAT), self.scalar(MASKED));
        let highest = self.row_maxima(&flags);
        let is_masked = self.apply("Less", &[&flags, &highest]);
        self.apply("Where", &[&is_masked, &masked, logits])
    }

    /// So that a few nodes make any number of choices. Short rows are filled with minus infinity.
    fn row_for_each_choice(&mut self, logits: &str, counts: &[usize]) -> String {
        let (options, longest) = (counts.iter().sum(), counts.iter().copied().fold(0, usize::max));
        if options == longest * counts.len() {
            return self.reshape(logits, &[longest]);
        }
        let (mut places, mut start) = (Vec::new(), 0);
        for &count in counts {
            let row = (start..start + count).chain(std::iter::repeat(options));
            places.extend(row.take(longest).map(|place| place as i64));
            start += count;
        }
        let (last_column, filling) = (self.list(&[0, 0, 0, 1]), self.scalar(f32::NEG_INFINITY));
        let padded = self.apply("Pad", &[logits, &last_column, &filling]);
        let places = self.int64s("options", &places);
        let spread = self.apply_with("Gather", &[&padded, &places], &[("axis", 1)]);
        self.reshape(&spread, &[longest])
    }

    fn numbers(&mut self, export: &Export, bounds: &Bounds, scores: &str, noise: &str) -> String {
        let mut units = String::from(scores);
        if let Some(deviations) = export.deviations() {
            let deviations = self.vector("deviations", deviations.iter().copied());
            let normal = self.normal_quantile(noise);
            let offsets = self.apply("Mul", &[&normal, &deviations]);
            units = self.apply("Add", &[scores, &offsets]);
        }
        if export.squashes() {
            units = self.apply("Tanh", &[&units]);
        }
        self.place(&units, bounds)
    }

    /// The nearest int64; of two, the even one.
    pub fn round(&mut self, values: &str) -> String {
        // Casting a float beyond the range of int64 is undefined.
        let lowest = self.scalar(i64::MIN as f32);
        let highest = self.scalar((i64::MAX as f32).next_down());
        let castable = self.clamp(values, &lowest, &highest);
        let whole = self.apply("Round", &[&castable]);
        self.cast(&whole, proto::INT64)
    }

    fn first_highest(&mut self, values: &str) -> String {
        self.apply_with("ArgMax", &[values], &[("axis", 1), ("keepdims", 0)])
    }

    fn sample(&mut self, scores: &str, noise: &str) -> String {
        let (zero, lowest_gap) = (self.scalar(0.0), self.scalar(LOWEST_GAP));
        let highest = self.row_maxima(scores);
        let gaps = self.apply("Sub", &[scores, &highest]);
        let has_odds = self.apply("Greater", &[&gaps, &lowest_gap]);
        let powers = self.apply("Exp", &[&gaps]);
        let odds = self.apply("Where", &[&has_odds, &powers, &zero]);
        let action_axis = self.int64("action_axis", 1);
        let sums = self.apply("CumSum", &[&odds, &action_axis]);
        // `ReduceSum` may add in another order, and so differ from the last sum.
        let total = self.row_maxima(&sums);

        let noise = self.reshape(noise, &[1]);
        let share = self.raise(&noise, &zero);
        let threshold = self.apply("Mul", &[&share, &total]);
        let exceeds = self.apply("Greater", &[&sums, &threshold]);
        // No sum exceeds the threshold of a noise of 1.
        let is_complete = self.apply("Equal", &[&sums, &total]);
        let is_reached = self.apply("Or", &[&exceeds, &is_complete]);
        let marks = self.cast(&is_reached, proto::FLOAT);
        self.first_highest(&marks)
    }

    fn normal_quantile(&mut self, noise: &str) -> String {
        let [zero, half, one, edge, least, shift] =
            [0.0, 0.5, 1.0, CENTRE_EDGE, LEAST_TAIL, TAIL_SHIFT].map(|value| self.scalar(value));
        // Both branches are computed for every noise, so both must stay finite.
        let noise = self.clamp(noise, &zero, &one);
        let offset = self.apply("Sub", &[&noise, &half]);
        let square = self.apply("Mul", &[&offset, &offset]);
        let remainder = self.apply("Sub", &[&edge, &square]);
        let remainder = self.apply("Relu", &[&remainder]);
        let slope = self.ratio(&CENTRE, &remainder);
        let central = self.apply("Mul", &[&offset, &slope]);

        let complement = self.apply("Sub", &[&one, &noise]);
        let tail = self.apply("Min", &[&noise, &complement]);
        let tail = self.apply("Max", &[&tail, &least]);
        let depth =
            ["Log", "Neg", "Sqrt"].iter().fold(tail, |x, operator| self.apply(operator, &[&x]));
        let shifted = self.apply("Sub", &[&depth, &shift]);
        let size = self.ratio(&TAIL, &shifted);
        let sign = self.apply("Sign", &[&offset]);
        let outer = self.apply("Mul", &[&sign, &size]);

        let is_outer = self.apply("Greater", &[&square, &edge]);
        self.apply("Where", &[&is_outer, &outer, &central])
    }

    fn ratio(&mut self, ratio: &Ratio, x: &str) -> String {
        let [above, below] = [ratio.numerator, ratio.denominator].map(|terms| {
            let first = self.scalar(terms[0]);
            terms[1..].iter().fold(first, |sum, &term| {
                let (product, term) = (self.apply("Mul", &[&sum, x]), self.scalar(term));
                self.apply("Add", &[&product, &term])
            })
        });
        self.apply("Div", &[&above, &below])
    }

    fn place(&mut self, units: &str, bounds: &Bounds) -> String {
        let centre = self.vector("centre", bounds.scales().map(|[centre, _]| centre));
        let reach = self.vector("reach", bounds.scales().map(|[_, reach]| reach));
        let low = self.vector("low", bounds.low.iter().copied());
        let high = self.vector("high", bounds.high.iter().copied());

        let offsets = self.apply("Mul", &[units, &reach]);
        let placed = self.apply("Add", &[&offsets, &centre]);
        self.clamp(&placed, &low, &high)
    }
}
