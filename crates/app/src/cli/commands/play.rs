//! `bellows play`.

use std::sync::Arc;
use std::{
    io::{self, IsTerminal},
    ops::ControlFlow,
};

use bellows_algos::{Fault, Stage};
use bellows_envs::Seed;
use bellows_runs::{
    film::{Screen, Video},
    output::Kind,
};

use crate::{
    cli::{arguments::PlayArguments, display::Projector, print, signals},
    error::Error,
    folders, output,
    policy_file::cpu,
    registry::Registry,
    run::{
        StoredRun,
        film::{Showing, Shown, pixels},
    },
    text,
};

const MOST_STEPS: u64 = 5000;

pub fn run(registry: &Arc<Registry>, arguments: &PlayArguments) -> Result<(), Error> {
    let (folder, control) = (folders::open_run(&arguments.policy.run)?, signals::control()?);
    arguments.gif.iter().try_for_each(|path| output::check(path, arguments.force))?;
    let StoredRun { config, mut snapshot, mut envs, .. } =
        StoredRun::own(registry, &folder, arguments.policy.last, &cpu()?, &control, true)?;
    let (seed, mut stage) =
        (arguments.seed.map_or(config.common.seed, Seed), Stage::of(&mut *envs));
    let mut showing = Showing {
        snapshot: &mut snapshot,
        stage: &mut stage,
        seed,
        most_steps: MOST_STEPS,
        control: &control,
    };

    let (gif, shown) = match arguments.gif {
        Some(_) => record(&mut showing).map(Option::unzip),
        None => project(&mut showing).map(|shown| (None, shown)),
    }
    .map_err(
        |fault| if control.is_stopped() { Error::Interrupted } else { Error::failed(fault) },
    )?;
    let Some(Shown { episode, has_ended }) = shown else {
        return Err(match control.is_stopped() {
            true => Error::Interrupted,
            false => Error::request(format_args!(
                "{} has no picture to show; in Python, `render` must return an RGB array. `eval` scores it",
                config.env.id()
            )),
        });
    };
    if let Some((path, gif)) = arguments.gif.as_ref().zip(gif) {
        output::write(path, gif, Kind::Gif)?;
    }
    let place = arguments.gif.as_ref().map(|path| format!("\nGIF    {}", path.display()));
    print::result(format_args!(
        "Played {}: a score of {} in {} steps{}.{}",
        config.title(),
        text::number(episode.score),
        text::count(episode.length),
        if has_ended { "" } else { ", after which the episode goes on" },
        place.unwrap_or_default()
    ))
}

fn record(showing: &mut Showing<'_, '_>) -> Result<Option<(Vec<u8>, Shown)>, Fault> {
    match showing.film()? {
        Some((film, shown)) => Ok(Some((film.gif()?, shown))),
        None => showing.video(Video::full),
    }
}

/// Shows the episode in the terminal as it is played.
fn project(showing: &mut Showing<'_, '_>) -> Result<Option<Shown>, Fault> {
    let scenery = showing.stage.envs.scalar(0).and_then(|env| env.scenery());
    if !io::stdout().is_terminal() {
        print::note(
            "Standard output is not a terminal, so nothing is drawn; --gif FILE saves the episode.",
        );
        let has_picture = scenery.is_some() || showing.stage.envs.renders();
        return if has_picture {
            showing.play(|_| Ok(ControlFlow::Continue(())))
        } else {
            Ok(None)
        };
    }
    let mut projector = Projector::open()?;
    let (columns, rows) = projector.size();
    let screen =
        scenery.map(|scenery| (Screen::new(&scenery, columns, rows), scenery.seconds_per_step));
    showing.play(|moment| {
        if projector.wait_for(moment.episode.length) || moment.is_last {
            let (picture, seconds_per_step) = match &screen {
                Some((screen, seconds)) => (screen.paint(&moment.frame().figures), *seconds),
                None => match moment.envs.render(moment.copy)? {
                    Some(picture) => {
                        (Screen::show(pixels(&picture), columns, rows), picture.seconds_per_step)
                    }
                    None => return Ok(ControlFlow::Break(())),
                },
            };
            projector.show(&picture, moment.episode, seconds_per_step)?;
        }
        Ok(ControlFlow::Continue(()))
    })
}
