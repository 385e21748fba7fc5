//! Copies of a Python environment, spread over worker processes.

use std::time::{Duration, Instant};

use rand::RngExt;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::{
    description::Description,
    values::{read_value, size_in_bytes, write_value},
    worker::{Operation, Worker},
};
use crate::{
    Batch, EnvError, Info, Outcomes, Picture, Spec, Statistics, Status, Step, Stream, VecEnv,
};

/// The reward, the status and whether there is info.
const STEP_HEADER_BYTES: usize = 10;
/// How long the copies may take to close, unless the run was stopped.
const TIME_TO_CLOSE: Duration = Duration::from_secs(60);

/// Copies of a Gymnasium environment. Copy `n` lives in worker `n % processes`, and the workers
/// step at the same time. Dropping this closes every copy.
pub struct GymVecEnv {
    id: String,
    description: Description,
    spec: Spec,
    workers: Workers,
    /// For each copy, whether its latest step gave any `info`.
    has_info: Vec<bool>,
}

/// Processes that end together.
#[derive(Default)]
pub(super) struct Workers(pub Vec<Worker>);

impl Workers {
    /// Reads the next reply of each of `asked`, even after a failure, so that none is left behind.
    pub fn gather(
        &mut self,
        asked: impl Iterator<Item = usize>,
        deadline: Option<Instant>,
        mut read: impl FnMut(usize, &[u8]) -> Result<(), EnvError>,
    ) -> Result<(), EnvError> {
        let mut outcome = Ok(());
        for index in asked {
            match self.0[index].receive(deadline).and_then(|reply| read(index, reply)) {
                Err(EnvError::Interrupted) => {
                    self.0.iter_mut().for_each(Worker::hang_up);
                    return Err(EnvError::Interrupted);
                }
                result => outcome = outcome.and(result),
            }
        }
        outcome
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|worker| worker.call("close", &json!({})));
        let _ = self.gather(0..self.0.len(), Some(Instant::now() + TIME_TO_CLOSE), |_, _| Ok(()));
        self.0.iter_mut().for_each(Worker::hang_up);
    }
}

pub(super) fn parse<T: DeserializeOwned>(reply: &[u8]) -> Result<T, EnvError> {
    serde_json::from_slice(reply)
        .map_err(|error| EnvError::Failed(format!("its answer cannot be read: {error}")))
}

impl GymVecEnv {
    pub(super) fn new(id: &str, description: Description, workers: Workers, count: usize) -> Self {
        let spec = description.spec();
        Self { id: id.into(), description, spec, workers, has_info: vec![false; count] }
    }

    pub(super) fn into_parts(self) -> (Description, Workers) {
        (self.description, self.workers)
    }

    /// Whether the copies came as a Gymnasium `VectorEnv`, which then decided their number.
    pub fn is_vector(&self) -> bool {
        self.description.vector.is_some()
    }

    /// Whether a [`Host`](super::Host) was given the environment as an object, so that no other can
    /// be built beside it.
    pub fn is_given(&self) -> bool {
        self.description.is_given
    }

    /// What a user should know of how a `VectorEnv` is played, if anything.
    pub fn caveat(&self) -> Option<&str> {
        self.description.vector.as_ref()?.caveat.as_deref()
    }

    /// The number of Python processes.
    pub fn processes(&self) -> usize {
        self.workers.0.len()
    }

    /// Sends each worker a record for each of its `copies`, and then reads one for each.
    fn exchange(
        &mut self,
        (operation, method): (Operation, &str),
        copies: &[usize],
        mut write: impl FnMut(usize, &mut Vec<u8>),
        mut read: impl FnMut(usize, &[u8]),
    ) -> Result<(), EnvError> {
        let processes = self.processes();
        let of = |worker| copies.iter().copied().filter(move |copy| copy % processes == worker);
        let asked = (0..processes).filter(|&worker| of(worker).next().is_some());
        for worker in asked.clone() {
            self.workers.0[worker].send(operation, |request| {
                for copy in of(worker) {
                    request.extend(((copy / processes) as u32).to_le_bytes());
                    write(copy, request);
                }
            });
        }
        let header = if matches!(operation, Operation::Step) { STEP_HEADER_BYTES } else { 0 };
        let size = header + size_in_bytes(&self.spec.observations);
        let gathered = self.workers.gather(asked, None, |worker, reply| {
            if reply.len() != size * of(worker).count() {
                return Err(EnvError::Failed(
                    "its answer does not fit its observation space".into(),
                ));
            }
            let records = reply.chunks(size);
            of(worker).zip(records).for_each(|(copy, record)| read(copy, record));
            Ok(())
        });
        gathered.map_err(|error| self.explain(method, error))
    }

    /// Calls `method` of the worker that holds `copy`, and reads its reply.
    pub(super) fn ask<T>(
        &mut self,
        copy: usize,
        method: &str,
        mut arguments: Json,
        read: impl Fn(&[u8]) -> Result<T, EnvError>,
    ) -> Result<T, EnvError> {
        let (worker, mut answer) = (copy % self.processes(), None);
        arguments["slot"] = (copy / self.processes()).into();
        self.workers.0[worker].call(method, &arguments);
        let gathered = self.workers.gather([worker].into_iter(), None, |_, reply| {
            read(reply).map(|read| answer = Some(read))
        });
        gathered.map_err(|error| self.explain(method, error))?;
        Ok(answer.expect("there was a reply"))
    }

    fn explain(&self, method: &str, error: EnvError) -> EnvError {
        match error {
            EnvError::Failed(problem) => {
                EnvError::Failed(format!("gym:{} failed in {method}: {problem}", self.id))
            }
            other => other,
        }
    }
}

impl VecEnv for GymVecEnv {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn count(&self) -> usize {
        self.has_info.len()
    }

    fn reset(
        &mut self,
        copies: &[usize],
        streams: &mut [Stream],
        observations: &mut Batch,
    ) -> Result<(), EnvError> {
        self.exchange(
            (Operation::Reset, "reset"),
            copies,
            |copy, request| request.extend(python_seed(&mut streams[copy]).to_le_bytes()),
            |copy, record| read_value(record, observations, copy),
        )
    }

    fn step(
        &mut self,
        copies: &[usize],
        actions: &Batch,
        _: &mut [Stream],
        outcomes: &mut Outcomes,
    ) -> Result<(), EnvError> {
        let mut has_info = std::mem::take(&mut self.has_info);
        let stepped = self.exchange(
            (Operation::Step, "step"),
            copies,
            |copy, request| write_value(actions.get(copy), request),
            |copy, record| {
                let (&[reward @ .., status, info], observation) = record
                    .split_first_chunk::<STEP_HEADER_BYTES>()
                    .expect("a record has its header");
                let status =
                    [Status::Running, Status::Terminated, Status::Truncated][usize::from(status)];
                outcomes.steps[copy] = Step { reward: f64::from_le_bytes(reward), status };
                has_info[copy] = info > 0;
                read_value(observation, &mut outcomes.observations, copy);
            },
        );
        self.has_info = has_info;
        stepped
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn steps_together(&self) -> bool {
        self.description.vector.as_ref().is_some_and(|vector| vector.steps_together)
    }

    fn is_alive(&self) -> bool {
        self.workers.0.iter().all(Worker::is_linked)
    }

    fn info(&mut self, copy: usize) -> Result<Info, EnvError> {
        if self.has_info[copy] { self.ask(copy, "info", json!({}), parse) } else { Ok(Info::new()) }
    }

    fn statistics(&mut self, copy: usize) -> Result<Option<Statistics>, EnvError> {
        if !self.description.may_have_statistics {
            return Ok(None);
        }
        self.ask(copy, "statistics", json!({}), parse)
    }

    fn set_statistics(
        &mut self,
        copy: usize,
        statistics: Option<&Statistics>,
        frozen: bool,
    ) -> Result<(), EnvError> {
        if !self.description.may_have_statistics {
            return Ok(());
        }
        let values = statistics.map_or("{}", |statistics| &statistics.values);
        self.ask(copy, "set_statistics", json!({ "values": values, "frozen": frozen }), parse)
    }

    fn renders(&self) -> bool {
        self.description.renders
    }

    fn render(&mut self, copy: usize) -> Result<Option<Picture>, EnvError> {
        let seconds_per_step = self.description.seconds_per_step;
        if !self.renders() {
            return Ok(None);
        }
        self.ask(copy, "render", json!({}), |reply| {
            Ok(reply.split_first_chunk().map(|(width, rgb)| {
                let width = u32::from_le_bytes(*width) as usize;
                Picture {
                    width,
                    height: rgb.len() / (3 * width),
                    rgb: rgb.into(),
                    seconds_per_step,
                }
            }))
        })
    }

    fn has_integer_actions(&self) -> bool {
        self.description.has_integer_actions
    }

    fn has_integer_observations(&self) -> bool {
        self.description.has_integer_observations
    }

    fn omitted_fields(&self) -> &[String] {
        &self.description.omitted_fields
    }

    fn mask_source(&self) -> Option<&str> {
        self.description.mask_source.as_deref()
    }

    fn is_renumbered(&self) -> bool {
        self.description.is_renumbered
    }
}

/// Some simulators take their seed as a C int.
pub(super) fn python_seed(stream: &mut Stream) -> u32 {
    stream.random_range(0..1_u64 << 31) as u32
}
