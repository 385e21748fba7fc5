//! Experience replay (Lin, 1992), of n-step returns.

use std::ops::Range;

use bellows_envs::{Batch, Spec, Stream, Transition};
use bellows_models::{HostBatch, HostVec, Stored};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{
    Moments,
    frame_pool::FramePool,
    n_step::{Experience, NStep},
    slot,
};
use crate::{Encoding, Fault, Masks, SettingError, inputs, limits};

/// So many experiences show how much memory their frames will take.
const TELLING_EXPERIENCES: Range<usize> = 1000..2000;

/// Experiences, a row each, as networks read them.
pub struct Minibatch {
    /// Encoded.
    pub observations: HostBatch,
    /// As they were taken.
    pub actions: HostBatch,
    /// The discounted sum over up to n steps, in the replay's [unit](Replay::reward_unit).
    pub rewards: HostVec,
    /// What the value of `next` counts for: zero if it is terminal.
    pub discounts: HostVec,
    /// The observation after those steps, encoded.
    pub next: HostBatch,
    /// The actions that are allowed there.
    pub next_masks: Masks,
}

/// The latest `capacity` experiences. It takes memory only as it fills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    capacity: usize,
    cursor: usize,
    observations: Batch,
    actions: Batch,
    /// Reward and discount.
    returns: Vec<[f32; 2]>,
    next: Batch,
    /// One for each environment seen so far; later ones start as `empty_window`.
    windows: Vec<NStep>,
    empty_window: NStep,
    /// Of all rewards so far, if they are scaled.
    rewards: Option<Moments>,
    /// With one, `observations` and `next` are packed.
    pool: Option<FramePool>,
}

impl Replay {
    /// Checks the settings of the same names.
    pub fn new(
        [replay_size, batch_size, n_step]: [usize; 3],
        gamma: f64,
        spec: &Spec,
    ) -> Result<Self, SettingError> {
        SettingError::unless_in("batch_size", batch_size, 1..=limits::MAX_BATCH)?;
        SettingError::unless_in("gamma", gamma, 0.0..=1.0)?;
        SettingError::unless_in("n_step", n_step, 1..=1000)?;
        SettingError::unless_in("replay_size", replay_size, 1..=100_000_000)?;
        SettingError::unless_holds_batch("replay_size", replay_size, batch_size)?;
        let pool = FramePool::new(&spec.observations);
        let observations = pool.as_ref().map_or(spec.observations.clone(), FramePool::packed_space);
        let stored = Spec { observations, ..spec.clone() };
        let bytes =
            limits::step_bytes(&stored) + pool.as_ref().map_or(0, FramePool::bytes_of_frames);
        limits::buffer("replay_size", replay_size as u64, bytes)?;
        Ok(Self {
            pool,
            capacity: replay_size,
            cursor: 0,
            observations: Batch::new(&stored.observations),
            actions: Batch::new(&spec.actions),
            returns: Vec::new(),
            next: Batch::new(&stored.observations),
            windows: Vec::new(),
            empty_window: NStep::new(n_step, gamma, spec),
            rewards: None,
        })
    }

    /// The same, whose minibatches have rewards of about unit size if that `is_wanted`. It stores
    /// them as they came, so old and new ones always share one scale.
    pub fn with_scaled_rewards(self, is_wanted: bool) -> Self {
        Self { rewards: is_wanted.then(Moments::default), ..self }
    }

    /// What a minibatch's rewards are divided by: the root mean square of all so far, or else 1.
    pub fn reward_unit(&self) -> f32 {
        self.rewards.map_or(1.0, |rewards| rewards.size())
    }

    /// The mean of `values` that were learned from its minibatches, in the task's own units.
    pub fn mean_value(&self, values: &Option<Stored>) -> Result<Option<f64>, Fault> {
        let values = values.clone().map(|values| values.0.try_into_vec_as::<f32>()).transpose()?;
        Ok(values.map(|values| Moments::of(&values).mean * f64::from(self.reward_unit())))
    }

    /// Whether there is nothing to sample yet.
    pub fn is_empty(&self) -> bool {
        self.returns.is_empty()
    }

    /// Whether a round of updates is due after so many `steps`, by the settings of those names.
    /// Fails if the first frames show that a full replay would pass the limit on memory, or once it does.
    #[inline]
    pub fn is_due(
        &self,
        steps: u64,
        [learning_starts, update_every]: [u64; 2],
    ) -> Result<bool, Fault> {
        if let Some(pool) = &self.pool {
            let stored = self.returns.len().max(1);
            let steps = if TELLING_EXPERIENCES.contains(&stored) { self.capacity } else { stored };
            limits::buffer("replay_size", steps as u64, pool.bytes() / stored)?;
        }
        Ok(steps > learning_starts && !self.is_empty() && steps.is_multiple_of(update_every))
    }

    /// Stores each return that `step` completes, and tells `stored` its row.
    pub fn push(&mut self, step: &Transition<'_>, stored: impl FnMut(usize)) {
        self.store(step, false, stored);
    }

    /// [`push`](Self::push) for a step whose action was not the policy's best. The returns of earlier
    /// steps stop short of it (Watkins, 1989), so that they do not pay for exploration.
    pub fn push_exploring(&mut self, step: &Transition<'_>, stored: impl FnMut(usize)) {
        self.store(step, true, stored);
    }

    fn store(&mut self, step: &Transition<'_>, cuts: bool, mut stored: impl FnMut(usize)) {
        self.rewards.iter_mut().for_each(|rewards| rewards.add([step.reward].into_iter()));
        let mut complete = |experience: Experience<'_>| {
            for (all, new) in [
                (&mut self.observations, experience.observation),
                (&mut self.next, experience.next),
            ] {
                let Some(pool) = &mut self.pool else {
                    all.put(self.cursor, new);
                    continue;
                };
                let packed = pool.pack(new);
                if self.cursor < all.len() {
                    pool.release(all.get(self.cursor));
                }
                all.put(self.cursor, packed.value());
            }
            self.actions.put(self.cursor, experience.action);
            *slot(&mut self.returns, self.cursor, || [0.0; 2]) =
                [experience.reward, experience.discount];
            stored(self.cursor);
            self.cursor = (self.cursor + 1) % self.capacity;
        };
        let window = slot(&mut self.windows, step.env, || self.empty_window.clone());
        if cuts {
            window.cut(step.observation, &mut complete);
        }
        window.push(step, complete);
    }

    /// Drops the steps whose returns are not yet complete.
    pub fn abandon_episodes(&mut self) {
        self.windows.clear();
    }

    /// `count` rows, each as likely as any other.
    pub fn sample(&self, count: usize, stream: &mut Stream) -> Vec<usize> {
        (0..count).map(|_| stream.random_range(0..self.returns.len())).collect()
    }

    /// The experiences of these `rows`.
    pub fn minibatch(&self, rows: &[usize], encoding: &Encoding) -> Minibatch {
        let input = |from: &Batch| {
            let Some(pool) = &self.pool else { return inputs::encoded_rows(encoding, from, rows) };
            let whole = Vec::from_iter(rows.iter().map(|&row| pool.unpack(from.get(row))));
            inputs::encoded(encoding, whole.iter().map(|record| record.value()))
        };
        let (returns, scale) =
            (rows.iter().map(|&row| self.returns[row]), self.reward_unit().recip());
        Minibatch {
            observations: input(&self.observations),
            actions: inputs::rows(&self.actions, rows),
            rewards: returns.clone().map(|[reward, _]| reward * scale).collect(),
            discounts: returns.map(|[_, discount]| discount).collect(),
            next: input(&self.next),
            next_masks: Masks::of(rows.iter().map(|&row| self.next.get(row))),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use bellows_envs::{Field, FrameStack, Purpose, Record, Seed, Space, Status};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::testing::{discrete, step};

    #[test]
    fn old_rewards_are_scaled_by_the_size_of_all_so_far() {
        let mut replay =
            Replay::new([9, 1, 1], 0.9, &discrete(1, 1)).unwrap().with_scaled_rewards(true);
        for reward in [0.0, -4000.0, 0.0, 0.0] {
            replay.push(&step(0, 0, reward, 0, Status::Running), |_| ());
        }
        assert_eq!(replay.minibatch(&[0, 1], &Encoding::OneHot(1)).rewards[..], [0.0, -2.0]);
    }

    #[test]
    fn a_return_stops_short_of_an_exploring_action() {
        let mut replay = Replay::new([9, 1, 3], 0.5, &discrete(9, 1)).unwrap();
        replay.push(&step(0, 0, 1.0, 1, Status::Running), |_| ());
        replay.push_exploring(&step(1, 0, -100.0, 2, Status::Running), |_| ());
        replay.push(&step(2, 0, 4.0, 3, Status::Terminated), |_| ());
        assert_eq!(replay.returns, [[1.0, 0.5], [-98.0, 0.0], [4.0, 0.0]]);
        assert_eq!(replay.next, Batch::Indices(vec![1, 3, 3]));
    }

    #[test]
    fn each_frame_is_stored_once_and_comes_back_where_the_replay_wraps() {
        let fields = vec![Field::bytes("", &[8, 8])];
        let (mut seen, single) = (Record::new(&fields), Space::Fields(fields));
        let spec = Spec { observations: single.stacked(4), ..discrete(1, 1) };
        let (mut replay, mut stack) =
            (Replay::new([10, 1, 1], 0.9, &spec).unwrap(), FrameStack::new(&single, 4));
        stack.push(0, seen.value());
        for time in 1..=25 {
            let before = Batch::from(stack.get(0).unwrap());
            seen.bytes_mut("").fill(time);
            let (observation, next) = (before.get(0), stack.push(0, seen.value()));
            replay.push(
                &Transition { observation, next, ..step(0, 0, 0.0, 0, Status::Running) },
                |_| (),
            );
        }
        // The steps to times 16 to 25 show the frames from 12 on.
        assert_eq!(replay.pool.as_ref().unwrap().bytes(), 14 * 64);
        let batch = replay.minibatch(&[4, 5], &Encoding::neutral(&spec.observations));
        let times = |input: &HostBatch| {
            Vec::from_iter(input.vectors().iter().step_by(64).map(|x| (x * 255.0).round() as u8))
        };
        assert_eq!(times(&batch.observations), [21, 22, 23, 24, 12, 13, 14, 15]);
        assert_eq!(times(&batch.next), [22, 23, 24, 25, 13, 14, 15, 16]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_latest_experiences_are_sampled_each_of_them_whole(
            capacity in 1..8_usize, n_step in 1..4_usize, endings in proptest::collection::vec(any::<bool>(), 0..20),
        ) {
            let mut replay = Replay::new([capacity, 1, n_step], 0.0, &discrete(99, 99)).unwrap();
            let (mut stream, mut stored) = (Seed(0).stream(Purpose::Replay), 0_usize);
            for (item, ended) in endings.into_iter().enumerate() {
                replay.push(&step(item, item + 30, item as f64, item + 60, Status::terminated_if(ended)), |_| stored += 1);
                assert!(stored <= item + 1 && (stored + n_step > item + 1) && (!ended || stored == item + 1));
                if replay.is_empty() {
                    continue;
                }
                let batch = replay.minibatch(&replay.sample(200, &mut stream), &Encoding::OneHot(99));
                let [HostBatch::Indices(items), HostBatch::Indices(actions), HostBatch::Indices(next)] = [batch.observations, batch.actions, batch.next] else { panic!() };
                for (row, &item) in items.iter().enumerate() {
                    assert_eq!((actions[row], batch.rewards[row]), (item + 30, item as f32));
                    assert!((item + 60..item + 60 + n_step).contains(&next[row]));
                }
                assert_eq!(BTreeSet::from_iter(items.iter().copied()), (stored.saturating_sub(capacity)..stored).collect());
            }
        }
    }
}
