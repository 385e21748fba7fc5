//! Pictures for a terminal, two pixels to a character.

use bellows_envs::{Colour, Scenery, Shape};

use super::{
    Pixels,
    measures::drawable_size,
    raster::{Backdrop, Edges, distance},
};
use crate::svg::append;

/// More than any terminal has.
const MOST_CELLS: u16 = 1024;

/// The strengths of each channel in the 6 x 6 x 6 cube of the 256 colours.
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

/// Scenery sized for a terminal, on which figures can be painted again and again.
#[derive(Clone, Debug)]
pub struct Screen(Backdrop);

impl Screen {
    /// The largest picture of `scenery` that keeps its proportions within so many characters, each
    /// twice as tall as it is wide. It takes at least one character.
    pub fn new(scenery: &Scenery, columns: u16, rows: u16) -> Self {
        Self(Backdrop::new(scenery, fit(drawable_size(scenery), columns, rows), Edges::Crisp))
    }

    /// `pixels`, sized as by [`new`](Self::new) and written as by [`paint`](Self::paint).
    ///
    /// # Panics
    /// If the pixels do not fill their width and height exactly.
    pub fn show(pixels: Pixels<'_>, columns: u16, rows: u16) -> String {
        pixels.check().expect("the picture is whole");
        let size = fit(pixels.size().map(|side| side as f32), columns, rows);
        half_blocks(&pixels.stretched(size.map(|side| side as usize)), size[0] as usize)
    }

    /// The number of lines that [`paint`](Self::paint) gives.
    pub fn rows(&self) -> u16 {
        (self.0.size()[1] / 2) as u16
    }

    /// The number of characters in each line.
    pub fn columns(&self) -> u16 {
        self.0.size()[0] as u16
    }

    /// The scenery and `figures` as half blocks in 256 colours. Each line ends by resetting the
    /// colours, and no line break follows the last.
    pub fn paint(&self, figures: &[Shape]) -> String {
        half_blocks(&self.0.with(figures), self.0.size()[0])
    }
}

/// The pixels across and down that a picture of these proportions gets. Those down are even.
fn fit([width, height]: [f32; 2], columns: u16, rows: u16) -> [u32; 2] {
    let [columns, rows] = [columns, rows].map(|cells| f32::from(cells.min(MOST_CELLS)));
    let scale = (columns / width).min(2.0 * rows / height);
    let lines = ((height * scale / 2.0).round() as u32).max(1);
    [((width * scale).round() as u32).max(1), 2 * lines]
}

fn half_blocks(picture: &[Colour], width: usize) -> String {
    let line = |pixels: &[Colour]| {
        let (upper, lower) = pixels.split_at(width);
        let (mut line, mut current) = (String::new(), None);
        for (&upper, &lower) in upper.iter().zip(lower) {
            let codes = (colour_code(upper), colour_code(lower));
            if current.replace(codes) != Some(codes) {
                append(&mut line, format_args!("\x1b[38;5;{};48;5;{}m", codes.0, codes.1));
            }
            line.push('▀');
        }
        line + "\x1b[0m"
    };
    picture.chunks(2 * width).map(line).collect::<Vec<_>>().join("\n")
}

/// The nearest of the cube and the greys. The first 16 colours depend on the terminal's theme.
fn colour_code(colour: Colour) -> u8 {
    let levels = colour.map(|channel| {
        CUBE_LEVELS.windows(2).filter(|pair| channel > pair[0].midpoint(pair[1])).count()
    });
    let brightness = colour.into_iter().map(u16::from).sum::<u16>() / 3;
    let grey = (brightness.saturating_sub(3) / 10).min(23) as u8;
    let in_cube = levels.map(|level| CUBE_LEVELS[level]);
    if distance(colour, [8 + 10 * grey; 3]) < distance(colour, in_cube) {
        232 + grey
    } else {
        (16 + 36 * levels[0] + 6 * levels[1] + levels[2]) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_get_their_xterm_codes() {
        let colours = [[0; 3], [255; 3], [255, 0, 0], [90, 140, 170], [128; 3], [240; 3]];
        assert_eq!(colours.map(colour_code), [16, 231, 196, 67, 244, 255]);
    }
}
