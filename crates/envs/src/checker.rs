//! Finding the faults of an environment by playing it.

use crate::{
    Env, EnvError, MakeEnv, Model, Outline, Purpose, Runner, Seed, Shape, Space, Spec, Status,
    Step,
    model::states,
    stepping::random_play::{check_bounds, random_action},
};

const EPISODES: u64 = 20;
const STEPS_PER_EPISODE: u64 = 1_000;

/// A fault that [`check`] found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CheckError(String);

/// Plays 20 seeded random episodes of up to 1,000 steps, and tells the first fault that shows.
///
/// It checks the spaces, observations and rewards, that an episode follows from its stream and
/// actions alone, and that the model, grid and picture agree with the rest.
///
/// ```
/// bellows_envs::check(&|| Box::new(bellows_envs::CartPole::default())).unwrap();
/// ```
pub fn check(make: MakeEnv<'_>) -> Result<(), CheckError> {
    let mut used = {
        let env = make();
        check_fixed_facts(&*env).map_err(CheckError)?;
        Runner::start(env, Seed(0).stream(Purpose::Training(0)))
            .map_err(|error| CheckError(format!("at the first reset, {error}")))?
    };
    for episode in 1..=EPISODES {
        let mut step = 0;
        check_episode(make, &mut used, episode, &mut step).map_err(|Fault(fault)| {
            CheckError(match step {
                0 => format!("at the reset of episode {episode}, {fault}"),
                _ => format!("in step {step} of episode {episode}, {fault}"),
            })
        })?;
    }
    Ok(())
}

struct Fault(String);

impl From<EnvError> for Fault {
    fn from(error: EnvError) -> Self {
        Self(error.to_string())
    }
}

fn require(holds: bool, fault: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault(fault.into())) }
}

fn check_fixed_facts(env: &dyn Env) -> Result<(), String> {
    let spec = env.spec();
    spec.check()?;
    if let Some(grid) = env.grid() {
        let cells = grid.letters.len();
        if spec.observations != Space::Discrete(cells) || !cells.is_multiple_of(grid.width) {
            return Err("the grid is not a rectangle with a cell for each observation".into());
        }
    }
    if env.model().is_some() && states::counts(&spec).is_none() {
        return Err("a model needs discrete observations and actions; categories with up to \
                    1,000,000 combinations, and a mask, count as discrete"
            .into());
    }
    Ok(())
}

/// Plays the same episode in two new copies and in `used`, which has played all the earlier ones.
fn check_episode(
    make: MakeEnv<'_>,
    used: &mut Runner,
    episode: u64,
    steps: &mut u64,
) -> Result<(), Fault> {
    let stream = Seed(0).stream(Purpose::Training(episode));
    let mut first = Runner::start(make(), stream.clone())?;
    let mut second = Runner::start(make(), stream.clone())?;
    used.reset_on(stream)?;
    let spec = used.spec().clone();
    require(*first.spec() == spec, "two copies have different spaces or step limits")?;
    let state_of = |copy: &Runner| states::index(copy.observation(), &spec.observations);
    if let Some(model) = first.env().model() {
        require(
            model.starts().contains(&state_of(&first)),
            "the state is not among the model's starts",
        )?;
    }

    let figures = kinds(&first.env().figures());
    let mut dice = Seed(episode).stream(Purpose::Exploration);
    let mut vector = Vec::new();
    let mut results = [None; 3];
    loop {
        check_state(first.env(), &spec, &figures)?;
        if first.env().is_repeatable() {
            check_alike([&first, &second, used], results)?;
        }
        let ended = [&first, &second, used].iter().any(|copy| copy.status() != Status::Running);
        if ended || *steps == STEPS_PER_EPISODE {
            return Ok(());
        }
        *steps += 1;
        // Copies that are not repeatable may differ in their masks, so each draws for itself.
        let same_dice = dice.clone();
        let action =
            random_action(&spec.actions, first.observation().mask(), &mut dice, &mut vector);
        let state = first.env().model().map(|_| state_of(&first));
        if let Some((model, state)) = first.env().model().zip(state) {
            check_model_mask(model, state, first.observation().mask(), &spec.actions)?;
        }
        let step = first.step(action)?;
        if let Some((model, state)) = first.env().model().zip(state) {
            check_model(model, (state, action.index()), (state_of(&first), step))?;
        }
        let mut follow = |copy: &mut Runner| {
            let mask = copy.observation().mask();
            let action = random_action(&spec.actions, mask, &mut same_dice.clone(), &mut vector);
            copy.step(action)
        };
        results = [step, follow(&mut second)?, follow(used)?].map(Some);
    }
}

fn kinds(figures: &[Shape]) -> Vec<std::mem::Discriminant<Outline>> {
    figures.iter().map(|shape| std::mem::discriminant(&shape.outline)).collect()
}

fn check_state(
    env: &dyn Env,
    spec: &Spec,
    figures: &[std::mem::Discriminant<Outline>],
) -> Result<(), Fault> {
    let observation = env.observation();
    require(observation == env.observation(), "two calls of `observation` give different values")?;
    check_bounds(observation, &spec.observations).map_err(Fault)?;
    require(env.spec() == *spec, "the spaces or the step limit have changed")?;
    require(kinds(&env.figures()) == figures, "the figures have changed in number or kind")
}

fn check_alike(copies: [&Runner; 3], steps: [Option<Step>; 3]) -> Result<(), Fault> {
    let [first, second, used] = std::array::from_fn(|i| {
        let shaped = steps[i].and_then(|_| copies[i].env().shaped_reward());
        (steps[i], shaped, copies[i].observation(), copies[i].stream())
    });
    require(first.1.is_none_or(f64::is_finite), "the shaped reward is not finite")?;
    require(
        first == second,
        "two new copies differ on the same stream and actions, so a seed cannot repeat a run: draw \
         every random number from the given stream, and share no changing state between copies",
    )?;
    require(
        first == used,
        "a used copy differs from a new one on the same stream and actions, so a run cannot resume \
         exactly: some state survives `reset`",
    )
}

fn check_model_mask(
    model: &dyn Model,
    state: usize,
    mask: Option<&[u8]>,
    actions: &Space,
) -> Result<(), Fault> {
    let agrees = |action| model.allows(state, action) == mask.is_none_or(|mask| mask[action] != 0);
    require((0..actions.choices()[0]).all(agrees), "the model and the mask allow different actions")
}

fn check_model(
    model: &dyn Model,
    (state, action): (usize, usize),
    (next, step): (usize, Step),
) -> Result<(), Fault> {
    let (mut total, mut foreseen) = (0.0, false);
    model.visit_moves(state, action, &mut |way| {
        total += way.probability;
        let same_ending =
            (way.step.status == Status::Terminated) == (step.status == Status::Terminated);
        foreseen |= way.cell == next && way.step.reward == step.reward && same_ending;
    });
    require((total - 1.0_f64).abs() < 1e-9, "the chances of the model's moves do not add up to 1")?;
    require(foreseen, "the step is not among the model's moves")
}
