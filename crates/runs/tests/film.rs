//! Films as a viewer gets them: decoded GIFs, SVG and terminal text.

use bellows_envs::{Colour, Outline, Scenery, Shape};
use bellows_runs::film::{Film, Frame, Screen};
use proptest::{prelude::*, test_runner::RngSeed};

const WHITE: Colour = [255; 3];
const RED: Colour = [255, 0, 0];
const BLUE: Colour = [0, 0, 255];

/// A red disc at each of `places` in turn, over a blue floor.
fn rolling(seconds_per_step: f32, places: impl IntoIterator<Item = f32>) -> Film {
    let shapes = vec![Shape::rectangle([0.0, 30.0], [80.0, 10.0], BLUE)];
    let frame = |x| Frame { figures: vec![Shape::circle([x, 24.0], 6.0, RED)], score: 0.0 };
    Film {
        scenery: Scenery { size: [80.0, 40.0], seconds_per_step, background: WHITE, shapes },
        frames: places.into_iter().map(frame).collect(),
    }
}

/// What a viewer shows after one of a GIF's frames.
struct Shown {
    pixels: Vec<Colour>,
    delay: u16,
    encoded_size: [u16; 2],
}

fn watch(film: &Film) -> Vec<Shown> {
    let gif = film.gif().unwrap();
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(&gif[..]).unwrap();
    assert_eq!(decoder.repeat(), gif::Repeat::Infinite);
    let width = usize::from(decoder.width());
    let mut pixels = vec![[0; 3]; width * usize::from(decoder.height())];
    let mut shown = Vec::new();
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        let [left, top, across] = [frame.left, frame.top, frame.width].map(usize::from);
        for (index, &[red, green, blue, alpha]) in frame.buffer.as_chunks().0.iter().enumerate() {
            if alpha > 0 {
                pixels[(top + index / across) * width + left + index % across] = [red, green, blue];
            }
        }
        let encoded_size = [frame.width, frame.height];
        shown.push(Shown { pixels: pixels.clone(), delay: frame.delay, encoded_size });
    }
    shown
}

#[test]
fn a_gif_encodes_only_what_changes_and_leaves_no_trail() {
    let shown = watch(&rolling(0.25, [10.0, 20.0, 20.0, 60.0]));
    assert_eq!(shown.iter().map(|frame| frame.delay).collect::<Vec<_>>(), [25, 50, 175]);
    assert_eq!(shown[1].encoded_size, [22, 12]);
    let last = &shown[2].pixels;
    assert!(*last == watch(&rolling(0.25, [60.0]))[0].pixels);
    assert_eq!([last[0], last[24 * 80 + 60], last[35 * 80]], [WHITE, RED, BLUE]);
    assert!(last.iter().any(|pixel| ![WHITE, RED, BLUE].contains(pixel)), "edges are blended");
}

#[test]
fn a_gif_keeps_real_time_at_any_pace() {
    for (seconds_per_step, hundredths) in [(0.005, 30), (0.02, 120), (1.0 / 30.0, 200)] {
        let shown = watch(&rolling(seconds_per_step, (0..=60).map(|step| step as f32)));
        let delays = shown[..shown.len() - 1].iter().map(|frame| frame.delay);
        assert!(delays.clone().all(|delay| delay >= 2));
        assert_eq!(delays.sum::<u16>(), hundredths);
    }
}

#[test]
fn an_svg_animates_only_what_changes() {
    let mut film = rolling(0.5, [10.0, 10.0, 20.0, 20.0, 30.0]);
    let post = Shape::rectangle([0.0, 0.0], [2.0, 30.0], BLUE);
    film.frames.iter_mut().for_each(|frame| frame.figures.push(post.clone()));
    let svg = film.svg(100_000);
    let slide = r#"keyTimes="0.00000;0.25000;0.50000" values="0 0;750 0;1500 0" dur="4s""#;
    assert!(svg.contains(slide), "{svg}");
    assert_eq!(svg.matches("<animate").count(), 2, "the disc and the progress bar");
}

#[test]
fn a_long_film_on_a_huge_map_fits_its_svg() {
    let mut film = rolling(0.02, (0..5000).map(|step| (step % 80) as f32));
    let hole = |index: u32| {
        let place = index.wrapping_mul(2_654_435_761) >> 8;
        Shape::circle([(place % 800) as f32 / 10.0, (place / 800 % 400) as f32 / 10.0], 0.1, BLUE)
    };
    film.scenery.shapes = (0..3000).map(hole).collect();
    assert_eq!(film.svg(1_000_000).matches("<path").count(), 2);
    assert!(film.svg(30_000).len() < 32_000);
}

#[test]
fn a_screen_keeps_proportions() {
    let film = rolling(0.1, [10.0]);
    let sizes = [(80, 50), (80, 10), (20, 50), (0, 0)].map(|(columns, rows)| {
        let screen = Screen::new(&film.scenery, columns, rows);
        (screen.columns(), screen.rows())
    });
    assert_eq!(sizes, [(80, 20), (40, 10), (20, 5), (1, 1)]);
}

#[test]
fn a_screen_shows_even_a_tiny_figure() {
    let screen = Screen::new(&rolling(0.1, []).scenery, 8, 2);
    let expected = "\x1b[38;5;196;48;5;231m▀\x1b[38;5;231;48;5;231m▀▀▀▀▀▀▀\x1b[0m\n\
        \x1b[38;5;231;48;5;21m▀▀▀▀▀▀▀▀\x1b[0m";
    let (body, eye) = (Shape::circle([3.0, 3.0], 0.1, RED), Shape::circle([3.0, 3.0], 0.01, BLUE));
    assert_eq!(screen.paint(&[body, eye]), expected);
}

fn any_length() -> impl Strategy<Value = f32> {
    let odd = prop::sample::select(vec![0.0, f32::NAN, f32::INFINITY, -1e30]);
    prop_oneof![9 => -20.0..60.0_f32, 1 => odd]
}

fn any_shapes() -> impl Strategy<Value = Vec<Shape>> {
    let point = || [any_length(), any_length()];
    let outline = prop_oneof![
        prop::collection::vec(point(), 0..5).prop_map(Outline::Polygon),
        (point(), any_length()).prop_map(|(centre, radius)| Outline::Circle(centre, radius)),
    ];
    let shape = (outline, any::<Colour>()).prop_map(|(outline, colour)| Shape { outline, colour });
    prop::collection::vec(shape, 0..4)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_film_can_be_shown(
        size in prop::array::uniform2(prop_oneof![8 => 1.0..40.0_f32, 1 => Just(f32::NAN)]),
        seconds_per_step in any_length(),
        shapes in any_shapes(),
        frames in prop::collection::vec(any_shapes(), 0..4),
        (columns, rows) in (1..30_u16, 1..12_u16),
    ) {
        let scenery = Scenery { size, seconds_per_step, background: WHITE, shapes };
        let frames = frames.into_iter().map(|figures| Frame { figures, score: 0.0 }).collect();
        let film = Film { scenery, frames };
        prop_assert!(!watch(&film).is_empty());
        prop_assert!(!film.svg(10_000).contains("NaN"));
        let screen = Screen::new(&film.scenery, columns, rows);
        let text = screen.paint(film.frames.last().map_or(&[], |frame| &frame.figures));
        prop_assert!(screen.rows() <= rows && text.lines().count() == usize::from(screen.rows()));
        prop_assert!(text.lines().all(|line| line.matches('▀').count() <= columns.into()));
    }
}
