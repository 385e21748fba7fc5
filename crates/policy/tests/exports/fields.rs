//! Policies that read fields, in every format.

use std::fs;

use bellows_envs::{Elements, Field, Record, Space};
use bellows_policy::{
    Body, Bounds, Description, Distribution, Encoding, Head,
    export::{Example, Value},
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Rng};
use serde_json::json;

use crate::{Files, TITLE, edges::linear, examples::examples, harness, random, reference};

pub fn unbounded(size: usize) -> Head {
    Head::Clip(Bounds { low: vec![f32::NEG_INFINITY; size], high: vec![f32::INFINITY; size] })
}

/// Its action is its input, so that a test sees every number.
fn mirror() -> Description {
    let mut encoding = Encoding::neutral(&Space::Fields(vec![
        Field::bytes("picture", &[2, 1]),
        Field::category("door", 2),
        Field::categories("arm.dials", &[2, 3]),
        Field::integers("steps", &[]),
        Field::floats("speed", &[1]),
    ]));
    let scale = encoding.input_scale_mut().unwrap();
    (scale.mean[10], scale.std[10], *scale.clip) = (10.0, 2.0, Some(4.0));
    let identity = Vec::from_iter((0..11 * 11).map(|index| f32::from(index % 12 == 0)));
    linear(encoding, &identity, 11, unbounded(11))
}

const MIRRORED: [f32; 11] = [0.2, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, -4.0, 2.0];

#[test]
fn rust_takes_a_struct_and_refuses_a_category_out_of_range() {
    let main = r#"mod policy;
    fn main() {
        for obs_arm_dials in [[0, 2], [2, 0], [0, -1]] {
            let seen = policy::Observation {
                obs_picture: [51, 255], obs_door: 1, obs_arm_dials, obs_steps: -7, obs_speed: [14.0]
            };
            println!("{:?}", policy::act(&seen));
        }
    }"#;
    let printed = harness::run_rust_main(&Files::new(&mirror(), "").rust, main);
    assert_eq!(printed, format!("Some({MIRRORED:?})\nNone\nNone\n"));
}

#[test]
fn c_takes_a_struct_and_refuses_a_category_out_of_range() {
    let main = r#"#include "policy.h"
    #include <stdio.h>
    int main(void) {
        struct policy_observation seen = {
            .obs_picture = {51, 255}, .obs_door = 1, .obs_arm_dials = {0, 2}, .obs_steps = -7,
            .obs_speed = {14.0f}
        };
        float action[POLICY_ACTION_SIZE];
        if (policy_act(&seen, action) != 0) return 1;
        for (int i = 0; i < POLICY_ACTION_SIZE; i++) printf("%.9g ", (double)action[i]);
        seen.obs_door = 2;
        if (policy_act(&seen, action) != -1) return 2;
        seen.obs_door = -1;
        return policy_act(&seen, action) != -1;
    }
    "#;
    let printed = harness::run_c_main(&Files::new(&mirror(), "").c, main);
    let action = printed.split_whitespace().map(|number| number.parse::<f32>().unwrap());
    assert!(action.eq(MIRRORED), "{printed}");
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_has_an_input_for_each_field_in_its_own_shape_and_type() {
    let inputs = json!({
        "obs.picture": [[[51], [255]]], "obs.door": [1], "obs.arm.dials": [[0, 2]],
        "obs.steps": [-7], "obs.speed": [[14.0]],
    });
    let reply = harness::run_onnx_by_name(&Files::new(&mirror(), "").onnx, &inputs);
    let expected = json!([
        ["obs.picture", "tensor(uint8)", ["batch", 2, 1]],
        ["obs.door", "tensor(int64)", ["batch"]],
        ["obs.arm.dials", "tensor(int64)", ["batch", 2]],
        ["obs.steps", "tensor(int64)", ["batch"]],
        ["obs.speed", "tensor(float)", ["batch", 1]],
    ]);
    assert_eq!(reply, json!({"inputs": expected, "action": [MIRRORED]}));
}

/// Random weights and scales behind fields of every kind and of awkward names, under each head.
fn policies(rng: &mut Rng) -> Vec<Description> {
    let awkward = vec![
        Field::categories(&TITLE.replace('\0', ""), &[3, 1, 2]),
        Field::floats("type", &[2, 2]),
        Field::bytes("BANANA", &[]),
        Field::integers("a.b", &[3]),
        Field::floats("a_b", &[]),
        Field::category("int", 4),
        Field::bytes("`$@", &[2, 3, 2]),
    ];
    let spaces = [
        awkward.clone(),
        vec![Field::categories("", &[10; 10])],
        vec![Field::floats("x", &[]), Field::bytes("y", &[1])],
        awkward,
    ];
    let policy = |(number, fields)| {
        let mut encoding = Encoding::neutral(&Space::Fields(fields));
        let scale = encoding.input_scale_mut().unwrap();
        scale.mean.fill_with(|| rng.random_range(-0.5..0.5));
        scale.std.iter_mut().for_each(|std| *std *= rng.random_range(0.5..2.0));
        *scale.clip = (number % 2 == 0).then_some(2.0);
        let weights = random::floats(rng, encoding.width() * 3, 0.5);
        match number {
            1 => random::softmax(linear(encoding, &weights, 3, Head::Argmax)),
            2 => linear(encoding, &weights, 3, Head::Argmax),
            _ => Description {
                distribution: Some(Distribution::Gaussian { std: vec![0.1; 3] }),
                samples: number == 3,
                ..linear(encoding, &weights, 3, unbounded(3))
            },
        }
    };
    spaces.into_iter().enumerate().map(policy).collect()
}

pub fn self_tests(files: &Files) -> [bool; 2] {
    let rust = r#"mod policy; fn main() { print!("{}", u8::from(policy::self_test())); }"#;
    let c = "#include \"policy.h\"\n#include <stdio.h>\n\
             int main(void) { printf(\"%d\", policy_self_test()); return 0; }\n";
    [harness::run_rust_main(&files.rust, rust), harness::run_c_main(&files.c, c)]
        .map(|printed| printed == "1")
}

#[test]
fn the_sources_agree_with_the_reference_in_their_self_tests() {
    let rng = &mut Rng::seed_from_u64(0);
    for policy in policies(rng) {
        let mut cases = examples(&policy);
        assert_eq!(cases.len(), 8);
        (0..10).for_each(|_| cases.extend(random::examples(rng, &policy)));
        assert_eq!(
            self_tests(&Files::with_examples(&policy, "policy", &cases)),
            [true; 2],
            "{policy:?}"
        );
    }
}

#[test]
fn the_self_test_takes_the_lowest_integer_and_notices_a_wrong_action() {
    let policy = mirror();
    let Space::Fields(fields) = policy.body.observations() else { unreachable!() };
    let mut seen = Record::new(&fields);
    seen.integers_mut("steps")[0] = i64::MIN;
    let right = [0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, -4.0, -4.0];
    for (action, passes) in [(right, true), (MIRRORED, false)] {
        let (observation, action) = (Value::Fields(seen.clone()), Value::Vector(action.into()));
        let example = Example { observation, noise: Vec::new(), action };
        assert_eq!(self_tests(&Files::with_examples(&policy, "policy", &[example])), [passes; 2]);
    }
}

#[test]
fn any_names_compile_without_warnings_and_without_libm() {
    let policies = policies(&mut Rng::seed_from_u64(0));
    let named = policies.iter().zip(["a", "obs", "c", "d"]);
    let files = Vec::from_iter(
        named.map(|(policy, name)| Files::with_examples(policy, name, &examples(policy))),
    );
    harness::lint_rust(&Vec::from_iter(files.iter().map(|files| &*files.rust)));
    harness::lint_c(&Vec::from_iter(files.iter().map(|files| &*files.c)));
    assert!(!fs::read_to_string(&files[0].c).unwrap().contains("math.h"));
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_runtime_agrees_with_the_reference() {
    let rng = &mut Rng::seed_from_u64(1);
    for policy in policies(rng) {
        let cases = Vec::from_iter((0..25).flat_map(|_| random::examples(rng, &policy)));
        let mut inputs = json!({"noise": Vec::from_iter(cases.iter().map(|case| &case.noise))});
        for (row, case) in cases.iter().enumerate() {
            let Value::Fields(record) = &case.observation else { unreachable!() };
            for (name, elements) in record.row().iter() {
                let input = if name.is_empty() { "obs".into() } else { format!("obs.{name}") };
                if row == 0 {
                    inputs[&input] = json!([]);
                }
                inputs[&input].as_array_mut().unwrap().push(match elements {
                    Elements::Bytes(bytes) => json!(bytes),
                    Elements::Integers(integers) => json!(integers),
                    Elements::Floats(floats) => json!(floats),
                });
            }
        }
        let reply = harness::run_onnx_by_name(&Files::new(&policy, "").onnx, &inputs);
        for (row, case) in cases.iter().enumerate() {
            match (&case.action, &reply["action"][row]) {
                (Value::Vector(expected), found) => {
                    let gap = |i: usize| found[i].as_f64().unwrap() - f64::from(expected[i]);
                    assert!((0..3).all(|i| gap(i).abs() < 1e-4), "{found} for {expected:?}");
                }
                (expected, found) => {
                    assert_eq!(Value::Index(found.as_u64().unwrap() as usize), *expected);
                }
            }
        }
    }
}

#[test]
fn bellows_encodes_as_the_reference_does() {
    let (policy, rng) = (mirror(), &mut Rng::seed_from_u64(2));
    let Body::Network { encoding, .. } = &policy.body else { unreachable!() };
    for _ in 0..100 {
        let observation = random::observation(rng, &policy);
        let (Value::Fields(record), mut inputs) = (&observation, [0.0; 11]) else { unreachable!() };
        encoding.encode([record.value()].into_iter(), &mut inputs);
        let expected = reference::scores(&policy, &observation);
        assert!(inputs.iter().zip(expected).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-6));
    }
}
