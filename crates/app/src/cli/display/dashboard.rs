//! Burn's learner dashboard, driven from our loop.

use std::{
    io::{self, IsTerminal},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bellows_algos::{Budget, Event, Progress, Sink};
use burn_train::{
    Interrupter,
    logger::TrainingProgressLogger,
    metric::{
        MetricAttributes, MetricDefinition, MetricEntry, MetricId, NumericAttributes, NumericEntry,
        SerializedEntry,
    },
    renderer::{
        MetricState, MetricsRenderer, MetricsRendererTraining, tui::TuiMetricsRendererWrapper,
    },
};

#[cfg(unix)]
use super::keyboard::Keyboard;
use super::plots::{Plots, Point};
use crate::text;

/// Points go to Burn in bursts, since each message to its idle thread costs a wake-up.
const REFRESH: Duration = Duration::from_millis(100);

const KEYS: &str = "q stops and saves.";

pub struct Dashboard {
    /// Before `keyboard`, so that Burn has let go of the keys when the terminal gets them back.
    renderer: TuiMetricsRendererWrapper,
    #[cfg(unix)]
    keyboard: Keyboard,
    /// Set by Burn's own quit menu, where we do not take over the keys.
    interrupter: Interrupter,
    stop: Arc<AtomicBool>,
    heading: MetricId,
    ids: Vec<MetricId>,
    plots: Plots,
    refreshed: Instant,
}

impl Dashboard {
    /// Whether there is a terminal to draw on and to read keys from.
    pub fn is_possible() -> bool {
        #[cfg(unix)]
        if Keyboard::belongs_to_another_job() {
            return false;
        }
        io::stdout().is_terminal()
            && io::stdin().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
    }

    /// Takes over the terminal until dropped. Quitting sets `stop`.
    pub fn open(
        title: String,
        metric_names: &[&str],
        budget: Budget,
        from: &Progress,
        stop: &Arc<AtomicBool>,
    ) -> io::Result<Self> {
        #[cfg(unix)]
        let keyboard = Keyboard::capture(stop).map_err(|error| {
            io::Error::other(format!("cannot open the dashboard: {error}; use --no-tui"))
        })?;
        let interrupter = Interrupter::new();
        let mut renderer = start_renderer(interrupter.clone());
        let mut register = |name: String, attributes: MetricAttributes| {
            let name = Arc::new(name);
            let metric_id = MetricId::new(Arc::clone(&name));
            renderer.register_metric(MetricDefinition {
                metric_id: metric_id.clone(),
                name,
                description: None,
                attributes,
            });
            metric_id
        };
        let plots = Plots::new(metric_names, budget, from);
        let heading = register(title, MetricAttributes::None);
        let ids = plots
            .names
            .iter()
            .map(|name| register(name.clone(), NumericAttributes::default().into()))
            .collect();
        renderer.start(1, 1, None, Some(&format!("x in {}", plots.unit())));

        let mut dashboard = Self {
            renderer,
            #[cfg(unix)]
            keyboard,
            interrupter,
            stop: Arc::clone(stop),
            heading,
            ids,
            plots,
            refreshed: Instant::now(),
        };
        dashboard.announce(KEYS.into());
        dashboard.refresh(from);
        Ok(dashboard)
    }

    /// Shows the curves to their ends, and the progress as full.
    pub fn complete(&mut self, progress: &Progress) {
        self.plots.complete(progress);
        self.refresh(progress);
        let (done, _) = self.plots.position(progress);
        self.show_progress(done, done);
        self.announce("Testing the policy.".into());
    }

    /// Stays on screen until a key is pressed.
    pub fn hold(mut self, headline: &str) {
        self.announce(format!("{headline}. Press any key."));
        #[cfg(unix)]
        {
            self.keyboard.let_any_key_stop();
            while !self.stop.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        #[cfg(not(unix))]
        drop(self.renderer.persistent());
    }

    fn refresh(&mut self, progress: &Progress) {
        self.refreshed = Instant::now();
        let figure = |value: Option<f64>| value.map_or("-".into(), text::number);
        let mut figures: Vec<String> = self.plots.latest.iter().copied().map(figure).collect();
        figures[0] += &format!(" at episode {}", text::count(progress.episodes));
        for Point { plot, is_validation, value } in self.plots.queue.drain(..) {
            let text = if is_validation { figure(value) } else { figures[plot].clone() };
            let state =
                MetricState::Numeric(entry(&self.ids[plot], text), value.map(NumericEntry::Value));
            if is_validation {
                self.renderer.update_valid(state)
            } else {
                self.renderer.update_train(state)
            }
        }
        // The figures beside the plots stay fresh between ticks.
        for (id, figure) in self.ids.iter().zip(figures) {
            self.renderer.update_train(MetricState::Generic(entry(id, figure)));
        }
        if self.plots.validation.is_some() {
            let latest = entry(&self.ids[0], figure(self.plots.validation));
            self.renderer.update_valid(MetricState::Generic(latest));
        }
        let (done, total) = self.plots.position(progress);
        self.show_progress(done, total);
        if self.interrupter.should_stop() {
            self.stop.store(true, Ordering::Relaxed);
        }
    }

    fn announce(&mut self, line: String) {
        self.renderer.update_train(MetricState::Generic(entry(&self.heading, line)));
    }

    fn show_progress(&mut self, done: u64, total: u64) {
        self.renderer.start_split("train", total as usize);
        self.renderer.update_split(done as usize);
    }
}

/// Burn's thread gets a lower priority, or on a shared core each point would interrupt training.
fn start_renderer(interrupter: Interrupter) -> TuiMetricsRendererWrapper {
    let start = move || {
        // Only on Linux is this the priority of one thread, and of those that it starts.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(5);
        TuiMetricsRendererWrapper::new(interrupter, None)
    };
    std::thread::spawn(start).join().expect("starting a thread does not panic")
}

fn entry(id: &MetricId, text: String) -> MetricEntry {
    MetricEntry::new(id.clone(), SerializedEntry::new(text, String::new()))
}

impl Sink for Dashboard {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        self.plots.record(progress, event);
        if self.refreshed.elapsed() >= REFRESH {
            self.announce(match event {
                Event::Validating(steps) => {
                    format!("Validating, {} steps so far.", text::count(steps))
                }
                _ => KEYS.into(),
            });
            self.refresh(progress);
        }
        Ok(())
    }
}
