//! Acting with a trained policy.

use std::{path::PathBuf, sync::Arc};

use bellows::{
    Registry,
    algos::{self, PolicyState},
    envs::{
        Batch, Space, Value,
        gym::{describe_spaces, read_observations, write_actions},
    },
};
use pyo3::{exceptions::PyValueError, prelude::*, types::PyBytes};

use crate::caller::exception;

/// A run's kept policy, which reads and writes the bytes of the link.
#[pyclass]
pub struct Policy {
    /// The one that samples, if it can, and the greedy one.
    policies: [algos::Policy; 2],
    /// Tells its own states from those of other policies.
    token: Arc<()>,
    choices: Vec<usize>,
    space: Space,
    observations: Batch,
    actions: Batch,
    bytes: Vec<u8>,
}

/// What a policy with stacked frames or memory holds of the episodes so far.
#[pyclass(frozen)]
pub struct State(PolicyState, Arc<()>);

fn refusal(problem: impl ToString) -> PyErr {
    PyValueError::new_err(problem.to_string())
}

#[pymethods]
impl Policy {
    #[new]
    fn new(folder: PathBuf) -> PyResult<Self> {
        let policy =
            Registry::default().open(folder).and_then(|run| run.policy()).map_err(exception)?;
        let space = policy.observations();
        Ok(Self {
            observations: Batch::new(&space),
            actions: Batch::new(&policy.actions()),
            policies: [true, false].map(|samples| policy.clone().with_sampling(samples)),
            token: Arc::default(),
            choices: policy.actions().choices().into(),
            space,
            bytes: Vec::new(),
        })
    }

    fn spaces(&self) -> String {
        describe_spaces(&self.space, &self.policies[0].actions())
    }

    fn has_state(&self) -> bool {
        self.policies[0].has_state()
    }

    /// `starts` names the rows whose observations start an episode.
    fn act<'py>(
        &mut self,
        py: Python<'py>,
        observations: &[u8],
        state: Option<&State>,
        starts: Option<Vec<usize>>,
        is_greedy: bool,
    ) -> PyResult<(Bound<'py, PyBytes>, Option<State>)> {
        let policy = &mut self.policies[usize::from(is_greedy)];
        read_observations(&self.space, observations, &mut self.observations).map_err(refusal)?;
        let leaves_no_option = |mut mask: &[u8]| {
            let mut parts = self.choices.iter().filter_map(move |&count| mask.split_off(..count));
            parts.any(|part| part.iter().all(|&is_allowed| is_allowed == 0))
        };
        if self.observations.iter().map_while(Value::mask).any(leaves_no_option) {
            return Err(refusal("the mask allows no action"));
        } else if state.is_some_and(|state| !Arc::ptr_eq(&state.1, &self.token)) {
            return Err(refusal("this state is of another policy; start with `state=None`"));
        }
        *policy.state_mut() = state.map(|state| state.0.clone()).unwrap_or_default();
        starts.into_iter().flatten().for_each(|row| policy.state_mut().reset(row));
        policy.act(&self.observations, &mut self.actions).map_err(refusal)?;
        self.bytes.clear();
        write_actions(&self.actions, &mut self.bytes);
        let state = policy
            .has_state()
            .then(|| State(std::mem::take(policy.state_mut()), self.token.clone()));
        Ok((PyBytes::new(py, &self.bytes), state))
    }
}
