//! Small tasks whose best action is known, which any sound algorithm learns.

mod tasks;
#[cfg(test)]
mod tests;

use bellows_models::Backend;

use self::tasks::{PROBES, Pupil};
use crate::{
    catalog::{AlgoEntry, Settings},
    config::value,
    error::Error,
};

/// Trains `algorithm` for `steps` on each probe, in each pair of spaces that it claims. Fails with
/// the first that it refuses or does not learn.
///
/// A few thousand steps are enough, for small networks and a high learning rate.
pub fn check<A: Settings>(algorithm: &A, steps: u64) -> Result<(), Error> {
    let (algo, settings) = (AlgoEntry::of::<A>(), value::table(algorithm)?);
    let pupil = Pupil { algo, settings, module: None, device: Backend::cpu().open()?.device };
    PROBES.iter().try_for_each(|probe| {
        [1, 3].into_iter().try_for_each(|count| pupil.learns(probe, count, steps))
    })
}
