//! The pieces that every SVG picture is written from.
//!
//! Pictures use presentation attributes and no CSS, ids or clipping, so that they survive being
//! pasted into a document and do not disturb each other on one page.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Write},
};

use bellows_envs::Colour;
use maud::{Markup, html};

use crate::text::plain;

/// The colour of titles and strong marks.
pub(crate) const INK: &str = "#1f2933";
/// The colour of labels.
pub(crate) const MUTED: &str = "#56616d";

/// A coordinate, written to a tenth of a pixel.
#[derive(Clone, Copy)]
pub(crate) struct Px(pub f64);

impl Display for Px {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // Integers are written several times as fast as floats.
        let tenths = (self.0 * 10.0).round() as i64;
        let (sign, size) = (if tenths < 0 { "-" } else { "" }, tenths.unsigned_abs());
        match size % 10 {
            0 => write!(out, "{sign}{}", size / 10),
            tenth => write!(out, "{sign}{}.{tenth}", size / 10),
        }
    }
}

/// Appends formatted text to a `String`, which cannot fail.
pub(crate) fn append(text: &mut String, more: fmt::Arguments) {
    text.write_fmt(more).expect("a string takes any text");
}

/// A colour as SVG writes it.
pub(crate) fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// A whole picture on white.
pub(crate) fn document([width, height]: [f64; 2], title: &str, body: Markup) -> String {
    let (width, height) = (Px(width), Px(height));
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) } role="img"
            font-family="Helvetica, Arial, sans-serif" font-size="13" fill=(MUTED) {
            title { (plain(title)) }
            rect width=(width) height=(height) fill="#fff" {}
            (body)
        }
    };
    picture.into_string()
}

/// Unit squares, row by row, as one path for each colour.
pub(crate) fn mosaic(cells: &[Colour], columns: usize) -> Markup {
    let mut paths = BTreeMap::<Colour, String>::new();
    for (row, cells) in cells.chunks(columns).enumerate() {
        let mut column = 0;
        for run in cells.chunk_by(|left, right| left == right) {
            let (path, length) = (paths.entry(run[0]).or_default(), run.len());
            append(path, format_args!("M{column} {row}h{length}v1h-{length}z"));
            column += length;
        }
    }
    html! {
        g shape-rendering="crispEdges" {
            @for (colour, path) in paths { path fill=(hex(colour)) d=(path) {} }
        }
    }
}

/// The most bytes that [`mosaic`] spends on a cell.
pub(crate) const MOSAIC_CELL_BYTES: usize = 16;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinates_are_short() {
        let written = [12.0, 12.34, -0.26, -0.04].map(|value| Px(value).to_string());
        assert_eq!(written, ["12", "12.3", "-0.3", "0"]);
    }

    #[test]
    fn a_mosaic_joins_neighbours_in_a_row() {
        let (black, white) = ([0; 3], [255; 3]);
        let picture = mosaic(&[black, black, white, black], 2).into_string();
        assert!(picture.contains(r##"fill="#000000" d="M0 0h2v1h-2zM1 1h1v1h-1z""##), "{picture}");
        assert!(picture.contains(r##"fill="#ffffff" d="M0 1h1v1h-1z""##), "{picture}");
    }
}
