//! Lake maps, and the options that choose them.

use bellows_envs::{
    EnvEntry, EnvOptions, Factory, LakeMap, OptionError, Purpose, Seed, Status, Step, Value,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CLEAN: &str = "SFF\nFHG\n";

fn lake(options: EnvOptions) -> Result<Factory, OptionError> {
    EnvEntry::find("FrozenLake").unwrap().factory(&options)
}

fn with_map(map: &str) -> EnvOptions {
    EnvOptions { map: map.into(), ..EnvOptions::default() }
}

#[test]
fn a_map_as_people_write_it_is_the_clean_one() {
    for text in [
        "SFF\r\nFHG",
        "SFF\rFHG\r",
        "\u{feff}sff\nfHg\n",
        "\n \nS F\tF  \n\n\u{a0}F\u{a0}H G\n\n",
        "[\"SFF\", \"FHG\"]",
        "[\n  'SFF',\n  'FHG',\n]\n",
        "[['S', 'F', 'F'], ['F', 'H', 'G']]",
        "S,F,F,\r\nF,H,G,\r\n,,,\r\n",
        "\"S\";\"F\";\"F\"\n\"F\";\"H\";\"G\"\n",
        "“SFF”, “FHG”",
    ] {
        assert_eq!(LakeMap::parse(text).unwrap().to_string(), CLEAN, "{text:?}");
    }
}

#[test]
fn a_bad_map_is_refused_with_its_cause_and_line() {
    let too_large = format!("S{}G", "F".repeat(249_999));
    for (text, problem) in [
        ("\nSFFF\r\n\rFFFFG", "line 4 has 5 cells, but line 2 has 4"),
        ("'SFF', 'FG'", "line 1 has a row of 2 cells after one of 3"),
        ("S,F,F\nF,HG", "line 2 lists both single letters and longer rows"),
        ("SF\n\nxG", "line 3 has the unknown letter 'x'"),
        ("SF\nF\0G", "line 2 has the unknown letter '\\0'"),
        (" \n", "the map has no rows"),
        ("FF\nFG", "the map has no start (S)"),
        ("SF\nFH", "the map has no goal (G)"),
        ("SH\n\nHG", "the goal on line 3 cannot be reached from the start on line 1"),
        ("SGG\nHHH\nFSF", "no goal can be reached from the start on line 3"),
        (&too_large, "the map has more than the limit of 250000 cells"),
    ] {
        let error = LakeMap::parse(text).unwrap_err();
        assert_eq!(error.key, "map");
        assert!(error.problem.starts_with(problem), "{error}");
    }
    assert_eq!(LakeMap::parse(&too_large.replacen('F', "", 1)).unwrap().shortest_path(), 249_999);
}

#[test]
fn episodes_begin_evenly_at_the_starts_and_end_at_any_goal() {
    let mut lake = lake(EnvOptions { slippery: false, ..with_map("GSH\nFGS") }).unwrap()();
    let mut stream = Seed(0).stream(Purpose::Test(0));
    let mut counts = [0; 6];
    for _ in 0..2_000 {
        lake.reset(&mut stream);
        counts[lake.observation().index()] += 1;
        let step = lake.step(Value::Index(0), &mut stream);
        assert_eq!(step, Step { reward: 1.0, status: Status::Terminated });
    }
    assert_eq!(counts[1] + counts[5], 2_000);
    assert!((900..1_100).contains(&counts[1]));
}

#[test]
fn a_seed_always_gives_the_same_map() {
    assert_eq!(
        LakeMap::random(5, 0.3, 1).unwrap().to_string(),
        "SFHFH\nFFFHH\nFFHFH\nHFFFF\nHFHFG\n"
    );
    assert_ne!(LakeMap::random(5, 0.3, 1), LakeMap::random(5, 0.3, 2));
}

#[test]
fn a_large_random_map_has_its_share_of_holes() {
    for share in [0.0, 0.2, 0.5, 0.999] {
        let map = LakeMap::random(300, share, 0).unwrap();
        let holes = map.letters().iter().filter(|&&letter| letter == b'H').count();
        assert!((holes as f64 / 90_000.0 - share).abs() < 0.01, "{holes} holes for {share}");
    }
}

#[test]
fn impossible_options_are_refused() {
    let random = |map_size, map_holes| EnvOptions { map_size, map_holes, ..EnvOptions::default() };
    let limited = |step_limit| EnvOptions { step_limit, ..EnvOptions::default() };
    for (options, message) in [
        (random(1, 0.2), "`env.map_size` is 1, but must be from 2 to 500"),
        (random(501, 0.2), "`env.map_size` is 501, but must be from 2 to 500"),
        (random(4, 1.0), "`env.map_holes` is 1, but must be at least 0 and below 1"),
        (random(4, -0.1), "`env.map_holes` is -0.1, but must be at least 0 and below 1"),
        (random(4, f64::NAN), "`env.map_holes` is NaN, but must be at least 0 and below 1"),
        (random(0, 0.5), "`env.map_holes` has no effect without `env.map_size`"),
        (
            EnvOptions { map_seed: 1, ..with_map(CLEAN) },
            "`env.map_seed` has no effect without `env.map_size`",
        ),
        (
            EnvOptions { map_size: 4, ..with_map(CLEAN) },
            "`env.map_size` cannot be set together with `env.map`",
        ),
        (with_map("SF"), "`env.map`: the map has no goal (G)"),
        (limited(5), "`env.step_limit` is 5, but the goal is 6 moves from the start"),
        (limited(1_000_000_001), "`env.step_limit` is 1000000001, but may be at most 1000000000"),
    ] {
        assert_eq!(lake(options).err().unwrap().to_string(), message);
    }
}

#[test]
fn the_step_limit_grows_with_the_map_unless_it_is_set() {
    let limit = |options| lake(options).unwrap()().spec().step_limit;
    let long = with_map(&format!("S{}G", "F".repeat(19)));
    assert_eq!(limit(with_map(CLEAN)), 100);
    assert_eq!(limit(long.clone()), 140);
    assert_eq!(limit(EnvOptions { step_limit: 20, ..long.clone() }), 20);
    assert_eq!(limit(EnvOptions { step_limit: 900, ..long }), 900);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_random_map_is_one_that_a_user_could_give(size in 2..20_usize, holes in 0.0..1.0, seed: u64) {
        let map = LakeMap::random(size, holes, seed).unwrap();
        prop_assert_eq!(LakeMap::parse(&map.to_string()), Ok(map));
    }

    #[test]
    fn any_text_is_a_map_or_an_error(text in prop::collection::vec(
        prop::sample::select("SSGGFFFfh \n\n\r,]'é".chars().collect::<Vec<_>>()), 0..12
    )) {
        if let Ok(map) = LakeMap::parse(&String::from_iter(text)) {
            prop_assert_eq!(LakeMap::parse(&map.to_string()), Ok(map));
        }
    }
}
