//! How many of a study's runs are done, and the time left.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::cli::print;

/// A bar on a terminal, and a line now and then elsewhere.
pub struct Progress {
    bar: ProgressBar,
    next_line: Instant,
}

impl Progress {
    pub fn new(activity: &str, runs: usize) -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len} runs, {eta} left");
        let bar = ProgressBar::new(runs as u64).with_style(style.expect("the template is valid"));
        let bar = bar.with_message(activity.to_owned());
        bar.tick();
        Self { bar, next_line: Instant::now() + Duration::from_secs(2) }
    }

    pub fn advance(&mut self, runs: usize) {
        let bar = &self.bar;
        bar.inc(runs as u64);
        if runs > 0 && bar.is_hidden() && Instant::now() >= self.next_line {
            let (done, all) = (bar.position(), bar.length().unwrap_or_default());
            print::note(format_args!(
                "{}: {done}/{all} runs, {} left",
                bar.message(),
                HumanDuration(bar.eta())
            ));
            self.next_line = Instant::now() + bar.elapsed().min(Duration::from_secs(60));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
