//! How far the work is: a bar on a terminal, and a plain line now and then anywhere else.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use detent_core::Micros;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::terminal::log::is_quiet;
use crate::terminal::note;

const PLAIN_EVERY: Duration = Duration::from_secs(10);

pub(crate) struct Meter {
    total: u64,
    done: u64,
    failed: u64,
    /// Those of `done` that this process worked on. Only they say how long the rest will take.
    worked: u64,
    started: Instant,
    said: Instant,
    bar: Option<ProgressBar>,
    shares_stdout: bool,
}

impl Meter {
    pub fn new(total: u64) -> Self {
        let bar = || {
            let style = ProgressStyle::with_template("{msg} {wide_bar}").expect("the template is well formed");
            ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::stderr()).with_style(style)
        };
        let bar = (std::io::stderr().is_terminal() && !is_quiet()).then(bar).filter(|bar| !bar.is_hidden());
        let now = Instant::now();
        Self {
            total,
            done: 0,
            failed: 0,
            worked: 0,
            started: now,
            said: now,
            bar,
            shares_stdout: std::io::stdout().is_terminal(),
        }
    }

    /// Writes to either stream without tearing the bar.
    pub fn above(&self, write: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    /// Like [`above`](Self::above), for stdout alone, which mostly goes elsewhere.
    pub fn above_stdout(&self, write: impl FnOnce()) {
        if self.shares_stdout { self.above(write) } else { write() }
    }

    /// How many of the jobs that are done this process worked on.
    pub fn worked(&self) -> u64 {
        self.worked
    }

    pub(super) fn count(&mut self, failed: bool, worked: bool) {
        self.done += 1;
        self.failed += u64::from(failed);
        self.worked += u64::from(worked);
    }

    /// `lowered` is the number of runs at once, while the provider holds it down.
    pub(super) fn show(&mut self, spent: Micros, lowered: Option<usize>) {
        match &self.bar {
            Some(bar) => {
                bar.set_position(self.done);
                bar.set_message(self.line(self.started.elapsed(), spent, lowered));
            }
            None if self.said.elapsed() >= PLAIN_EVERY && !is_quiet() => {
                note(&self.line(self.started.elapsed(), spent, lowered));
                self.said = Instant::now();
            }
            None => {}
        }
    }

    fn line(&self, elapsed: Duration, spent: Micros, lowered: Option<usize>) -> String {
        let Self { total, done, failed, worked, .. } = *self;
        let left = (worked > 0).then(|| {
            let seconds = (elapsed.as_secs_f64() / worked as f64 * total.saturating_sub(done) as f64).ceil() as u64;
            let rounded = if seconds > 600 { seconds.next_multiple_of(60) } else { seconds };
            format!("{} left", humantime::format_duration(Duration::from_secs(rounded)))
        });
        let spent = spent.0 as f64 / 1e6;
        let counts = format!("{done}/{total} done · {failed} failed · ${spent:.2}");
        let slowed = lowered.map(|runs| format!("slowed to {runs}"));
        [counts].into_iter().chain(left).chain(slowed).collect::<Vec<_>>().join(" · ")
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_from_earlier_do_not_shorten_the_time_left() {
        let mut meter = Meter::new(100);
        (0..50).for_each(|_| meter.count(false, false));
        (0..10).for_each(|number| meter.count(number == 0, true));
        let line = meter.line(Duration::from_secs(20), Micros(1_234_567), Some(3));
        assert_eq!(line, "60/100 done · 1 failed · $1.23 · 1m 20s left · slowed to 3");
    }
}
