//! Gathering a run's evidence, and turning each symptom into the next command.

use bellows_algos::{Policy, Snapshot, Trainer, buffers::Moments};
use bellows_envs::Space;
use bellows_runs::RunFolder;

use super::{
    Summary, Test,
    diagnosis::{Diagnosis, Evidence, Symptom},
    test::Extent,
};
use crate::{config::Config, control::Control, error::Error, policy_file};

/// What is wrong with a run that spent its budget and was tested.
pub fn diagnose(
    config: &Config,
    trainer: &mut Trainer<'_>,
    kept: &Snapshot,
    summary: &Summary,
    control: &Control,
) -> Result<Vec<Diagnosis>, Error> {
    let Some(test) = summary.eval.as_ref().filter(|_| trainer.history().is_some()) else {
        return Ok(Vec::new());
    };
    let mut evidence = evidence(config, trainer, summary, test)?;
    if evidence.needs_random_play() && !test.endless {
        let policy = Policy::random(trainer.spec(), &policy_file::cpu()?);
        let policy = policy.with_rounding(kept.policy.rounds());
        let mut random = Snapshot { statistics: kept.statistics.clone(), ..policy.into() };
        let (extent, seed) = (Extent::within(test), config.common.seed);
        // An environment that cannot bear random actions must not cost the run its result.
        let played = Test::run(&mut random, &mut trainer.stage(), extent, seed, control, false);
        evidence.random = played.ok().flatten().filter(|test| !test.endless).as_ref().map(scores);
    }
    let explain = |(kind, text)| Diagnosis { kind, text, next: remedy(kind, config, summary) };
    Ok(evidence.symptoms().into_iter().map(explain).collect())
}

fn scores(test: &Test) -> Moments {
    let mut scores = Moments::default();
    scores.add(test.played.iter().map(|played| played.episode.score));
    scores
}

fn evidence(
    config: &Config,
    trainer: &Trainer<'_>,
    summary: &Summary,
    test: &Test,
) -> Result<Evidence, Error> {
    let (common, agent) = (&config.common, trainer.agent());
    let values = agent.metrics().map_err(Error::failed)?;
    let metric = |name| values[agent.metric_names().iter().position(|own| *own == name)?];
    // The goal of a built-in task is for its own map and step limit, and may be out of reach with others.
    let best = test.optimal_success.or(test.optimal_return).map(|best| best - 0.05 * best.abs());
    let is_own_task =
        common.env.options.step_limit == 0 || test.best_estimate() >= common.eval.validation.solved;
    let goal = if is_own_task { common.eval.validation.solved } else { f64::INFINITY }
        .min(best.unwrap_or(f64::INFINITY));
    Ok(Evidence {
        history: trainer.history().cloned().unwrap_or_default(),
        test: scores(test),
        random: None,
        shortfall: goal.is_finite().then(|| goal - test.best_estimate()),
        kept_at: summary.kept_step.map_or(1.0, |step| step as f64 / summary.steps as f64),
        is_comparable: common.env.train_limit == 0,
        gamma: config.number("gamma"),
        mean_value: metric("mean_value"),
        exploration: match trainer.spec().actions {
            // A mask may leave no choice, and then no entropy.
            _ if trainer.spec().observations.has_mask() => None,
            Space::Discrete(count) => {
                metric("entropy").map(|entropy| entropy / (count as f64).ln())
            }
            _ => metric("action_std"),
        },
    })
}

fn remedy(symptom: Symptom, config: &Config, summary: &Summary) -> String {
    let (registry, run) = (&config.registry, &summary.run);
    let changed = |key: &str, change: fn(f64) -> f64| {
        config.number(key).map(|value| format!("{key}={}", change(value) as f32))
    };
    let again = |change: String| match run.is_empty() {
        true => format!("train again with `{change}`"),
        false => {
            let train = format!("train {} --set {change} --config", summary.algo);
            registry.command(&train, &format!("{run}/{}", RunFolder::CONFIG))
        }
    };
    let longer = |times: u64| match run.is_empty() {
        true => again(format!("steps={}", times * summary.steps)),
        false => registry.command(&format!("resume --steps {}", times * summary.steps), run),
    };
    let more_entropy = || changed("entropy", |weight| (3.0 * weight).clamp(0.03, 100.0));
    let wider_search = || {
        let held = changed("hold", |steps| (3.0 * steps).clamp(30.0, 10_000.0));
        held.or_else(|| {
            changed("noise_correlation", |_| 0.95)
                .filter(|_| config.number("noise_correlation") < Some(0.95))
        })
    };
    let lower_rate = || changed("learning_rate", |rate| rate / 4.0);
    let usual_rate =
        (config.algo.defaults)().ok().and_then(|all| all.get("learning_rate")?.as_float());
    let hasty_rate =
        config.number("learning_rate").zip(usual_rate).filter(|(own, usual)| *own > 10.0 * usual);
    let optimism = || {
        changed("initial_value", |_| 1.0).filter(|_| config.number("initial_value") <= Some(0.0))
    };
    let change = match symptom {
        Symptom::NoReward => optimism().or_else(wider_search).or_else(more_entropy),
        Symptom::StillImproving => return longer(2),
        Symptom::TestBelowTraining
            if !run.is_empty() && summary.kept_step < Some(summary.steps) =>
        {
            return registry.command("eval --last", run);
        }
        _ if hasty_rate.is_some() => hasty_rate.map(|(_, usual)| format!("learning_rate={usual}")),
        Symptom::ValuesDiverging => lower_rate(),
        Symptom::EntropyCollapsed => more_entropy(),
        // Where every episode scored alike, the agent has never met what it should seek.
        Symptom::NoBetterThanRandom => wider_search().filter(|_| is_flat(summary)),
        Symptom::TestBelowTraining | Symptom::FarFromSolved => None,
    };
    change.map_or_else(|| longer(4), again)
}

fn is_flat(summary: &Summary) -> bool {
    summary.eval.as_ref().is_some_and(|test| Some(test.score.mean) == summary.train_mean_return)
}
