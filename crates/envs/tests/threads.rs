//! Batches of copies on other threads than the one that made them.

use bellows_envs::{Collector, Factory, MakeEnv, SyncVecEnv, VecEnv, VecRunner, gym::GymVecEnv};

#[test]
fn batches_and_their_makers_are_send() {
    fn is_send<T: Send>() {}
    is_send::<Box<dyn VecEnv>>();
    is_send::<SyncVecEnv<'_>>();
    is_send::<GymVecEnv>();
    is_send::<VecRunner>();
    is_send::<Collector<'_>>();
    is_send::<MakeEnv<'_>>();
    is_send::<Factory>();
}
