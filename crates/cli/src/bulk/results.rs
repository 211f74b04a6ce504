//! A batch's results: a line for each as it comes, then the totals and the exit code.

use detent_core::{Micros, Status, Summary};
use serde::Serialize;
use serde_json::value::RawValue;

use super::meter::Meter;
use super::shift::Halt;
use super::tasks::Task;
use crate::failure::exit_code;
use crate::terminal::figures::count;
use crate::terminal::{narrate, note, say_json};

/// Every status, the one that most needs attention first.
const BY_CONCERN: [Status; 7] = [
    Status::Interrupted,
    Status::Failed,
    Status::Crashed,
    Status::Running,
    Status::Parked,
    Status::Stopped,
    Status::Answered,
];

#[derive(Serialize)]
struct Line<'a> {
    id: &'a RawValue,
    #[serde(flatten)]
    summary: &'a Summary,
}

#[derive(Default)]
pub(crate) struct Results {
    /// In the order of [`BY_CONCERN`].
    counts: [u64; BY_CONCERN.len()],
    unpriced: u64,
    /// Tasks that could not be given a run.
    broken: u64,
}

impl Results {
    /// Prints the result object, and on stderr why it is no answer.
    pub fn print(&mut self, meter: &Meter, task: &Task, summary: &Summary) {
        meter.above_stdout(|| say_json(&Line { id: &task.id, summary }));
        if !matches!(summary.status, Status::Answered | Status::Interrupted) {
            let verdict = narrate::verdict(summary.status, summary.reason, summary.detail.as_deref());
            meter.above(|| note(&format!("{}: {verdict}", summary.run)));
        }
        let place = BY_CONCERN.iter().position(|status| *status == summary.status);
        self.counts[place.expect("every status is listed")] += 1;
        self.unpriced += u64::from(summary.cost_micros().is_none());
    }

    pub fn count_broken(&mut self) {
        self.broken += 1;
    }

    fn seen(&self) -> impl Iterator<Item = (Status, u64)> {
        BY_CONCERN.into_iter().zip(self.counts).filter(|&(_, amount)| amount > 0)
    }

    /// The totals of a batch of this many tasks.
    pub fn totals(&self, tasks: u64, spent: Micros) -> String {
        let left = tasks - self.broken - self.counts.iter().sum::<u64>();
        let mut parts: Vec<String> = self.seen().map(|(status, amount)| format!("{amount} {status}")).collect();
        parts.reverse();
        let others = [(self.broken, "could not start"), (left, "not reached")];
        parts.extend(others.iter().filter(|(amount, _)| *amount > 0).map(|(amount, what)| format!("{amount} {what}")));
        parts.push(match self.unpriced {
            0 => spent.to_string(),
            unpriced => format!("{spent}, and {} of unknown cost", count(unpriced, "task")),
        });
        format!("{}: {}", count(tasks, "task"), parts.join(" · "))
    }

    /// That of the halt, or else that of the result that most needs attention.
    pub fn exit_code(&self, halt: Option<Halt>, signal: u8) -> u8 {
        let worst = self.seen().next().map_or(Status::Answered, |(status, _)| status);
        let worst = if self.broken > 0 { Status::Failed } else { worst };
        exit_code(halt.map_or(worst, |halt| halt.reason().status()), signal)
    }
}
