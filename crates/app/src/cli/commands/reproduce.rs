//! `bellows reproduce`.

use std::sync::Arc;

use bellows_models::Backend;

use crate::{
    cli::{arguments::ReproduceArguments, workers::slurm},
    error::Error,
    registry::Registry,
    study::{Kind, Place, Study, lab},
};

pub fn run(registry: &Arc<Registry>, arguments: &ReproduceArguments) -> Result<(), Error> {
    let arms = lab::arms(registry, arguments.backend.unwrap_or(Backend::cpu()))?;
    slurm::check(&arguments.workforce)?;
    let (study, lock) = Study::create(
        (Kind::Lab, Place::Here),
        arms,
        arguments.seeds.clone(),
        arguments.out.as_deref(),
    )?;
    super::study::carry_out(&study, &lock, &arguments.workforce, None, arguments.json)
}
