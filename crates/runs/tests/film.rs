//! Films and videos as a viewer gets them: decoded GIFs, SVG, terminal text and reports.

use bellows_envs::{Colour, Outline, Scenery, Shape};
use bellows_runs::{
    film::{Film, Frame, Pixels, Screen, Video},
    report::{Report, Section, Subject},
};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};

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
    decode(&film.gif().unwrap())
}

fn decode(gif: &[u8]) -> Vec<Shown> {
    assert_eq!(gif.last(), Some(&0x3b));
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let mut decoder = options.read_info(gif).unwrap();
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

#[test]
fn a_film_of_many_colours_keeps_each() {
    let mut film = rolling(0.1, [10.0; 300]);
    let colour = |step: usize| [step as u8, (step / 256) as u8, 7];
    (0..300).for_each(|step| film.frames[step].figures[0].colour = colour(step));
    let centres = watch(&film).into_iter().map(|frame| frame.pixels[24 * 80 + 10]);
    assert!(centres.eq((0..300).map(colour)));
}

#[derive(Debug)]
struct Picture {
    size: [usize; 2],
    colours: Vec<Colour>,
}

impl Picture {
    fn new(size: [usize; 2], colour: impl Fn(usize, usize) -> Colour) -> Self {
        let colours = (0..size[0] * size[1]).map(|at| colour(at % size[0], at / size[0])).collect();
        Self { size, colours }
    }

    fn pixels(&self) -> Pixels<'_> {
        Pixels { width: self.size[0], height: self.size[1], rgb: self.colours.as_flattened() }
    }
}

/// Records an episode of so many steps as a player does.
fn record(mut video: Video, steps: usize, mut draw: impl FnMut(usize) -> Picture) -> Vec<u8> {
    for step in 0..=steps {
        if video.wants(step) || step == steps {
            video.push(step, draw(step).pixels()).unwrap();
        }
    }
    video.finish().unwrap()
}

/// A red bar that moves a pixel with each step.
fn bar(step: usize) -> Picture {
    Picture::new([320, 2], |x, _| if x == step % 320 { RED } else { WHITE })
}

/// In hundredths of a second, without the rest at the end.
fn running_time(shown: &[Shown]) -> u16 {
    shown[..shown.len() - 1].iter().map(|frame| frame.delay).sum()
}

#[test]
fn a_video_keeps_real_time_and_ends_on_its_last_step() {
    for (seconds_per_step, hundredths, frames) in
        [(0.002, 120, 61), (0.015, 900, 451), (0.02, 1200, 601), (1.0 / 30.0, 2000, 601)]
    {
        let [full, brief] =
            [Video::full, Video::brief].map(|new| decode(&record(new(seconds_per_step), 600, bar)));
        assert_eq!(full.len(), frames);
        assert!((30..=161).contains(&brief.len()));
        for shown in [full, brief] {
            assert_eq!(running_time(&shown), hundredths);
            assert!(shown.iter().all(|frame| frame.delay >= 2));
            let (first, last) = (&shown[0], shown.last().unwrap());
            assert!(first.pixels == bar(0).colours && last.pixels == bar(600).colours);
            assert!(last.delay >= 150);
        }
    }
}

#[test]
fn a_brief_video_of_a_long_episode_wants_few_pictures_and_spaces_them_evenly() {
    let wanted = |seconds| (0..1000).filter(|&step| Video::brief(seconds).wants(step)).count();
    // 160 at first, then 80 each time that the episode doubles.
    assert_eq!([0.02, 0.04, 1.0].map(wanted), [285, 365, 365]);
    let shown = decode(&record(Video::brief(0.02), 5000, bar));
    assert_eq!(shown.len(), 158);
    assert!(shown[..156].iter().all(|frame| frame.delay == 64));
}

#[test]
fn a_brief_video_of_noise_is_small() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let gif = record(Video::brief(0.05), 45, |_| {
        let mut picture = Picture::new([320, 320], |_, _| WHITE);
        rng.fill_bytes(picture.colours.as_flattened_mut());
        picture
    });
    assert!(gif.len() <= 350_000, "{}", gif.len());
    assert_eq!(running_time(&decode(&gif)), 225);
}

#[test]
fn a_video_shows_photographs_and_late_colours_faithfully() {
    // Step 0 is black, and each later step has thousands of new colours.
    let draw = |step: usize| {
        Picture::new([320, 100], |x, y| match step {
            0 => [0; 3],
            1 => [(x / 2) as u8, y as u8, 30],
            _ if x < 20 => [201, 3, 77],
            _ => [40, (255 - x / 2) as u8, (100 + y) as u8],
        })
    };
    let shown = decode(&record(Video::full(0.1), 2, draw));
    assert_eq!((shown.len(), shown[2].pixels[0]), (3, [201, 3, 77]));
    for (step, frame) in shown.iter().enumerate() {
        let pairs = frame.pixels.as_flattened().iter().zip(draw(step).colours.into_flattened());
        // 255 colours part 160 by 100 into tiles of about 8 by 8.
        assert!(pairs.map(|(found, drawn)| found.abs_diff(drawn)).all(|error| error <= 8));
    }
}

#[test]
fn a_video_enlarges_tiny_pictures_crisply_and_shrinks_huge_ones() {
    let chequer = |x: usize, y: usize| [RED, BLUE][(x + y) % 2];
    for new in [Video::full, Video::brief] {
        let shown = decode(&record(new(0.1), 0, |_| Picture::new([8, 3], chequer)));
        assert!(
            shown[0].pixels == Picture::new([320, 120], |x, y| chequer(x / 40, y / 40)).colours
        );
    }
    let huge = |video| decode(&record(video, 0, |_| Picture::new([70_000, 2], chequer))).remove(0);
    assert_eq!(huge(Video::full(0.1)).encoded_size, [1600, 1]);
    assert_eq!(huge(Video::brief(0.1)).encoded_size, [320, 1]);
}

#[test]
fn a_picture_of_another_shape_is_shown_between_bars() {
    let draw = |step: usize| Picture::new([[320, 10], [3, 3]][step], |_, _| [WHITE, RED][step]);
    let shown = decode(&record(Video::full(0.1), 1, draw));
    let expected =
        Picture::new([320, 10], |x, _| if (155..165).contains(&x) { RED } else { [0; 3] });
    assert!(shown[1].pixels == expected.colours);
}

#[test]
fn a_video_refuses_broken_pictures_and_needs_one() {
    for mut video in [Video::full(0.1), Video::brief(0.1)] {
        for (width, height, rgb) in [(0, 0, &[][..]), (2, 1, &[0; 5]), (usize::MAX, 2, &[0; 3])] {
            assert!(video.push(0, Pixels { width, height, rgb }).is_err());
        }
        assert!(video.finish().is_err());
    }
}

#[test]
fn a_screen_shows_pixels_as_it_paints_shapes() {
    let floor = Picture::new([80, 40], |_, y| if y < 30 { WHITE } else { BLUE });
    let scenery = rolling(0.1, []).scenery;
    for (columns, rows) in [(8, 2), (16, 50), (160, 40)] {
        let painted = Screen::new(&scenery, columns, rows).paint(&[]);
        assert_eq!(Screen::show(floor.pixels(), columns, rows), painted);
    }
}

fn page(sections: usize, gif: &[u8]) -> String {
    let subjects = vec![Subject { gif: Some(gif.into()), ..Subject::default() }];
    let sections = vec![Section { subjects, ..Section::default() }; sections];
    Report { sections, ..Report::default() }.render().unwrap().html
}

#[test]
fn a_report_embeds_a_gif_and_nothing_else() {
    let html = page(1, b"GIF89a;");
    assert!(html.contains("<h4>The agent playing</h4>") && html.contains("img-src data:\""));
    assert!(html.contains(r#"src="data:image/gif;base64,R0lGODlhOw==""#));
    for other in [&b""[..], b"GIF", b"<svg onload=x>"] {
        assert!(!page(1, other).contains("The agent playing"));
    }
}

#[test]
fn a_report_leaves_out_the_gifs_that_would_fill_it() {
    let html = page(30, &[&b"GIF89a"[..], &vec![0; 349_994]].concat());
    assert!(html.len() < 2_500_000 && html.contains("leaves out 25 parts"));
    assert_eq!(html.matches("<img").count(), 5);
}

fn any_picture() -> impl Strategy<Value = Picture> {
    (1..400_usize, 1..4_usize, prop::collection::vec(any::<Colour>(), 1..5)).prop_map(
        |(width, height, colours)| {
            Picture::new([width, height], |x, y| colours[(x / 7 + y) % colours.len()])
        },
    )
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
    fn any_pictures_can_be_shown(
        pictures in prop::collection::vec(any_picture(), 1..5),
        seconds_per_step in prop_oneof![any_length(), 0.0..0.03_f32, Just(1e-40)],
        (columns, rows) in (1..30_u16, 1..12_u16),
    ) {
        for mut video in [Video::full(seconds_per_step), Video::brief(seconds_per_step)] {
            prop_assert!(video.wants(0));
            for (step, picture) in pictures.iter().enumerate() {
                video.push(step, picture.pixels()).unwrap();
            }
            prop_assert!(decode(&video.finish().unwrap()).iter().all(|frame| frame.delay >= 2));
        }
        let text = Screen::show(pictures[0].pixels(), columns, rows);
        prop_assert!((1..=usize::from(rows)).contains(&text.lines().count()));
        prop_assert!(text.lines().all(|line| line.matches('▀').count() <= columns.into()));
    }

    #[test]
    fn a_video_of_few_colours_is_exact(
        changes in prop::collection::vec((0..960_usize, 1..400_usize, any::<Colour>()), 1..8),
    ) {
        let mut picture = Picture::new([320, 3], |_, _| WHITE);
        let (mut video, mut expected) = (Video::full(0.1), Vec::new());
        for (step, (start, length, colour)) in changes.into_iter().enumerate() {
            picture.colours[start..(start + length).min(960)].fill(colour);
            video.push(step, picture.pixels()).unwrap();
            expected.push(picture.colours.clone());
        }
        expected.dedup();
        let shown = decode(&video.finish().unwrap());
        prop_assert!(shown.into_iter().map(|frame| frame.pixels).eq(expected));
    }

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
