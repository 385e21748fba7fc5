//! A GIF of the pictures that an environment drew itself.

use std::io;

use super::{
    digest::{BEST, Digest},
    gif_writer::{Colours, GifWriter, LONGEST_SIDE, Pace},
    measures::sane_seconds,
    palette::MOST_COLOURS,
    pixels::{Pixels, largest_within},
};

/// Tiny pictures are enlarged by the greatest whole factor that keeps them within this.
const ENLARGED_SIDE: usize = 320;

/// Builds a GIF as the pictures come, without keeping them all.
///
/// The first picture sets the GIF's size. One of another shape is fitted in between black bars.
pub struct Video {
    pace: Pace,
    is_brief: bool,
    /// None until the first picture.
    recording: Option<Recording>,
}

enum Recording {
    Full(Box<GifWriter>),
    Brief(Digest),
}

impl Video {
    /// Has every step that a GIF can show, which is 50 a second, at up to 1,600 pixels a side.
    pub fn full(seconds_per_step: f32) -> Self {
        let pace = Pace { seconds_per_step: sane_seconds(seconds_per_step) };
        Self { pace, is_brief: false, recording: None }
    }

    /// Is shrunk and thinned to at most 350 kB, but keeps the pace.
    pub fn brief(seconds_per_step: f32) -> Self {
        Self { is_brief: true, ..Self::full(seconds_per_step) }
    }

    /// Whether the picture after `step` steps is needed. That of the last step always is.
    pub fn wants(&self, step: usize) -> bool {
        match self.is_brief {
            true => step.is_multiple_of(Digest::stride(self.pace, step)),
            false => self.pace.shows(step),
        }
    }

    /// Adds the picture after `step` steps. Steps must come in order, and one may come twice.
    /// Pixels that do not fill their width and height exactly are an error.
    pub fn push(&mut self, step: usize, pixels: Pixels<'_>) -> io::Result<()> {
        pixels.check()?;
        let recording = match &mut self.recording {
            Some(recording) => recording,
            None => self.recording.insert(self.start(pixels.size())?),
        };
        match recording {
            Recording::Full(writer) => writer.push(step, pixels.framed(writer.size()))?,
            Recording::Brief(digest) => digest.push(step, pixels.framed(digest.size)),
        }
        Ok(())
    }

    /// A looping GIF that rests on its last frame. A video without a picture is an error.
    pub fn finish(self) -> io::Result<Vec<u8>> {
        match self.recording {
            Some(Recording::Full(writer)) => writer.finish(),
            Some(Recording::Brief(digest)) => digest.gif(),
            None => Err(io::Error::new(io::ErrorKind::InvalidInput, "the video has no picture")),
        }
    }

    fn start(&self, first: [usize; 2]) -> io::Result<Recording> {
        let zoom = (ENLARGED_SIDE / first[0].max(first[1])).max(1);
        let size = |limit: usize| largest_within(first, first.map(|side| limit.min(zoom * side)));
        if self.is_brief {
            return Ok(Recording::Brief(Digest::new(size(BEST.side), self.pace)));
        }
        let writer = GifWriter::new(size(LONGEST_SIDE), self.pace, Colours::Local(MOST_COLOURS))?;
        Ok(Recording::Full(Box::new(writer)))
    }
}
