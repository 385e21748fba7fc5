//! The dashboard, in a real pseudo-terminal whose screen an emulator reads.

use std::{
    io::{Read, Write},
    process::Child,
};

use pty_process::{
    Size,
    blocking::{Command, Pts, Pty},
};
use rustix::termios;

use crate::{Desk, eventually};

const RIGHT: &str = "\x1b[C";

struct Terminal {
    /// The end that a terminal program would hold.
    outside: Option<Pty>,
    inside: Pts,
    settings_before: String,
    emulator: vt100::Parser,
    child: Child,
}

impl Terminal {
    fn run(desk: &Desk, line: &str) -> Self {
        let (outside, inside) = pty_process::blocking::open().unwrap();
        outside.resize(Size::new(40, 140)).unwrap();
        rustix::io::ioctl_fionbio(&outside, true).unwrap();
        let settings_before = format!("{:?}", termios::tcgetattr(&inside).unwrap());
        // In a session of its own, or Burn would take its size from the terminal that runs the tests.
        let mut command = Command::from(desk.command(line)).env("TERM", "xterm");
        let child = command.spawn_borrowed(&inside).unwrap();
        Self {
            outside: Some(outside),
            inside,
            settings_before,
            emulator: vt100::Parser::new(40.try_into().unwrap(), 140.try_into().unwrap(), 0),
            child,
        }
    }

    fn screen(&mut self) -> String {
        let mut buffer = [0; 4096];
        while let Some(Ok(count @ 1..)) =
            self.outside.as_mut().map(|outside| outside.read(&mut buffer))
        {
            self.emulator.process(&buffer[..count]);
        }
        self.emulator.screen().contents()
    }

    #[track_caller]
    fn wait_until(&mut self, holds: impl Fn(&str) -> bool) -> String {
        assert!(eventually(|| holds(&self.screen())), "{}", self.screen());
        self.screen()
    }

    fn press(&mut self, keys: &str) {
        self.outside.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn exit_status(&mut self) -> Option<i32> {
        let ended = eventually(|| {
            self.screen();
            self.child.try_wait().unwrap().is_some()
        });
        assert!(ended, "{}", self.screen());
        self.child.wait().unwrap().code()
    }

    /// What is left on the screen, once the process has ended and restored the terminal.
    #[track_caller]
    fn expect_exit(&mut self, status: i32) -> String {
        assert_eq!(self.exit_status(), Some(status), "{}", self.screen());
        let contents = self.screen();
        let screen = self.emulator.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(
            format!("{:?}", termios::tcgetattr(&self.inside).unwrap()),
            self.settings_before
        );
        contents
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn columns_with_curve(screen: &str) -> usize {
    let is_curve = |cell: &(usize, char)| ('\u{2801}'..='\u{28ff}').contains(&cell.1);
    let cells = screen.lines().flat_map(|line| line.chars().enumerate()).filter(is_curve);
    cells.map(|(column, _)| column).collect::<std::collections::HashSet<_>>().len()
}

#[test]
fn a_short_run_leaves_whole_curves_on_screen_until_a_key_closes_them() {
    let desk = Desk::new();
    let mut terminal = Terminal::run(&desk, "train dqn --steps 1000 --out run");
    let screen =
        terminal.wait_until(|screen| screen.contains("Press any key") && screen.contains("100%"));
    let episodes = desk.text("run/episodes.csv");
    let last_return = episodes.lines().last().unwrap().split(',').nth(2).unwrap();
    for text in [
        "dqn on CartPole-v1, ndarray",
        "Finished",
        "Return",
        "Valid",
        "Loss",
        "Epsilon",
        "Steps/s",
        "1000/1000",
    ] {
        assert!(screen.contains(text), "{text}\n{screen}");
    }
    assert!(screen.contains(&format!("Train {last_return}")), "{screen}");
    assert!(columns_with_curve(&screen) > 60, "{screen}");

    // Two tabs along is epsilon, whose axis runs down to its final value.
    terminal.press(&RIGHT.repeat(2));
    terminal.wait_until(|screen| screen.contains("│0.20│") && columns_with_curve(screen) > 60);
    assert!(terminal.child.try_wait().unwrap().is_none());

    terminal.press(" ");
    let left = terminal.expect_exit(0);
    assert!(
        left.contains("Score ")
            && left.contains("Run    run")
            && left.contains("Next   bellows eval run"),
        "{left}"
    );

    desk.json("train dqn --steps 1000 --out unseen");
    assert!(desk.read("run/policy.safetensors") == desk.read("unseen/policy.safetensors"));
}

#[test]
fn timed_out_episodes_reach_the_dashboard() {
    let desk = Desk::new();
    let settings = "--set env.slippery=false --set epsilon.start=0 --set epsilon.end=0 --set learning_starts=9999";
    let mut terminal =
        Terminal::run(&desk, &format!("train dqn --env frozenlake8x8 --steps 2000 {settings}"));
    terminal.wait_until(|screen| {
        screen.contains("Press any key") && screen.contains("Train 0.0 at episode 10")
    });
    terminal.press("q");
    terminal.expect_exit(0);
}

#[test]
fn q_and_ctrl_c_stop_the_run_save_it_and_restore_the_terminal() {
    // Burn's own `q` then `k` would panic, and other keys must do nothing.
    for keys in ["q", "\x03", "qk"] {
        let desk = Desk::new();
        let mut terminal = Terminal::run(&desk, "train dqn --steps 1e9 --out run");
        terminal.wait_until(|screen| screen.contains("Steps/s"));
        terminal.press("x ");
        let before = terminal.screen();
        terminal.wait_until(|screen| screen != before && screen.contains("Steps/s"));
        terminal.press(keys);
        let left = terminal.expect_exit(130);
        let mean = desk.json("eval run")["mean"].as_f64().unwrap();
        assert!(
            left.contains("Stopped after") && left.contains(&format!("Score  {mean:.1}")),
            "{left}"
        );
    }
}

#[test]
fn a_huge_budget_shows_its_curves_and_validation_from_the_start() {
    let desk = Desk::new();
    let mut terminal = Terminal::run(&desk, "train dqn --steps 1e15");
    let screen =
        terminal.wait_until(|screen| screen.contains("│ Valid ") && columns_with_curve(screen) > 0);
    assert!(!screen.contains("e308"), "{screen}");
    terminal.press("q");
    terminal.expect_exit(130);
}

#[test]
fn closing_the_terminal_stops_the_run_and_saves_it() {
    for (flag, sign_of_life) in [("", "Steps/s"), ("--no-tui", "steps/s")] {
        let desk = Desk::new();
        let mut terminal = Terminal::run(&desk, &format!("train dqn --steps 1e9 --out run {flag}"));
        terminal.wait_until(|screen| screen.contains(sign_of_life));
        terminal.outside = None;
        assert_eq!(terminal.exit_status(), Some(130), "{flag}");
        assert_eq!(desk.json("eval run")["episodes"], 100);
    }
}

#[test]
fn a_resumed_run_has_the_dashboard_too() {
    let desk = Desk::new();
    desk.json("train ppo --steps 3000 --out run");
    let mut terminal = Terminal::run(&desk, "resume run --steps 9000");
    let screen = terminal
        .wait_until(|screen| screen.contains("Press any key") && screen.contains("9000/9000"));
    assert!(screen.contains("from 3,000") && screen.contains("Value loss"), "{screen}");
    terminal.press(" ");
    terminal.expect_exit(0);
}

#[test]
fn play_draws_in_place_and_gives_the_cursor_back_even_on_ctrl_c() {
    let desk = Desk::new();
    desk.json("train dqn --out run");
    let mut terminal = Terminal::run(&desk, "play run");
    let screen = terminal.wait_until(|screen| screen.contains('▀') && screen.contains("Step 2"));
    assert_eq!(screen.matches("Step ").count(), 1, "{screen}");
    terminal.press("\x03");
    terminal.expect_exit(130);

    desk.json("train dqn --steps 1 --out clumsy");
    let left = Terminal::run(&desk, "play clumsy").expect_exit(0);
    assert!(left.contains('▀') && left.contains("Played dqn on CartPole-v1"), "{left}");
}

#[test]
fn no_tui_and_json_never_draw_or_wait() {
    for (flag, result) in [("--no-tui", "Score "), ("--json", "\"steps\":300")] {
        let desk = Desk::new();
        let left = Terminal::run(&desk, &format!("train dqn --steps 300 {flag}")).expect_exit(0);
        assert!(left.contains(result), "{left}");
    }
}
