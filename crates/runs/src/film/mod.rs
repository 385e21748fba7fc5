//! An episode as moving pictures: a GIF, an animated SVG, or text for a terminal.
//!
//! A [`Film`] is made of shapes, and a [`Video`] of [`Pixels`].

mod animated_gif;
mod animated_svg;
mod digest;
mod episode;
mod gif_writer;
mod histogram;
mod measures;
mod palette;
mod pixels;
mod raster;
mod screen;
mod vector;
mod video;

pub use episode::{Film, Frame};
pub use pixels::Pixels;
pub use screen::Screen;
pub use video::Video;
