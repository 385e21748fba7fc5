//! A few small pictures of an episode, and the best small GIF that they make.

use std::io;

use bellows_envs::Colour;

use super::{
    gif_writer::{Colours, GifWriter, Pace},
    palette::MOST_COLOURS,
    pixels::{Pixels, largest_within},
};

/// A report has room for a few GIFs of this size.
const MOST_BYTES: usize = 350_000;

const MOST_FRAMES_PER_SECOND: f64 = 25.0;

/// The most that a GIF may have of what takes room.
#[derive(Clone, Copy)]
pub(super) struct Quality {
    pub side: usize,
    frames: usize,
    colours: usize,
}

/// The pictures are kept at this quality.
pub(super) const BEST: Quality = Quality { side: 320, frames: 160, colours: MOST_COLOURS };

/// Tried in turn, until a GIF is small enough.
const QUALITIES: [Quality; 9] = [
    BEST,
    Quality { side: 320, frames: 160, colours: 63 },
    Quality { side: 240, frames: 160, colours: 63 },
    Quality { side: 240, frames: 80, colours: 63 },
    Quality { side: 200, frames: 80, colours: 31 },
    Quality { side: 160, frames: 80, colours: 31 },
    Quality { side: 120, frames: 80, colours: 31 },
    Quality { side: 120, frames: 40, colours: 31 },
    Quality { side: 80, frames: 40, colours: 31 },
];

/// Fits whatever the pictures show, since LZW spends at most 12 bits on a pixel.
const WORST: Quality = Quality { side: 80, frames: 30, colours: 31 };

/// Pictures at even intervals, and the latest. The episode's length is not known in advance, so the
/// interval doubles whenever there would be too many.
pub(super) struct Digest {
    pub size: [usize; 2],
    pace: Pace,
    pictures: Vec<(usize, Vec<Colour>)>,
}

impl Digest {
    pub(super) fn new(size: [usize; 2], pace: Pace) -> Self {
        Self { size, pace, pictures: Vec::new() }
    }

    /// The steps from one picture to the next, once an episode has come as far as `step`.
    pub(super) fn stride(pace: Pace, step: usize) -> usize {
        // The slack keeps a pace that is exact but for rounding from losing half of its steps.
        let least = (0.999 / MOST_FRAMES_PER_SECOND / pace.seconds_per_step).ceil() as usize;
        least.saturating_mul((step / BEST.frames / least + 1).next_power_of_two())
    }

    pub(super) fn push(&mut self, step: usize, picture: Vec<Colour>) {
        let stride = Self::stride(self.pace, step);
        self.pictures.dedup_by_key(|(step, _)| *step / stride);
        self.pictures.push((step, picture));
    }

    pub(super) fn gif(&self) -> io::Result<Vec<u8>> {
        for quality in QUALITIES {
            let gif = self.encode(quality)?;
            if gif.len() <= MOST_BYTES {
                return Ok(gif);
            }
        }
        self.encode(WORST)
    }

    /// Ends early once the GIF is too large.
    fn encode(&self, quality: Quality) -> io::Result<Vec<u8>> {
        let size = largest_within(self.size, self.size.map(|side| side.min(quality.side)));
        let mut writer = GifWriter::new(size, self.pace, Colours::Local(quality.colours))?;
        let (last, others) = self.pictures.split_last().expect("a digest starts with a picture");
        let stride = others.len().div_ceil(quality.frames).max(1);
        for (step, picture) in others.iter().step_by(stride).chain([last]) {
            writer.push(*step, Pixels::of(self.size, picture).stretched(size))?;
            if writer.bytes() > MOST_BYTES {
                break;
            }
        }
        writer.finish()
    }
}
