//! The four lab experiments as the arms of a study, and their results beside the reported ones.

use std::sync::Arc;

use bellows_envs::Seed;
use bellows_models::Backend;
use bellows_runs::{RunFolder, report::Table, statistics};
use serde_json::{Value, json};

use super::{
    Replicate,
    arm::Label,
    statistics::{Tally, compare},
};
use crate::{
    config::{Config, Layer, Request},
    control::Control,
    error::Error,
    policy_file::cpu,
    registry::Registry,
    run::{StoredRun, Summary, Test},
    text,
};

struct Experiment {
    name: &'static str,
    algo: &'static str,
    set: &'static [&'static str],
    /// The lab report's test mean, from its one run. It gives no figure for the lake.
    reported: Option<f64>,
}

const EXPERIMENTS: [Experiment; 5] = [
    Experiment { name: "DQN", algo: "dqn", set: &[], reported: Some(478.0) },
    Experiment {
        name: "Policy gradient, log loss",
        algo: "pg",
        set: &["loss=log"],
        reported: Some(480.0),
    },
    Experiment {
        name: "Policy gradient, squared loss",
        algo: "pg",
        set: &["loss=squared"],
        reported: Some(480.0),
    },
    Experiment { name: "Q-table", algo: "q-learning", set: &[], reported: None },
    Experiment { name: "Q-network", algo: "q-network", set: &[], reported: None },
];

pub fn arms(registry: &Arc<Registry>, backend: Backend) -> Result<Vec<(Label, Config)>, Error> {
    let arm = |experiment: &Experiment| {
        let set = experiment.set.iter().map(|pair| pair.to_string());
        let set = Vec::from_iter(set.chain([format!("backend={backend}"), "network=".into()]));
        let request = Request {
            registry: Arc::clone(registry),
            algo: Some(experiment.algo.into()),
            preset: Some("lab".into()),
            init: None,
            layers: vec![Layer::from_set(&set)?],
        };
        let config = request.resolve()?;
        let settings = [("algo", experiment.algo), ("preset", "lab")]
            .into_iter()
            .chain(experiment.set.iter().filter_map(|pair| pair.split_once('=')));
        let settings = settings.map(|(key, word)| (key.into(), word.into())).collect();
        Ok((Label { name: experiment.name.into(), settings }, config))
    };
    EXPERIMENTS.iter().map(arm).collect()
}

pub struct Findings {
    pub table: Table,
    pub notes: Vec<String>,
    pub json: Value,
}

/// The test of a run's last policy.
fn last_test(tally: &Tally<'_>, summary: &Summary) -> Result<Option<Test>, Error> {
    if summary.error.is_some() || summary.kept_step == Some(summary.steps) {
        return Ok(summary.eval.clone());
    }
    let folder = RunFolder::open(&Replicate { arm: tally.arm, seed: summary.seed }.path())?;
    let control = Control::default();
    StoredRun::own(&tally.arm.config.registry, &folder, true, &cpu()?, &control, false)?
        .test(Seed(summary.seed), &control)
}

/// In words, and as JSON.
fn spread(values: &[f64]) -> (String, Value) {
    if values.is_empty() {
        return ("-".into(), Value::Null);
    }
    let (median, mean) =
        (statistics::median(values), statistics::mean(values).map(|mean| mean.value));
    let std = statistics::sample_std(values);
    let [shown_median, shown_mean, shown_std] =
        [median, mean, std].map(|value| value.map_or("-".into(), text::alike(values)));
    let json = json!({ "median": median, "mean": mean, "std": std, "values": values });
    (format!("{shown_median} (mean {shown_mean}, sd {shown_std})"), json)
}

impl Findings {
    pub fn of(tallies: &[Tally<'_>]) -> Result<Self, Error> {
        let (mut rows, mut records, mut lakes) = (Vec::new(), Vec::new(), Vec::new());
        for (experiment, tally) in EXPERIMENTS.iter().zip(tallies) {
            let mut add = |measure: &str, kept: &[f64], last: &[f64]| {
                let ((kept_words, kept), (last_words, last)) = (spread(kept), spread(last));
                let reported =
                    experiment.reported.map_or("-".into(), |reported| reported.to_string());
                rows.push(vec![
                    experiment.name.into(),
                    measure.into(),
                    reported,
                    kept_words,
                    last_words,
                ]);
                records.push(json!({
                    "experiment": experiment.name, "algo": experiment.algo, "measure": measure,
                    "reported": experiment.reported, "kept": kept, "last": last,
                }));
            };
            let last = tally
                .done()
                .map(|summary| last_test(tally, summary))
                .collect::<Result<Vec<_>, _>>()?;
            let last = Vec::from_iter(last.iter().flatten().map(Test::best_estimate));
            if experiment.reported.is_some() {
                add("test mean", &tally.scores(), &last);
            } else {
                let measures = [
                    ("training success", tally.each(|summary| summary.train_mean_return)),
                    ("exact success", tally.each(|summary| summary.eval.as_ref()?.exact_success)),
                ];
                add(measures[0].0, &measures[0].1, &[]);
                add(measures[1].0, &measures[1].1, &last);
                lakes.push(measures);
            }
        }
        let mut notes = Vec::new();
        if let [table, network] = &lakes[..] {
            for ((measure, table), (_, network)) in table.iter().zip(network) {
                notes.extend(
                    compare(["the Q-network", "the Q-table"], [network, table], measure)
                        .map(|(_, sentence)| text::capitalised(&sentence)),
                );
            }
            notes.push("The lab report finds the network worse than the table. Its listing bootstraps from terminal states, which ours does not.".into());
        }
        let header = ["Experiment", "Measure", "Reported", "Kept policy", "Last policy"]
            .map(String::from)
            .into();
        let caption = "Medians over seeds. Each reported figure is from one run. Training success is the share of all training episodes that reached the goal.".into();
        Ok(Self { table: Table { caption, header, rows }, notes, json: records.into() })
    }
}
