//! `bellows list`.

use bellows_envs::EnvOptions;
use bellows_models::Backend;

use crate::{
    catalog::{ALGORITHMS, GENERAL_PRESET},
    display::text,
    environment,
    error::Error,
};

pub fn run() -> Result<(), Error> {
    let row = |name: &str, about: String| format!("  {name:<26}{about}");
    let mut lines = vec!["Algorithms".to_owned()];
    lines.extend(
        ALGORITHMS
            .iter()
            .map(|algo| row(algo.name, format!("{} (default: {})", algo.about, algo.default_env))),
    );

    lines.push("\nEnvironments (--env)".into());
    for env in environment::entries() {
        let spec = env.factory(&EnvOptions::default()).map_err(Error::failed)?().spec();
        let steps = spec.longest_episode();
        lines.push(row(env.id, format!("{}, in episodes of up to {steps} steps", env.about)));
    }

    lines.push(row(
        "gym:ID",
        "any environment of Gymnasium, or gym:file.py:Class, run by $BELLOWS_PYTHON".into(),
    ));

    lines.push("\nPresets (--preset)".into());
    for algo in ALGORITHMS {
        for presets in algo.presets().chunk_by(|a, b| a.name == b.name) {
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
    text::result(lines.join("\n"))
}
