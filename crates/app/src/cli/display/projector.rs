//! Drawing each picture of an episode over the one before, in real time.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use bellows_envs::Episode;

use crate::text;

/// Columns and rows, past which a picture only gets slower to draw.
const LARGEST: (u16, u16) = (120, 36);
/// A terminal or a simulator that is too slow skips pictures, but not for longer than this.
const LONGEST_GAP: Duration = Duration::from_millis(200);
const HIDE_CURSOR: &str = "\x1b[?25l";
const SHOW_CURSOR: &str = "\x1b[?25h";
const CLEAR_LINE_END: &str = "\x1b[K";

pub struct Projector {
    size: (u16, u16),
    /// What takes the cursor back to the top of the picture.
    rewind: String,
    /// When the first picture and the latest were shown, and the time that a step takes.
    pace: Option<([Instant; 2], Duration)>,
}

impl Projector {
    pub fn open() -> io::Result<Self> {
        // Asking is what turns escape codes on.
        #[cfg(windows)]
        crossterm::ansi_support::supports_ansi();
        let (columns, rows) = crossterm::terminal::size()?;
        let size = (columns.min(LARGEST.0), rows.saturating_sub(3).min(LARGEST.1));
        Ok(Self { size, rewind: HIDE_CURSOR.into(), pace: None })
    }

    /// The columns and rows that a picture may take.
    pub fn size(&self) -> (u16, u16) {
        self.size
    }

    /// Sleeps until the picture after `step` steps is due, and says whether to show it.
    pub fn wait_for(&self, step: u64) -> bool {
        let Some(([first, latest], pace)) = self.pace else { return true };
        let due = first + pace * step as u32;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        due.elapsed() <= pace || latest.elapsed() > LONGEST_GAP
    }

    pub fn show(
        &mut self,
        picture: &str,
        episode: Episode,
        seconds_per_step: f32,
    ) -> io::Result<()> {
        let (Self { rewind, .. }, step, score) =
            (&self, episode.length, text::number(episode.score));
        let frame = format!("{rewind}\r{picture}\nStep {step}, score {score}{CLEAR_LINE_END}\n");
        io::stdout().write_all(frame.as_bytes())?;
        self.rewind = format!("\x1b[{}A", picture.lines().count() + 1);
        let first = self.pace.map_or_else(Instant::now, |([first, _], _)| first);
        self.pace = Some((
            [first, Instant::now()],
            Duration::from_secs_f32(seconds_per_step.clamp(0.0, 10.0)),
        ));
        Ok(())
    }
}

impl Drop for Projector {
    fn drop(&mut self) {
        let _ = write!(io::stdout(), "{SHOW_CURSOR}").and_then(|()| io::stdout().flush());
    }
}
