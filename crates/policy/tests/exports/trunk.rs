//! Pictures, norms, masks, frames and memory, on cases that are worked out by hand.

use std::{fs, slice};

use bellows_envs::{Field, Space};
use bellows_policy::{
    Block, Body, Bounds, Convolution, Description, Encoding, Frames, Gru, Head, Layer, LayerNorm,
    PictureEncoder, Trunk,
    export::{Example, Value},
};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus as Rng};
use serde_json::json;

use crate::{
    Files,
    combined::{self, Recipe},
    edges::{self, linear},
    examples::examples,
    fields::{self_tests, unbounded},
    harness::{self, Batch},
};

/// A policy, some episodes of observations, and the action of each step.
struct Case(Description, Vec<Vec<Vec<f32>>>, Vec<Vec<f32>>);

impl Case {
    fn episodes(&self) -> Vec<Batch> {
        self.1.iter().cloned().map(Batch::Vectors).collect()
    }

    fn assert_agrees(&self, actions: Batch) {
        let Batch::Vectors(found) = actions else { panic!("the actions are indices") };
        let (flat, expected) = (found.concat(), self.2.concat());
        let is_close = flat.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(is_close && flat.len() == expected.len(), "{found:?} in place of {:?}", self.2);
    }
}

fn vector(size: usize) -> Encoding {
    Encoding::Scaled { mean: vec![0.0; size], std: vec![1.0; size], clip: None }
}

fn layer(weights: &[f32], biases: &[f32]) -> Layer {
    let outputs = biases.len();
    Layer {
        inputs: weights.len() / outputs,
        outputs,
        weights: weights.into(),
        biases: biases.into(),
    }
}

fn identity(size: usize) -> Vec<f32> {
    (0..size * size).map(|index| f32::from(index % (size + 1) == 0)).collect()
}

/// Its action is the `size` numbers that its trunk gives.
fn mirror(encoding: Encoding, own: Trunk, size: usize) -> Description {
    let mut policy = linear(encoding, &identity(size), size, unbounded(size));
    let Body::Network { trunk, .. } = &mut policy.body else { unreachable!() };
    **trunk = own;
    policy
}

/// A picture of 7 rows, 9 columns and 2 channels has 2 rows of 3 patches. Weight `n` of a patch is
/// `n` for the first output and `100 + n` for the second.
fn lit_pixel(shape: [usize; 3], pixel: usize, weight: f32) -> Case {
    let field = Field::bytes("", &shape);
    let weights = Vec::from_iter((0..18).flat_map(|n| [n as f32, 100.0 + n as f32]));
    let block = Block { layer: layer(&weights, &[0.0; 2]), norm: None };
    let convolutions = vec![Convolution { kernel: 3, stride: 3, block }];
    let pictures = vec![PictureEncoder { start: 0, shape: field.picture().unwrap(), convolutions }];
    let encoding = Encoding::neutral(&Space::Fields(vec![field]));
    let (mut seen, mut action) = (vec![0.0; 126], vec![0.0; 12]);
    // The fourth patch is the first of the second row.
    (seen[pixel], action[6], action[7]) = (255.0, weight, 100.0 + weight);
    Case(
        mirror(encoding, Trunk { pictures, ..Trunk::default() }, 12),
        vec![vec![seen]],
        vec![action],
    )
}

/// 1, 2 and 6 lie -2, -1 and 3 from their mean, with a variance of 14/3 and so a deviation of 2.16025.
fn norm() -> Case {
    let norm = Some(LayerNorm { gains: vec![-1.0, 1.0, 2.0], offsets: vec![0.0, 0.25, 1.0] });
    let dense = vec![Block { layer: layer(&identity(3), &[0.0; 3]), norm }];
    let seen = [1.0, 1e12, 1e-3, 0.0].map(|scale| vec![scale, 2.0 * scale, 6.0 * scale]);
    let actions = [
        [0.925_82, 0.0, 3.777_46],
        [0.925_82, 0.0, 3.777_46],
        // With its epsilon, the variance is 44/3 millionths, and the deviation 0.00382971.
        [0.522_233, 0.0, 2.566_699],
        [0.0, 0.25, 1.0],
    ];
    let policy = mirror(vector(3), Trunk { dense, ..Trunk::default() }, 3);
    Case(policy, vec![seen.into()], actions.map(Vec::from).into())
}

/// The reset gate is 1/4 and the update gate 3/4, so `h` becomes `(3 h + tanh(x + h + 0.5)) / 4`.
fn memory() -> Case {
    let input = layer(&[0.0, 0.0, 1.0], &[-3_f32.ln(), 0.0, 0.0]);
    let recurrent = layer(&[0.0, 0.0, 4.0], &[0.0, 3_f32.ln(), 2.0]);
    let trunk = Trunk { memory: Some(Gru { input, recurrent }), ..Trunk::default() };
    // tanh(1) is 0.761594, and tanh(0.190399) is 0.188131.
    let episodes = vec![vec![vec![0.5], vec![-0.5]], vec![vec![-0.5]]];
    Case(mirror(vector(1), trunk, 1), episodes, vec![vec![0.190_399], vec![0.189_832], vec![0.0]])
}

/// The frames of each field lie together. An observation of zeros is not taken for a new episode.
fn frames() -> Case {
    let space = Space::Fields(vec![Field::floats("a", &[]), Field::integers("b", &[])]);
    let frames = Some(Frames { count: 3, of: Encoding::neutral(&space) });
    let policy = mirror(Encoding::neutral(&space.stacked(3)), Trunk::default(), 6);
    let episodes = vec![vec![vec![0.0, 0.0], vec![1.0, 5.0], vec![2.0, 6.0]], vec![vec![3.0, 7.0]]];
    let actions = [[0, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 5], [0, 1, 2, 0, 5, 6], [3, 3, 3, 7, 7, 7]];
    let actions = actions.map(|action| action.map(|whole| whole as f32).into()).into();
    Case(Description { frames, ..policy }, episodes, actions)
}

/// The options score 9, 1 and 2, and then 4 and 3.
fn masked() -> Case {
    let space = Space::Fields(vec![Field::floats("", &[1]), Field::mask(5)]);
    let head = Head::Mixed { counts: vec![3, 2], bounds: Bounds { low: vec![], high: vec![] } };
    let policy = linear(Encoding::neutral(&space), &[9.0, 1.0, 2.0, 4.0, 3.0], 5, head);
    let seen = [[1, 0, 1, 1, 1, 1], [1, 0, 2, 0, 0, 1], [-1, 0, 0, 0, 0, 0]];
    let seen = seen.map(|seen| seen.map(|whole| whole as f32).into()).into();
    Case(policy, vec![seen], vec![vec![2.0, 0.0], vec![1.0, 1.0], vec![1.0, 1.0]])
}

fn cases() -> [Case; 6] {
    // Row 4, column 2 and channel 1, which is row 1 and column 2 of its patch.
    let channels_last = lit_pixel([7, 9, 2], (4 * 9 + 2) * 2 + 1, 11.0);
    let channels_first = lit_pixel([2, 7, 9], (7 + 4) * 9 + 2, 14.0);
    [channels_last, channels_first, norm(), memory(), frames(), masked()]
}

#[test]
fn rust_and_c_give_the_worked_actions() {
    for case in cases() {
        let (files, episodes) = (Files::new(&case.0, ""), case.episodes());
        case.assert_agrees(harness::run_rust_episodes(&files.rust, &episodes, &[]).actions);
        case.assert_agrees(harness::run_c_episodes(&files.c, &episodes, &[]).actions);
    }
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_runtime_gives_the_worked_actions() {
    for case in cases() {
        let files = Files::new(&case.0, "");
        case.assert_agrees(harness::run_onnx_episodes(&files.onnx, &case.episodes(), &[]));
    }
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_calls_one_array_with_a_mask_obs_and_gives_whole_choices() {
    let inputs = json!({"obs": [[1.0]], "mask": [[false, true, true, true, true]]});
    let reply = harness::run_onnx_by_name(&Files::new(&masked().0, "").onnx, &inputs);
    let ports =
        json!([["obs", "tensor(float)", ["batch", 1]], ["mask", "tensor(bool)", ["batch", 5]]]);
    assert_eq!(reply, json!({"inputs": ports, "action": [[2, 0]]}));
}

#[test]
fn the_self_test_notices_a_lost_state_or_mask() {
    let everything = combined::policies(&mut Rng::seed_from_u64(0)).swap_remove(0);
    let faults = [
        (
            memory().0,
            ["*kept = candidate + update * (*kept", "memory[j] = candidate + update * (memory[j]"],
            ["*kept = candidate + update * (0.0", "memory[j] = candidate + update * (0.0f"],
        ),
        (frames().0, ["state[0], 1.0", "state[0] = 1.0f"], ["state[0], 0.0", "state[0] = 0.0f"]),
        (everything, ["**flag == 0", "allows_any && "], ["**flag == 9", "allows_any == 9 && "]),
    ];
    for (policy, right, wrong) in faults {
        let files = Files::with_examples(&policy, "policy", &examples(&policy));
        for (index, path) in [&files.rust, &files.c].into_iter().enumerate() {
            let text = fs::read_to_string(path).unwrap();
            fs::write(path, text.replace(right[index], wrong[index])).unwrap();
        }
        assert_eq!(self_tests(&files), [false; 2], "{right:?}");
    }
}

#[test]
fn a_refused_observation_leaves_the_state_as_it_was() {
    let space = Space::Discrete(2);
    let frames = Some(Frames { count: 2, of: Encoding::neutral(&space) });
    let policy = mirror(Encoding::neutral(&space.stacked(2)), Trunk::default(), 4);
    let (files, seen) =
        (Files::new(&Description { frames, ..policy }, ""), Batch::Indices(vec![1, 2, 0]));
    let expected = vec![vec![0.0, 1.0, 0.0, 1.0], vec![], vec![0.0, 1.0, 1.0, 0.0]];
    for outcome in [harness::run_rust(&files.rust, &seen), harness::run_c(&files.c, &seen)] {
        assert_eq!(outcome.actions, Batch::Vectors(expected.clone()));
    }
}

#[test]
fn an_example_is_one_observation_and_not_a_stack() {
    let frames = Some(Frames { count: 2, of: vector(1) });
    let policy = Description { frames, ..mirror(vector(2), Trunk::default(), 2) };
    let stack = Value::Vector(vec![0.0; 2]);
    let example = Example { observation: stack.clone(), noise: Vec::new(), action: stack };
    let error = edges::refusal(&policy, slice::from_ref(&example)).to_string();
    assert!(error.ends_with("an example is of another space"), "{error}");
}

/// The pictures fill the stack, so a narrow dense layer changes only the time to compile.
#[test]
fn an_atari_network_runs_in_a_third_of_a_mebibyte_of_stack() {
    let convolutions = &[[8, 4, 32], [4, 2, 64], [3, 1, 64]];
    let recipe =
        Recipe { frames: 4, convolutions, dense: &[4], choices: &[6], ..Recipe::default() };
    let space = Space::Fields(vec![Field::bytes("", &[84, 84])]);
    let policy = recipe.policy(&mut Rng::seed_from_u64(0), &space);
    let files = Files::new(&policy, "policy");
    let rust = "mod policy;
        fn main() {
            static SEEN: policy::Observation = policy::Observation { obs: [7; 7056] };
            let act = || policy::act(std::hint::black_box(&SEEN), &mut [0.0; policy::STATE_SIZE]);
            let thread = std::thread::Builder::new().stack_size(340 << 10).spawn(act);
            print!(\"{}\", thread.unwrap().join().unwrap());
        }";
    let c = r#"#include <stdio.h>
        #include <string.h>
        #include <sys/resource.h>
        #include "policy.h"
        int main(void) {
            static struct policy_observation seen;
            static float state[POLICY_STATE_SIZE];
            const struct rlimit limit = {340 << 10, 340 << 10};
            /* Inlined, its stack would be taken before the limit is set. */
            int (*volatile act)(const struct policy_observation *, float *) = policy_act;
            memset(&seen, 7, sizeof seen);
            return setrlimit(RLIMIT_STACK, &limit) || printf("%d", act(&seen, state)) < 0;
        }"#;
    assert_eq!(harness::run_rust_main(&files.rust, rust), harness::run_c_main(&files.c, c));
}
