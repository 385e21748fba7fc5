//! `bellows list`.

use bellows_envs::{CATALOG, EnvOptions};
use bellows_models::Backend;

use crate::{catalog::ALGORITHMS, display::text, error::Error};

pub fn run() -> Result<(), Error> {
    let row = |name: &str, about: String| format!("  {name:<18}{about}");
    let mut lines = vec!["Algorithms".to_owned()];
    lines.extend(
        ALGORITHMS
            .iter()
            .map(|algo| row(algo.name, format!("{} (default: {})", algo.about, algo.default_env))),
    );

    lines.push("\nEnvironments (--env)".into());
    for env in CATALOG {
        let spec = (env.make)(&EnvOptions::default()).spec();
        lines.push(row(
            env.id,
            format!("{}, in episodes of up to {} steps", env.about, spec.step_limit),
        ));
    }

    lines.push("\nPresets (--preset)".into());
    for algo in ALGORITHMS {
        lines.extend(
            algo.presets()
                .iter()
                .map(|preset| row(&preset.name, format!("{} on {}", algo.name, preset.env))),
        );
    }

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
