//! A film as a GIF.

use std::{cmp::Reverse, collections::HashMap, io};

use bellows_envs::Colour;
use gif::{DisposalMethod, Encoder, EncodingError, Repeat};

use super::{
    Film, PAUSE_SECONDS,
    raster::{Backdrop, Edges, distance},
};

/// Larger scenery is scaled down to this many pixels.
const LONGEST_SIDE: f32 = 1600.0;

/// In hundredths of a second. Browsers show a frame with a shorter delay for a tenth of a second.
const SHORTEST_DELAY: u16 = 2;

/// The palette index of a pixel that keeps the colour that it had.
const UNCHANGED: u8 = 0;

/// How many frames the palette is chosen from.
const SAMPLED_FRAMES: usize = 8;

impl Film {
    /// A looping GIF at the pace of the scenery, which rests on the last frame. Steps that come
    /// faster than GIF's 50 a second are passed over.
    pub fn gif(&self) -> io::Result<Vec<u8>> {
        self.encode().map_err(io::Error::other)
    }

    fn encode(&self) -> Result<Vec<u8>, EncodingError> {
        let size = super::size(&self.scenery);
        let scale = (LONGEST_SIDE / size[0].max(size[1])).min(1.0);
        let pixels = size.map(|side| (side * scale).round() as u32);
        let backdrop = Backdrop::new(&self.scenery, pixels, Edges::Smooth);
        let [width, height] = backdrop.size();
        let mut palette = Palette::choose(self, &backdrop);
        let colours = palette.colours.as_flattened();
        let mut encoder = Encoder::new(Vec::new(), width as u16, height as u16, colours)?;
        encoder.set_repeat(Repeat::Infinite)?;

        // Delays are differences of rounded times, so that rounding does not add up.
        let time = |step: usize| (step as f64 * self.seconds_per_step() * 100.0).round() as u64;
        let delay = |hundredths: u64| hundredths.try_into().unwrap_or(u16::MAX).max(SHORTEST_DELAY);
        let (mut shown, mut shown_at) = (backdrop.with(self.figures(0)), 0);
        let mut waiting = gif::Frame {
            width: width as u16,
            height: height as u16,
            buffer: shown.iter().map(|&colour| palette.index(colour)).collect(),
            dispose: DisposalMethod::Keep,
            ..gif::Frame::default()
        };
        for step in 1..=self.last_step() {
            if time(step) - shown_at < SHORTEST_DELAY.into() && step < self.last_step() {
                continue;
            }
            let picture = backdrop.with(self.figures(step));
            if let Some(change) = change(&shown, &picture, width, &mut palette) {
                waiting.delay = delay(time(step) - shown_at);
                encoder.write_frame(&waiting)?;
                (waiting, shown, shown_at) = (change, picture, time(step));
            }
        }
        waiting.delay =
            delay(time(self.last_step() + 1) - shown_at + (PAUSE_SECONDS * 100.0) as u64);
        encoder.write_frame(&waiting)?;
        encoder.into_inner()
    }
}

/// The smallest frame that turns one picture into another, if they differ.
fn change(
    before: &[Colour],
    after: &[Colour],
    width: usize,
    palette: &mut Palette,
) -> Option<gif::Frame<'static>> {
    let rows = || before.chunks(width).zip(after.chunks(width));
    let differs = |(old, new): (&[Colour], &[Colour])| old.as_flattened() != new.as_flattened();
    let (top, bottom) = (rows().position(differs)?, rows().rposition(differs)?);
    let rows = || rows().take(bottom + 1).skip(top);
    let changed = |column: &usize| rows().any(|(old, new)| old[*column] != new[*column]);
    let (left, right) = ((0..width).find(changed)?, (0..width).rfind(changed)?);
    let pixels = rows().flat_map(|(old, new)| old[left..=right].iter().zip(&new[left..=right]));
    let index = |(old, new): (_, &Colour)| if old == new { UNCHANGED } else { palette.index(*new) };
    Some(gif::Frame {
        left: left as u16,
        top: top as u16,
        width: (right + 1 - left) as u16,
        height: (bottom + 1 - top) as u16,
        buffer: pixels.map(index).collect(),
        transparent: Some(UNCHANGED),
        dispose: DisposalMethod::Keep,
        ..gif::Frame::default()
    })
}

/// One palette for the whole film. A quantiser run on each frame would shift the flat colours a
/// little each time, and moving figures would leave trails.
struct Palette {
    colours: Vec<Colour>,
    indices: HashMap<Colour, u8>,
    latest: Option<(Colour, u8)>,
}

impl Palette {
    /// The figures' own colours, then the commonest others: the scenery and the blends at edges.
    fn choose(film: &Film, backdrop: &Backdrop) -> Self {
        let mut counts = HashMap::<Colour, usize>::new();
        for step in film.steps_shown(film.last_step() / SAMPLED_FRAMES + 1) {
            for run in backdrop.with(film.figures(step)).chunk_by(|left, right| left == right) {
                *counts.entry(run[0]).or_default() += run.len();
            }
        }
        let figures = film.frames.iter().flat_map(|frame| &frame.figures);
        counts.extend(figures.map(|figure| (figure.colour, usize::MAX)));
        let mut ranked: Vec<_> = counts.into_iter().collect();
        ranked.sort_by_key(|&(colour, count)| (Reverse(count), colour));
        let commonest = ranked.into_iter().map(|(colour, _)| colour).take(255);
        let colours = [film.scenery.background].into_iter().chain(commonest).collect();
        Self { colours, indices: HashMap::new(), latest: None }
    }

    /// The nearest colour's index, which is never [`UNCHANGED`].
    fn index(&mut self, colour: Colour) -> u8 {
        if let Some((_, index)) = self.latest.filter(|&(latest, _)| latest == colour) {
            return index;
        }
        let index = *self.indices.entry(colour).or_insert_with(|| {
            let gap = |&index: &usize| distance(self.colours[index], colour);
            (1..self.colours.len()).min_by_key(gap).unwrap_or(1) as u8
        });
        self.latest = Some((colour, index));
        index
    }
}
