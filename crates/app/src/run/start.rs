//! Getting a run ready to train, from its start or from a checkpoint. Whatever can refuse the
//! request comes before the first write.

use std::{path::Path, time::Instant};

use bellows_algos::{Scaling, SettingError, Setup, Snapshot, Trainer};
use bellows_envs::{VecEnv, gym::Output};
use bellows_models::{Backend, Compute, threads};
use bellows_runs::{Lock, Logs, RunFolder, checkpoint};

use super::{
    Outcome, Summary,
    checkpoint::{Found, check_unchanged},
    copies::Copies,
    recorder::Recorder,
    session::{Audience, Ended, Session},
    stored::{has_sound_policies, open_policy},
};
use crate::{
    config::Config, control::Control, error::Error, folders, migration, policy_file, text,
};

/// A trainer at step 0, and what it was made with.
pub struct Prepared {
    pub trainer: Trainer<'static>,
    compute: Compute,
    output: Output,
    notes: Vec<String>,
    started: Instant,
    building_seconds: f64,
}

/// Trains a new run. `out` is none to save nothing, and else may name the folder.
pub fn train(
    config: &Config,
    out: Option<Option<&Path>>,
    audience: Audience<'_>,
    control: &Control,
) -> Result<Ended, Error> {
    let prepared = Prepared::new(config, control)?;
    let Some(out) = out else { return prepared.run(config, None, None, audience, control) };
    let (folder, _lock) = config.store(RunFolder::CONFIG, |contents| {
        Ok(match out {
            Some(path) => RunFolder::create_at(path, contents)?,
            None => RunFolder::create(
                &format!("{}-{}", config.common.algo, config.env.short_name()),
                contents,
            )?,
        })
    })?;
    prepared.run(config, Some(&folder), None, audience, control)
}

/// [`resume`], unless the run has nothing left to do.
pub fn continued(
    config: &Config,
    folder: &RunFolder,
    audience: Audience<'_>,
    control: &Control,
) -> Result<Ended, Error> {
    let stored = Config::of(&config.registry, folder)?;
    check_unchanged(stored.portable(), config, "this request")
        .map_err(|error| error.within(folder.path().display()))?;
    if folder.file("..").join(folders::ARM).exists() && stored.common.budget != config.common.budget
    {
        let problem = "it is one seed of a study, whose seeds share a budget; resume the study, or a copy of this folder";
        return Err(Error::request(problem).within(folder.path().display()));
    }
    let can_go_on = checkpoint::FILES.iter().any(|name| folder.file(name).exists());
    let Some(summary) = Summary::read(folder).filter(|summary| summary.is_final(config)) else {
        return resume(config, folder, &folder.lock()?, audience, control);
    };
    if can_go_on && !has_sound_policies(folder) {
        control.note(
            "A policy file is missing or damaged, so it is written again from the checkpoint.",
        );
        return resume(config, folder, &folder.lock()?, audience, control);
    }
    let advice = if can_go_on { " A larger --steps or --episodes trains on." } else { "" };
    control.note(format_args!(
        "{} has already finished, at {} steps and {} episodes, so nothing changed.{advice}",
        folder.path().display(),
        text::count(summary.steps),
        text::count(summary.episodes)
    ));
    let kept = open_policy(&config.registry, folder, false, &policy_file::cpu()?)?;
    Ok(Ended { folder: Some(folder.clone()), summary, kept })
}

/// Goes on with the run in `folder`, under `config`, which may have a larger budget than the stored one.
pub fn resume(
    config: &Config,
    folder: &RunFolder,
    _: &Lock,
    audience: Audience<'_>,
    control: &Control,
) -> Result<Ended, Error> {
    let mut found = Found::latest(folder, config, control)?;
    if found.is_none()
        && Summary::read(folder).is_some_and(|summary| summary.ending != Outcome::Failed)
    {
        let command = config.registry.command(
            &format!("train {} --init", config.common.algo),
            &folder.path().display().to_string(),
        );
        return Err(Error::request("it has no checkpoint")
            .within(folder.path().display())
            .followed_by(format_args!("{command} trains on from its policy.")));
    }
    let mut prepared = Prepared::new(config, control)?;
    let Prepared { trainer, compute, notes, .. } = &mut prepared;
    if let Some(Found { header, trainer: state, name }) = &mut found {
        let restored = trainer.restore(state, config.module()?, &compute.device);
        if !restored.map_err(|error| Error::request(error).within(folder.file(name).display()))? {
            notes.push(
                "This environment cannot be put back in mid-episode, so a fresh episode starts."
                    .into(),
            );
        }
        let logs = header.logs.find(folder, trainer.progress().steps);
        logs.map_err(|error| Error::request(error).followed_by("Nothing was changed."))?;
    }
    check_budget(config, trainer.progress().steps, trainer.progress().episodes)?;

    recover_kept(config, folder, trainer, compute)?;
    found.iter().try_for_each(|found| found.discard_later(folder))?;
    if Config::of(&config.registry, folder)?.to_toml() != config.to_toml() {
        folder.write(RunFolder::CONFIG, config.to_toml().as_bytes())?;
    }
    prepared.run(config, Some(folder), found, audience, control)
}

/// The policy file may hold a better policy than the checkpoint knows of.
fn recover_kept(
    config: &Config,
    folder: &RunFolder,
    trainer: &mut Trainer<'_>,
    compute: &Compute,
) -> Result<(), Error> {
    let Ok(mut kept) = open_policy(&config.registry, folder, false, &compute.device) else {
        return Ok(());
    };
    if !kept.policy.suits(trainer.spec()) {
        return Ok(());
    }
    let logged = || migration::kept_validation(folder, Summary::read(folder)?.kept_step?);
    if kept.validation.is_none()
        && let Some(validation) = logged()
    {
        kept = Snapshot { validation: Some(validation), ..kept };
        // The row that says so is about to be cut from the logs.
        folder.write(
            RunFolder::POLICY,
            &policy_file::encode_snapshot(&kept).map_err(Error::failed)?,
        )?;
    }
    trainer.recover(kept);
    Ok(())
}

/// Refuses a budget that a run has already passed.
pub fn check_budget(config: &Config, steps: u64, episodes: u64) -> Result<(), Error> {
    let budget = config.common.budget;
    for (unit, limit, done) in
        [("steps", budget.steps, steps), ("episodes", budget.episodes, episodes)]
    {
        if (1..done).contains(&limit) {
            let done = text::count(done);
            return Err(Error::Request(format!(
                "the run has already had {done} {unit}; ask for a larger total"
            )));
        }
    }
    Ok(())
}

impl Prepared {
    /// Checks every setting.
    pub fn new(config: &Config, control: &Control) -> Result<Self, Error> {
        let (common, started, output) = (&config.common, Instant::now(), Output::default());
        let compute = common.backend.open()?;
        let building = Instant::now();
        let Copies { training, evaluation, census } = Copies::build(config, control, &output)?;
        let building_seconds = building.elapsed().as_secs_f64();

        let spec = training.spec();
        let scaling =
            &Scaling { is_integer: training.has_integer_observations(), ..common.input.clone() };
        let setup = Setup { spec, scaling, seed: common.seed, device: &compute.device };
        let mut agent = config.agent(&setup)?;
        if evaluation.as_ref().is_some_and(|envs| !agent.policy().suits(envs.spec())) {
            return Err(Error::request(
                "with `eval.kwargs` the environment has other spaces than in training",
            ));
        }
        let init = (!common.init.is_empty()).then(|| {
            policy_file::open(common.init.as_ref(), &config.registry.modules, &compute.device)
        });
        let init = init.transpose()?;
        if let Some(Snapshot { policy, .. }) = &init {
            if !policy.suits(spec) {
                let problem = format_args!("this policy was not made for {}", common.env.id);
                return Err(Error::request(problem).within(&common.init));
            }
            let is_same = policy.frames().map_or(1, |frames| frames.count) == common.frames;
            SettingError::unless(
                is_same,
                "frames",
                "must stay as it is in the policy to start from",
            )?;
            agent.adopt(policy)?;
        }
        let notes = census
            .into_iter()
            .chain(
                mask_source(&*training)
                    .map(|source| format!("Only the actions that {source} allows are taken.")),
            )
            .chain(space_warnings(&*training).map(|warning| format!("warning: {warning}.")))
            .collect();
        let mut trainer =
            Trainer::with_envs(agent, training, evaluation, common.eval.validation, common.seed)?;
        trainer.limit_episodes(common.env.train_limit);
        trainer.log_fully(common.log.full_steps);
        if let Some(Snapshot { statistics, .. }) = init {
            trainer.set_statistics(statistics).map_err(Error::failed)?;
            trainer.validate_first();
        }
        Ok(Self { trainer, compute, output, notes, started, building_seconds })
    }

    fn run(
        self,
        config: &Config,
        folder: Option<&RunFolder>,
        from: Option<Found>,
        audience: Audience<'_>,
        control: &Control,
    ) -> Result<Ended, Error> {
        let Self { trainer, compute, output, notes, started, building_seconds } = self;
        let header = from.map(|found| found.header);
        let position = header.as_ref().map(|header| (&header.logs, trainer.progress().steps));
        let metric_names = trainer.metric_names();
        let logs = folder.map(|folder| Logs::open(folder, &metric_names, position)).transpose()?;
        folder.iter().for_each(|folder| output.send_to(folder.file(RunFolder::ENV_OUTPUT)));
        let [earlier, built] =
            header.map_or([0.0; 2], |header| [header.seconds, header.building_seconds]);
        let Audience { observer, callback, is_study } = audience;
        let (store, stop) = (folder.cloned().zip(logs), control.stop.clone());
        let recorder = Recorder {
            store,
            callback,
            budget: config.common.budget,
            metric_names,
            stop,
            started,
            earlier,
        };
        let building_seconds = building_seconds + built;
        let session =
            Session { config, compute, trainer, recorder, is_study, control, building_seconds };
        let threads = if config.common.backend == Backend::Wgpu { 1 } else { control.cores() };
        threads::with(threads, || session.run(&notes, observer))
    }
}

/// Where the masks of actions come from, if there are any.
pub fn mask_source(envs: &dyn VecEnv) -> Option<&str> {
    envs.spec()
        .observations
        .has_mask()
        .then(|| envs.mask_source().unwrap_or("the observation's mask"))
}

/// Names the fields that are not observed, and the components of the action that leave no choice.
pub fn space_warnings(envs: &dyn VecEnv) -> impl Iterator<Item = String> {
    let (omitted, fixed) = (envs.omitted_fields(), envs.spec().fixed_actions());
    let omitted = (!omitted.is_empty()).then(|| {
        let names = text::plain(&omitted.join("`, `"));
        format!("the observation's `{names}` holds text or nothing, and is left out")
    });
    let fixed = (!fixed.is_empty()).then(|| {
        format!(
            "the action has equal lower and upper bounds at index {:?}, so the agent cannot \
             change it there; widen those bounds, or leave that part out of the action space",
            &fixed[..fixed.len().min(10)]
        )
    });
    omitted.into_iter().chain(fixed)
}
