//! `bellows export`.

use bellows_algos::Snapshot;
use bellows_runs::{RunFolder, output::Kind};

use crate::{
    cli::{ExportArguments, Format},
    config::Config,
    display::text,
    error::Error,
    export::describe,
    run,
};

pub fn run(arguments: &ExportArguments) -> Result<(), Error> {
    let (folder, out) = (super::open_run(&arguments.policy.run)?, &arguments.out);
    if let Ok(reason) = std::fs::read_to_string(folder.file(RunFolder::RENUMBERED)) {
        return Err(Error::request(text::plain(reason.trim())).within(folder.path().display()));
    }
    super::check_output(out, arguments.force)?;
    let title = Config::of(&folder)?.title();
    let Snapshot { mut policy, statistics, .. } =
        run::open_policy(&folder, arguments.policy.last, &super::cpu()?)?;
    let plain = describe(&mut policy, title).map_err(Error::failed)?;
    let (kind, bytes) = match arguments.format {
        Format::Onnx => (Kind::Onnx, plain.onnx()),
        Format::Rust => (Kind::Rust, plain.rust().into()),
        Format::C => {
            (Kind::C, plain.c(&out.file_stem().unwrap_or_default().to_string_lossy()).into())
        }
    };
    let size = super::write_output(out, bytes, kind)?;
    if let Some(statistics) = statistics {
        text::note(format_args!(
            "warning: {}, so the export needs observations as they come out of that wrapper. Its numbers are under \
             `statistics` in the metadata of {}.",
            super::outside_the_policy(&statistics),
            folder.policy(arguments.policy.last).display()
        ));
    }
    if policy.samples() {
        text::note(
            "note: this policy samples its actions, so the export also takes `noise`, uniform from 0 to 1.",
        );
    }
    text::result(format_args!(
        "Exported {} to {}, in {} bytes.",
        plain.title,
        out.display(),
        text::count(size as u64)
    ))
}
