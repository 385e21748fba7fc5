//! What an environment prints.

use bellows_envs::Value;

use crate::playing::{Player, probe};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn printing_and_reading_leave_the_link_alone() {
    let mut player = Player::start(&probe("noisy", "Noisy"));
    for _ in 0..3 {
        assert_eq!((player.reward(0), player.observation()), (0.0, Value::Index(1)));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn prints_reach_the_file_from_the_import_to_the_close_and_silence_makes_none() {
    let folder = tempfile::tempdir().unwrap();
    let said = "printed at import\nwritten at import\nstep 1\nclosed\n";
    for (file, name, expected) in [("noisy", "Chatty", Some(said)), ("probe", "Probe", None)] {
        let (launch, path) = (probe(file, name), folder.path().join(name));
        let mut player = Player::start(&launch);
        launch.output.send_to(path.clone());
        player.reward(1);
        drop(player);
        assert_eq!(std::fs::read_to_string(path).ok().as_deref(), expected);
    }
}
