//! Who watches a run: a display, and a user's callback.

use std::io;

use bellows_algos::{Budget, Event, Progress, Sink};

/// Shows a run as it goes.
pub trait Observer: Sink {
    /// Training starts, or goes on `from` an earlier state.
    fn begin(
        &mut self,
        _title: String,
        _metrics: &[&'static str],
        _: Budget,
        _from: &Progress,
    ) -> io::Result<()> {
        Ok(())
    }

    /// Training has ended, or was stopped, and the test is next.
    fn trained(&mut self, _: &Progress, _was_stopped: bool) {}

    /// All is saved.
    fn end(&mut self, _headline: &str) {}

    /// Whether notes would disturb what it shows.
    fn fills_screen(&self) -> bool {
        false
    }
}

/// Shows nothing.
pub struct Unobserved;

impl Observer for Unobserved {}

impl Sink for Unobserved {
    fn record(&mut self, _: &Progress, _: Event<'_>) -> io::Result<()> {
        Ok(())
    }
}

pub type Callback = Box<dyn FnMut(&mut Update<'_>) + Send>;

/// What a [callback](crate::Training::callback) is told, and may do about it.
pub struct Update<'a> {
    /// The counts so far.
    pub progress: &'a Progress,
    /// Where they will end.
    pub budget: Budget,
    /// What has just happened.
    pub event: Event<'a>,
    pub(super) metric_names: &'a [&'static str],
    pub(super) numbers: Vec<(String, f64)>,
    pub(super) stops: bool,
}

impl Update<'_> {
    /// The value of a metric such as `loss`, if this event reports it.
    pub fn metric(&self, name: &str) -> Option<f64> {
        let Event::Metrics(values) = self.event else { return None };
        values[self.metric_names.iter().position(|own| *own == name)?]
    }

    /// Each metric that this event reports.
    pub fn metrics(&self) -> impl Iterator<Item = (&str, f64)> {
        self.metric_names.iter().filter_map(|&name| Some((name, self.metric(name)?)))
    }

    /// Logs a number of your own at this step, for `info.csv`, TensorBoard and the report.
    pub fn log(&mut self, name: &str, value: f64) {
        self.numbers.push((name.into(), value));
    }

    /// Ends training. The run is saved and tested, and can be resumed.
    pub fn stop(&mut self) {
        self.stops = true;
    }
}
