//! `bellows list`.

use bellows_envs::EnvOptions;
use bellows_models::Backend;

use crate::{
    catalog::GENERAL_PRESET, cli::print, environment::Environment, error::Error, registry::Registry,
};

pub fn run(registry: &Registry) -> Result<(), Error> {
    let row = |name: &str, about: String| format!("  {name:<26}{about}");
    let mut lines = vec!["Algorithms".to_owned()];
    lines.extend(
        registry
            .algorithms
            .iter()
            .map(|algo| row(algo.name, format!("{} (default: {})", algo.about, algo.default_env))),
    );

    lines.push("\nEnvironments (--env)".into());
    for env in registry.envs() {
        let steps = env.native(&EnvOptions::default(), 1, 1)?.spec().longest_episode();
        let about = if let Environment::BuiltIn(entry) = env {
            entry.about
        } else {
            "this program's own task"
        };
        lines.push(row(env.id(), format!("{about}, in episodes of up to {steps} steps")));
    }

    lines.push(row(
        "gym:ID",
        "any environment of Gymnasium, or gym:file.py:Class, run by $BELLOWS_PYTHON".into(),
    ));

    lines.extend((!registry.modules.is_empty()).then(|| "\nNetworks (--set network=NAME)".into()));
    lines.extend(registry.modules.iter().map(|module| format!("  {}", module.name())));

    lines.push("\nPresets (--preset)".into());
    for algo in &registry.algorithms {
        for presets in algo.presets()?.chunk_by(|a, b| a.name == b.name) {
            let envs = Vec::from_iter(presets.iter().map(|preset| preset.env.as_str()));
            lines.push(row(&presets[0].name, format!("{} on {}", algo.name, envs.join(", "))));
        }
    }

    lines.push(row(GENERAL_PRESET, "any algorithm on any environment, untuned".into()));

    lines.push("\nBackends (--backend)".into());
    for backend in Backend::ALL {
        let state = match backend.is_built() {
            true if backend == Backend::default() => "built, the default".into(),
            true => "built".into(),
            false => format!("not built; needs --features {backend}"),
        };
        lines.push(row(backend.name(), state));
    }
    print::result(lines.join("\n"))
}
