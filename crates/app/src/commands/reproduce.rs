//! `bellows reproduce`.

use bellows_models::Backend;

use crate::{
    cli::ReproduceArguments,
    error::Error,
    study::{Kind, Study, lab, slurm},
};

pub fn run(arguments: &ReproduceArguments) -> Result<(), Error> {
    let arms = lab::arms(arguments.backend.unwrap_or(Backend::cpu()))?;
    slurm::check(&arguments.workforce)?;
    let (study, lock) =
        Study::create(Kind::Lab, arms, arguments.seeds.clone(), arguments.out.as_deref())?;
    super::study::carry_out(&study, &lock, &arguments.workforce, None, arguments.json)
}
