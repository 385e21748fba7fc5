//! The link within the caller's own Python, and a policy's values on their way through it.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use bellows_envs::gym::{Host, Launch, describe_spaces, read_observations, write_actions};
use bellows_envs::{Batch, EnvError, Field, Space, VecEnv};
use serde_json::json;

use crate::playing::{assert_refused, random_play};

/// A script of the folder `probes`, which imports the link as an installed package.
fn python(script: &str, argument: &str) -> Command {
    let mut command = Command::new(std::env::var_os("BELLOWS_PYTHON").unwrap_or("python3".into()));
    command.args(["-B", &format!("tests/gym/probes/{script}.py"), argument]);
    command.env("PYTHONPATH", "src/gym");
    command
}

/// Stands in for an extension module.
struct Piped(Child);

impl Host for Piped {
    fn answer(
        &mut self,
        operation: u8,
        request: &[u8],
        reply: &mut Vec<u8>,
    ) -> Result<(), EnvError> {
        let frame = [&[operation][..], &(request.len() as u32).to_le_bytes(), request].concat();
        self.0.stdin.as_mut().unwrap().write_all(&frame).unwrap();
        let (replies, mut header) = (self.0.stdout.as_mut().unwrap(), [0; 5]);
        replies.read_exact(&mut header).unwrap();
        let [code, length @ ..] = header;
        replies.take(u32::from_le_bytes(length).into()).read_to_end(reply).unwrap();
        if code == 0 {
            Ok(())
        } else {
            Err(EnvError::Failed(String::from_utf8_lossy(reply).into()))
        }
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

fn hosted(source: &'static str, count: usize) -> Launch {
    let make = move || {
        let child = python("host", source).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        Ok(Box::new(Piped(child.unwrap())) as Box<dyn Host>)
    };
    Launch { count, host: Some(Arc::new(make)), ..Launch::new("object") }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn each_kind_of_source_plays_as_a_child_process_does() {
    let expected = random_play(&mut Launch::new("Taxi").start().unwrap(), 0, 300);
    for (source, asked, count, is_given) in [
        ("'Taxi'", 3, 3, false),
        ("gymnasium.make('Taxi')", 1, 1, true),
        ("lambda: gymnasium.make('Taxi')", 2, 2, false),
        ("gymnasium.make_vec('Taxi', 4)", 2, 4, true),
        ("lambda: gymnasium.make_vec('Taxi', 2, 'async')", 1, 2, false),
    ] {
        let mut envs = hosted(source, asked).start().unwrap();
        assert_eq!((envs.count(), envs.is_given()), (count, is_given), "{source}");
        assert!(random_play(&mut envs, 0, 300) == expected, "{source}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_object_is_one_copy_and_takes_no_arguments() {
    let object = |count| hosted("gymnasium.make('CartPole-v1')", count);
    assert_refused(&object(2), &["only one copy", "pass a function"]);
    let kwargs = json!({"size": 2}).to_string();
    assert_refused(&Launch { kwargs, ..object(1) }, &["`env.kwargs`", "pass a function"]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_caller_s_state_is_kept_and_its_values_are_translated() {
    let numbers = Space::Box { low: vec![f32::NEG_INFINITY; 4], high: vec![f32::INFINITY; 4] };
    let mixed = Space::Mixed { counts: vec![2, 3], low: vec![0.0], high: vec![1.0] };
    let fields =
        vec![Field::floats("arm.0", &[2]), Field::category("door.left", 3), Field::mask(4)];
    let described = json!({
        "box": describe_spaces(&numbers, &Space::Discrete(2)),
        "index": describe_spaces(&Space::Discrete(6), &mixed),
        "fields": describe_spaces(&Space::Fields(fields), &Space::multi_binary(2)),
    });
    let output = python("caller", &described.to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn bytes_become_a_batch_only_if_they_are_finite_observations() {
    let space = Space::Box { low: vec![0.0; 2], high: vec![1.0; 2] };
    let (mut batch, mut bytes) = (Batch::new(&space), Vec::new());
    let rows = Batch::Vectors { size: 2, values: vec![0.0, 0.5, 1.0, 2.0] };
    write_actions(&rows, &mut bytes);
    read_observations(&space, &bytes, &mut batch).unwrap();
    assert_eq!(batch, rows);
    assert!(read_observations(&space, &bytes[1..], &mut batch).is_err());
    assert!(read_observations(&space, &[0xff; 8], &mut batch).is_err());
    let mut indices = Batch::Indices(Vec::new());
    assert!(read_observations(&Space::Discrete(2), &2_u64.to_le_bytes(), &mut indices).is_err());
}
