//! One seed, and a separate random stream for each use of it.

use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

/// A random generator that gives the same numbers on every platform, and serialises.
pub type Stream = rand::rngs::Xoshiro256PlusPlus;

/// The number that a whole run follows from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

/// What a stream is for. Drawing more for one purpose never moves another's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Initial weights.
    Weights,
    /// Exploratory actions and the breaking of ties.
    Exploration,
    /// Choosing experience to learn from.
    Replay,
    /// The training environment with this index.
    Training(u64),
    /// The validation episode with this index.
    Validation(u64),
    /// The test episode with this index.
    Test(u64),
    /// What an environment draws as it is built, which is the same in every copy.
    Construction,
}

impl Seed {
    /// The stream for `purpose`, from its start.
    pub fn stream(self, purpose: Purpose) -> Stream {
        // Stored runs repeat only while these tags keep their numbers.
        let key = match purpose {
            Purpose::Weights => [1, 0],
            Purpose::Exploration => [2, 0],
            Purpose::Replay => [3, 0],
            Purpose::Training(index) => [4, index],
            Purpose::Validation(index) => [5, index],
            Purpose::Test(index) => [6, index],
            Purpose::Construction => [7, 0],
        };
        // Hashing between the parts keeps seed 0's second environment from being seed 1's first.
        key.into_iter().fold(Stream::seed_from_u64(self.0), |mut parent, part| {
            Stream::seed_from_u64(parent.next_u64() ^ part)
        })
    }
}
