//! What an environment draws.

use bellows_envs::gym::Launch;
use bellows_envs::{Picture, VecEnv};
use serde_json::json;

use crate::playing::{probe, with_kwargs};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn any_array_of_pixels_becomes_red_green_and_blue() {
    for (pixels, picture) in [
        (json!([[[1, 2, 3], [4, 5, 300]]]), Some((2, 1, [1, 2, 3, 4, 5, 255]))),
        (json!([[[1, 2, 3, 9]], [[4, 5, 6, 9]]]), Some((1, 2, [1, 2, 3, 4, 5, 6]))),
        (json!([[0.0, 1.0]]), Some((2, 1, [0, 0, 0, 255, 255, 255]))),
        (json!([[[7], [8]]]), Some((2, 1, [7, 7, 7, 8, 8, 8]))),
        (json!("text"), None),
    ] {
        let launch = with_kwargs(probe("painters", "Painter"), json!({ "pixels": pixels }));
        let expected = picture.map(|(width, height, rgb)| Picture {
            width,
            height,
            rgb: rgb.into(),
            seconds_per_step: 0.25,
        });
        assert_eq!(launch.start().unwrap().render(0), Ok(expected));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_environment_that_offers_no_array_draws_only_when_asked() {
    let mut unasked = probe("painters", "Undeclared").start().unwrap();
    assert_eq!((unasked.renders(), unasked.render(0)), (false, Ok(None)));
    let asked = |file, name| Launch { draws: true, ..probe(file, name) }.start().unwrap().render(0);
    assert_eq!(asked("painters", "Undeclared").unwrap().unwrap().rgb, [9; 3]);
    assert_eq!(asked("probe", "Probe"), Ok(None));
}
