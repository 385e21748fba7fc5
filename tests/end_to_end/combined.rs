//! Fields, a picture, masks, several choices, frames and memory at once: learned, killed and exported.

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

use bellows::{
    Ppo, Training,
    envs::{
        Batch, Env, Field, Purpose, Record, Runner, Seed, Space, Spec, Status, Step, Stream, Value,
    },
    models::Backend,
    rand::RngExt,
    runs::checkpoint,
};

use crate::{Desk, eventually, export::plain, harness};

/// Names the folder of the copy of this test that is there to be killed.
const VICTIM: &str = "BELLOWS_TEST_VICTIM";

/// Each of three steps pays for the dock that is lit. The last also pays for the bay on a label
/// that only the first shows. One dock is always shut.
struct Warehouse {
    seen: Record,
    time: usize,
    bay: usize,
    lit: usize,
}

impl Warehouse {
    fn fields() -> Vec<Field> {
        vec![Field::bytes("camera", &[3, 8, 8]), Field::category("label", 3), Field::mask(5)]
    }

    fn new() -> Self {
        Self { seen: Record::new(&Self::fields()), time: 0, bay: 0, lit: 0 }
    }

    fn show(&mut self, stream: &mut Stream) {
        self.lit = stream.random_range(0..3);
        self.seen.bytes_mut("camera").fill(0);
        self.seen.bytes_mut("camera")[64 * self.lit + 8 * stream.random_range(0..8)..][..8]
            .fill(200);
        self.seen.integers_mut("label")[0] = if self.time == 0 { 1 + self.bay as i64 } else { 0 };
        self.seen.bytes_mut(Field::MASK).fill(1);
        self.seen.bytes_mut(Field::MASK)[(self.lit + stream.random_range(1..3)) % 3] = 0;
    }
}

impl Env for Warehouse {
    fn spec(&self) -> Spec {
        Spec {
            observations: Space::Fields(Self::fields()),
            actions: Space::multi_discrete(&[3, 2]),
            step_limit: 3,
        }
    }

    fn reset(&mut self, stream: &mut Stream) {
        (self.time, self.bay) = (0, stream.random_range(0..2));
        self.show(stream);
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        let [dock, bay] = [0, 1].map(|choice| action.vector()[choice] as usize);
        self.time += 1;
        let reward = f64::from(dock == self.lit) + f64::from(self.time == 3 && bay == self.bay);
        self.show(stream);
        Step { reward, status: Status::terminated_if(self.time == 3) }
    }

    fn observation(&self) -> Value<'_> {
        self.seen.value()
    }
}

/// Two frames fall one short of the label, so the task needs memory too.
fn training() -> Training {
    let settings =
        Ppo { memory: 16, rollout_size: 500, epochs: 4, learning_rate: 0.002, ..Ppo::default() };
    let training = bellows::train(settings, Warehouse::new).steps(16_000).backend(Backend::cpu());
    training
        .set("frames", 2)
        .set("env.count", 3)
        .set("eval.play", "greedy")
        .set("checkpoint.seconds", 0.05)
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn it_learns_survives_a_kill_and_exports() {
    if let Some(folder) = env::var_os(VICTIM) {
        return drop(training().out(folder).run().unwrap());
    }
    let desk = Desk::new();
    let unbroken = training().out(desk.path("unbroken")).run().unwrap();
    assert!(unbroken.summary().eval.as_ref().unwrap().score.mean >= 3.95);

    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "combined::it_learns_survives_a_kill_and_exports"]);
    let mut victim = command.env(VICTIM, desk.path("run")).stdout(Stdio::null()).spawn().unwrap();
    assert!(eventually(|| checkpoint::FILES
        .iter()
        .any(|name| desk.path("run").join(name).exists())));
    victim.kill().unwrap();
    victim.wait().unwrap();
    assert!(!desk.path("run/summary.json").exists(), "the kill came too late");
    let mut policy = training().resume(desk.path("run")).unwrap().policy();
    desk.assert_same_run("run", "unbroken");

    let mut runner =
        Runner::start(Box::new(Warehouse::new()), Seed(9).stream(Purpose::Test(0))).unwrap();
    let mut own = Batch::new(&policy.actions());
    let episodes = Vec::from_iter((0..100).map(|_| {
        let mut episode = Batch::new(&policy.observations());
        policy.reset();
        runner.reset().unwrap();
        while runner.status() == Status::Running {
            let action = policy.action(runner.observation()).unwrap();
            episode.push(runner.observation());
            own.push(action.value());
            runner.step(action.value()).unwrap();
        }
        plain(&episode)
    }));
    let exported = |format: &str, name: &str| {
        desk.run(&format!("export run --format {format} --out {name}"), 0);
        desk.path(name)
    };
    for (run, file) in [
        (
            harness::run_rust_episodes as fn(&Path, &[harness::Batch], _) -> _,
            exported("rust", "policy.rs"),
        ),
        (harness::run_c_episodes, exported("c", "policy.h")),
    ] {
        let outcome = run(&file, &episodes, &[]);
        assert!(outcome.self_test && outcome.actions == plain(&own), "{}", file.display());
    }
    assert!(
        harness::run_onnx_episodes(&exported("onnx", "policy.onnx"), &episodes, &[]) == plain(&own)
    );
}
