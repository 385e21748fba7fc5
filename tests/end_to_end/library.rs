//! The library, held to the command line.

use std::sync::mpsc;

use bellows::{
    Batched, Dqn, Error, Event, Format, Forward, Outcome, Pg, Ppo, QLearning, Registry, Sac, Td3,
    Training,
    burn::{
        self,
        nn::{BatchNorm, BatchNormConfig, Dropout, DropoutConfig, Linear, LinearConfig},
        prelude::*,
    },
    envs::{CartPole, Pendulum, Space, SyncVecEnv, Value},
    models::Backend,
    train,
};

use crate::{Desk, assert_contains};

fn refusal<T>(result: Result<T, Error>) -> String {
    match result.err() {
        Some(Error::Request(message)) => message,
        other => panic!("expected a refusal, found {other:?}"),
    }
}

fn weights(training: Training) -> Vec<f32> {
    training.unsaved().run().unwrap().policy().values().unwrap()
}

#[test]
fn a_run_is_that_of_the_command_line_saved_or_not() {
    let desk = Desk::new();
    let printed = desk.json("train dqn --steps 1500 --seed 3 --set batch_size=16 --out typed");
    let training = || {
        let dqn = Dqn { batch_size: 16, ..Dqn::default() };
        train(dqn, "cartpole").steps(1500).seed(3).backend(Backend::cpu())
    };
    let run = training().out(desk.path("called")).run().unwrap();
    assert!(desk.files("called") == desk.files("typed"));
    assert_eq!(desk.text("called/config.toml"), desk.text("typed/config.toml"));
    assert!(desk.path("called/report.html").exists());

    let mean = run.summary().eval.as_ref().unwrap().score.mean;
    assert_eq!(printed["eval"]["mean"], mean);
    assert_eq!(run.evaluate(100, 3).unwrap().score.mean, mean);
    assert_eq!(weights(training()), run.policy().values().unwrap());

    run.export(Format::Onnx, desk.path("called.onnx")).unwrap();
    desk.command("export typed --format onnx --out typed.onnx").output().unwrap();
    assert!(desk.read("called.onnx") == desk.read("typed.onnx"));
    desk.write("mine.h", "precious");
    assert_contains(&refusal(run.export(Format::C, desk.path("mine.h"))), "not replaced");
}

#[test]
fn a_callback_logs_and_stops_and_the_run_resumes_to_the_same_bits() {
    let desk = Desk::new();
    let training = || train(Dqn::default(), CartPole::default).steps(900).backend(Backend::cpu());
    let (tell, losses) = mpsc::channel();
    let watched = training().out(desk.path("stopped")).callback(move |update| {
        update.metric("loss").into_iter().for_each(|loss| tell.send(loss).unwrap());
        if let Event::Episode(episode, _) = update.event {
            update.log("twice", 2.0 * episode.score);
        }
        if update.progress.steps >= 400 {
            update.stop();
        }
    });
    let stopped = watched.run().unwrap();
    let summary = stopped.summary();
    assert_eq!(
        (summary.ending, summary.steps, summary.eval.is_some()),
        (Outcome::Interrupted, 400, true)
    );
    assert_eq!(losses.iter().count(), 30);
    assert_eq!(desk.text("stopped/info.csv").matches("twice").count() as u64, summary.episodes);

    let other = train(Ppo::default(), CartPole::default).resume(desk.path("stopped"));
    assert_contains(&refusal(other), "it is a run of dqn on rust:CartPole, not ppo");
    assert_contains(&refusal(training().set("gamma", 0.5).resume(desk.path("stopped"))), "`gamma`");
    training().resume(desk.path("stopped")).unwrap();
    training().out(desk.path("whole")).run().unwrap();
    desk.assert_same_learning("stopped", "whole");
    assert_contains(&refusal(training().set("gamma", 0.5).resume(desk.path("whole"))), "`gamma`");
}

#[test]
fn a_wrong_request_names_its_cause_and_writes_nothing() {
    let desk = Desk::new();
    let ppo = || train(Ppo::default(), CartPole::default);
    for (training, cause) in [
        (ppo().set("env.count", 0), "`env.count` must be from 1"),
        (ppo().set("eval.screen_episodes", 0), "`eval.screen_episodes` must be from 1"),
        (ppo().set("gama", 0.9), "did you mean `gamma`?"),
        (ppo().steps(0), "would never end"),
        (ppo().steps(u64::MAX), "`steps`"),
        (ppo().threads(0), "`threads` must be 1 or more"),
        (ppo().vary("gamma=0.5,0.9"), "`vary` is for"),
        (ppo().config(desk.path("none.toml")), "cannot read it"),
        (train(Ppo { gamma: 2.0, ..Ppo::default() }, "cartpole"), "`gamma` must be from 0 to 1"),
        (train(Sac::default(), CartPole::default), "has discrete actions"),
        (
            train(QLearning::default(), CartPole::default).encoder(Noisy::new),
            "does not apply to q-learning",
        ),
    ] {
        assert_contains(&refusal(training.out(desk.path("run")).run()), cause);
        assert!(!desk.path("run").exists());
    }
    let idle = ppo().steps(10).unsaved().run().unwrap();
    assert_contains(&idle.warnings()[0], "nothing was learned");
}

#[test]
fn a_batched_simulator_learns_as_its_single_copies_do() {
    let ppo = || Ppo { rollout_size: 128, ..Ppo::default() };
    let batched = Batched(|count| SyncVecEnv::new(|| Box::new(Pendulum::default()), count));
    let [single, batched] = [train(ppo(), Pendulum::default), train(ppo(), batched)]
        .map(|training| weights(training.steps(1000).set("env.count", 4).backend(Backend::cpu())));
    assert_eq!(single, batched);
}

#[test]
fn a_study_and_a_search_are_those_of_the_command_line() {
    let desk = Desk::new();
    let typed =
        desk.json("study q-learning --seeds 3 --steps 2000 --vary gamma=0.5,0.9 --out typed");
    let training = || train(QLearning::default(), String::from("frozenlake"));
    let study = training().steps(1000).vary("gamma=0.5,0.9").out(desk.path("called"));
    assert_contains(&study.study(0..3).unwrap().to_string(), "gamma=0.9");
    let called = training().steps(2000).resume_study(desk.path("called")).unwrap();
    assert_eq!(called.json["arms"][1]["mean"], typed["arms"][1]["mean"]);
    for (training, cause) in [
        (training().set("gamma", 0.1), "`gamma` cannot change"),
        (training().preset("lab"), "`preset` is for a new start"),
    ] {
        assert_contains(&refusal(training.resume_study(desk.path("called"))), cause);
    }
    for file in ["arm-1/seed-0/last.safetensors", "arm-2/seed-2/last.safetensors"] {
        assert!(desk.read(&format!("called/{file}")) == desk.read(&format!("typed/{file}")));
    }

    let typed = desk.json("tune q-learning --trials 3 --steps 500");
    let called = training().steps(500).out(desk.path("search")).tune(3).unwrap();
    assert!(called.json["settings"].is_object() && called.json["settings"] == typed["settings"]);
}

/// Has running statistics, and draws random numbers as it trains.
#[derive(Module, Debug)]
struct Noisy {
    layer: Linear,
    norm: BatchNorm,
    dropout: Dropout,
}

impl Noisy {
    fn new(inputs: usize, device: &Device) -> Self {
        let layer = LinearConfig::new(inputs, 8).init(device);
        Self {
            layer,
            norm: BatchNormConfig::new(8).init(device),
            dropout: DropoutConfig::new(0.2).init(),
        }
    }
}

impl Forward for Noisy {
    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.dropout.forward(self.norm.forward(self.layer.forward(input)))
    }
}

#[test]
fn an_encoder_trains_reloads_and_resumes_with_every_algorithm_on_every_backend() {
    let algorithms: [fn() -> Training; 5] = [
        || train(Dqn::default(), CartPole::default),
        || train(Pg::default(), CartPole::default),
        || train(Ppo { rollout_size: 64, epochs: 1, ..Ppo::default() }, Pendulum::default),
        || train(Sac { batch_size: 8, learning_starts: 100, ..Sac::default() }, Pendulum::default),
        || train(Td3 { batch_size: 8, learning_starts: 100, ..Td3::default() }, Pendulum::default),
    ];
    for (algorithm, backend) in
        Backend::built().flat_map(|backend| algorithms.map(|algorithm| (algorithm, backend)))
    {
        let desk = Desk::new();
        let training = |steps| {
            let quick =
                algorithm().set("eval.episodes", 0).set("eval.every", 0).set("report", false);
            quick.set("env.step_limit", 20).encoder(Noisy::new).backend(backend).steps(steps)
        };
        let first = training(110).out(desk.path("run")).run().unwrap().policy().values().unwrap();
        let mut resumed = training(135).resume(desk.path("run")).unwrap().policy();
        assert_ne!(resumed.values().unwrap(), first);
        if backend != Backend::Wgpu {
            assert_eq!(resumed.values().unwrap(), weights(training(135)));
        }

        let registry = Registry::default().encoder("Noisy", Noisy::new);
        let mut loaded = registry.load_policy(desk.path("run")).unwrap();
        assert_eq!(loaded.values().unwrap(), resumed.values().unwrap());
        let Space::Box { low, .. } = loaded.body().observations() else { panic!() };
        let seen = vec![0.1; low.len()];
        if backend == Backend::cpu() {
            assert_eq!(
                loaded.action(Value::Vector(&seen)).unwrap(),
                resumed.action(Value::Vector(&seen)).unwrap().value()
            );
        }
        assert_contains(
            &refusal(bellows::load_policy(desk.path("run"))),
            "needs the module `Noisy`",
        );
    }
}
