//! A film as a GIF.

use std::{collections::BTreeSet, io};

use bellows_envs::Colour;

use super::{
    Film,
    gif_writer::{Colours, GifWriter, LONGEST_SIDE, Pace},
    histogram::Histogram,
    measures::drawable_size,
    palette::{MOST_COLOURS, Palette},
    raster::{Backdrop, Edges},
};

/// How many frames the palette is chosen from.
const SAMPLED_FRAMES: usize = 8;

impl Film {
    /// A looping GIF at the pace of the scenery, which rests on the last frame. Steps that come
    /// faster than GIF's 50 a second are passed over.
    pub fn gif(&self) -> io::Result<Vec<u8>> {
        let size = drawable_size(&self.scenery);
        let scale = (LONGEST_SIDE as f32 / size[0].max(size[1])).min(1.0);
        let pixels = size.map(|side| (side * scale).round() as u32);
        let backdrop = Backdrop::new(&self.scenery, pixels, Edges::Smooth);
        let pace = Pace { seconds_per_step: self.seconds_per_step() };
        let mut writer = GifWriter::new(backdrop.size(), pace, self.colours(&backdrop))?;
        for step in (0..self.last_step()).filter(|&step| pace.shows(step)).chain([self.last_step()])
        {
            writer.push(step, backdrop.with(self.figures(step)))?;
        }
        writer.finish()
    }

    /// The figures' own colours, and others for the scenery and the blends at edges.
    fn colours(&self, backdrop: &Backdrop) -> Colours {
        let figures = self.frames.iter().flat_map(|frame| &frame.figures);
        let own: BTreeSet<Colour> = figures.map(|figure| figure.colour).collect();
        if own.len() > MOST_COLOURS / 2 {
            return Colours::Local(MOST_COLOURS);
        }
        let mut histogram = Histogram::new();
        for step in self.steps_shown(self.last_step() / SAMPLED_FRAMES + 1) {
            for run in backdrop.with(self.figures(step)).chunk_by(|left, right| left == right) {
                histogram.add(run[0], run.len());
            }
        }
        let others = Palette::choose(&histogram, MOST_COLOURS - own.len()).colours;
        Colours::Global(own.into_iter().chain(others).collect())
    }
}
