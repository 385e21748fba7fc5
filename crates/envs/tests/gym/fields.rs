//! Observations that become fields.

use bellows_envs::gym::Launch;
use bellows_envs::{Field, Record, Space, Value, VecEnv};
use serde_json::json;

use crate::playing::{Player, assert_refused, assert_step_fails, probe, with_kwargs};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_nested_dict_is_read_by_key_into_typed_fields() {
    let fields = vec![
        Field::bytes("active", &[2]).within(0.0, 1.0),
        Field::floats("arm.0", &[2]).within(-1.0, f32::INFINITY),
        Field::category("arm.1.grip", 3),
        Field::integers("cell", &[1]).within(-5.0, 5.0),
        Field::categories("dials", &[2, 4]),
        Field::bytes("picture", &[2, 1, 2]).within(0.0, 255.0),
    ];
    let mut seen = Record::new(&fields);
    seen.bytes_mut("active")[1] = 1;
    seen.floats_mut("arm.0").copy_from_slice(&[0.5, 7.0]);
    seen.integers_mut("arm.1.grip")[0] = 2;
    seen.integers_mut("cell")[0] = -4;
    seen.integers_mut("dials").copy_from_slice(&[1, 3]);
    seen.bytes_mut("picture").copy_from_slice(&[1, 2, 3, 255]);

    let launch = with_kwargs(probe("records", "Nested"), json!({"cell": [2.0]}));
    let mut player = Player::start(&Launch { count: 3, ..launch });
    assert_eq!(player.envs.spec().observations, Space::Fields(fields));
    assert_eq!(player.envs.omitted_fields(), ["mission", "nothing", "order"]);
    assert!(player.envs.is_renumbered() && !player.envs.has_integer_observations());
    player.step_copy(1, Value::Index(0)).unwrap();
    let mut stepped = seen.clone();
    stepped.integers_mut("cell")[0] = 2;
    let found = Vec::from_iter(player.runner.observations().iter());
    assert_eq!(found, [seen.value(), stepped.value(), seen.value()]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn discrete_parts_become_fields_only_beyond_the_limit_on_indices() {
    let space = |kwargs| {
        let player = Player::start(&with_kwargs(probe("records", "Dials"), kwargs));
        player.envs.spec().observations.clone()
    };
    assert_eq!(space(json!({"counts": [1000, 1000]})), Space::Discrete(1_000_000));
    let parts = vec![Field::category("0", 101), Field::category("1", 9901)];
    assert_eq!(space(json!({"counts": [101, 9901], "as_tuple": true})), Space::Fields(parts));
    let dials = Field::categories("", &[10; 10]);
    assert_eq!(dials.width(), 100);
    assert_eq!(space(json!({"counts": vec![10; 10]})), Space::Fields(vec![dials]));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_bare_multi_binary_is_a_field_and_a_bare_integer_box_stays_a_vector() {
    let mut lamps = Record::new(&[Field::bytes("", &[1, 3])]);
    lamps.bytes_mut("").copy_from_slice(&[1, 0, 1]);
    assert_eq!(Player::start(&probe("records", "Lamps")).observation(), lamps.value());
    let cells = Player::start(&probe("records", "Cells"));
    assert_eq!(cells.observation(), Value::Vector(&[3.0, 4.0]));
    assert!(cells.envs.has_integer_observations());
    assert!(!Player::start(&probe("shapes", "Echo")).envs.has_integer_observations());
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_space_that_fields_cannot_hold_is_refused() {
    for (name, part) in [
        ("OnlyText", "holds no numbers"),
        ("Growing", "field `queue` has the space Sequence("),
        ("Ambiguous", "has the field `a.0` twice"),
    ] {
        assert_refused(&probe("records", name), &[part]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_field_that_leaves_its_space_is_named() {
    for (changes, part) in [
        (json!({"cell": null}), "lacks the field `cell`"),
        (json!({"cell": [1, 2]}), "`cell` has the shape (2,), but its space has (1,)"),
        (json!({"cell": [0.5]}), "`cell` holds 0.5, but its space has whole numbers"),
        (json!({"cell": ["3"]}), "`cell` is ['3'], which is not an array of numbers"),
        (json!({"active": [0, 256]}), "`active` holds 256, but its space has whole"),
        (json!({"dials": [2, 0]}), "`dials` is [2, 0], which is not in the space"),
        (json!({"arm": [[0, 1e300], {"grip": 0}]}), "`arm.0` has inf at index 1"),
    ] {
        assert_step_fails(&with_kwargs(probe("records", "Nested"), changes), &[part]);
    }
}
