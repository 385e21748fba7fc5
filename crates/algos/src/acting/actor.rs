//! A policy that draws its actions: from a softmax for each choice, and a Gaussian for any numbers.
//!
//! The Gaussian's deviation is learned but does not depend on the state. It lives in units in which
//! the action's bounds are -1 and 1. A draw is clamped on its way out, and learned from unclamped.

use bellows_envs::{Batch, Purpose, Space, Stream, Value};
use bellows_models::{
    Activation, HostBatch, MlpConfig, Model, TrunkConfig,
    distributions::{LOG_ROOT_TWO_PI, log_prob_and_entropy},
};
use burn::tensor::Tensor;
use libm::{expf, logf};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{
    Body, Bounds, Distribution, Encoding, Fault, Head, Masks, Memory, Network, Networks,
    ObservationScaler, Policy, SettingError, Setup, Softmax, acting::network::identity,
};

/// The last layer starts this much smaller, so that no action is favoured at first.
const OUTPUT_GAIN: f32 = 0.01;

/// What an actor, and a critic beside it, are made of.
pub struct ActorConfig<'a> {
    /// The widths of the hidden layers.
    pub hidden: &'a [usize],
    /// What follows each of them.
    pub activation: Activation,
    /// The first deviation of a continuous action, where its bounds are -1 and 1.
    pub initial_std: f64,
    /// The width of a recurrent layer, or 0.
    pub memory: usize,
    /// The most steps in one batch.
    pub rows: u64,
}

/// The part of an on-policy agent that acts, and remembers what it drew.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Actor {
    /// Its outputs are logits, then means, and then log deviations.
    pub network: Network,
    /// Of the network, for each environment.
    #[serde(default)]
    pub memory: Memory,
    /// `None` if an action is one index.
    bounds: Option<Bounds>,
    /// The options of each choice that a vector starts with.
    #[serde(default)]
    counts: Vec<usize>,
    initial_log_std: f32,
    stream: Stream,
    /// For each environment, its latest draw and the log-probability of it.
    draws: Batch,
    log_probs: Vec<f32>,
    /// Summed over the draws since it was last taken, and their number.
    entropy: (f64, u64),
    #[serde(skip)]
    buffers: [Vec<f32>; 2],
}

impl Actor {
    /// An untrained actor, and a network of the same build for the value of a state.
    pub fn with_critic(
        config: &ActorConfig<'_>,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<(Self, Model), SettingError> {
        SettingError::unless_in("initial_std", config.initial_std, 1e-6..=100.0)?;
        let (counts, bounds) = match setup.spec.actions.clone() {
            Space::Box { low, high } => (Vec::new(), Some(Bounds { low, high })),
            Space::Mixed { counts, low, high } => (counts, Some(Bounds { low, high })),
            _ => (Vec::new(), None),
        };
        let deviations = bounds.as_ref().map_or(0, |bounds| bounds.low.len());
        let outputs = setup.actions() + deviations;
        let trunk = TrunkConfig { memory: config.memory, ..TrunkConfig::default() };
        let encoding = setup.encoding()?;
        let layers = MlpConfig::new(encoding.width(), config.hidden, outputs)
            .with_activation(config.activation)
            .with_constant_outputs(deviations);
        let is_embedded = matches!((&encoding, &bounds), (Encoding::OneHot(_), None))
            && !config.hidden.is_empty()
            && config.memory == 0;
        let mut build = |layers| {
            let model = networks.build_behind(trunk.clone(), layers, config.rows)?;
            Ok(if is_embedded && model.module().is_none() {
                model.head().as_embedding().into()
            } else {
                model
            })
        };
        let mut model: Model = build(layers.clone())?;
        if !model.has_fixed_head() {
            let (head, gain) = (model.head(), |from, to| OUTPUT_GAIN * identity(from, to));
            model = model.with_head(head.with_mixed_outputs(head.config().clone(), gain));
        }
        let mut actor = Self {
            network: Network::new(encoding, model),
            memory: Memory::new(config.memory),
            bounds,
            counts,
            initial_log_std: logf(config.initial_std as f32),
            stream: setup.seed.stream(Purpose::Exploration),
            draws: Batch::new(&setup.spec.actions),
            log_probs: Vec::new(),
            entropy: (0.0, 0),
            buffers: Default::default(),
        };
        actor.reset_deviations();
        Ok((actor, build(layers.with_outputs(1))?))
    }

    fn reset_deviations(&mut self) {
        let mut head = self.network.model.head().clone();
        let deviations = head.config().constant_outputs();
        if !deviations.is_empty() {
            head.set_biases(deviations, self.initial_log_std);
            self.network.model = self.network.model.with_head(head);
        }
    }

    /// Replaces `actions` with a draw for each observation.
    pub fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        actions.clear();
        self.draws.clear();
        self.log_probs.clear();
        let [draw, action] = &mut self.buffers;
        for mut outputs in
            self.network.step(observations, self.memory.advance(observations.len()))?
        {
            let [log_prob, entropy] = if let Some(bounds) = &self.bounds {
                let mut sums = [0.0; 2];
                draw.clear();
                for &count in &self.counts {
                    let logits = outputs.split_off(..count).expect("each option has a logit");
                    let (index, [log_prob, entropy]) = categorical(logits, &mut self.stream);
                    sums = [sums[0] + log_prob, sums[1] + entropy];
                    draw.push(index as f32);
                }
                action.clone_from(draw);
                let [log_prob, entropy] = gaussian(outputs, draw, &mut self.stream);
                if !draw.iter().all(|draw| draw.is_finite()) {
                    return Err(Fault::Diverged("policy's deviation"));
                }
                bounds.place(draw[self.counts.len()..].iter().copied(), action);
                self.draws.push(Value::Vector(draw));
                actions.push(Value::Vector(action));
                [sums[0] + log_prob, sums[1] + entropy]
            } else {
                let (index, drawn) = categorical(outputs, &mut self.stream);
                self.draws.push(Value::Index(index));
                actions.push(Value::Index(index));
                drawn
            };
            self.log_probs.push(log_prob);
            self.entropy = (self.entropy.0 + f64::from(entropy), self.entropy.1 + 1);
        }
        Ok(())
    }

    /// The latest draw for environment `env`, and its log-probability.
    pub fn drawn(&self, env: usize) -> Result<(Value<'_>, f32), Fault> {
        let log_prob = self.log_probs.get(env).ok_or(Fault::NotAsked(env))?;
        Ok((self.draws.get(env), *log_prob))
    }

    /// The mean entropy of the draws since the last call, if there were any.
    pub fn take_entropy(&mut self) -> Option<f64> {
        let (sum, count) = std::mem::take(&mut self.entropy);
        (count > 0).then(|| sum / count as f64)
    }

    /// The geometric mean of the deviations that have this `entropy`, if actions are continuous.
    pub fn action_std(&self, entropy: f64) -> Option<f64> {
        let size = self.bounds.as_ref().filter(|_| self.is_continuous())?.low.len() as f64;
        Some(libm::exp(entropy / size - 0.5 - f64::from(LOG_ROOT_TWO_PI)))
    }

    /// Whether it draws from a Gaussian alone.
    pub fn is_continuous(&self) -> bool {
        self.bounds.is_some() && self.counts.is_empty()
    }

    /// Whether it draws any number from a Gaussian.
    pub fn has_numbers(&self) -> bool {
        self.bounds.as_ref().is_some_and(|bounds| !bounds.low.is_empty())
    }

    /// The options of each choice that a vector of its starts with.
    pub fn choices(&self) -> &[usize] {
        &self.counts
    }

    /// For each row of its network's `outputs`, the log-probability of the draw and the entropy.
    pub fn log_prob_and_entropy(
        &self,
        outputs: Tensor<2>,
        draws: &HostBatch,
        masks: &Masks,
    ) -> [Tensor<1>; 2] {
        log_prob_and_entropy(masks.apply(outputs), draws, &self.counts)
    }

    /// Takes the likeliest action, and knows the distribution that training draws from.
    pub fn policy(&self) -> Policy {
        let head = self.network.model.head();
        let layers = head.config();
        let body = Body::Network(self.network.first_outputs(layers.constant_outputs().start));
        let Some(bounds) = self.bounds.clone() else {
            return Policy::from_parts(body, Head::Argmax)
                .with_distribution(Distribution::Categorical);
        };
        let (choices, counts) = (self.counts.len(), self.counts.clone());
        let kind = if choices == 0 { Head::Clip(bounds) } else { Head::Mixed { counts, bounds } };
        let policy = Policy::from_parts(body, kind);
        // A device that has failed says so when the policy's own weights are read.
        let Ok(values) = head.values() else { return policy };
        let log_stds = &values[layers.last_layer().biases()][layers.constant_outputs()];
        let std = log_stds.iter().copied().map(expf).collect();
        policy.with_distribution(match choices {
            0 => Distribution::Gaussian { std },
            _ => Distribution::Mixed { choices, std },
        })
    }

    /// Starts from a trained policy, with the deviation that it first had. The policy's scaling
    /// replaces the `scaler`.
    pub fn adopt(
        &mut self,
        policy: &Policy,
        scaler: &mut Option<ObservationScaler>,
    ) -> Result<(), SettingError> {
        let problem =
            "holds a policy whose actions are squashed; only sac and td3 can go on from it";
        SettingError::unless(!matches!(policy.head(), Head::Squash(_)), "init", problem)?;
        self.network.adopt(policy.network()?, scaler, identity)?;
        self.reset_deviations();
        Ok(())
    }
}

/// An index, its log-probability and the entropy.
fn categorical(logits: &[f32], stream: &mut Stream) -> (usize, [f32; 2]) {
    let softmax = Softmax::of(logits);
    let (index, highest, log_sum) =
        (softmax.pick(stream.random()), softmax.highest, logf(softmax.sum));
    let weighed = softmax.odds().zip(logits).filter(|(odds, _)| *odds > 0.0);
    let mean = weighed.map(|(odds, logit)| odds * (logit - highest)).sum::<f32>() / softmax.sum;
    (index, [logits[index] - highest - log_sum, log_sum - mean])
}

/// Appends to `draw`, and returns the log-probability of that and the entropy.
fn gaussian(outputs: &[f32], draw: &mut Vec<f32>, stream: &mut Stream) -> [f32; 2] {
    let ((means, log_stds), mut log_prob, mut entropy) =
        (outputs.split_at(outputs.len() / 2), 0.0, 0.0);
    for (mean, &log_std) in means.iter().zip(log_stds) {
        let noise: f32 = stream.sample(StandardNormal);
        draw.push(mean + expf(log_std) * noise);
        log_prob -= 0.5 * noise * noise + log_std + LOG_ROOT_TWO_PI;
        entropy += 0.5 + log_std + LOG_ROOT_TWO_PI;
    }
    [log_prob, entropy]
}

#[cfg(test)]
mod tests {
    use bellows_envs::Seed;
    use bellows_models::HostVec;

    use super::*;
    use crate::testing::{assert_near, cpu};

    fn as_the_loss_sees(outputs: &[f32], actions: &HostBatch) -> [f32; 2] {
        log_prob_and_entropy(
            HostVec::from(outputs.to_vec()).matrix(outputs.len(), &cpu()),
            actions,
            &[],
        )
        .map(|value| value.into_scalar::<f32>())
    }

    #[test]
    fn a_softmax_draws_at_its_rates_and_agrees_with_the_loss() {
        let (logits, mut stream) =
            ([0.0, 3_f32.ln(), -200.0], Seed(0).stream(Purpose::Exploration));
        let mut counts = [0; 3];
        for _ in 0..4000 {
            counts[categorical(&logits, &mut stream).0] += 1;
        }
        assert!((900..1100).contains(&counts[0]) && counts[2] == 0, "{counts:?}");

        let (index, found) = categorical(&logits, &mut stream);
        assert_near(&found, &[[0.25_f32, 0.75][index].ln(), 0.562_335]);
        assert_near(&found, &as_the_loss_sees(&logits, &HostBatch::Indices(vec![index].into())));
    }

    #[test]
    fn a_gaussian_agrees_with_the_loss() {
        let (outputs, mut draw) = ([1.0, -2.0, 0.0, 2_f32.ln()], Vec::new());
        let found = gaussian(&outputs, &mut draw, &mut Seed(0).stream(Purpose::Exploration));
        assert_near(&found, &as_the_loss_sees(&outputs, &HostBatch::Vectors(draw.into())));
        assert_near(&found[1..], &[2.0 * 1.418_938_5 + 2_f32.ln()]);
    }
}
