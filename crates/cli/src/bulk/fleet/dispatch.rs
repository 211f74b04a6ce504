//! Hands a batch's tasks to the fleet, and reports their results as they come.

use std::collections::VecDeque;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use detent_core::{Micros, Status, Summary};
use detent_fleet::{End, Fleet, Refusal};
use detent_ports::Error;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt, TryStreamExt};

use super::{hand_over, order};
use crate::bulk::batch::{Batch, Next, standing};
use crate::bulk::meter::Meter;
use crate::bulk::results::Results;
use crate::bulk::shift::{Halt, met_total_cap};
use crate::bulk::tasks::{Task, TaskFile};
use crate::failure::{Exit, Failure};
use crate::terminal::signals::Signals;
use crate::terminal::{narrate, note};

/// How many tasks are handed over or cancelled at once.
const MOST_SENT: usize = 8;
/// How many are awaited at once, and how long each is before the next has its turn.
const MOST_AWAITED: usize = 100;
const LOOK: Duration = Duration::from_secs(5);
/// How long cancelled runs are given to stop, before they are reported as they stand.
const STOPPING: Duration = Duration::from_secs(15);

pub(crate) struct Dispatch<'a> {
    fleet: &'a dyn Fleet,
    batch: &'a Batch<'a>,
    file: &'a TaskFile,
    /// The tasks that the fleet has, less their text.
    out: VecDeque<Out>,
    meter: Meter,
    results: Results,
    spent: Micros,
    halt: Option<Halt>,
}

struct Out {
    task: Task,
    /// Why it is parked, as the user was last told.
    said: Option<String>,
}

impl<'a> Dispatch<'a> {
    pub fn new(fleet: &'a dyn Fleet, batch: &'a Batch<'a>, file: &'a TaskFile) -> Self {
        let (meter, results) = (Meter::new(file.count), Results::default());
        Self { fleet, batch, file, out: VecDeque::new(), meter, results, spent: Micros(0), halt: None }
    }

    /// A signal cancels the runs. Any other end of this process leaves them with the fleet.
    pub async fn execute(mut self) -> Exit {
        let mut signals = Signals::listen()?;
        let work = async {
            self.send().await?;
            self.gather().await
        };
        let outcome = tokio::select! {
            outcome = work => Some(outcome),
            () = signals.next() => None,
        };
        match outcome {
            Some(outcome) => outcome?,
            None => tokio::select! {
                outcome = self.cancel() => outcome?,
                () = signals.next() => note("some runs may not have been cancelled"),
            },
        }
        let Self { meter, results, file, spent, halt, .. } = self;
        drop(meter);
        note(&results.totals(file.count, spent));
        halt.inspect(|halt| note(halt.advice()));
        Ok(results.exit_code(halt, signals.last()))
    }

    /// It stops at the first task that cannot be handed over: after an outage, each would wait in vain.
    async fn send(&mut self) -> Result<(), Failure> {
        let (fleet, batch, file) = (self.fleet, self.batch, self.file);
        let send = async |task: Result<Task, Error>| {
            let task = task?;
            let known = send(fleet, batch, &task).await.map_err(|failure| file.blame(&task, failure.error))?;
            Ok::<_, Error>((Task { text: String::new(), ..task }, known))
        };
        let mut sent = pin!(stream::iter(file.tasks()?).map(send).buffer_unordered(MOST_SENT));
        while let Some((task, known)) = sent.try_next().await? {
            match known {
                Some(summary) => self.report(&task, &summary, None),
                None => self.out.push_back(Out { task, said: None }),
            }
            self.meter.show(self.spent, None);
        }
        Ok(())
    }

    /// The tasks stay in `out` while they are awaited, so this can be dropped and begun again.
    async fn gather(&mut self) -> Result<(), Failure> {
        let (fleet, batch) = (self.fleet, self.batch);
        let look = async |line: u32, run| {
            let end = fleet.end(&run, LOOK).await?;
            let summary = standing(&*batch.journal, run.clone()).await?;
            Ok::<_, Failure>((line, end, summary.ok_or(detent_ports::JournalError::NotFound(run))?))
        };
        // Those that are awaited are the first in `out`.
        let mut awaited = FuturesUnordered::new();
        loop {
            while let Some(Out { task, .. }) = self.out.get(awaited.len()).filter(|_| awaited.len() < MOST_AWAITED) {
                awaited.push(look(task.line, batch.run_of(task)));
            }
            let Some((line, end, summary)) = awaited.try_next().await? else { return Ok(()) };
            let place = self.out.iter().position(|out| out.task.line == line);
            let mut out = place.and_then(|place| self.out.remove(place)).expect("an awaited task is out");
            if end.is_some() {
                self.report(&out.task, &summary, end);
            } else {
                self.mention_parking(&mut out, &summary);
                self.out.push_back(out);
            }
            self.meter.show(self.spent, None);
        }
    }

    fn mention_parking(&self, out: &mut Out, summary: &Summary) {
        if summary.status == Status::Parked && summary.detail != out.said {
            let verdict = narrate::verdict(summary.status, summary.reason, summary.detail.as_deref());
            self.meter.above(|| note(&format!("{}: {verdict}; the fleet waits", summary.run)));
            out.said.clone_from(&summary.detail);
        }
    }

    async fn cancel(&mut self) -> Result<(), Failure> {
        self.halt = Some(Halt::Signal);
        self.meter.above(|| note("cancelling the batch's runs"));
        // An earlier command may have handed over tasks that this one has not reached.
        let (fleet, batch) = (self.fleet, self.batch);
        let cancel = async |task: Task| fleet.cancel(&batch.run_of(&task)).await;
        stream::iter(self.file.tasks()?).try_for_each_concurrent(MOST_SENT, cancel).await?;
        tokio::time::timeout(STOPPING, self.gather()).map(|outcome| outcome.unwrap_or(Ok(()))).await?;
        while let Some(Out { task, .. }) = self.out.pop_front() {
            if let Some(summary) = standing(&*batch.journal, batch.run_of(&task)).await? {
                self.report(&task, &summary, None);
            }
        }
        Ok(())
    }

    fn report(&mut self, task: &Task, summary: &Summary, end: Option<End>) {
        self.spent += summary.cost_micros().unwrap_or_default();
        self.halt = self.halt.or(met_total_cap(summary).then_some(Halt::TotalCap));
        self.meter.count(summary.status != Status::Answered, end.is_some());
        match end.and_then(|end| fault(end, summary)) {
            None => self.results.print(&self.meter, task, summary),
            Some(error) => {
                self.meter.above(|| note(&format!("error: {}", self.file.blame(task, error))));
                self.results.count_broken();
            }
        }
    }
}

/// The task's result, if there is nothing for the fleet to do.
async fn send(fleet: &dyn Fleet, batch: &Batch<'_>, task: &Task) -> Result<Option<Summary>, Failure> {
    match batch.take_up(task).await? {
        Next::Drive(go) => hand_over(fleet, go).await?,
        // The second kind is one that a worker has taken since the look.
        Next::Report(summary) if summary.status == Status::Running || batch.goes_on(&summary) => {
            fleet.adopt(order(&summary.run, Path::new(&summary.workspace))).await?;
        }
        Next::Report(summary) => return Ok(Some(summary)),
    }
    Ok(None)
}

/// What went wrong with the fleet's work, where the run's own result does not tell.
fn fault(end: End, summary: &Summary) -> Option<Error> {
    let (what, hint) = match end {
        End::Ended | End::GaveUp | End::Cancelled => return None,
        End::Lost if summary.status == Status::Answered => return None,
        End::Lost => ("the fleet has lost it".into(), "see the workers' logs"),
        End::Refused(Refusal::Workspace, worker) => (
            format!("the worker {worker} does not see the workspace {}", summary.workspace),
            "mount it at that path on every worker",
        ),
        End::Refused(Refusal::Journal, worker) => (
            format!("the journal of the worker {worker} has no run `{}`", summary.run),
            "give all that use this queue the same [store]",
        ),
        End::Refused(Refusal::Setup, worker) => (format!("the worker {worker} cannot set it up"), "its log says why"),
    };
    Some(Error::new(what).hint(format!("{hint}, then run the same command again")))
}
