//! Policy files through the public API.

use bellows::{
    algos::{
        Axis, Body, Bounds, Cells, Distribution, Encoding, Head, Policy, Snapshot, Table, Validated,
    },
    envs::Batch,
    models::{Backend, Device, Mlp, MlpConfig},
    policy::file,
    policy_file::{PolicyFileError, decode, encode, encode_snapshot},
};

fn device() -> Device {
    Backend::cpu().open().unwrap().device
}

/// Scores its one action by the scaled input, for a mean of 10 and a variance of 4.
fn policy(weight: f32) -> Policy {
    let network =
        Mlp::from_values(MlpConfig::new(1, &[1], 1), vec![weight, 0.0, 1.0, 0.0], &device());
    Policy::new(Encoding::Scaled { mean: vec![10.0], std: vec![2.0], clip: None }, network)
}

#[test]
fn input_scaling_is_saved_with_the_policy() {
    let bytes = encode(&policy(1.0)).unwrap();
    let mut loaded = decode(&bytes, &device()).unwrap();
    let input = Batch::Vectors { size: 1, values: vec![14.0] };
    assert_eq!(loaded.scores(&input).unwrap().collect::<Vec<_>>(), [[2.0]]);
    assert_eq!(encode(&loaded).unwrap(), bytes, "acting changes nothing");
}

#[test]
fn no_cut_or_flipped_bit_goes_unnoticed() {
    let cells = Cells::Grid(vec![Axis { low: 0.0, width: 1.0, bins: 2 }]);
    let table = Body::Table(Table { cells, actions: 1, values: vec![1.0, 2.0] });
    let squashed = Head::Squash(Bounds { low: vec![-1.0], high: vec![2.0] });
    let policies = [
        policy(1.0),
        Policy::from_parts(table, Head::Argmax),
        Policy::from_parts(policy(1.0).body().clone(), squashed),
    ];
    let mut files = Vec::from(policies.map(|policy| encode(&policy).unwrap()));
    let clipped = Policy::from_parts(
        policy(1.0).body().clone(),
        Head::Clip(Bounds { low: vec![0.0], high: vec![9.0] }),
    );
    let policy = clipped
        .with_distribution(Distribution::Gaussian { std: vec![0.5] })
        .with_sampling(true)
        .with_rounding(true);
    let validation = Some(Validated { step: 7, mean: 1.5, length: 2.5, episodes: 3 });
    files.push(encode_snapshot(&Snapshot { validation, ..policy.into() }).unwrap());
    for (bytes, index) in
        files.iter().flat_map(|bytes| (0..bytes.len()).map(move |index| (bytes, index)))
    {
        assert!(decode(&bytes[..index], &device()).is_err(), "cut at {index}");
        for bit in 0..8 {
            let mut flipped = bytes.clone();
            flipped[index] ^= 1 << bit;
            assert!(decode(&flipped, &device()).is_err(), "byte {index}, bit {bit}");
        }
    }
}

#[test]
fn newer_foreign_and_diverged_policies_are_told_apart() {
    let replace = |from: &[u8], to: &[u8]| {
        let mut bytes = encode(&policy(1.0)).unwrap();
        let start = bytes.windows(from.len()).position(|window| window == from).unwrap();
        bytes[start..start + to.len()].copy_from_slice(to);
        decode(&bytes, &device())
    };
    assert!(matches!(
        replace(br#"format\":1"#, br#"format\":3"#),
        Err(PolicyFileError::File(file::Error::Newer(3)))
    ));
    assert!(matches!(
        replace(b"bellows", b"another"),
        Err(PolicyFileError::File(file::Error::Foreign))
    ));
    assert!(matches!(encode(&policy(f32::NAN)), Err(PolicyFileError::File(file::Error::Diverged))));
}
