//! What the real TensorBoard shows of a run that is resumed.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
};

use super::{Run, cells, close, own, train, with_repeated_numbers};

type Scalars = BTreeMap<String, Vec<(u64, f64)>>;

/// A TensorBoard server, which ends with its input.
struct Server(Child);

impl Server {
    fn start(run: &Run, load_fast: bool) -> Self {
        let mut python = python(include_str!("watch_events.py"), run);
        python.arg(load_fast.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(python.spawn().unwrap())
    }

    #[track_caller]
    fn assert_shows(&mut self, run: &Run) {
        let (expected, mut line) = (in_tables(run), String::new());
        writeln!(self.0.stdin.as_ref().unwrap(), "{}", serde_json::json!(expected)).unwrap();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(serde_json::from_str::<Scalars>(&line).unwrap(), expected);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

fn python(script: &str, run: &Run) -> Command {
    let mut python = Command::new(std::env::var_os("BELLOWS_PYTHON").unwrap_or("python3".into()));
    python.args(["-c", script]).arg(run.folder.path());
    python
}

/// Every point in the event files, with none purged.
fn in_events(run: &Run) -> Scalars {
    let output = python(include_str!("../../../../tests/python/read_events.py"), run).output();
    serde_json::from_slice(&output.unwrap().stdout).unwrap()
}

/// The points that the CSV files hold, by TensorBoard's tags.
fn in_tables(run: &Run) -> Scalars {
    let mut scalars = Scalars::new();
    let groups = ["episode", "train", "validation", "info"];
    for (group, text) in groups.into_iter().zip(run.tables()) {
        let rows = cells(&text.unwrap_or_default());
        for row in rows.iter().skip(1) {
            let row: BTreeMap<_, _> = rows[0].iter().map(String::as_str).zip(row).collect();
            for column in ["return", "length", "loss", "reward", "value"] {
                let Some(value) = row.get(column).and_then(|cell| cell.parse().ok()) else {
                    continue;
                };
                let name = row.get("name").map_or(column, |name| name.trim_start_matches('\''));
                let tag = format!("{group}/{}", name.replace("TRUE", "true"));
                scalars.entry(tag).or_default().push((row["step"].parse().unwrap(), value));
            }
        }
    }
    scalars
}

#[test]
#[ignore = "needs Python with TensorBoard"]
fn a_running_tensorboard_and_a_new_one_show_the_tables_after_any_resume() {
    // The close gives the only validation and the only loss, which a resume takes back.
    let (run, early) = Run::trained(9, 9);
    let start_both = || [true, false].map(|load_fast| Server::start(&run, load_fast));
    let mut running = start_both();
    let mut check = || {
        running.iter_mut().for_each(|server| server.assert_shows(&run));
        assert_eq!(in_events(&run), in_tables(&run));
    };
    let resume = |from: Option<(&_, u64)>, end: u64| {
        let mut logs = run.open(from);
        train(&mut logs, from.map_or(0, |(_, step)| step) + 1..=end);
        let position = logs.position(false).unwrap();
        close(&mut logs, end);
        position
    };
    check();

    // Several within a second, of which TensorBoard sees only the outcome.
    resume(Some((&early, 9)), 10);
    let middle = resume(Some((&early, 9)), 24);
    let late = resume(Some((&middle, 24)), 42);
    check();

    // An episode ended at step 42 and stays, while the closing rows of that step go.
    resume(Some((&late, 42)), 77);
    check();

    // Fewer steps than TensorBoard has seen: from an earlier checkpoint, and from the start.
    resume(Some((&middle, 24)), 31);
    check();
    let again = resume(None, 13);
    check();

    resume(Some((&again, 13)), 47);
    check();
    start_both().iter_mut().for_each(|server| server.assert_shows(&run));
}

#[test]
#[ignore = "needs Python with TensorBoard"]
fn the_events_keep_the_numbers_from_before_a_checkpoint_whatever_their_steps() {
    let (run, position) = with_repeated_numbers();
    assert_eq!(in_events(&run), in_tables(&run));
    own(&mut run.open(Some((&position, 7))), 7, &[8.0]);
    assert_eq!(in_events(&run)["info/own"], [(9, 0.25), (7, 1.0), (7, 2.0), (7, 3.125), (7, 8.0)]);
}
