//! Whole reports, from logs written for the purpose.

use std::{fs, path::PathBuf};

use bellows_envs::Grid;
use bellows_runs::report::{Rendered, Report, Section, Subject, Table, ValueMap};
use proptest::{prelude::*, test_runner::RngSeed};
use tempfile::TempDir;

const BALANCING: [(&str, &str); 4] = [
    ("episodes.csv", "episode,step,return,length\n1,10,10.0,10\n2,40,30.0,30\n"),
    ("metrics.csv", "step,loss,epsilon,entropy\n10,,1.0,\n20,5.0,0.5,\n30,0.001,0.1,\n"),
    (
        "validation.csv",
        "step,return,episodes,kept,length,episode\n20,50.0,10,true,50,1\n40,20.0,10,false,20,2\n",
    ),
    ("test.csv", "episode,return,length\n1,40.0,40\n2,60.0,60\n"),
];

fn run(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn subject(label: &str, runs: &[&TempDir]) -> Subject {
    let runs = runs.iter().map(|run| PathBuf::from(run.path())).collect();
    Subject { label: label.into(), runs, ..Subject::default() }
}

fn report(subjects: Vec<Subject>) -> Report {
    Report { sections: vec![Section { subjects, ..Section::default() }], ..Report::default() }
}

fn render(subjects: Vec<Subject>) -> Rendered {
    report(subjects).render().unwrap()
}

fn render_run(files: &[(&str, &str)]) -> Rendered {
    render(vec![subject("run", &[&run(files)])])
}

fn names(rendered: &Rendered) -> String {
    let names = rendered.figures.iter().map(|(name, _)| name.strip_suffix(".svg").unwrap());
    names.collect::<Vec<_>>().join(" ")
}

fn figure<'a>(rendered: &'a Rendered, wanted: &str) -> &'a str {
    &rendered.figures.iter().find(|(name, _)| name == wanted).unwrap().1
}

fn lake(side: usize) -> ValueMap {
    let mut letters: Vec<_> = (0..side * side).map(|cell| b"FFFFFFH"[cell % 7]).collect();
    (letters[0], letters[side * side - 1]) = (b'S', b'G');
    ValueMap {
        values: (0..4 * letters.len()).map(|index| (index * 7919 % 1000) as f32 / 1e3).collect(),
        grid: Some(Grid { width: side, letters, arrows: ['←', '↓', '→', '↑'] }),
        actions: 4,
        title: "Action values".into(),
    }
}

#[test]
fn a_run_gets_a_plot_of_each_thing_that_it_logged() {
    let rendered = render_run(&BALANCING);
    assert_eq!(names(&rendered), "return test loss epsilon");
    assert!(figure(&rendered, "return.svg").contains("kept policy"));
    assert!(figure(&rendered, "loss.svg").contains("Loss (log scale)"));
    assert!(rendered.html.contains("2 episodes, mean 50, sd 10, from 40 to 60."));
    for (_, svg) in &rendered.figures {
        assert!(svg.starts_with("<svg xmlns=") && rendered.html.contains(svg));
        assert!(!svg.contains("class=") && !svg.contains("style"));
    }
    for outside in ["<script", "href", "src=", "url(", "@import"] {
        assert!(!rendered.html.contains(outside), "{outside}");
    }
}

#[test]
fn columns_are_found_by_name_and_a_half_written_row_is_ignored() {
    let mut files = BALANCING;
    files[0].1 = "length,new,return,step,episode\r\n10,,10.0,10,1\r\n30,,30.0,40,2\r\n9,,9.0,49,3";
    files[3].1 = "episode,return,length\n1,40.0,40\n2,60.0,60\n3,5";
    assert_eq!(render_run(&files), render_run(&BALANCING));
}

#[test]
fn missing_and_empty_logs_are_no_error() {
    let rendered = render_run(&[("episodes.csv", ""), ("metrics.csv", "step,loss\n")]);
    assert!(rendered.figures.is_empty() && rendered.html.contains("Nothing has been logged"));
}

#[test]
fn a_log_that_cannot_be_read_is_named() {
    let run = run(&[]);
    fs::create_dir(run.path().join("metrics.csv")).unwrap();
    let error = report(vec![subject("run", &[&run])]).render().unwrap_err();
    assert!(error.to_string().contains("metrics.csv"), "{error}");
}

#[test]
fn a_lake_shows_its_goals_and_its_values() {
    let run = run(&[
        ("episodes.csv", "episode,step,return,length\n1,7,0.0,7\n2,20,1.0,13\n"),
        (
            "validation.csv",
            "step,return,episodes,kept,length,episode\n7,0,1,true,4,1\n20,1,1,true,9,2\n",
        ),
        ("test.csv", "episode,return,length\n1,1.0,9\n2,0.0,3\n3,1.0,12\n"),
    ]);
    let rendered = render(vec![Subject { values: Some(lake(4)), ..subject("run", &[&run]) }]);
    assert_eq!(names(&rendered), "return test goal length values");
    for expected in ["1 of 2 reached the goal", "2 of 3 episodes scored 1", "<td>15</td>"] {
        assert!(rendered.html.replace(" class=\"\"", "").contains(expected), "{expected}");
    }
}

#[test]
fn by_episode_a_validation_lies_at_its_count_of_episodes() {
    let draw = |validation: &str| {
        let text = format!("step,return,episodes,kept,length,episode\n{validation}\n");
        let run = run(&[BALANCING[0], ("validation.csv", &text)]);
        let mut report = report(vec![subject("run", &[&run])]);
        report.sections[0].by_episode = true;
        figure(&report.render().unwrap(), "return.svg").to_owned()
    };
    let first = draw("20,50,10,true,50,1");
    assert!(first.contains("Training episodes"));
    assert!(first == draw("30,50,10,true,50,1") && first != draw("20,50,10,true,50,2"));
}

#[test]
fn a_seed_that_stops_early_is_drawn_as_if_it_had_kept_its_policy() {
    let validations = |rows: &str| {
        let rows = rows.replace('\n', ",5,1\n");
        run(&[("validation.csv", &format!("step,return,episodes,kept,length,episode\n{rows}"))])
    };
    let slow = validations("100,20,9,true\n200,10,9,false\n400,90,9,true\n");
    let [stopping, going_on] = ["100,500,9,true\n", "100,500,9,true\n400,7,9,false\n"]
        .map(|rows| render(vec![subject("arm", &[&validations(rows), &slow])]));
    let lines = |rendered| {
        let tags = figure(rendered, "kept.svg").split('<');
        tags.filter(|tag| tag.contains("stroke-width=\"2\"")).collect::<Vec<_>>()
    };
    assert_eq!(lines(&stopping), lines(&going_on));
    assert_eq!(names(&stopping), "validation kept running");
    assert_eq!(names(&going_on), "validation kept");
    assert!(stopping.html.contains("A run that has ended stays in the mean"));
}

#[test]
fn seeds_that_failed_are_counted() {
    let (good, empty) = (run(&BALANCING), run(&[]));
    let seed_scores = vec![1.0, 2.0, 3.0, 4.0, 5.0, f64::NEG_INFINITY];
    let rendered = render(vec![Subject { seed_scores, ..subject("arm", &[&good, &good, &empty]) }]);
    assert!(figure(&rendered, "seeds.svg").contains("6 seeds, 1 failed, mean 3 ± 1.96"));
    assert!(figure(&rendered, "return.svg").contains("arm (2 of 3 seeds)"));
}

#[test]
fn each_name_in_the_info_gets_a_plot() {
    let row = |episode: u32| format!("{episode},{},Lap time,{}\n", 10 * episode, episode % 3);
    let rows: String = (1..=200).map(row).collect();
    let run = run(&[("info.csv", &format!("episode,step,name,value\n{rows}200,2000,'=<x>,7\n"))]);
    let alone = render(vec![subject("run", &[&run])]);
    assert_eq!(names(&alone), "info-lap-time info-x");
    let caption =
        "“Lap time” in the info of training episodes, smoothed by a moving mean of the latest 10.";
    assert!(alone.html.contains(caption) && !alone.html.contains("<x>"));
    assert!(figure(&alone, "info-x.svg").contains("Info: =&lt;x&gt;"));

    let without = self::run(&[]);
    let together = render(vec![subject("arm", &[&run, &without, &run]), subject("one", &[&run])]);
    for expected in ["arm (2 of 3 seeds)", ">one<", "95% interval"] {
        assert!(figure(&together, "info-lap-time.svg").contains(expected), "{expected}");
    }
}

#[test]
fn a_name_that_comes_several_times_a_step_is_drawn_as_its_mean() {
    let draw = |values: [[u32; 2]; 3], by_episode| {
        let rows =
            (1..).zip(values).flat_map(|(at, pair)| pair.map(|y| format!("{at},{at},own,{y}\n")));
        let run =
            run(&[("info.csv", &format!("episode,step,name,value\n{}", String::from_iter(rows)))]);
        let mut report = report(vec![subject("run", &[&run])]);
        report.sections[0].by_episode = by_episode;
        figure(&report.render().unwrap(), "info-own.svg").to_owned()
    };
    for by_episode in [false, true] {
        let spread = draw([[0, 2], [9, 1], [1, 3]], by_episode);
        assert_eq!(spread, draw([[1, 1], [5, 5], [2, 2]], by_episode));
        assert_ne!(spread, draw([[2, 2], [1, 1], [3, 3]], by_episode));
    }
}

#[test]
fn no_more_than_twelve_names_are_plotted() {
    let rows: String = (1..=99).map(|name| format!("1,1,{name},0\n")).collect();
    let rendered = render_run(&[("info.csv", &format!("episode,step,name,value\n{rows}"))]);
    let expected: Vec<_> = (1..=12).map(|name| format!("info-{name}")).collect();
    assert_eq!(names(&rendered), expected.join(" "));
    assert_eq!(rendered.html.matches("Only the first 12 names").count(), 1);
}

#[test]
fn small_scores_keep_their_digits() {
    for (score, shown) in [(0.00123, "0.00123"), (3.2e-5, "3.20e-5"), (-4e-9, "-4.00e-9")] {
        let run = run(&[("test.csv", &format!("episode,return\n1,0\n2,{}\n", 2.0 * score))]);
        let values = Some(ValueMap { values: vec![score as f32; 16], ..lake(2) });
        let seed_scores = vec![score];
        let rendered = render(vec![Subject { seed_scores, values, ..subject("run", &[&run]) }]);
        assert!(figure(&rendered, "test.svg").contains(&format!("mean {shown}, sd")), "{shown}");
        assert!(figure(&rendered, "seeds.svg").contains(&format!("mean {shown}<")), "{shown}");
        assert!(figure(&rendered, "values.svg").contains(&format!(">{shown}<")), "{shown}");
        assert!(rendered.html.contains(&format!(">{shown}</td>")), "{shown}");
    }
}

#[test]
fn settings_that_differ_come_first() {
    let with_rate = |rate: &str| Subject {
        settings: vec![("gamma".into(), "0.99".into()), ("rate".into(), rate.into())],
        ..Subject::default()
    };
    let html = render(vec![with_rate("0.1"), with_rate("0.2")]).html;
    let order = ["Settings that differ", ">rate<", ">0.2<", "Settings in common", ">gamma<"];
    assert!(order.map(|text| html.find(text).unwrap()).is_sorted());
}

#[test]
fn users_text_stays_text() {
    let text = || String::from("<x>\"'&\u{1b}\0\u{202e}/../");
    let run = run(&[("metrics.csv", "step,<x>\u{1b}/../\n1,2\n"), BALANCING[0], BALANCING[3]]);
    let subject = |value: &str| Subject {
        seed_scores: vec![1.0],
        facts: vec![(text(), text())],
        settings: vec![(text(), text() + value), (text() + "same", text())],
        values: Some(ValueMap { title: text(), ..lake(2) }),
        ..subject(&text(), &[&run])
    };
    let section =
        |subjects| Section { heading: text(), notes: vec![text()], subjects, by_episode: false };
    let report = Report {
        title: text(),
        intro: vec![text()],
        tables: vec![Table { caption: text(), header: vec![text()], rows: vec![vec![text()]] }],
        sections: vec![section(vec![subject("")]), section(vec![subject("a"), subject("b")])],
    };
    let Rendered { html, figures } = report.render().unwrap();
    assert!(html.contains("&lt;x&gt;&quot;'&amp;\\u{1b}\\u{0}\\u{202e}"));
    assert!(!html.contains("<x>") && !html.contains(['\u{1b}', '\0', '\u{202e}']));
    for (index, (name, svg)) in figures.iter().enumerate() {
        let stem = name.strip_suffix(".svg").unwrap();
        assert!(stem.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')));
        assert!(html.contains(svg) && figures[..index].iter().all(|other| other.0 != *name));
    }
}

#[test]
fn a_long_run_stays_small_and_keeps_its_one_spike() {
    let row = |episode: u32| {
        format!("{episode},{episode},{},1\n", if episode == 31_337 { 900 } else { episode % 7 })
    };
    let rows: String = (1..=50_000).map(row).collect();
    let rendered = render_run(&[("episodes.csv", &format!("episode,step,return,length\n{rows}"))]);
    assert!(rendered.html.len() < 50_000);
    assert!(figure(&rendered, "return.svg").contains(">1000<"), "the axis holds the spike");
}

#[test]
fn a_huge_map_is_averaged() {
    let rendered = render(vec![Subject { values: Some(lake(500)), ..Subject::default() }]);
    assert!(rendered.html.len() < 400_000 && rendered.html.contains("Squares of 4 by 4 cells"));
}

#[test]
fn a_page_that_would_be_too_large_says_what_it_leaves_out() {
    let table = Table { rows: vec![vec!["<".repeat(500)]; 400], ..Table::default() };
    let html = Report { tables: vec![table; 9], ..Report::default() }.render().unwrap().html;
    assert!(html.len() < 5_000_000);
    assert!(html.contains("more rows are left out") && html.contains("leaves out 1 part."));
}

fn any_log(header: &'static str) -> impl Strategy<Value = String> {
    let odd = ["", "NaN", "inf", "-1e308", "9e99", "1e-320", "18446744073709551615", "true", "é"];
    let cell = prop_oneof![
        (0..3_u8).prop_map(|small| small.to_string()),
        (0..1000_u32).prop_map(|count| count.to_string()),
        (-1e3..1e3).prop_map(|number: f64| number.to_string()),
        prop::sample::select(odd.to_vec()).prop_map(String::from),
    ];
    let row = prop::collection::vec(cell, 0..7).prop_map(|cells| cells.join(","));
    prop::collection::vec(row, 0..40).prop_map(move |rows| format!("{header}\n{}", rows.join("\n")))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_logs_give_a_drawable_report(
        logs in prop::collection::vec([
            any_log("episode,step,return,length"),
            any_log("step,loss,loss,"),
            any_log("step,return,episodes,kept,length,episode"),
            any_log("episode,return,length"),
        ], 1..4),
        seed_scores in prop::collection::vec(prop::num::f64::ANY, 0..4),
        values in prop::collection::vec(prop::num::f32::ANY, 15..18),
        by_episode: bool,
    ) {
        let folder =
            |logs: &[String; 4]| run(&[0, 1, 2, 3].map(|at| (BALANCING[at].0, &*logs[at])));
        let runs: Vec<_> = logs.iter().map(folder).collect();
        let arm = Subject {
            seed_scores,
            values: Some(ValueMap { values, ..lake(2) }),
            ..subject("arm", &runs.iter().collect::<Vec<_>>())
        };
        let mut report = report(runs[1..].iter().map(|run| subject("run", &[run])).collect());
        report.sections[0].subjects.push(arm);
        report.sections[0].by_episode = by_episode;
        for (name, svg) in report.render().unwrap().figures {
            prop_assert!(!svg.contains("NaN") && !svg.contains("inf"), "{name}: {svg}");
        }
    }
}
