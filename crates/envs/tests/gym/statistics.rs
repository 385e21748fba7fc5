//! The running statistics of wrappers.

use bellows_envs::gym::Launch;
use bellows_envs::{Seed, VecEnv};

use crate::playing::{Player, probe, random_play};

const LEARNERS: [(&str, &str); 5] = [
    ("SelfScaling", "SelfScaling"),
    ("normalized", "NormalizeObservation"),
    ("Welford", "Welford"),
    ("Peak", "Peak"),
    ("InLists", "InLists"),
];

#[test]
#[ignore = "needs Python with Gymnasium"]
fn statistics_are_read_set_in_another_process_frozen_and_restored() {
    for (name, holder) in LEARNERS {
        let launch = probe("wrappers", name);
        let mut trained = launch.start().unwrap();
        assert_eq!(trained.statistics(0), Ok(None));
        let cold = random_play(&mut trained, 0, 100);
        let learned = trained.statistics(0).unwrap().unwrap();
        assert_eq!(learned.holders, [holder]);
        assert!(!learned.values.contains("resets"));

        let mut fresh = Launch { seed: Seed(1), ..launch }.start().unwrap();
        fresh.set_statistics(0, Some(&learned), true).unwrap();
        assert_eq!(fresh.statistics(0).unwrap().as_ref(), Some(&learned));
        let frozen = random_play(&mut fresh, 0, 100);
        assert_ne!(frozen, cold, "{name}");
        assert_eq!(random_play(&mut fresh, 0, 100), frozen, "{name}");

        // Learning goes on as in the copy that was left alone.
        fresh.set_statistics(0, Some(&learned), false).unwrap();
        assert_eq!(random_play(&mut fresh, 1, 100), random_play(&mut trained, 1, 100), "{name}");
        assert_ne!(fresh.statistics(0).unwrap().unwrap(), learned);

        trained.set_statistics(0, None, false).unwrap();
        assert_eq!(random_play(&mut trained, 0, 100), cold, "{name}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn gymnasium_s_wrapper_learns_nothing_while_frozen() {
    let mut envs = probe("wrappers", "normalized").start().unwrap();
    random_play(&mut envs, 0, 20);
    let learned = envs.statistics(0).unwrap().unwrap();
    envs.set_statistics(0, Some(&learned), true).unwrap();
    random_play(&mut envs, 1, 20);
    assert_eq!(envs.statistics(0), Ok(Some(learned)));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn ordinary_wrappers_and_the_environment_s_own_state_are_no_statistics() {
    for name in ["cartpole", "ordinary", "Market", "Bookkeeper"] {
        let mut envs = probe("wrappers", name).start().unwrap();
        random_play(&mut envs, 0, 50);
        assert_eq!(envs.statistics(0), Ok(None), "{name}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn freezing_does_not_stop_a_walk_through_the_data() {
    let mut player = Player::start(&probe("wrappers", "Market"));
    player.envs.set_statistics(0, None, true).unwrap();
    let days = [0, 1, 2].map(|seed| {
        player.reset(seed);
        player.reward(0)
    });
    assert_eq!(days, [3.0, 4.0, 5.0]);
}
