//! `bellows check`.

use std::sync::Arc;

use crate::{
    checkup::Checkup,
    cli::{arguments::CheckArguments, print, signals},
    config::{Layer, Request},
    error::Error,
    registry::Registry,
};

pub fn run(registry: &Arc<Registry>, arguments: &CheckArguments) -> Result<(), Error> {
    let named = Layer::new("ENV", vec![("env.id".into(), arguments.env.as_str().into())]);
    let request = Request::for_task(registry, arguments.config.as_deref(), &arguments.set, named)?;
    let checkup = Checkup::of(&request.resolve()?, &signals::control()?)?;
    if arguments.json { print::json(&checkup) } else { print::result(checkup.prose()) }?;
    checkup.faults.first().map_or(Ok(()), |fault| Err(Error::failed(fault)))
}
