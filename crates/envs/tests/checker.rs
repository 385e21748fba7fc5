//! The checker passes sound environments and names the fault of each unsound one.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use bellows_envs::{
    CATALOG, Env, EnvOptions, Grid, Model, Move, Shape, Space, Spec, Status, Step, Stream, Value,
    check,
};
use rand::RngExt;

#[test]
fn every_built_in_environment_passes() {
    for entry in CATALOG {
        let make = entry.factory(&EnvOptions { shaped: true, ..EnvOptions::default() }).unwrap();
        assert_eq!(check(&make), Ok(()), "{}", entry.id);
    }
}

fn boxed(low: &[f32], high: &[f32]) -> Space {
    Space::Box { low: low.into(), high: high.into() }
}

#[test]
fn a_space_must_hold_something_and_keep_within_the_limits() {
    let spec = |observations, actions| Spec { observations, actions, step_limit: 1 };
    let widest = boxed(&[f32::NEG_INFINITY; 100_000], &[0.0; 100_000]);
    assert_eq!(spec(Space::Discrete(1_000_000), Space::Discrete(10_000)).check(), Ok(()));
    let partly_fixed = spec(widest, boxed(&[0.0, 1.0], &[1.0, 1.0]));
    assert_eq!((partly_fixed.check(), partly_fixed.fixed_actions()), (Ok(()), vec![1]));
    let error = spec(Space::Discrete(1), boxed(&[1.0], &[1.0])).check().unwrap_err();
    assert!(error.starts_with("the action space has equal lower and upper bounds (1)"), "{error}");
    for (space, problem) in [
        (Space::Discrete(0), "is empty"),
        (boxed(&[], &[]), "is empty"),
        (boxed(&[0.0; 2], &[1.0; 3]), "has 2 lower bounds but 3 upper ones"),
        (boxed(&[0.0, 2.0], &[1.0; 2]), "bounds component 1 from 2 to 1"),
        (boxed(&[f32::NAN], &[1.0]), "bounds component 0 from NaN to 1"),
        (boxed(&[f32::INFINITY], &[f32::INFINITY]), "bounds component 0 from inf to inf"),
        (Space::Discrete(1_000_001), "has 1000001 values, more than the limit of 1000000"),
        (boxed(&[0.0; 100_001], &[0.0; 100_001]), "has 100001 numbers, more than the limit of"),
    ] {
        let error = spec(space, Space::Discrete(1)).check().unwrap_err();
        assert!(error.starts_with(&format!("the observation space {problem}")), "{error}");
    }
    let error = spec(Space::Discrete(1), Space::Discrete(10_001)).check().unwrap_err();
    assert_eq!(error, "the action space has 10001 values, more than the limit of 10000");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    NoSteps,
    WrongSize,
    NotFinite,
    OutOfBounds,
    Reward,
    ShapedReward,
    OwnGenerator,
    AdmittedOwnGenerator,
    SurvivesReset,
    Unstable,
    ChangingSpec,
    ChangingFigures,
    WrongGrid,
    Fails,
}

/// Shows a random number for five steps. Most flaws appear in the third.
struct Flawed {
    flaw: Flaw,
    steps: u32,
    lifetime: u32,
    seen: [f32; 2],
    looks: Cell<usize>,
}

impl Flawed {
    fn shows(&self, flaw: Flaw) -> bool {
        self.flaw == flaw && self.steps == 3
    }
}

impl Env for Flawed {
    fn spec(&self) -> Spec {
        Spec {
            observations: boxed(&[0.0], &[1.0]),
            actions: boxed(&[f32::NEG_INFINITY, 500.0], &[f32::INFINITY, f32::MAX]),
            step_limit: 5 * u64::from(
                self.flaw != Flaw::NoSteps && !self.shows(Flaw::ChangingSpec),
            ),
        }
    }

    fn reset(&mut self, _: &mut Stream) {
        (self.steps, self.seen) = (0, [0.0, 0.5]);
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        static SHARED: AtomicU32 = AtomicU32::new(0);
        assert!(action.vector()[0].is_finite() && action.vector()[1] >= 500.0);
        (self.steps, self.lifetime) = (self.steps + 1, self.lifetime + 1);
        self.seen[0] = match self.flaw {
            _ if self.steps != 3 => stream.random(),
            Flaw::NotFinite => f32::NAN,
            Flaw::OutOfBounds => 1.5,
            Flaw::OwnGenerator | Flaw::AdmittedOwnGenerator => {
                SHARED.fetch_add(1, Ordering::Relaxed) as f32 / 1e6
            }
            Flaw::SurvivesReset => self.lifetime as f32 / 1e3,
            _ => stream.random(),
        };
        let reward = if self.shows(Flaw::Reward) { f64::INFINITY } else { 0.0 };
        Step { reward, status: Status::Running }
    }

    fn observation(&self) -> Value<'_> {
        self.looks.set(self.looks.get() + 1);
        let first = if self.shows(Flaw::Unstable) { self.looks.get() % 2 } else { 0 };
        Value::Vector(&self.seen[first..=first + usize::from(self.shows(Flaw::WrongSize))])
    }

    fn shaped_reward(&self) -> Option<f64> {
        self.shows(Flaw::ShapedReward).then_some(f64::NAN)
    }

    fn failure(&self) -> Option<String> {
        self.shows(Flaw::Fails).then(|| "the cable is out".into())
    }

    fn is_repeatable(&self) -> bool {
        self.flaw != Flaw::AdmittedOwnGenerator
    }

    fn figures(&self) -> Vec<Shape> {
        Vec::from_iter(
            self.shows(Flaw::ChangingFigures).then(|| Shape::circle([0.0; 2], 1.0, [0; 3])),
        )
    }

    fn grid(&self) -> Option<Grid> {
        let grid = Grid { width: 2, letters: b"SG".into(), arrows: ['←', '↓', '→', '↑'] };
        (self.flaw == Flaw::WrongGrid).then_some(grid)
    }
}

#[test]
fn each_flaw_is_named() {
    let verdict = |flaw| {
        check(&|| Box::new(Flawed { flaw, steps: 0, lifetime: 0, seen: [0.0; 2], looks: 0.into() }))
    };
    assert_eq!(verdict(Flaw::None), Ok(()));
    assert_eq!(verdict(Flaw::AdmittedOwnGenerator), Ok(()));
    for (flaw, words) in [
        (Flaw::NoSteps, "the step limit is 0"),
        (Flaw::WrongGrid, "the grid is not a rectangle with a cell for each observation"),
        (
            Flaw::WrongSize,
            "in step 3 of episode 1, the environment gave 2 numbers as its observation",
        ),
        (Flaw::NotFinite, "in step 3 of episode 1, the environment gave the observation [NaN]"),
        (Flaw::OutOfBounds, "component 0 of the observation is 1.5, outside its bounds 0 to 1"),
        (Flaw::Reward, "the environment gave the reward inf"),
        (Flaw::ShapedReward, "the shaped reward is not finite"),
        (Flaw::OwnGenerator, "draw every random number from the given stream"),
        (Flaw::SurvivesReset, "in step 3 of episode 2, a used copy differs from a new one"),
        (Flaw::Unstable, "two calls of `observation` give different values"),
        (Flaw::ChangingSpec, "the spaces or the step limit have changed"),
        (Flaw::ChangingFigures, "the figures have changed in number or kind"),
        (Flaw::Fails, "the cable is out"),
    ] {
        let error = verdict(flaw).unwrap_err().to_string();
        assert!(error.contains(words), "{flaw:?}: {error}");
    }
}

/// Stays in state 0 for a reward of 1, whatever its model claims.
struct Modelled {
    start: usize,
    probability: f64,
    reward: f64,
}

impl Env for Modelled {
    fn spec(&self) -> Spec {
        Spec { observations: Space::Discrete(2), actions: Space::Discrete(1), step_limit: 2 }
    }

    fn reset(&mut self, _: &mut Stream) {}

    fn step(&mut self, _: Value<'_>, _: &mut Stream) -> Step {
        Step { reward: 1.0, status: Status::Running }
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(0)
    }

    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }
}

impl Model for Modelled {
    fn starts(&self) -> Vec<usize> {
        vec![self.start]
    }

    fn visit_moves(&self, _: usize, _: usize, visit: &mut dyn FnMut(Move)) {
        let step = Step { reward: self.reward, status: Status::Running };
        visit(Move { probability: self.probability, cell: 0, step });
    }
}

#[test]
fn a_model_must_agree_with_the_episodes() {
    let verdict = |start, probability, reward| {
        check(&|| Box::new(Modelled { start, probability, reward }))
            .map_err(|error| error.to_string())
    };
    assert_eq!(verdict(0, 1.0, 1.0), Ok(()));
    assert!(verdict(1, 1.0, 1.0).unwrap_err().ends_with("not among the model's starts"));
    assert!(verdict(0, 0.9, 1.0).unwrap_err().ends_with("do not add up to 1"));
    assert!(verdict(0, 1.0, 2.0).unwrap_err().ends_with("not among the model's moves"));
}
