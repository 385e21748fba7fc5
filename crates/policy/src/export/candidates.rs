//! Observations that are spread over what a policy reads, from which its examples are chosen.

use bellows_envs::{Batch, Field, FieldKind, Record};

use super::{Export, inputs::Part, shape::Space};
use crate::{Body, Cells, Table};

const CANDIDATES: usize = 64;

/// Multiples of the golden ratio spread evenly from 0 to 1, however many are taken.
struct Spread(u32);

impl Spread {
    fn between(&mut self, [low, high]: [f32; 2]) -> f32 {
        self.0 += 1;
        low + (high - low) * (f64::from(self.0) * 0.618_033_988_749_895).fract() as f32
    }

    fn below(&mut self, count: usize) -> usize {
        (self.between([0.0, count as f32]) as usize).min(count - 1)
    }
}

impl Export<'_> {
    /// Single observations, as the export reads them.
    pub(super) fn candidates(&self) -> Batch {
        let (mut spread, parts) = (Spread(0), self.parts());
        match self.observations() {
            Space::Discrete(count) => {
                let wanted = self.state_size().map_or(CANDIDATES.min(count), |_| CANDIDATES);
                Batch::Indices((0..wanted).map(|_| spread.below(count)).collect())
            }
            Space::Vector(size) => {
                let inputs = parts[0].latest.clone().cycle().take(CANDIDATES * size);
                let values = inputs.map(|input| spread.between(self.range(input))).collect();
                Batch::Vectors { size, values }
            }
            Space::Fields(fields) => {
                let mut batch = Batch::new(&bellows_envs::Space::Fields(fields.into()));
                let mut record = Record::new(fields);
                for _ in 0..CANDIDATES {
                    parts.iter().for_each(|part| self.fill(&mut record, part, &mut spread));
                    if self.mask().is_some() {
                        self.fill_mask(record.bytes_mut(Field::MASK), &mut spread);
                    }
                    batch.push(record.value());
                }
                batch
            }
        }
    }

    /// The extent of a table's axis, or a deviation either side of a network's mean.
    fn range(&self, input: usize) -> [f32; 2] {
        match &self.policy.body {
            Body::Table(Table {
                cells: Cells::Grid(axes) | Cells::Fields { axes, .. }, ..
            }) => {
                let axis = axes[input];
                [axis.low, axis.low + axis.width * axis.bins as f32]
            }
            Body::Network { encoding, .. } => {
                let scale = encoding.input_scale().expect("numbers are scaled");
                [-1.0, 1.0].map(|side| scale.mean[input] + side * scale.std[input])
            }
            Body::Table(_) => unreachable!("an index has no range"),
        }
    }

    fn fill(&self, record: &mut Record, part: &Part, spread: &mut Spread) {
        let (name, mut inputs) = (&part.field.name, part.latest.clone());
        let mut number = |least: f32| {
            let [low, high] = self.range(inputs.next().expect("each number is an input"));
            spread.between([low.max(least), high])
        };
        match &part.field.kind {
            FieldKind::Floats => record.floats_mut(name).fill_with(|| number(f32::MIN)),
            FieldKind::Bytes | FieldKind::Mask => {
                record.bytes_mut(name).fill_with(|| number(0.0).round() as u8);
            }
            FieldKind::Integers => {
                record.integers_mut(name).fill_with(|| number(f32::MIN).round() as i64);
            }
            FieldKind::Categories(counts) => {
                for (category, &count) in record.integers_mut(name).iter_mut().zip(counts) {
                    *category = spread.below(count) as i64;
                }
            }
        }
    }

    /// Allows about half the options, and at least one of each choice.
    fn fill_mask(&self, mut mask: &mut [u8], spread: &mut Spread) {
        for count in self.choices() {
            let own = mask.split_off_mut(..count).expect("the mask covers each choice");
            own.fill_with(|| u8::from(spread.below(3) == 0));
            own[spread.below(count)] = 1;
        }
    }
}
