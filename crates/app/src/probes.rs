//! Small tasks whose best action is known, which every algorithm of the table must learn.
//!
//! Each is offered with discrete and with continuous actions, and an algorithm takes all that it can.

use bellows_algos::{Budget, Setup, Trainer, Validation};
use bellows_envs::{Env, Seed, Space, Spec, Status, Step, Stream, Value};
use bellows_models::Backend;
use rand::RngExt;

use crate::{
    catalog::{ALGORITHMS, AlgoEntry},
    config::value,
};

/// Laid over each algorithm's defaults, where it has such a key.
const QUICK: &str = "
    hidden = [16]
    gamma = 0.8
    batch_size = 32
    rollout_size = 64
    epochs = 2
    bins = [2]
    target_every = 20
    temperature = 0.1
    epsilon = { start = 0.5, end = 0.5 }
";

/// From a state and a choice to the next state, the reward and whether the task has ended.
type Rule = fn(usize, usize) -> (usize, f64, bool);

/// Two states, seen one-hot, and two choices. A continuous action chooses by its sign.
#[derive(Clone)]
struct Probe {
    step_limit: u64,
    start: fn(&mut Stream) -> usize,
    rule: Rule,
    actions: Space,
    seen: [f32; 2],
}

fn one_hot(state: usize) -> [f32; 2] {
    [0, 1].map(|index| f32::from(index == state))
}

fn choice(action: Value<'_>) -> usize {
    match action {
        Value::Index(index) => index,
        Value::Vector(vector) => usize::from(vector[0] > 0.0),
    }
}

impl Env for Probe {
    fn spec(&self) -> Spec {
        let observations = Space::Box { low: vec![0.0; 2], high: vec![1.0; 2] };
        Spec { observations, actions: self.actions.clone(), step_limit: self.step_limit }
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.seen = one_hot((self.start)(stream));
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let (next, reward, terminal) = (self.rule)(self.seen[1] as usize, choice(action));
        self.seen = one_hot(next);
        Step { reward, status: Status::terminated_if(terminal) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.seen)
    }
}

fn probe(step_limit: u64, rule: Rule) -> Probe {
    Probe { step_limit, start: |_| 0, rule, actions: Space::Discrete(2), seen: [0.0; 2] }
}

fn quick_settings(algo: &AlgoEntry) -> toml::Table {
    let mut settings = (algo.defaults)();
    let defaults = value::flatten(&settings);
    let rate = settings["learning_rate"].as_float().unwrap().max(0.01);
    for (key, given) in value::flatten(&QUICK.parse().unwrap())
        .into_iter()
        .chain([("learning_rate".into(), rate.into())])
    {
        let _ = value::overwrite(&mut settings, &key, &given, &defaults);
    }
    settings
}

/// `best` has the best choice in the first states.
fn assert_all_learn(probe: &Probe, backend: Backend, count: usize, steps: u64, best: &[usize]) {
    let device = backend.open().unwrap().device;
    for algo in ALGORITHMS {
        let spaces = [Space::Discrete(2), Space::Box { low: vec![-3.0], high: vec![3.0] }];
        let learned = spaces.into_iter().filter_map(|actions| {
            let probe = Probe { actions, ..probe.clone() };
            let setup = Setup {
                spec: &probe.spec(),
                scaling: &Default::default(),
                seed: Seed(0),
                device: &device,
            };
            let agent = (algo.read)(&quick_settings(algo)).unwrap().agent(&setup).ok()?;
            let make = || -> Box<dyn Env> { Box::new(probe.clone()) };
            let validation = Validation { every: 0, ..Validation::default() };
            let mut trainer = Trainer::new(agent, &make, count, validation, Seed(0)).unwrap();
            trainer.run(Budget { steps, episodes: 0 }, &mut [], &Default::default()).unwrap();
            assert_eq!(trainer.progress().steps, steps, "{} overran its budget", algo.name);

            let mut policy = trainer.agent().policy();
            let chosen = (0..best.len())
                .map(|state| choice(policy.action(Value::Vector(&one_hot(state))).unwrap()));
            Some(Vec::from_iter(chosen))
        });
        let learned = Vec::from_iter(learned);
        assert!(
            !learned.is_empty() && learned.iter().all(|chosen| chosen == best),
            "{} on {backend}: {learned:?}",
            algo.name
        );
    }
}

#[test]
fn each_arm_of_a_bandit_is_found() {
    assert_all_learn(&probe(1, |_, arm| (0, arm as f64, true)), Backend::cpu(), 1, 1001, &[1]);
    assert_all_learn(&probe(1, |_, arm| (0, -(arm as f64), true)), Backend::cpu(), 1, 1001, &[0]);
}

#[test]
fn every_backend_learns_a_choice_that_depends_on_the_state() {
    let matching = Probe {
        start: |stream| stream.random_range(0..2),
        ..probe(1, |state, choice| (state, f64::from(state == choice), true))
    };
    for backend in Backend::built() {
        assert_all_learn(&matching, backend, 1, 320, &[0, 1]);
    }
}

#[test]
fn a_late_reward_beats_a_small_early_one_with_any_number_of_environments() {
    let patience = probe(9, |state, choice| match (state, choice) {
        (0, 0) => (0, 0.3, true),
        (0, _) => (1, 0.0, false),
        _ => (1, 1.0, true),
    });
    for count in [1, 3] {
        assert_all_learn(&patience, Backend::cpu(), count, 3000, &[1]);
    }
}

#[test]
fn a_time_out_is_not_an_ending() {
    // Staying is worth 5 if the time-out leaves the state its value, and 1 if not.
    let stay = probe(1, |_, choice| if choice == 0 { (0, 1.5, true) } else { (0, 1.0, false) });
    assert_all_learn(&stay, Backend::cpu(), 1, 4000, &[1]);
}

#[test]
fn nothing_is_bootstrapped_past_an_ending_on_the_limit() {
    // Leaving costs more than a step of staying, so it is best only if the costs stop there.
    let leave = probe(1, |_, choice| if choice == 0 { (0, -1.5, true) } else { (0, -1.0, false) });
    assert_all_learn(&leave, Backend::cpu(), 1, 4000, &[0]);
}

#[test]
fn a_nan_or_a_huge_reward_stops_every_algorithm_and_leaves_a_good_policy() {
    let device = Backend::cpu().open().unwrap().device;
    let faults: [(Rule, _); 2] = [
        (|_, _| (0, f64::NAN, true), "at step 1, the environment gave the reward NaN"),
        (|_, _| (0, 1e300, true), "diverged"),
    ];
    for (algo, (rule, cause)) in
        ALGORITHMS.iter().flat_map(|algo| faults.map(|fault| (algo, fault)))
    {
        let actions = if algo.name == "sac" {
            Space::Box { low: vec![-1.0], high: vec![1.0] }
        } else {
            Space::Discrete(2)
        };
        let probe = Probe { actions, ..probe(1, rule) };
        let setup = Setup {
            spec: &probe.spec(),
            scaling: &Default::default(),
            seed: Seed(0),
            device: &device,
        };
        let agent = (algo.read)(&quick_settings(algo)).unwrap().agent(&setup).unwrap();
        let make = || -> Box<dyn Env> { Box::new(probe.clone()) };
        let mut trainer = Trainer::new(agent, &make, 1, Validation::default(), Seed(0)).unwrap();
        let error = trainer
            .run(Budget { steps: 300, episodes: 0 }, &mut [], &Default::default())
            .unwrap_err();
        assert!(error.to_string().contains(cause) && error.step <= 110, "{}: {error}", algo.name);
        assert!(
            trainer
                .last_good()
                .unwrap()
                .1
                .policy
                .values()
                .unwrap()
                .iter()
                .all(|value| value.is_finite())
        );
    }
}
