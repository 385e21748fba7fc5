//! The space that a search draws its trials from, by a tree-structured Parzen estimator.

use bellows_envs::Stream;
use toml::Value;
use tpe::TpeOptimizer;

use super::arms::{split_key, split_values};
use crate::{config::value, error::Error};

/// A range whose ends differ by this factor or more is searched on a logarithmic scale.
const WIDE: f64 = 10.0;

/// One setting to search. The sampler sees it as one number, its position.
pub struct Dimension {
    pub key: String,
    values: Values,
}

enum Values {
    Choice(Vec<Value>),
    Range { low: f64, high: f64, is_whole: bool },
}

impl Dimension {
    /// From `KEY=V1,V2` or `KEY=LOW..HIGH`. `settings` say which are whole numbers.
    pub fn parse(text: &str, settings: &[(String, Value)]) -> Result<Self, Error> {
        let (key, text) = split_key(text)?;
        if ["algo", "preset", "env.id"].contains(&key) {
            return Err(Error::request(format_args!("a search cannot vary `{key}`; a study can")));
        }
        let number = |text: &str| {
            let value = value::parse(text);
            value.as_float().or(value.as_integer().map(|number| number as f64))
        };
        let values =
            match text.split_once("..").and_then(|(low, high)| number(low).zip(number(high))) {
                Some((low, high)) if low < high && (high - low).is_finite() => {
                    let is_whole = settings
                        .iter()
                        .any(|(own, model)| own == key && (model.is_integer() || model.is_array()));
                    Values::Range { low, high, is_whole }
                }
                Some(_) => {
                    return Err(Error::request(format_args!(
                        "the range of `{key}` must be finite and rising"
                    )));
                }
                None => Values::Choice(split_values(key, text)?),
            };
        Ok(Self { key: key.into(), values })
    }

    /// Positions whose values bound all others.
    pub fn extremes(&self) -> Vec<f64> {
        match &self.values {
            Values::Choice(choices) => (0..choices.len()).map(|index| index as f64).collect(),
            Values::Range { .. } => vec![0.0, 1.0],
        }
    }

    pub fn value(&self, position: f64) -> Value {
        match self.values {
            Values::Choice(ref choices) => choices[position as usize].clone(),
            Values::Range { low, high, is_whole } => {
                let is_wide = low > 0.0 && high / low >= WIDE;
                let exact = if is_wide {
                    low * (high / low).powf(position)
                } else {
                    low + (high - low) * position
                };
                // More digits would be noise in a file that people read.
                let digits = (2.0 + (exact.abs() / (high - low)).log10().ceil().max(0.0)) as usize;
                let rounded =
                    format!("{exact:.digits$e}").parse().unwrap_or(exact).clamp(low, high);
                if is_whole { Value::Integer(rounded.round() as i64) } else { rounded.into() }
            }
        }
    }

    /// A position to try, given earlier ones from the best to the worst.
    pub fn suggest(&self, ranked: impl Iterator<Item = f64>, stream: &mut Stream) -> f64 {
        let (estimator, range) = match &self.values {
            Values::Choice(choices) => {
                (tpe::histogram_estimator(), tpe::categorical_range(choices.len()))
            }
            Values::Range { .. } => (tpe::parzen_estimator(), tpe::range(0.0, 1.0)),
        };
        let mut sampler = TpeOptimizer::new(estimator, range.expect("the range is not empty"));
        for (rank, position) in ranked.enumerate() {
            sampler.tell(position, rank as f64).expect("the sampler suggested that position");
        }
        sampler.ask(stream).expect("the estimators cannot fail")
    }

    /// A position drawn evenly, from a share between 0 and 1.
    pub fn at(&self, share: f64) -> f64 {
        match &self.values {
            Values::Choice(choices) => (share * choices.len() as f64).floor(),
            Values::Range { .. } => share,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_ranges_are_logarithmic_and_counts_are_whole() {
        let settings = [("n".to_owned(), Value::Integer(1))];
        let middle = |text| Dimension::parse(text, &settings).unwrap().value(0.5).to_string();
        let found = ["x=1e-4..1e-2", "x=0.98..0.999", "x=-1..2", "n=1..1000", "n=2..5", "x=a,b"]
            .map(middle);
        assert_eq!(found, ["0.001", "0.9895", "0.5", "32", "4", "\"a\""]);
    }
}
