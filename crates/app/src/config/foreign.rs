//! What other libraries call our settings, for those who type the names that they know.

use crate::error::Error;

/// Stable-Baselines3's and CleanRL's names, ours, and how the value differs. Of two rows for one
/// name, the first that the algorithm has applies.
const NAMES: &[(&str, &str, &str)] = &[
    ("n_steps", "rollout_size", ", which counts the steps of all environments together"),
    ("n_steps", "n_step", ""),
    ("num_steps", "rollout_size", ", which counts the steps of all environments together"),
    ("total_timesteps", "steps", ""),
    ("n_timesteps", "steps", ""),
    ("n_envs", "env.count", ""),
    ("num_envs", "env.count", ""),
    ("env_kwargs", "env.kwargs", ""),
    ("n_epochs", "epochs", ""),
    ("update_epochs", "epochs", ""),
    ("clip_range", "clip", ""),
    ("clip_coef", "clip", ""),
    ("ent_coef", "entropy", ""),
    ("ent_coef", "temperature", ", which is its first value; it is always learned"),
    ("log_std_init", "initial_std", ", which is not a logarithm"),
    ("buffer_size", "replay_size", ""),
    ("train_freq", "update_every", ", in steps"),
    ("train_frequency", "update_every", ""),
    ("tau", "target_tau", ""),
    ("target_update_interval", "target_every", ""),
    ("target_network_frequency", "target_every", ""),
    ("exploration_initial_eps", "epsilon.start", ""),
    ("exploration_final_eps", "epsilon.end", ""),
    (
        "exploration_fraction",
        "epsilon.steps",
        ", which counts steps and is not a share of the budget",
    ),
    ("target_policy_noise", "target_noise", ""),
    ("noise_std", "action_noise", ""),
    ("net_arch", "hidden", ""),
    ("n_stack", "frames", ""),
    ("frame_stack", "frames", ""),
    ("lstm_hidden_size", "memory", ""),
    ("activation_fn", "activation", ""),
    ("normalize", "scale_observations", ", beside `scale_rewards`"),
    ("norm_obs", "scale_observations", ""),
    ("norm_reward", "scale_rewards", ""),
    ("anneal_lr", "anneal_steps", ", which counts steps"),
    ("lr", "learning_rate", ""),
    ("device", "backend", ""),
    ("eval_freq", "eval.every", ""),
    ("n_eval_episodes", "eval.episodes", ""),
];

/// Names with no counterpart, and why.
const UNNEEDED: &[(&str, &str)] = &[
    ("memory", "ppo and pqn have it, and any algorithm can stack `frames`"),
    ("vf_coef", "the critic has an optimiser of its own, so its loss needs no weight"),
    ("clip_range_vf", "values are not clipped"),
    ("normalize_advantage", "advantages are always standardised"),
    ("target_kl", "every epoch is taken; the log's `approx_kl` shows whether `epochs` is too many"),
    ("use_sde", "sac and td3 have `noise_correlation` for smooth exploration"),
    ("policy", "the network follows from the observations and `hidden`"),
    ("policy_kwargs", "give `hidden` and `activation`"),
    ("tensorboard_log", "every run writes TensorBoard's events into its folder"),
];

/// The error for a setting `name` that is not one of the `known` ones.
pub fn unknown_setting(name: &str, known: &[String]) -> Error {
    let own = name.trim_start_matches("policy_kwargs.").split('.').next().unwrap_or(name);
    let has = |ours: &str| ours == "env.kwargs" || known.iter().any(|key| key == ours);
    let mut rows = NAMES.iter().filter(|(theirs, ..)| *theirs == own).peekable();
    let advice = match (rows.peek().copied(), rows.find(|(_, ours, _)| has(ours))) {
        (_, Some((_, ours, difference))) => format!("here it is `{ours}`{difference}"),
        (Some(_), None) => "this algorithm has nothing of the kind".into(),
        (None, None) => match UNNEEDED.iter().find(|(theirs, _)| *theirs == own) {
            Some((_, reason)) => (*reason).into(),
            None => return Error::unknown("setting", name, known),
        },
    };
    Error::request(format_args!("unknown setting `{}`; {advice}", name.escape_debug()))
}
