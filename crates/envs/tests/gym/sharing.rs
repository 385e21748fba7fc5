//! Which copies share a process, and that it changes nothing.

use std::time::Duration;

use bellows_envs::gym::{Launch, Sharing};
use bellows_envs::{Extent, RandomPlay, Seed, VecEnv};
use serde_json::json;

use crate::playing::{assert_refused, probe, with_kwargs};

/// Checks the verdict, and that three copies play alike on any number of cores.
#[track_caller]
fn assert_shares(name: &str, sharing: Sharing) {
    let launch = probe("neighbours", name);
    assert_eq!(launch.probe(launch.start().unwrap()), Ok(sharing));
    let [one, two, three] = [1, 2, 3].map(|cores| {
        let mut envs = Launch { count: 3, cores, ..launch.clone() }.start().unwrap();
        let processes = if sharing == Sharing::Safe { cores } else { 3 };
        assert_eq!((envs.count(), envs.processes()), (3, processes));
        let extent = Extent { steps: 30, time: Duration::MAX };
        let plays = RandomPlay::together(&mut envs, [5, 6, 7].map(Seed), extent).unwrap();
        plays.map(|play| (play.info.clone(), play))
    });
    assert_eq!([&one, &two], [&three; 2]);
    assert_ne!(one[0], one[1]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn copies_that_keep_apart_share_and_bear_no_trace_of_the_probe() {
    assert_shares("Ages", Sharing::Safe);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_simulator_in_the_module_is_not_shared() {
    assert_shares("OneSimulator", Sharing::Disturbed);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_global_generator_is_not_shared() {
    assert_shares("GlobalNoise", Sharing::Disturbed);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_process_that_can_build_only_one_copy_holds_only_one() {
    assert_shares("OneLicence", Sharing::Disturbed);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn simulators_that_sleep_do_so_side_by_side() {
    assert_shares("Sleeps", Sharing::Slow);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn copies_that_do_not_repeat_themselves_are_kept_apart() {
    assert_shares("Remembers", Sharing::Unrepeatable);
    let many = Launch { count: 129, ..probe("neighbours", "Remembers") };
    assert_refused(&many, &["`env.count` may then be at most 128"]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_lock_file_allows_one_copy_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let kwargs = json!({ "path": folder.path().join("lock") });
    let launch = with_kwargs(probe("neighbours", "Locks"), kwargs);
    for cores in [1, 2] {
        let parts = ["one copy was built, but not another: BlockingIOError", "`env.count` = 1"];
        assert_refused(&Launch { count: 2, cores, ..launch.clone() }, &parts);
    }
    assert_eq!(launch.probe(launch.start().unwrap()), Ok(Sharing::Disturbed));
}
