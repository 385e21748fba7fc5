//! Full disks, damaged files and diverging runs.

use std::{fs, process::Command};

use crate::{Desk, assert_contains, expect_status};

const LATEST: &str = "run/checkpoint.bin";
const PREVIOUS: &str = "run/checkpoint.previous.bin";
const TRAIN: &str = "train dqn --set hidden=8 --set eval.every=200";

type Damage = fn(&Desk, &mut Vec<u8>);

/// A run with two checkpoints, beside the run that it should become.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.json(&format!("{TRAIN} --steps 900 --out whole"));
    desk.json(&format!("{TRAIN} --steps 300 --out run"));
    desk.json("resume run --steps 600");
    desk
}

#[test]
fn a_damaged_checkpoint_falls_back_to_the_previous_one_and_says_so() {
    let damages: [(Damage, &str); 5] = [
        (|_, bytes| bytes.truncate(bytes.len() / 2), "cut short"),
        (|_, bytes| bytes.clear(), "cut short"),
        (|_, bytes| bytes[999] ^= 4, "checksum"),
        (|desk, bytes| *bytes = desk.read("run/policy.safetensors"), "not a Bellows checkpoint"),
        (
            |desk, bytes| {
                desk.json(&format!("{TRAIN} --steps 99 --seed 3 --out other"));
                *bytes = desk.read("other/checkpoint.bin");
            },
            "`seed` = 3",
        ),
    ];
    for (damage, cause) in damages {
        let desk = desk();
        let mut bytes = desk.read(LATEST);
        damage(&desk, &mut bytes);
        let previous = desk.read(PREVIOUS);
        [LATEST, PREVIOUS].into_iter().for_each(|name| desk.write(name, &bytes));
        let before = desk.snapshot("run");
        assert_contains(&desk.refusal("resume run --steps 900"), cause);
        assert!(desk.snapshot("run") == before);

        desk.write(PREVIOUS, &previous);
        let (_, stderr) = desk.run("resume run --steps 900", 0);
        [cause, "Falling back to the previous checkpoint", "from step 300"]
            .into_iter()
            .for_each(|part| assert_contains(&stderr, part));
        desk.assert_same_training("run", "whole");
        assert!(desk.read(PREVIOUS) == previous, "the damaged one did not take its place");
    }
}

#[test]
fn a_newer_checkpoint_or_changed_settings_are_refused_and_nothing_changes() {
    let desk = desk();
    let config = desk.text("run/config.toml");
    desk.write("run/config.toml", config.replace("gamma = 0.995", "gamma = 0.5"));
    assert_contains(&desk.refusal("resume run --steps 900"), "`gamma` = 0.995");
    desk.write("run/config.toml", config);

    let mut bytes = desk.read(LATEST);
    bytes[20] = 3;
    let checksum = crc32c::crc32c(&bytes[20..]).to_le_bytes();
    bytes[16..20].copy_from_slice(&checksum);
    desk.write(LATEST, bytes);
    let before = desk.snapshot("run");
    assert_contains(&desk.refusal("resume run --steps 900"), "format 3, from a newer Bellows");
    assert!(desk.snapshot("run") == before);
}

#[test]
fn logs_that_were_saved_again_are_cut_right_and_lost_rows_are_noticed() {
    let desk = desk();
    let episodes = desk.text("run/episodes.csv");
    desk.write("run/episodes.csv", "episode,step,return,length\n");
    assert_contains(&desk.refusal("resume run --steps 900"), "episodes.csv: it has lost rows");

    desk.write(
        "run/episodes.csv",
        format!("\u{feff}{}99,half a row", episodes.replace('\n', "\r\n")),
    );
    desk.json("resume run --steps 900");
    assert_eq!(
        desk.text("run/episodes.csv").replace(['\r', '\u{feff}'], ""),
        desk.text("whole/episodes.csv")
    );
}

#[test]
fn a_lost_row_is_noticed_even_when_a_later_one_makes_up_the_count() {
    let desk = desk();
    desk.json("resume run --steps 605");
    let metrics = desk.text("run/metrics.csv");
    let rows = metrics.lines().enumerate().filter(|(number, _)| *number != 9);
    desk.write("run/metrics.csv", String::from_iter(rows.map(|(_, row)| format!("{row}\n"))));
    let before = desk.snapshot("run");
    assert_contains(&desk.refusal("resume run --steps 900"), "metrics.csv: it has lost rows");
    assert!(desk.snapshot("run") == before);
}

#[test]
fn a_damaged_or_missing_policy_is_written_again_from_the_checkpoint() {
    let desk = desk();
    let before = desk.files("run");
    desk.write("run/policy.safetensors", &before[0][..99]);
    assert_contains(&desk.run("resume run", 0).1, "written again from the checkpoint");
    assert!(desk.files("run") == before);
    fs::remove_file(desk.path("run/last.safetensors")).unwrap();
    desk.json("resume run");
    assert!(desk.files("run") == before);
}

#[test]
fn the_policies_are_saved_even_if_the_checkpoint_cannot_be() {
    let desk = Desk::new();
    let line = "train dqn --set hidden=8 --set eval.every=0";
    desk.json(&format!("{line} --steps 900 --out whole"));
    desk.json(&format!("{line} --steps 300 --out run"));
    fs::create_dir(desk.path("run/checkpoint.bin.partial")).unwrap();
    assert_contains(&desk.run("resume run --steps 900", 1).1, "cannot write run/checkpoint.bin");
    assert!(desk.files("run")[..2] == desk.files("whole")[..2]);
}

#[test]
fn a_full_disk_at_any_file_is_an_error_that_loses_nothing() {
    let outputs = [
        "checkpoint.bin",
        "last.safetensors",
        "policy.safetensors",
        "test.csv",
        "report.html",
        "summary.json",
        "config.toml",
    ];
    for name in outputs.into_iter().filter(|_| cfg!(target_os = "linux")) {
        let desk = desk();
        std::os::unix::fs::symlink("/dev/full", desk.path(&format!("run/{name}.partial"))).unwrap();
        let (_, stderr) = desk.run("resume run --steps 900", 1);
        assert_contains(&stderr, &format!("cannot write run/{name}: No space left"));
        desk.json("eval run");
        desk.json("resume run --steps 900");
        desk.assert_same_training("run", "whole");
    }
}

#[test]
fn logs_that_outgrow_a_quota_end_the_run_and_it_resumes() {
    let (desk, line) =
        (Desk::new(), "train q-learning --episodes 3000 --set checkpoint.seconds=0.001");
    let train = desk.command(&format!("{line} --out run"));
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "ulimit -f 100; exec \"$@\"", "sh"])
        .arg(train.get_program())
        .args(train.get_args());
    let (_, stderr) = expect_status(limited.current_dir(desk.path("")).output().unwrap(), 1);
    assert_contains(&stderr, "cannot write the logs in run: File too large");

    desk.json("resume run");
    desk.json(&format!("{line} --out whole"));
    desk.assert_same_run("run", "whole");
}

#[test]
fn a_folder_that_cannot_be_written_is_an_error() {
    let desk = desk();
    desk.write("file", "");
    assert_contains(&desk.run("train dqn --out file/run", 1).1, "cannot create file/run");

    // Permissions would not stop a superuser.
    fs::remove_file(desk.path("run/lock")).unwrap();
    fs::create_dir(desk.path("run/lock")).unwrap();
    let before = desk.snapshot("run");
    assert_contains(&desk.run("resume run --steps 900", 1).1, "cannot write in run");
    assert!(desk.snapshot("run") == before);
}

#[test]
fn a_run_that_diverges_names_the_step_and_keeps_its_last_good_policy() {
    let desk = Desk::new();
    let (_, stderr) = desk.run("train q-network --env cartpole --set learning_rate=1 --set input.std=1e-3,1e-3,1e-3,1e-3 --out run", 1);
    ["at step ", "diverged", "lower `learning_rate`", "last good policy, of step "]
        .into_iter()
        .for_each(|part| assert_contains(&stderr, part));
    assert_eq!(desk.json("eval run")["episodes"], 100);
    assert_contains(&desk.text("run/summary.json"), "\"ending\": \"failed\"");
    assert_eq!(
        desk.run("resume run", 1).1.lines().last(),
        stderr.lines().last(),
        "it diverges again"
    );
}

#[test]
fn a_huge_file_is_refused_without_being_read() {
    let desk = desk();
    for (name, line, cause) in [
        ("run/policy.safetensors", "eval run", "at most 1024 MiB"),
        ("map", "train q-learning --set env.map=map", "at most 4 MiB"),
    ] {
        fs::File::create(desk.path(name)).unwrap().set_len(1 << 40).unwrap();
        assert_contains(&desk.refusal(line), cause);
    }
}
