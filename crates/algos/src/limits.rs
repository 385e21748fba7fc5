//! The checks that algorithms share. Past a limit comes a refusal, not a failed allocation.

use bellows_envs::{Field, Space, Spec};
use bellows_models::MlpConfig;

use crate::SettingError;

const MAX_PARAMETERS: usize = 128_000_000;
const MAX_BATCH_UNITS: u64 = 1_000_000_000;
const MAX_BUFFER_GIB: u64 = 8;
pub const MAX_BATCH: usize = 16_384;

pub fn learning_rate(rate: f64) -> Result<(), SettingError> {
    SettingError::unless_share("learning_rate", rate)
}

/// Checks how often a replay is learned from.
pub fn updates(update_every: u64, gradient_steps: u64) -> Result<(), SettingError> {
    SettingError::unless_positive("update_every", update_every as f64)?;
    SettingError::unless_in("gradient_steps", gradient_steps, 1..=10_000)
}

/// Checks a network that learns from batches of up to `rows`.
pub fn layers(layers: &MlpConfig, rows: u64) -> Result<(), SettingError> {
    let (hidden, outputs) = (layers.hidden(), layers.outputs());
    SettingError::unless(hidden.len() <= 8, "hidden", "may have at most 8 layers")?;
    for &width in hidden {
        SettingError::unless_in("hidden", width, 1..=4096)?;
    }
    let count = layers.parameter_count();
    let too_many =
        format_args!("gives {count} weights for this task; the limit is {MAX_PARAMETERS}");
    SettingError::unless(count <= MAX_PARAMETERS, "hidden", too_many)?;

    let units = rows.saturating_mul((hidden.iter().sum::<usize>() + outputs) as u64);
    let too_many = format_args!(
        "gives {units} units over a batch of {rows} steps; the limit is {MAX_BATCH_UNITS}"
    );
    SettingError::unless(units <= MAX_BATCH_UNITS, "hidden", too_many)
}

/// Checks the memory that `steps` steps take, each with two observations and an action.
pub fn buffer(key: &'static str, steps: u64, spec: &Spec) -> Result<(), SettingError> {
    let bytes = |space: &Space| match space {
        Space::Discrete(_) => size_of::<usize>(),
        Space::Box { low, .. } => size_of_val(&low[..]),
        Space::Fields(fields) => fields.iter().map(Field::size_in_bytes).sum(),
    };
    let row = 2 * bytes(&spec.observations) + bytes(&spec.actions) + 2 * size_of::<f32>();
    let gib = steps as f64 * row as f64 / f64::from(1 << 30);
    let problem =
        format_args!("needs {gib:.1} GiB for this task; the limit is {MAX_BUFFER_GIB} GiB");
    SettingError::unless(gib <= MAX_BUFFER_GIB as f64, key, problem)
}
