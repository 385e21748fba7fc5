//! `bellows play`.

use std::{
    io::{self, IsTerminal, Write},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use bellows_envs::Seed;
use bellows_runs::{
    film::{Film, Screen},
    write_whole,
};

use crate::{
    cli::PlayArguments,
    display::text,
    error::Error,
    run::{self, Saved},
};

const MOST_STEPS: usize = 5000;
/// Columns and rows, past which a picture only gets slower to draw.
const LARGEST: (u16, u16) = (120, 36);
const HIDE_CURSOR: &str = "\x1b[?25l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const CLEAR_LINE_END: &str = "\x1b[K";

pub fn run(arguments: &PlayArguments) -> Result<(), Error> {
    let folder = super::open_run(&arguments.policy.run)?;
    let Saved { config, mut policy, make } =
        Saved::open(&folder, arguments.policy.last, &super::cpu()?)?;
    let seed = arguments.seed.map_or(config.common.seed, Seed);
    let Some(film) = run::film(&mut policy, &make, seed, MOST_STEPS).map_err(Error::failed)? else {
        return Err(Error::request(format_args!(
            "{} has no picture to show; `eval` scores it",
            config.env.id()
        )));
    };
    if let Some(path) = &arguments.gif {
        super::prepare_output(path, &["gif"])?;
        write_whole(path, &film.gif()?)?;
    } else if io::stdout().is_terminal() {
        animate(&film)?;
    } else {
        text::note(
            "Standard output is not a terminal, so nothing is drawn; --gif FILE saves the episode.",
        );
    }
    let (steps, score) =
        (film.frames.len() - 1, film.frames.last().map_or(0.0, |frame| frame.score));
    let place = arguments.gif.as_ref().map(|path| format!("\nGIF    {}", path.display()));
    text::result(format_args!(
        "Played {}: a score of {} in {} steps.{}",
        config.title(),
        text::number(score),
        text::count(steps as u64),
        place.unwrap_or_default()
    ))
}

/// Draws each frame over the one before, in real time.
fn animate(film: &Film) -> Result<(), Error> {
    let (stop, (columns, rows)) = (super::stop_on_signals()?, crossterm::terminal::size()?);
    let screen =
        Screen::new(&film.scenery, columns.min(LARGEST.0), rows.saturating_sub(3).min(LARGEST.1));
    let (started, pace) =
        (Instant::now(), Duration::from_secs_f32(film.scenery.seconds_per_step.clamp(0.0, 10.0)));
    let (mut out, mut rewind) = (io::stdout().lock(), HIDE_CURSOR.to_owned());
    let drawn = film.frames.iter().zip(0..).try_for_each(|(frame, step)| {
        let due = started + pace * step;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        if stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        // A slow terminal skips frames, but never the last.
        if due.elapsed() <= pace || step as usize + 1 == film.frames.len() {
            let (picture, score) = (screen.paint(&frame.figures), text::number(frame.score));
            out.write_all(
                format!("{rewind}\r{picture}\nStep {step}, score {score}{CLEAR_LINE_END}\n")
                    .as_bytes(),
            )?;
            rewind = format!("\x1b[{}A", screen.rows() + 1);
        }
        Ok(())
    });
    let _ = write!(out, "{SHOW_CURSOR}").and_then(|()| out.flush());
    drawn
}
