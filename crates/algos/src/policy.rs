//! A trained way of acting, with nothing left of the algorithm that made it.

use bellows_envs::{Batch, Space, Spec, Value};
use bellows_models::Mlp;

use crate::{Encoding, Fault};

/// Takes the action that a network scores highest; of equals, the first.
#[derive(Clone, Debug)]
pub struct Policy {
    encoding: Encoding,
    pub(crate) network: Mlp,
    inputs: Vec<f32>,
    scores: Vec<f32>,
}

impl Policy {
    /// # Panics
    /// If the network is not as wide as the encoding.
    pub fn new(encoding: Encoding, network: Mlp) -> Self {
        assert_eq!(encoding.width(), network.widths().inputs());
        Self { encoding, network, inputs: Vec::new(), scores: Vec::new() }
    }

    /// How it reads observations.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The network that scores actions.
    pub fn network(&self) -> &Mlp {
        &self.network
    }

    /// Whether it can act in an environment with these spaces.
    pub fn suits(&self, spec: &Spec) -> bool {
        self.encoding.reads(&spec.observations)
            && spec.actions == Space::Discrete(self.network.widths().outputs())
    }

    /// For each observation, the score of each action.
    pub fn scores(
        &mut self,
        observations: &Batch,
    ) -> Result<std::slice::ChunksExact<'_, f32>, Fault> {
        self.inputs.clear();
        for observation in observations.iter() {
            self.encoding.append(observation, &mut self.inputs);
        }
        self.network.infer(&self.inputs, &mut self.scores)?;
        if !self.scores.iter().all(|score| score.is_finite()) {
            return Err(Fault::Diverged("network's output"));
        }
        Ok(self.scores.chunks_exact(self.network.widths().outputs()))
    }

    /// Replaces `actions` with the best action for each observation.
    pub fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        actions.clear();
        for scores in self.scores(observations)? {
            let better = |best: usize, action: usize| {
                if scores[action] > scores[best] { action } else { best }
            };
            actions.push(Value::Index((1..scores.len()).fold(0, better)));
        }
        Ok(())
    }
}
