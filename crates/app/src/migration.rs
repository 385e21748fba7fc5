//! Reading what format 1 stored. Each function gives the present form, so no other code knows of it.

use std::io::{Cursor, Read};

use bellows_algos::{Body, Head, Policy, Progress, Seconds, Snapshot, Validated};
use bellows_envs::{Batch, CollectorState};
use bellows_models::load_onto;
use bellows_runs::{LogPosition, RunFolder, checkpoint::Payload, last_kept_validation};
use rmp_serde::{decode, encode::write_named};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toml::Table;

use crate::{environment::READING, error::Error, policy_file};

/// Gives a run's settings those that were added since, with the values that keep its meaning.
pub fn settings(table: &mut Table) {
    let is_stored = ["format", "checkpoint"].iter().all(|key| table.contains_key(*key));
    let eval = table.get_mut("eval").and_then(toml::Value::as_table_mut);
    let Some(eval) = eval.filter(|eval| is_stored && !eval.contains_key("play")) else { return };
    eval.insert("play".into(), "greedy".into());
    eval.entry("confirm_from").or_insert(f64::NEG_INFINITY.into());
    for share in ["share", "test_share"] {
        eval.entry(share).or_insert(f64::INFINITY.into());
    }
    table.entry("network").or_insert("".into());
    let is_python = |env: &&mut Table| {
        env.get("id").and_then(toml::Value::as_str).is_some_and(|id| id.starts_with("gym:"))
    };
    if let Some(env) = table.get_mut("env").and_then(toml::Value::as_table_mut).filter(is_python) {
        complete(env, READING.into_iter().map(|key| (key.into(), false.into())).collect());
    }
    let algo = table.get("algo").and_then(toml::Value::as_str).unwrap_or_default();
    let added = added_settings(algo);
    complete(table, added);
}

/// What an algorithm of format 1 did, where it has a setting now.
fn added_settings(algo: &str) -> Table {
    match algo {
        "dqn" => {
            added_settings("sac").into_iter().chain(toml::toml! { cut_returns = false }).collect()
        }
        "sac" => toml::toml! {
            anneal_steps = 0
            gradient_steps = 1
            scale_observations = false
            scale_rewards = false
        },
        "pg" | "q-network" => toml::toml! { scale_observations = false },
        "ppo" => toml::toml! {
            discrete_entropy = 0.0
            log_barrier = 0.0
            memory = 0
        },
        _ => Table::new(),
    }
}

fn complete(table: &mut Table, added: Table) {
    added.into_iter().for_each(|(key, value)| _ = table.entry(key).or_insert(value));
}

/// Gives a summary the fields that were added since.
pub fn summary(summary: &mut Value) {
    let complete = |old: Option<&mut Value>, added: Value| {
        if let (Some(Value::Object(old)), Value::Object(added)) = (old, added) {
            added.into_iter().for_each(|(key, value)| _ = old.entry(key).or_insert(value));
        }
    };
    let test =
        json!({ "steps": 0, "endless": false, "shortened": false, "sampled": false, "info": {} });
    complete(summary.get_mut("eval"), test);
    let seconds = json!({ "environment": 0, "learning": 0, "validation": 0, "test": 0 });
    complete(
        Some(summary),
        json!({ "unfinished_validation_episodes": 0, "seconds_by_part": seconds, "diagnoses": [] }),
    );
}

/// The validation of the policy that an ended run kept at `step`. Format 1 only logged it.
pub fn kept_validation(folder: &RunFolder, step: u64) -> Option<Validated> {
    let row = last_kept_validation(folder).ok()?.filter(|row| row.step == step)?;
    Some(Validated { step, mean: row.score, length: row.length, episodes: row.episodes })
}

/// A checkpoint's header, trainer, environments and agent, one after another.
///
/// Format 1 was a map, with the trainer last as a byte string. That was a map too, with the agent
/// last as a byte string. The agent is a map that starts with its settings, and the rest of it is
/// the same in both formats.
pub fn checkpoint(Payload { format, mut reader }: Payload) -> Result<Box<dyn Read>, Error> {
    if format > 1 {
        return Ok(Box::new(reader));
    }
    let parts = load_onto(&policy_file::cpu()?, || read_to_agent(&mut reader));
    let (header, state, envs) = parts.map_err(Error::request)?;
    let mut start = Vec::new();
    write_named(&mut start, &header)
        .and_then(|()| write_named(&mut start, &upgraded(state)))
        .and_then(|()| write_named(&mut start, &envs))
        .map_err(Error::failed)?;
    let algo = header.settings.parse::<Table>().ok().and_then(|table| table.get("algo").cloned());
    let added = added_settings(algo.as_ref().and_then(toml::Value::as_str).unwrap_or_default());
    if !added.is_empty() {
        copy_settings(&mut reader, added, &mut start).map_err(Error::request)?;
    }
    Ok(Box::new(Cursor::new(start).chain(reader)))
}

/// Copies an agent as far as the end of its settings, which gain the `added` ones.
fn copy_settings(
    from: &mut impl Read,
    added: Table,
    to: &mut Vec<u8>,
) -> Result<(), Box<dyn std::error::Error>> {
    rmp::encode::write_map_len(to, rmp::decode::read_map_len(from)?)?;
    let mut settings = field(from)?;
    complete(&mut settings, added);
    write_named(to, "settings")?;
    Ok(write_named(to, &settings)?)
}

fn field<T: DeserializeOwned>(from: &mut impl Read) -> Result<T, decode::Error> {
    decode::from_read::<_, String>(&mut *from).and_then(|_key| decode::from_read(from))
}

fn read_to_agent(
    from: &mut impl Read,
) -> Result<(Header, State<OldValidator>, CollectorState), decode::Error> {
    fn enter_bytes(from: &mut impl Read) -> Result<u32, decode::Error> {
        decode::from_read::<_, String>(&mut *from)
            .and_then(|_key| Ok(rmp::decode::read_bin_len(from)?))
    }
    rmp::decode::read_map_len(from)?;
    let (settings, logs, seconds) = (field(from)?, field(from)?, field(from)?);
    enter_bytes(from)?;
    rmp::decode::read_map_len(from)?;
    let (state, envs) = (field(from)?, field(from)?);
    enter_bytes(from)?;
    Ok((Header { settings, logs, seconds, building_seconds: 0.0 }, state, envs))
}

#[derive(Serialize)]
struct Header {
    settings: String,
    logs: LogPosition,
    seconds: f64,
    building_seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct State<V> {
    progress: Progress,
    actions: Batch,
    turn: usize,
    validator: V,
    validation_is_due: bool,
    validated_step: Option<u64>,
    logged_step: u64,
    unlogged_reward: f64,
    #[serde(default)]
    seconds: Seconds,
}

#[derive(Deserialize)]
struct OldValidator {
    episodes: u64,
    steps: u64,
    best: Option<(f64, OldPolicy)>,
}

#[derive(Deserialize)]
struct OldPolicy {
    body: Body,
    head: Head,
}

#[derive(Serialize)]
struct Validator {
    episodes: u64,
    steps: u64,
    unfinished: u64,
    bar: Option<Value>,
    kept: Option<Snapshot>,
    longest_episode: u64,
}

fn upgraded(old: State<OldValidator>) -> State<Validator> {
    let OldValidator { episodes, steps, best } = old.validator;
    let best = best.zip(old.progress.best_step);
    let bar = best.as_ref().map(|((mean, _), _)| json!({ "mean": mean, "is_greedy": true }));
    let kept = best.map(|((mean, OldPolicy { body, head }), step)| Snapshot {
        // The episodes behind the mean were only logged.
        validation: Some(Validated { step, mean, length: 0.0, episodes: 0 }),
        ..Policy::from_parts(body, head).into()
    });
    State {
        validator: Validator { episodes, steps, unfinished: 0, bar, kept, longest_episode: 0 },
        progress: old.progress,
        actions: old.actions,
        turn: old.turn,
        validation_is_due: old.validation_is_due,
        validated_step: old.validated_step,
        logged_step: old.logged_step,
        unlogged_reward: old.unlogged_reward,
        seconds: old.seconds,
    }
}
