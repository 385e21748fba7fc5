//! Logs that are written, tampered with and resumed.

mod tensorboard;

use std::{fs, ops::RangeInclusive, path::Path};

use bellows_runs::{
    LogPosition, Logs, RunFolder, ValidationRow, last_kept_validation, test_scores,
};
use proptest::{prelude::*, test_runner::RngSeed};
use tempfile::TempDir;

const TABLES: [&str; 4] = ["episodes.csv", "metrics.csv", "validation.csv", "info.csv"];

struct Run {
    folder: RunFolder,
    _desk: TempDir,
}

impl Run {
    fn new() -> Self {
        let desk = TempDir::new().unwrap();
        Self { folder: RunFolder::create_at(desk.path(), &[]).unwrap().0, _desk: desk }
    }

    /// With a checkpoint at `step`, and the rows of the steps up to `end` and of a close after it.
    fn trained(step: u64, end: u64) -> (Self, LogPosition) {
        let run = Self::new();
        let mut logs = run.open(None);
        train(&mut logs, 1..=step);
        let position = logs.position(false).unwrap();
        train(&mut logs, step + 1..=end);
        close(&mut logs, end);
        (run, position)
    }

    /// A run of format 1 that ended at step 230, with a closing validation.
    fn stored() -> (Self, LogPosition) {
        let run = Self::new();
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored");
        for file in fs::read_dir(stored.join("format-1-checkpoints/q-learning")).unwrap() {
            let file = file.unwrap();
            fs::copy(file.path(), run.folder.path().join(file.file_name())).unwrap();
        }
        (run, serde_json::from_str(r#"{"lines": [15, 24, 3], "event_bytes": 3358}"#).unwrap())
    }

    fn open(&self, from: Option<(&LogPosition, u64)>) -> Logs {
        Logs::open(&self.folder, &["loss", "reward"], from).unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.folder.file(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.file(name), text).unwrap();
    }

    fn tables(&self) -> [Option<String>; 4] {
        TABLES.map(|name| fs::read_to_string(self.folder.file(name)).ok())
    }

    fn remove_events(&self) {
        for path in fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "bellows") {
                fs::remove_file(path).unwrap();
            }
        }
    }

    /// Loses, and then doubles, each of the first `lines` of a table in turn.
    fn assert_every_change_is_noticed(&self, name: &str, lines: usize, from: (&LogPosition, u64)) {
        let text = self.text(name);
        let all: Vec<_> = text.split_inclusive('\n').collect();
        let lost = (0..lines).map(|at| [&all[..at], &all[at + 1..]].concat());
        // A double of the last line lies after the position, and is cut off.
        let doubled = (0..lines - 1).map(|at| [&all[..=at], &all[at..]].concat());
        for changed in lost.chain(doubled).map(|lines| lines.concat()) {
            self.write(name, &changed);
            let error = from.0.find(&self.folder, from.1).expect_err(&changed).to_string();
            assert!(error.contains(&format!("{name}: it has lost rows")), "{error}");
        }
        self.write(name, &text);
        from.0.find(&self.folder, from.1).unwrap();
    }
}

fn validation(step: u64) -> ValidationRow {
    let (score, length) = (step as f64, 2.5);
    ValidationRow { step, score, episodes: 2, kept: true, length, episode: step / 3 }
}

fn own(logs: &mut Logs, step: u64, values: &[f64]) {
    let numbers = Vec::from_iter(values.iter().map(|&value| ("own".to_owned(), value)));
    logs.numbers(step / 3, step, &numbers).unwrap();
}

/// An episode every 3 steps, with info from step 12; metrics every 5; a validation every 20.
fn train(logs: &mut Logs, steps: RangeInclusive<u64>) {
    for step in steps {
        if step % 3 == 0 {
            let info = [("true".into(), 1.0), ("=a, \"b\"".into(), step as f64 + 0.5)];
            let info = if step >= 12 && step % 2 == 0 { &info[..] } else { &[] };
            logs.episode(step / 3, step, step as f64, 3, info).unwrap();
        }
        if step % 5 == 0 {
            logs.metrics(step, &[(step > 10).then_some(0.25), Some(step as f64)]).unwrap();
        }
        if step % 20 == 0 {
            logs.validation(validation(step)).unwrap();
        }
    }
}

/// What ends a budget at `step`, after its last checkpoint.
fn close(logs: &mut Logs, step: u64) {
    if !step.is_multiple_of(5) {
        logs.metrics(step, &[Some(-1.0), Some(-1.0)]).unwrap();
    }
    if !step.is_multiple_of(20) {
        logs.validation(validation(step)).unwrap();
    }
    logs.flush().unwrap();
}

/// The cells of a table, as a spreadsheet would hold them.
fn cells(text: &str) -> Vec<Vec<String>> {
    let respell = |cell: &str| match cell.parse::<f64>() {
        Ok(number) => number.to_string(),
        Err(_) => cell.replace("true", "TRUE"),
    };
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_records().map(|row| row.unwrap().iter().map(respell).collect()).collect()
}

fn saved_again(text: &str, [bom, crlf, quotes]: [bool; 3], final_breaks: usize) -> String {
    let quoted = |cell: &String| match quotes || cell.contains(',') {
        true => format!("\"{}\"", cell.replace('"', "\"\"")),
        false => cell.clone(),
    };
    let line = |row: &Vec<String>| Vec::from_iter(row.iter().map(quoted)).join(",");
    let (start, line_break) = (if bom { "\u{feff}" } else { "" }, if crlf { "\r\n" } else { "\n" });
    let lines = Vec::from_iter(cells(text).iter().map(line)).join(line_break);
    format!("{start}{lines}{}", line_break.repeat(final_breaks))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_resumed_run_has_the_tables_of_an_unbroken_one(step in 0..50_u64, more in 0..9_u64) {
        let (run, position) = Run::trained(step, step + more);
        let mut logs = run.open(Some((&position, step)));
        prop_assert_eq!(logs.position(false).unwrap(), position);
        prop_assert_eq!(run.folder.file("info.csv").exists(), step >= 12);
        train(&mut logs, step + 1..=60);
        let (whole, end) = Run::trained(60, 60);
        prop_assert_eq!(logs.position(false).unwrap(), end);
        prop_assert_eq!(run.tables(), whole.tables());
    }

    #[test]
    fn tables_that_were_saved_again_resume_right(
        step in 12..50_u64, more in 0..3_u64, style: [bool; 3], final_breaks in 0..3_usize,
    ) {
        let (run, position) = Run::trained(step, step + more);
        for name in TABLES {
            run.write(name, &saved_again(&run.text(name), style, final_breaks));
        }
        let mut logs = run.open(Some((&position, step)));
        train(&mut logs, step + 1..=60);
        logs.position(false).unwrap().find(&run.folder, 60).unwrap();
        let (whole, _) = Run::trained(60, 60);
        for name in TABLES {
            prop_assert_eq!(cells(&run.text(name)), cells(&whole.text(name)));
            prop_assert!(!run.text(name).replace("\r\n", "\n").contains("\n\n"));
        }
    }
}

#[test]
fn any_row_that_is_lost_or_doubled_is_noticed_whatever_follows_the_checkpoint() {
    for end in [42, 70] {
        let (run, position) = Run::trained(42, end);
        for (name, lines) in TABLES.into_iter().zip([15, 9, 3, 13]) {
            run.assert_every_change_is_noticed(name, lines, (&position, 42));
        }
    }
}

#[test]
fn a_last_row_that_was_cut_is_lost_and_so_is_a_missing_table() {
    let (run, position) = Run::trained(40, 40);
    let (text, last_row) = (run.text("metrics.csv"), "40,0.25,40.0\n");
    let start = text.strip_suffix(last_row).unwrap();
    let is_found = |bytes: usize| {
        run.write("metrics.csv", &format!("{start}{}", &last_row[..bytes]));
        position.find(&run.folder, 40).is_ok()
    };
    assert_eq!(
        (0..=last_row.len()).filter(|&bytes| is_found(bytes)).collect::<Vec<_>>(),
        [10, 11, 12, 13]
    );
    run.folder.remove("info.csv").unwrap();
    let error = position.find(&run.folder, 40).unwrap_err().to_string();
    assert!(error.contains("info.csv: it has lost rows"), "{error}");
}

#[test]
fn a_position_of_format_1_is_checked_against_the_events() {
    let (run, position) = Run::stored();
    // The second time, the events are the copy that a resume has made.
    for _ in 0..2 {
        run.write("validation.csv", &(run.text("validation.csv") + "230,0.0,1,false,100.0,14\n"));
        for (name, lines) in TABLES.into_iter().zip([15, 24, 3]) {
            run.assert_every_change_is_noticed(name, lines, (&position, 230));
        }
        run.open(Some((&position, 230)));
        assert!(run.text("validation.csv").ends_with("\n200,0.0,1,false,100.0,14\n"));
    }
}

#[test]
fn without_its_events_a_position_of_format_1_is_checked_by_order() {
    let (run, position) = Run::stored();
    run.remove_events();
    for (name, later) in [(TABLES[0], "15,231,0.0,88\n"), (TABLES[1], "240,0.0,0.05,0.0\n")] {
        let text = run.text(name);
        run.write(name, &(text.clone() + later));
        run.assert_every_change_is_noticed(name, text.lines().count(), (&position, 230));
    }
}

#[test]
fn info_is_logged_by_name_and_stays_text() {
    let run = Run::new();
    let mut logs = run.open(None);
    logs.episode(1, 4, 0.0, 4, &[("odd".into(), f64::NAN)]).unwrap();
    assert!(!run.folder.file("info.csv").exists());
    logs.episode(2, 9, 0.0, 5, &[("cost".into(), -0.5), ("=A1,\n".into(), 3.2e-9)]).unwrap();
    logs.flush().unwrap();
    let expected = "episode,step,name,value\n2,9,cost,-0.5\n2,9,\"'=A1,\\n\",3.2e-9\n";
    assert_eq!(run.text("info.csv"), expected);
    run.open(None);
    assert!(!run.folder.file("info.csv").exists());
}

/// One name comes three times before a checkpoint at step 7, and twice after it at that step.
fn with_repeated_numbers() -> (Run, LogPosition) {
    let run = Run::new();
    let mut logs = run.open(None);
    own(&mut logs, 9, &[0.25]);
    own(&mut logs, 7, &[1.0, f64::NAN, 2.0]);
    own(&mut logs, 7, &[3.125]);
    let position = logs.position(false).unwrap();
    own(&mut logs, 7, &[4.0, 5.0]);
    own(&mut logs, 2, &[6.0]);
    logs.flush().unwrap();
    (run, position)
}

#[test]
fn numbers_may_repeat_a_name_and_resume_in_the_midst_of_a_step() {
    let (run, position) = with_repeated_numbers();
    run.assert_every_change_is_noticed("info.csv", 5, (&position, 7));
    let mut logs = run.open(Some((&position, 7)));
    assert_eq!(logs.position(false).unwrap(), position);
    own(&mut logs, 7, &[8.0]);
    logs.flush().unwrap();
    let rows = "3,9,own,0.25\n2,7,own,1.0\n2,7,own,2.0\n2,7,own,3.125\n2,7,own,8.0\n";
    assert_eq!(run.text("info.csv"), format!("episode,step,name,value\n{rows}"));
    assert_eq!(run.text("episodes.csv"), "episode,step,return,length\n");
}

#[test]
fn a_last_number_that_a_spreadsheet_has_rounded_is_still_found() {
    let (run, position) = with_repeated_numbers();
    let text = run.text("info.csv");
    for (cell, is_found) in [("3.13", true), ("3.12E+00", true), ("3", true), ("3.2", false)] {
        run.write("info.csv", &text.replace("3.125", cell));
        assert_eq!(position.find(&run.folder, 7).is_ok(), is_found, "{cell}");
    }
}

#[test]
fn the_kept_validation_and_the_test_are_read() {
    let run = Run::new();
    let read = || (last_kept_validation(&run.folder).unwrap(), test_scores(&run.folder).unwrap());
    assert_eq!(read(), (None, vec![]));
    let rows = "step,return,episodes,kept,length,episode\n3,3,2,true,2.5,1\n6,6,2,TRUE,2.5,2";
    let tests = "episode,return,length\n1,-4e-9,7\n2,500.0,500";
    for (more_rows, more_tests) in [("", ""), ("\n9,1,2,false,2.5,3\n12,12,2,true,2", "\n3,5")] {
        run.write("validation.csv", &format!("{rows}{more_rows}"));
        run.write("test.csv", &format!("{tests}{more_tests}"));
        assert_eq!(read(), (Some(validation(6)), vec![-4e-9, 500.0]));
    }
}
