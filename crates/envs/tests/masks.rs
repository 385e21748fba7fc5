//! Masks and mixed actions: their spaces, and what runners make of them.

mod stepping;

use std::time::Duration;

use bellows_envs::{
    Batch, Env, EnvError, Extent, Field, FieldKind, Model, Move, Purpose, RandomPlay, Record,
    Runner, Seed, Space, Spec, Status, Step, Stream, SyncVecEnv, TicTacToe, Value, VecRunner,
    check,
};

fn mixed(counts: &[usize], low: &[f32], high: &[f32]) -> Space {
    Space::Mixed { counts: counts.into(), low: low.into(), high: high.into() }
}

fn fields() -> Vec<Field> {
    vec![Field::floats("total", &[]), Field::mask(5)]
}

/// Adds up its actions. It shows the first mask at a reset, and the second after any step.
#[derive(Clone)]
struct Adder {
    masks: [[u8; 5]; 2],
    status: Status,
    step_limit: u64,
    seen: Record,
}

const OPEN: [u8; 5] = [1, 1, 1, 0, 1];
const CLOSED: [u8; 5] = [1, 1, 0, 0, 0];
const ACTION: Value<'_> = Value::Vector(&[1.0, 2.0, 0.5]);

fn adder(masks: [[u8; 5]; 2]) -> Adder {
    Adder { masks, status: Status::Running, step_limit: 9, seen: Record::new(&fields()) }
}

impl Env for Adder {
    fn spec(&self) -> Spec {
        let (observations, actions) = (Space::Fields(fields()), mixed(&[2, 3], &[0.0], &[1.0]));
        Spec { observations, actions, step_limit: self.step_limit }
    }

    fn reset(&mut self, _: &mut Stream) {
        self.seen.floats_mut("total")[0] = 0.0;
        self.seen.bytes_mut(Field::MASK).copy_from_slice(&self.masks[0]);
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        self.seen.floats_mut("total")[0] += action.vector().iter().sum::<f32>();
        self.seen.bytes_mut(Field::MASK).copy_from_slice(&self.masks[1]);
        let reward = 3.0 * action.vector()[0] + action.vector()[1];
        Step { reward: reward.into(), status: self.status }
    }

    fn observation(&self) -> Value<'_> {
        self.seen.value()
    }
}

/// What a reset and one step come to, on which both runners must agree.
fn first_step(env: &Adder, action: Value<'_>) -> Result<Status, EnvError> {
    let stream = Seed(0).stream(Purpose::Test(0));
    let alone = Runner::start(Box::new(env.clone()), stream.clone())
        .and_then(|mut runner| Ok(runner.step(action)?.status));
    let mut envs = SyncVecEnv::new(|| Box::new(env.clone()), 1);
    let mut runner = VecRunner::new(&env.spec(), vec![stream]);
    let batched = runner.reset(&mut envs, &[0]).and_then(|()| {
        runner.step(&mut envs, &[0], &Batch::from(action))?;
        Ok(runner.take(0, action)?.0.status)
    });
    assert_eq!(alone, batched);
    alone
}

#[test]
fn a_masked_action_is_refused() {
    let env = adder([OPEN; 2]);
    assert_eq!(first_step(&env, ACTION), Ok(Status::Running));
    let error = first_step(&env, Value::Vector(&[1.0, 1.0, 0.5])).unwrap_err().to_string();
    assert_eq!(error, "the action [1.0, 1.0, 0.5] is not allowed by the environment's mask");
    for action in [[2.0, 0.0, 0.0], [0.5, 0.0, 0.0], [-1.0, 0.0, 0.0], [f32::NAN, 0.0, 0.0]] {
        assert!(matches!(first_step(&env, Value::Vector(&action)), Err(EnvError::Action(_))));
    }

    let stream = Seed(0).stream(Purpose::Test(0));
    let mut game = Runner::start(Box::new(TicTacToe::default()), stream).unwrap();
    game.step(Value::Index(4)).unwrap();
    assert_eq!(game.step(Value::Index(4)), Err(EnvError::MaskedAction("4".into())));
}

#[test]
fn a_mask_may_allow_nothing_only_once_the_episode_has_ended() {
    let stuck = adder([OPEN, CLOSED]);
    for env in [&stuck, &adder([CLOSED, OPEN])] {
        let error = first_step(env, ACTION).unwrap_err().to_string();
        assert!(error.contains("allows no option in choice 1 of the action, but"), "{error}");
    }
    for status in [Status::Terminated, Status::Truncated] {
        assert_eq!(first_step(&Adder { status, ..stuck.clone() }, ACTION), Ok(status));
    }
    let cut = Adder { step_limit: 1, ..stuck.clone() };
    assert_eq!(first_step(&cut, ACTION), Ok(Status::Truncated));
    let error = check(&|| Box::new(stuck.clone())).unwrap_err().to_string();
    assert!(error.starts_with("in step 1 of episode 1, the environment's mask allows"), "{error}");
}

#[test]
fn random_play_takes_every_allowed_action_and_no_other() {
    assert_eq!(check(&|| Box::new(adder([OPEN, [0, 1, 0, 1, 0]]))), Ok(()));
    let mut envs = SyncVecEnv::new(|| Box::new(adder([OPEN; 2])), 1);
    let play = RandomPlay::alone(&mut envs, Seed(0), Extent { steps: 400, time: Duration::MAX });
    let mut counts = [0; 6];
    play.unwrap().steps.iter().for_each(|(reward, _)| counts[*reward as usize] += 1);
    assert_eq!(counts.map(|count| (count + 50) / 100), [1, 0, 1, 1, 0, 1], "{counts:?}");
}

#[test]
fn mixed_actions_are_replayed_on_resume() {
    let make = || Box::new(adder([OPEN; 2])) as Box<dyn Env>;
    let [mut first, mut second] = [0, 1].map(|seed| stepping::start(&make, 1, Seed(seed)));
    for _ in 0..3 {
        stepping::step(&mut first, 0, ACTION);
    }
    let saved = rmp_serde::to_vec(&first.save()).unwrap();
    assert_eq!(second.restore(rmp_serde::from_slice(&saved).unwrap()), Ok(true));
    assert_eq!(second.observations(), first.observations());
}

#[test]
fn faulty_masks_and_mixed_spaces_are_refused() {
    let spec = |observations, actions| Spec { observations, actions, step_limit: 1 };
    let masked = |mask| Space::Fields(vec![Field::category("", 2), mask]);
    let (index, five) = (|| Space::Discrete(5), || masked(Field::mask(5)));
    for (observations, actions, problem) in [
        (Space::multi_binary(2), index(), "the observation space is mixed"),
        (index(), mixed(&[], &[0.0], &[1.0]), "is mixed but has no choice"),
        (index(), Space::multi_discrete(&[2, 0]), "has no option in choice 1"),
        (index(), Space::multi_discrete(&[usize::MAX; 2]), "more than the limit of 10000"),
        (index(), mixed(&[2], &[], &[1.0]), "has 0 lower bounds but 1 upper ones"),
        (index(), mixed(&[2], &[2.0], &[1.0]), "bounds component 0 from 2 to 1"),
        (five(), Space::multi_binary(5), "has 5 flags, but the actions (one each of [2, 2,"),
        (five(), Space::Box { low: vec![0.0], high: vec![1.0] }, "numbers, not choices"),
        (Space::Fields(vec![Field::mask(5)]), index(), "has nothing but a mask"),
        (masked(Field::bytes(Field::MASK, &[5])), index(), "the name that is kept for a mask"),
        (
            masked(Field { kind: FieldKind::Mask, ..Field::bytes("legal", &[5]) }),
            index(),
            "`legal`, which is a mask, and so must be called `action_mask`",
        ),
    ] {
        let error = spec(observations, actions).check().unwrap_err();
        assert!(error.contains(problem), "{error}");
    }
    let sound = spec(five(), mixed(&[2, 3], &[0.0, 1.0], &[1.0, 1.0]));
    assert_eq!((sound.check(), sound.fixed_actions()), (Ok(()), vec![3]));
}

#[test]
fn pictures_may_hold_a_million_numbers() {
    let check = |shape: &[usize]| {
        let picture = Field::bytes("", shape).within(0.0, 255.0);
        Space::Fields(vec![picture, Field::floats("rest", &[100_000])]).check_as_observations()
    };
    assert_eq!((check(&[4, 210, 160, 3]), check(&[1_000, 1_000])), (Ok(()), Ok(())));
    assert!(check(&[1_000, 1_001]).unwrap_err().ends_with("more than the limit of 1000000"));
    assert!(check(&[100_001]).unwrap_err().ends_with("more than the limit of 100000"));
}

/// Tic-tac-toe, with a model that forgets the mask.
#[derive(Default)]
struct Lax(TicTacToe);

impl Env for Lax {
    fn spec(&self) -> Spec {
        self.0.spec()
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.0.reset(stream);
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        self.0.step(action, stream)
    }

    fn observation(&self) -> Value<'_> {
        self.0.observation()
    }

    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }
}

impl Model for Lax {
    fn starts(&self) -> Vec<usize> {
        self.0.starts()
    }

    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move)) {
        self.0.visit_moves(state, action, visit);
    }
}

#[test]
fn a_model_must_agree_with_the_mask() {
    let error = check(&|| Box::new(Lax::default())).unwrap_err().to_string();
    assert_eq!(error, "in step 2 of episode 1, the model and the mask allow different actions");
}
