//! Encoding pictures as a GIF, one after another.

use std::{io, mem, ops::Range};

use bellows_envs::Colour;
use gif::{DisposalMethod, Encoder, Repeat};

use super::{
    histogram::{Histogram, packed},
    measures::PAUSE_SECONDS,
    palette::Palette,
};

/// Larger pictures are scaled down to this many pixels.
pub(super) const LONGEST_SIDE: usize = 1600;

/// In hundredths of a second. Browsers show a frame with a shorter delay for a tenth of a second.
const SHORTEST_DELAY: u64 = 2;

/// The palette index of a pixel that keeps the colour that it had.
const UNCHANGED: u8 = 0;

/// When a GIF shows each step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub seconds_per_step: f64,
}

impl Pace {
    /// Whether the step has a time of its own. A GIF shows at most 50 frames a second.
    pub(super) fn shows(self, step: usize) -> bool {
        step == 0 || self.time(step) > self.time(step - 1)
    }

    /// In hundredths of a second. Delays are differences of these, so rounding does not add up.
    fn time(self, step: usize) -> u64 {
        let hundredths = self.seconds_per_step * 100.0;
        let tick = if hundredths < SHORTEST_DELAY as f64 { SHORTEST_DELAY } else { 1 };
        ((step as f64 * hundredths / tick as f64).round() as u64).saturating_mul(tick)
    }
}

/// Where a frame's colours come from.
pub(super) enum Colours {
    /// One palette for all frames, which takes the least room.
    Global(Vec<Colour>),
    /// A palette of at most so many for each frame, for pictures that cannot be foreseen.
    Local(usize),
}

/// A looping GIF in which each frame holds only what has changed.
pub(super) struct GifWriter {
    encoder: Encoder<Vec<u8>>,
    size: [usize; 2],
    pace: Pace,
    colours: Colours,
    /// The picture that was encoded last. Empty at first.
    written: Vec<Colour>,
    /// The picture after that, which waits until its delay is known. Empty at first.
    waiting: Vec<Colour>,
    waiting_since: u64,
    last_step: usize,
}

impl GifWriter {
    pub(super) fn new(size: [usize; 2], pace: Pace, colours: Colours) -> io::Result<Self> {
        let global = match &colours {
            Colours::Global(colours) => table(colours),
            Colours::Local(_) => Vec::new(),
        };
        let mut encoder = Encoder::new(Vec::new(), size[0] as u16, size[1] as u16, &global)
            .map_err(io::Error::other)?;
        encoder.set_repeat(Repeat::Infinite).map_err(io::Error::other)?;
        let (written, waiting) = (Vec::new(), Vec::new());
        Ok(Self { encoder, size, pace, colours, written, waiting, waiting_since: 0, last_step: 0 })
    }

    pub(super) fn size(&self) -> [usize; 2] {
        self.size
    }

    /// How much has been encoded so far.
    pub(super) fn bytes(&self) -> usize {
        self.encoder.get_ref().len()
    }

    /// Adds the picture after `step` steps. It replaces one that would be shown too briefly.
    pub(super) fn push(&mut self, step: usize, picture: Vec<Colour>) -> io::Result<()> {
        self.last_step = step;
        if picture.as_flattened() == self.waiting.as_flattened() {
            return Ok(());
        }
        let time = self.pace.time(step);
        if !self.waiting.is_empty() && time.saturating_sub(self.waiting_since) >= SHORTEST_DELAY {
            self.write_waiting(time)?;
        }
        self.waiting = picture;
        Ok(())
    }

    /// Rests on the last picture, of which there must be one.
    pub(super) fn finish(mut self) -> io::Result<Vec<u8>> {
        let end = self.pace.time(self.last_step.saturating_add(1)).max(self.waiting_since);
        self.write_waiting(end.saturating_add((PAUSE_SECONDS * 100.0) as u64))?;
        self.encoder.into_inner().map_err(io::Error::other)
    }

    fn write_waiting(&mut self, until: u64) -> io::Result<()> {
        let [columns, rows] = self.changed_rectangle();
        let runs = self.runs(&columns, &rows);
        let mut histogram = Histogram::new();
        for &(colour, length) in &runs {
            if let Some(colour) = colour {
                histogram.add(colour, length as usize);
            }
        }
        let palette = match &self.colours {
            Colours::Global(colours) => Palette::nearest(&histogram, colours),
            Colours::Local(most) => Palette::choose(&histogram, *most),
        };
        let mut indices = Vec::with_capacity(columns.len() * rows.len());
        for (colour, length) in runs {
            let index =
                colour.map_or(UNCHANGED, |colour| 1 + palette.choices[histogram.index(colour)]);
            indices.resize(indices.len() + length as usize, index);
        }
        let frame = gif::Frame {
            left: columns.start as u16,
            top: rows.start as u16,
            width: columns.len() as u16,
            height: rows.len() as u16,
            delay: (until - self.waiting_since).try_into().unwrap_or(u16::MAX),
            buffer: indices.into(),
            palette: matches!(self.colours, Colours::Local(_)).then(|| table(&palette.colours)),
            transparent: (!self.written.is_empty()).then_some(UNCHANGED),
            dispose: DisposalMethod::Keep,
            ..gif::Frame::default()
        };
        (self.written, self.waiting_since) = (mem::take(&mut self.waiting), until);
        self.encoder.write_frame(&frame).map_err(io::Error::other)
    }

    /// The columns and rows that hold all that the waiting picture changes, and at least one pixel.
    fn changed_rectangle(&self) -> [Range<usize>; 2] {
        let [width, height] = self.size;
        if self.written.is_empty() {
            return [0..width, 0..height];
        }
        let (mut left, mut right, mut top, mut bottom) = (width, 0, height, 0);
        let rows = self.written.chunks(width).zip(self.waiting.chunks(width));
        for (row, (old, new)) in rows.enumerate() {
            let differ = |columns: Range<usize>| {
                old[columns.clone()].as_flattened() != new[columns].as_flattened()
            };
            if differ(0..width) {
                (top, bottom) = (top.min(row), row + 1);
                while differ(0..left) {
                    left -= 1;
                }
                while differ(right..width) {
                    right += 1;
                }
            }
        }
        if bottom == 0 { [0..1, 0..1] } else { [left..right, top..bottom] }
    }

    /// The rectangle's pixels as runs of one colour, or of none where they do not change.
    fn runs(&self, columns: &Range<usize>, rows: &Range<usize>) -> Vec<(Option<Colour>, u32)> {
        let mut runs: Vec<(_, u32)> = Vec::new();
        let mut previous = None;
        for start in rows.clone().map(|row| row * self.size[0]) {
            for pixel in start + columns.start..start + columns.end {
                let colour = self.waiting[pixel];
                let is_new =
                    self.written.get(pixel).is_none_or(|&old| packed(old) != packed(colour));
                let key = is_new.then_some(packed(colour));
                match runs.last_mut() {
                    Some((_, length)) if key == previous => *length += 1,
                    _ => runs.push((is_new.then_some(colour), 1)),
                }
                previous = key;
            }
        }
        runs
    }
}

/// A GIF's colour table, with an entry to spare for [`UNCHANGED`].
fn table(colours: &[Colour]) -> Vec<u8> {
    [&[0; 3], colours.as_flattened()].concat()
}
