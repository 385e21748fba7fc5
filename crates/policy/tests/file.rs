//! Policy files that are written, read and damaged.

use std::{collections::HashMap, fs, path::Path};

use bellows_envs::{Field, PictureShape, Space, Statistics};
use bellows_policy::{
    Activation, Axis, Block, Body, Bounds, Cells, Convolution, Description, Distribution, Encoding,
    Frames, Gru, Head, Layer, LayerNorm, Module, NamedTensor, PictureEncoder, Table, Trunk,
    Validated,
    file::{Error, Stored, decode, encode},
};
use safetensors::SafeTensors;

fn stored(body: Body, head: Head) -> Stored {
    let policy =
        Description { body, head, distribution: None, samples: false, rounds: false, frames: None };
    Stored { policy, validation: None, statistics: None }
}

fn layer(inputs: usize, outputs: usize, weight: f32) -> Layer {
    Layer { inputs, outputs, weights: vec![weight; inputs * outputs], biases: vec![0.0; outputs] }
}

fn scaled() -> Encoding {
    Encoding::Scaled { mean: vec![10.0], std: vec![2.0], clip: None }
}

fn clipped(clip: f32) -> Stored {
    let encoding = Encoding::Scaled { mean: vec![10.0], std: vec![2.0], clip: Some(clip) };
    stored(network(encoding, None, vec![layer(1, 1, 1.0)]), Head::Argmax)
}

fn with_fields(change: impl FnOnce(&mut Vec<Field>)) -> Stored {
    let space = Space::Fields(vec![
        Field::bytes("picture", &[2, 1]),
        Field::floats("é", &[]).within(0.0, f32::INFINITY),
        Field::category("door", 3),
    ]);
    let mut encoding = Encoding::neutral(&space);
    let Encoding::Fields { fields, clip, .. } = &mut encoding else { unreachable!() };
    change(fields);
    *clip = Some(5.0);
    stored(network(encoding, None, vec![layer(6, 1, 1.0)]), Head::Argmax)
}

fn network(encoding: Encoding, module: Option<Module>, layers: Vec<Layer>) -> Body {
    Body::Network { encoding, module, trunk: Box::default(), layers, activation: Activation::Relu }
}

fn plain(weight: f32) -> Stored {
    stored(network(scaled(), None, vec![layer(1, 1, weight), layer(1, 1, 1.0)]), Head::Argmax)
}

/// Its tensors are not in the order of their names, and one is empty.
fn module(inputs: usize) -> Module {
    let tensor = |name: &str, shape: &[usize], values: &[f32]| NamedTensor {
        name: name.into(),
        shape: shape.into(),
        values: values.into(),
    };
    let tensors = vec![
        tensor("z.weight", &[1, 2, 1], &[1.0, 2.0]),
        tensor("a", &[], &[3.0]),
        tensor("m", &[0, 3], &[]),
    ];
    Module { name: "eyes".into(), inputs, outputs: 0, seed: 7, tensors }
}

fn with_module(change: impl FnOnce(&mut Module)) -> Stored {
    let mut module = module(1);
    change(&mut module);
    stored(network(scaled(), Some(module), vec![layer(2, 1, 1.0)]), Head::Argmax)
}

fn table() -> Stored {
    let cells = Cells::Grid(vec![Axis { low: 0.0, width: 1.0, bins: 2 }]);
    stored(Body::Table(Table { cells, actions: 1, values: vec![1.0, 2.0] }), Head::Argmax)
}

fn sampling() -> Stored {
    let policy = Description {
        body: plain(1.0).policy.body,
        head: Head::Clip(Bounds { low: vec![0.0], high: vec![9.0] }),
        distribution: Some(Distribution::Gaussian { std: vec![0.5] }),
        samples: true,
        rounds: true,
        frames: None,
    };
    let validation = Some(Validated { step: 7, mean: 1.5, length: 2.5, episodes: 3 });
    let statistics = Some(Statistics { holders: vec!["Normalize".into()], values: "[1]".into() });
    Stored { policy, validation, statistics }
}

/// Two frames of a picture, a norm, a memory, and a masked action of two choices and a number.
fn combined(change: impl FnOnce(&mut Description)) -> Stored {
    let space = Space::Fields(vec![Field::bytes("", &[2, 2]), Field::mask(3)]);
    let encoding = Encoding::neutral(&space.stacked(2));
    let norm = Some(LayerNorm { gains: vec![2.0], offsets: vec![3.0] });
    let block = Block { layer: layer(2, 1, 4.0), norm };
    let trunk = Box::new(Trunk {
        pictures: vec![PictureEncoder {
            start: 0,
            shape: PictureShape { planes: 2, height: 2, width: 2, depth: 1 },
            convolutions: vec![Convolution { kernel: 1, stride: 2, block }],
        }],
        dense: vec![Block { layer: layer(1, 2, 5.0), norm: None }],
        memory: Some(Gru { input: layer(2, 3, 6.0), recurrent: layer(1, 3, 7.0) }),
    });
    let (layers, activation) = (vec![layer(1, 4, 8.0)], Activation::Relu);
    let mut policy = Description {
        body: Body::Network { encoding, module: None, trunk, layers, activation },
        head: Head::Mixed {
            counts: vec![1, 2],
            bounds: Bounds { low: vec![0.0], high: vec![1.0] },
        },
        distribution: Some(Distribution::Mixed { choices: 2, std: vec![0.5] }),
        samples: false,
        rounds: false,
        frames: Some(Frames { count: 2, of: Encoding::neutral(&space) }),
    };
    change(&mut policy);
    Stored { policy, validation: None, statistics: None }
}

fn with_trunk(change: impl FnOnce(&mut Trunk)) -> Stored {
    combined(|policy| {
        let Body::Network { trunk, .. } = &mut policy.body else { unreachable!() };
        change(trunk);
    })
}

/// A table over two frames of an index, whose action is one choice and no number.
fn stacked_table() -> Stored {
    let fields = Space::Discrete(2).stacked(2).fields().into();
    let cells = Cells::Fields { fields, axes: vec![Axis { low: 0.0, width: 1.0, bins: 2 }; 2] };
    let head =
        Head::Mixed { counts: vec![1], bounds: Bounds { low: Vec::new(), high: Vec::new() } };
    let mut stored = stored(Body::Table(Table { cells, actions: 1, values: vec![1.0; 4] }), head);
    stored.policy.frames = Some(Frames { count: 2, of: Encoding::OneHot(2) });
    stored
}

fn every_kind() -> [Stored; 10] {
    let squashed = Head::Squash(Bounds { low: vec![-1.0], high: vec![2.0] });
    let one_hot = network(Encoding::OneHot(5), Some(module(5)), vec![layer(2, 1, 1.0)]);
    [
        plain(1.0),
        clipped(5.0),
        with_fields(|_| ()),
        table(),
        stored(plain(1.0).policy.body, squashed),
        sampling(),
        with_module(|module| module.outputs = 3),
        stored(one_hot, Head::Argmax),
        combined(|_| ()),
        stacked_table(),
    ]
}

fn metadata(bytes: &[u8]) -> String {
    SafeTensors::read_metadata(bytes).unwrap().1.metadata().as_ref().unwrap()["bellows"].clone()
}

#[test]
fn every_kind_of_policy_comes_back_as_it_was() {
    for stored in every_kind() {
        assert_eq!(decode(&encode(&stored).unwrap()).unwrap(), stored);
    }
}

#[test]
fn the_policies_of_the_first_release_are_written_back_to_their_own_bytes() {
    let runs =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/format-1-checkpoints");
    let runs = Vec::from_iter(fs::read_dir(runs).unwrap().map(|run| run.unwrap().path()));
    assert!(!runs.is_empty());
    for path in runs.iter().flat_map(|run| ["policy", "last"].map(|name| run.join(name))) {
        let bytes = fs::read(path.with_extension("safetensors")).unwrap();
        assert_eq!(encode(&decode(&bytes).unwrap()).unwrap(), bytes, "{}", path.display());
    }
}

#[test]
fn the_extras_keep_their_spelling_and_order() {
    let expected = r#","distribution":"gaussian","samples":true,"rounds":true,"validation":{"step":7,"mean":1.5,"length":2.5,"episodes":3},"statistics":{"holders":["Normalize"],"values":"[1]"},"extras_crc32c":"#;
    let metadata = metadata(&encode(&sampling()).unwrap());
    assert!(metadata.starts_with(r#"{"format":2,"#) && metadata.contains(expected), "{metadata}");
}

#[test]
fn a_module_takes_format_2_and_has_tensors_of_its_own() {
    let bytes = encode(&with_module(|module| module.tensors.truncate(2))).unwrap();
    let expected = r#","module":{"name":"eyes","inputs":1,"outputs":0,"seed":7,"tensors":[{"name":"z.weight","shape":[1,2,1]},{"name":"a","shape":[]}]},"extras_crc32c":"#;
    let metadata = metadata(&bytes);
    assert!(metadata.starts_with(r#"{"format":2,"#) && metadata.contains(expected), "{metadata}");
    let file = SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(file.tensor("module.a").unwrap().data(), 3_f32.to_le_bytes());
}

#[test]
fn fields_take_format_2_and_keep_their_spelling() {
    let expected = r#","fields":[{"name":"picture","shape":[2,1],"kind":"bytes"},{"name":"é","shape":[],"kind":"floats"},{"name":"door","shape":[],"kind":{"categories":[3]}}],"#;
    let metadata = metadata(&encode(&with_fields(|_| ())).unwrap());
    assert!(metadata.starts_with(r#"{"format":2,"#) && metadata.contains(expected), "{metadata}");
}

#[test]
fn a_trunk_and_frames_take_format_2_and_keep_their_spelling() {
    let expected = r#","trunk":{"pictures":[{"start":0,"shape":{"planes":2,"height":2,"width":2,"depth":1},"convolutions":[{"kernel":1,"stride":2}]}],"dense":1,"memory":true},"frames":{"count":2,"fields":[{"name":"","shape":[2,2],"kind":"bytes"},{"name":"action_mask","shape":[3],"kind":"mask"}]},"choices":[1,2],"#;
    let metadata = metadata(&encode(&combined(|_| ())).unwrap());
    assert!(metadata.starts_with(r#"{"format":2,"#) && metadata.contains(expected), "{metadata}");
}

#[test]
fn no_cut_or_flipped_bit_goes_unnoticed() {
    for bytes in every_kind().map(|stored| encode(&stored).unwrap()) {
        for index in 0..bytes.len() {
            assert!(decode(&bytes[..index]).is_err(), "cut at {index}");
            for bit in 0..8 {
                let mut flipped = bytes.clone();
                flipped[index] ^= 1 << bit;
                assert!(decode(&flipped).is_err(), "byte {index}, bit {bit}");
            }
        }
    }
}

#[test]
fn newer_foreign_and_diverged_policies_are_told_apart() {
    let replace = |from: &[u8], to: &[u8]| {
        let mut bytes = encode(&plain(1.0)).unwrap();
        let start = bytes.windows(from.len()).position(|window| window == from).unwrap();
        bytes[start..start + to.len()].copy_from_slice(to);
        decode(&bytes)
    };
    assert!(matches!(replace(br#"format\":1"#, br#"format\":3"#), Err(Error::Newer(3))));
    assert!(matches!(replace(b"bellows", b"another"), Err(Error::Foreign)));
    assert!(matches!(encode(&plain(f32::NAN)), Err(Error::Diverged)));
    let diverged = with_module(|module| module.tensors[1].values[0] = f32::INFINITY);
    assert!(matches!(encode(&diverged), Err(Error::Diverged)));
}

#[test]
fn parts_that_do_not_fit_are_not_written() {
    let layers = |layers| stored(network(scaled(), None, layers), Head::Argmax);
    let no_bounds = Head::Clip(Bounds { low: Vec::new(), high: Vec::new() });
    for (stored, expected) in [
        (layers(Vec::new()), "it has no layer"),
        (with_fields(|fields| fields.truncate(2)), "its fields are not as wide as its `mean`"),
        (with_fields(|fields| fields[1].name = "door".into()), "its fields are no space"),
        (with_fields(|fields| fields[1] = fields[1].clone().within(0.0, 1.0)), "has bounds"),
        (clipped(0.0), "its clip is not a positive number"),
        (clipped(f32::NAN), "its clip is not a positive number"),
        (layers(vec![layer(1, 2, 0.0), layer(3, 1, 0.0)]), "a layer's size is wrong"),
        (stored(table().policy.body, no_bounds), "each score needs bounds"),
        (with_trunk(|trunk| trunk.pictures[0].start = 1), "a picture lies beyond its inputs"),
        (with_trunk(|trunk| trunk.pictures.push(trunk.pictures[0].clone())), "pictures overlap"),
        (with_trunk(|trunk| trunk.pictures[0].shape.depth = usize::MAX), "empty or too large"),
        (with_trunk(|trunk| trunk.pictures[0].convolutions[0].kernel = 3), "fit its picture"),
        (with_trunk(|trunk| trunk.pictures[0].convolutions[0].stride = 0), "fit its picture"),
        (with_trunk(|trunk| trunk.pictures[0].convolutions[0].stride = 1), "size is wrong"),
        (
            with_trunk(|trunk| trunk.memory.as_mut().unwrap().input = layer(2, 2, 0.0)),
            "three gates",
        ),
        (combined(|policy| policy.frames.as_mut().unwrap().count = usize::MAX), "what it reads"),
        (
            combined(|policy| (policy.head, policy.distribution) = (Head::Argmax, None)),
            "its actions",
        ),
        (with_module(|module| module.inputs = 2), "not as wide as its encoding"),
        (with_module(|module| module.tensors[0].name = "a".into()), "have one name"),
        (with_module(|module| module.tensors[0].shape = vec![3]), "does not fill its shape"),
    ] {
        let error = encode(&stored).unwrap_err().to_string();
        assert!(error.ends_with(expected), "{error}");
    }
}

#[test]
fn parts_that_do_not_fit_are_not_read_even_with_the_right_checksums() {
    let facts = |inputs, tensors| {
        format!(
            r#""module":{{"name":"eyes","inputs":{inputs},"outputs":0,"seed":7,"tensors":[{tensors}]}}"#
        )
    };
    let one_hot =
        || stored(network(Encoding::OneHot(1), None, vec![layer(1, 1, 0.0)]), Head::Argmax);
    let twice = r#"{"name":"a","shape":[]},{"name":"a","shape":[]}"#;
    for (stored, extras, expected) in [
        (plain(1.0), r#""samples":true"#.into(), "it samples without a distribution"),
        (plain(1.0), r#""rounds":true"#.into(), "it rounds a discrete action"),
        (sampling(), r#""distribution":"categorical""#.into(), "does not fit its head"),
        (table(), r#""fields":[]"#.into(), "its fields are no space"),
        (one_hot(), r#""fields":[]"#.into(), "an index has no fields"),
        (plain(1.0), r#""choices":[1]"#.into(), "its choices do not fit its head"),
        (plain(1.0), r#""frames":{"count":99999999999,"indices":2}"#.into(), "what it reads"),
        (
            plain(1.0),
            r#""trunk":{"pictures":[],"dense":99999999999,"memory":false}"#.into(),
            "missing",
        ),
        (plain(1.0), r#""fields":[]"#.into(), "its fields are no space"),
        (table(), facts(1, ""), "a table has no module"),
        (one_hot(), facts(0, ""), "it has no inputs"),
        (plain(1.0), facts(2, ""), "not as wide as its encoding"),
        (with_module(|_| ()), facts(1, ""), "tensors that its description leaves out"),
        (with_module(|_| ()), facts(1, twice), "it lists a tensor twice"),
    ] {
        let bytes = encode(&stored).unwrap();
        // The first six fields are those before the extras.
        let start = Vec::from_iter(metadata(&bytes).split([',', '}']).take(6)).join(",");
        let checksum = crc32c::crc32c(format!("{{{extras}}}").as_bytes());
        let changed = format!(r#"{start},{extras},"extras_crc32c":{checksum}}}"#);
        let changed = Some(HashMap::from([("bellows".into(), changed)]));
        let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors();
        let error = decode(&safetensors::serialize(tensors, changed).unwrap()).unwrap_err();
        assert!(error.to_string().ends_with(expected), "{extras}: {error}");
    }
}
