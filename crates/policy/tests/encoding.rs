//! Observations of each kind as a network's inputs, worked out by hand.

use bellows_envs::{Field, Record, Space, Value};
use bellows_policy::Encoding;
use serde::Serialize;

fn scaled(clip: Option<f32>) -> Encoding {
    Encoding::Scaled { mean: vec![10.0], std: vec![2.0], clip }
}

fn fields() -> Vec<Field> {
    vec![
        Field::bytes("picture", &[2, 1]).within(0.0, 255.0),
        Field::categories("doors", &[2, 3]),
        Field::integers("steps", &[]),
        Field::bytes("lamp", &[1]).within(0.0, 1.0),
        Field::floats("speed", &[1]).within(0.0, 255.0),
    ]
}

fn observation() -> Record {
    let mut seen = Record::new(&fields());
    seen.bytes_mut("picture").copy_from_slice(&[51, 255]);
    seen.integers_mut("doors").copy_from_slice(&[1, 0]);
    seen.integers_mut("steps")[0] = -7;
    seen.bytes_mut("lamp")[0] = 1;
    seen.floats_mut("speed")[0] = 14.0;
    seen
}

#[test]
fn the_clip_bounds_the_scaled_input_on_both_sides() {
    for (clip, expected) in [(None, [2.0, 45.0, -55.0]), (Some(5.0), [2.0, 5.0, -5.0])] {
        let mut inputs = [0.0; 3];
        scaled(clip).encode([14.0, 100.0, -100.0].chunks(1).map(Value::Vector), &mut inputs);
        assert_eq!(inputs, expected);
    }
}

#[test]
fn a_checkpoint_without_a_clip_has_none() {
    #[derive(Serialize)]
    enum Released {
        Scaled { mean: [f32; 1], std: [f32; 1] },
    }
    let released = Released::Scaled { mean: [10.0], std: [2.0] };
    for bytes in [rmp_serde::to_vec(&released), rmp_serde::to_vec_named(&released)] {
        assert_eq!(rmp_serde::from_slice::<Encoding>(&bytes.unwrap()).unwrap(), scaled(None));
    }
    for encoding in [scaled(Some(5.0)), Encoding::neutral(&Space::Fields(fields()))] {
        let bytes = rmp_serde::to_vec(&encoding).unwrap();
        assert_eq!(rmp_serde::from_slice::<Encoding>(&bytes).unwrap(), encoding);
    }
}

#[test]
fn fields_lie_end_to_end_and_are_then_scaled_and_clipped() {
    let (mut encoding, seen) = (Encoding::neutral(&Space::Fields(fields())), observation());
    assert_eq!(encoding.one_hot_inputs(), Vec::from_iter((0..10).map(|i| (2..7).contains(&i))));
    let mut inputs = [f32::NAN; 10];
    encoding.flatten(seen.value(), &mut inputs);
    assert_eq!(inputs, [51.0, 255.0, 0.0, 1.0, 1.0, 0.0, 0.0, -7.0, 1.0, 14.0]);
    encoding.encode([seen.value()].into_iter(), &mut inputs);
    assert_eq!(inputs, [0.2, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, -7.0, 1.0, 14.0]);

    let scale = encoding.input_scale_mut().unwrap();
    (scale.mean[9], scale.std[9], *scale.clip) = (10.0, 2.0, Some(4.0));
    let mut inputs = [[f32::NAN; 10]; 2];
    let blank = Record::new(&fields());
    encoding.encode([seen.value(), blank.value()].into_iter(), inputs.as_flattened_mut());
    assert_eq!(inputs[0], [0.2, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, -4.0, 1.0, 2.0]);
    assert_eq!(inputs[1], [0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, -4.0]);
}

#[test]
fn an_index_is_one_hot_and_a_vector_flattens_to_itself() {
    let mut inputs = [f32::NAN; 4];
    Encoding::OneHot(2).encode([1, 0].map(Value::Index).into_iter(), &mut inputs);
    assert_eq!(inputs, [0.0, 1.0, 1.0, 0.0]);
    scaled(Some(1.0)).flatten(Value::Vector(&[14.0]), &mut inputs[..1]);
    assert_eq!(inputs[0], 14.0);
}

#[test]
fn an_encoding_reads_its_own_space_whatever_the_bounds() {
    let changed = |change: fn(&mut Vec<Field>)| {
        let mut fields = fields();
        change(&mut fields);
        Space::Fields(fields)
    };
    let spaces = [
        Space::Discrete(10),
        Space::Box { low: vec![0.0; 10], high: vec![1.0; 10] },
        changed(|_| ()),
        changed(|all| all[0].shape = vec![1, 2]),
        changed(|all| all[1] = Field::categories("doors", &[3, 2])),
        changed(|all| all[2] = Field::floats("steps", &[])),
        changed(|all| all[3].name = "light".into()),
        changed(|all| all.swap(3, 4)),
    ];
    for space in &spaces {
        let encoding = Encoding::neutral(space);
        assert!(encoding.width() == 10 && encoding.reads(&encoding.space()));
        assert!(spaces.iter().all(|other| encoding.reads(other) == (other == space)), "{space}");
    }
}

#[test]
#[should_panic(expected = "an observation is of another space")]
fn a_category_out_of_range_does_not_light_its_neighbour() {
    let mut seen = observation();
    seen.integers_mut("doors")[0] = 2;
    Encoding::neutral(&Space::Fields(fields())).flatten(seen.value(), &mut [0.0; 10]);
}
