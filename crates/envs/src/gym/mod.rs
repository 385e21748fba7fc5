//! Real Gymnasium environments, run by a Python child process.

mod child;

use std::sync::{Arc, Mutex, MutexGuard};

use rand::RngExt;
use serde::Deserialize;

use crate::{Env, EnvOptions, Factory, Space, Spec, Status, Step, Stream, Value};
use child::{Child, Request};

/// For an environment that is registered without `max_episode_steps`.
const FALLBACK_STEP_LIMIT: u64 = 10_000;

/// Why a Gymnasium environment cannot be used, in one paragraph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use gym:{id}: {problem}")]
pub struct GymError {
    id: String,
    problem: String,
}

/// Starts `$BELLOWS_PYTHON` (by default `python3`) and has it make the environment `id`.
///
/// `id` is what `gymnasium.make` takes: `LunarLander-v3`, or `module:ID` to import a module first,
/// which may be in the working directory. Of the options only `step_limit` is read.
///
/// All copies live in that one process, which ends when they and the factory have been dropped.
/// Whatever goes wrong later is a [failure](Env::failure) of the copy that meets it.
pub fn connect(id: &str, options: &EnvOptions) -> Result<Factory, GymError> {
    let link = Link::open(id, options).map_err(|problem| GymError { id: id.into(), problem })?;
    let link = Arc::new(link);
    Ok(Box::new(move || Box::new(GymEnv::new(Arc::clone(&link)))))
}

/// What the copies of one environment share.
struct Link {
    id: String,
    spec: Spec,
    is_renumbered: bool,
    pool: Mutex<Pool>,
}

/// The child's numbered copies. A dropped one is kept for reuse, since making one may be slow.
struct Pool {
    child: Child,
    slots: u32,
    idle: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Described {
    Count(usize),
    BitsOfBounds([Vec<u32>; 2]),
}

impl From<Described> for Space {
    fn from(space: Described) -> Self {
        match space {
            Described::Count(count) => Self::Discrete(count),
            Described::BitsOfBounds(bounds) => {
                let [low, high] = bounds.map(|bits| bits.into_iter().map(f32::from_bits).collect());
                Self::Box { low, high }
            }
        }
    }
}

impl Link {
    fn open(id: &str, options: &EnvOptions) -> Result<Self, String> {
        options.chosen_step_limit().map_err(|error| error.to_string())?;
        let python = std::env::var_os("BELLOWS_PYTHON").filter(|name| !name.is_empty());
        let python = python.unwrap_or_else(|| "python3".into());
        let mut child = Child::spawn(&python, id, options.step_limit).map_err(|error| {
            let python = python.display();
            format!(
                "`{python}` did not start: {error}; set BELLOWS_PYTHON to a Python with Gymnasium"
            )
        })?;
        let (observations, actions, step_limit, is_renumbered): (
            Described,
            Described,
            Option<u64>,
            bool,
        ) = serde_json::from_slice(child.greet()?.1)
            .map_err(|error| format!("its spaces and step limit cannot be read: {error}"))?;
        let step_limit = step_limit.unwrap_or(FALLBACK_STEP_LIMIT);
        let spec = Spec { observations: observations.into(), actions: actions.into(), step_limit };
        spec.check()?;
        Ok(Self {
            id: id.into(),
            spec,
            is_renumbered,
            pool: Mutex::new(Pool { child, slots: 0, idle: Vec::new() }),
        })
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().expect("no holder panics")
    }
}

struct GymEnv {
    link: Arc<Link>,
    slot: u32,
    /// The observation, if the space is discrete.
    index: usize,
    /// The observation, if the space is a box.
    vector: Vec<f32>,
    failure: Option<String>,
}

impl GymEnv {
    fn new(link: Arc<Link>) -> Self {
        let slot = {
            let mut pool = link.pool();
            pool.idle.pop().unwrap_or_else(|| {
                pool.slots += 1;
                pool.slots - 1
            })
        };
        let vector = match &link.spec.observations {
            Space::Discrete(_) => Vec::new(),
            Space::Box { low, .. } => vec![0.0; low.len()],
        };
        Self { link, slot, index: 0, vector, failure: None }
    }

    fn ask(&mut self, method: &str, request: Request<'_>) -> Step {
        match self.link.pool().child.ask(self.slot, request) {
            Ok((step, observation)) => {
                if self.vector.is_empty() {
                    self.index =
                        observation.try_into().map_or(u64::MAX, u64::from_le_bytes) as usize;
                }
                for (value, bytes) in self.vector.iter_mut().zip(observation.as_chunks().0) {
                    *value = f32::from_le_bytes(*bytes);
                }
                self.failure = None;
                step
            }
            Err(problem) => {
                self.failure = Some(format!("gym:{} failed in {method}: {problem}", self.link.id));
                Step { reward: 0.0, status: Status::Truncated }
            }
        }
    }
}

impl Env for GymEnv {
    fn spec(&self) -> Spec {
        self.link.spec.clone()
    }

    fn reset(&mut self, stream: &mut Stream) {
        // Some simulators take their seed as a C int.
        self.ask("reset", Request::Reset { seed: stream.random_range(0..1 << 31) });
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        // An action of another size would leave the child waiting for the rest of it.
        assert!(self.link.spec.actions.fits(action), "the action is not in the action space");
        self.ask("step", Request::Step(action))
    }

    fn observation(&self) -> Value<'_> {
        if self.vector.is_empty() { Value::Index(self.index) } else { Value::Vector(&self.vector) }
    }

    fn failure(&self) -> Option<String> {
        self.failure.clone()
    }

    fn is_renumbered(&self) -> bool {
        self.link.is_renumbered
    }

    fn is_repeatable(&self) -> bool {
        false
    }
}

impl Drop for GymEnv {
    fn drop(&mut self) {
        self.link.pool().idle.push(self.slot);
    }
}
