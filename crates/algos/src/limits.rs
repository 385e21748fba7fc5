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

/// Checks the settings of the same names.
pub fn rollout(
    [rollout_size, batch_size]: [usize; 2],
    epochs: u64,
    spec: &Spec,
) -> Result<(), SettingError> {
    SettingError::unless_in("rollout_size", rollout_size, 2..=100_000_000)?;
    SettingError::unless_in("epochs", epochs, 1..=1000)?;
    SettingError::unless_in("batch_size", batch_size, 1..=MAX_BATCH)?;
    SettingError::unless_holds_batch("rollout_size", rollout_size, batch_size)?;
    buffer("rollout_size", rollout_size as u64, step_bytes(spec))
}

/// Checks the widths of hidden layers.
pub fn widths(hidden: &[usize]) -> Result<(), SettingError> {
    SettingError::unless(hidden.len() <= 8, "hidden", "may have at most 8 layers")?;
    hidden.iter().try_for_each(|&width| SettingError::unless_in("hidden", width, 1..=4096))
}

/// Checks a network that learns from batches of up to `rows`.
pub fn layers(layers: &MlpConfig, rows: u64) -> Result<(), SettingError> {
    let (hidden, outputs) = (layers.hidden(), layers.outputs());
    widths(hidden)?;
    let count = layers.parameter_count();
    let too_many =
        format_args!("gives {count} weights for this task; the limit is {MAX_PARAMETERS}");
    SettingError::unless(count <= MAX_PARAMETERS, "hidden", too_many)?;

    let blocks = layers.trunk().into_iter().flat_map(|trunk| trunk.blocks());
    let of_trunk = blocks.map(|block| block.inputs() + block.outputs()).sum::<usize>();
    let units = rows.saturating_mul((of_trunk + hidden.iter().sum::<usize>() + outputs) as u64);
    let too_many = format_args!(
        "gives {units} units over a batch of {rows} steps; the limit is {MAX_BATCH_UNITS}"
    );
    SettingError::unless(units <= MAX_BATCH_UNITS, "hidden", too_many)
}

/// The memory that one value of `space` takes.
pub fn bytes(space: &Space) -> usize {
    match space {
        Space::Discrete(_) => size_of::<usize>(),
        Space::Box { low, .. } => size_of_val(&low[..]),
        Space::Mixed { counts, low, .. } => (counts.len() + low.len()) * size_of::<f32>(),
        Space::Fields(fields) => fields.iter().map(Field::size_in_bytes).sum(),
    }
}

/// The memory that one step takes, with two observations, an action and a return.
pub fn step_bytes(spec: &Spec) -> usize {
    2 * bytes(&spec.observations) + bytes(&spec.actions) + 2 * size_of::<f32>()
}

/// Checks the memory that `steps` steps take.
pub fn buffer(key: &'static str, steps: u64, step_bytes: usize) -> Result<(), SettingError> {
    let most = (MAX_BUFFER_GIB << 30) / step_bytes.max(1) as u64;
    let gib = (steps as f64 * step_bytes as f64 / f64::from(1 << 30) * 10.0).ceil() / 10.0;
    let problem = format_args!(
        "needs {gib:.1} GiB for this task; the limit is {MAX_BUFFER_GIB} GiB, which holds {most} steps"
    );
    SettingError::unless(steps <= most, key, problem)
}
