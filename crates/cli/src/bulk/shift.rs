//! Works through a list of jobs, some at a time, at the pace that the provider allows.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use detent_core::{Cap, Event, Fact, Fault, FaultKind, Micros, Reason, Summary};
use detent_ports::{Error, Observer};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;

use super::Bulk;
use super::crew::Go;
use super::meter::Meter;
use super::pace::{self, Pace};
use super::sharing::{self, Sharing};
use crate::terminal::note;
use crate::terminal::signals::Signals;

/// How often a job may park on refusals, with no reply in between, before it is left parked.
const MOST_FRUITLESS_GOES: u32 = 5;
/// How long nothing starts after a job has parked on refusals.
const BREATHER: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Why nothing new starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Halt {
    Signal,
    Quota,
    TotalCap,
    Outage,
    Store,
}

impl Halt {
    /// The reason of a single run that ended in the same way.
    pub fn reason(self) -> Reason {
        match self {
            Self::Signal => Reason::Signal,
            Self::Quota => Reason::Quota,
            Self::TotalCap => Reason::MaxCost,
            Self::Outage => Reason::Unavailable,
            Self::Store => Reason::Store,
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Signal => "a signal arrived; the same command goes on from here",
            Self::Quota => "a quota is used up; the same command goes on from here once it is renewed",
            Self::TotalCap => "the total cap is reached; the same command with a higher `--max-total-cost` goes on",
            Self::Outage => "the provider does not answer; the same command goes on from here once it does",
            Self::Store => "the journal cannot be written; the same command goes on from here once it can",
        }
    }
}

/// One command's time at work.
pub(crate) struct Shift {
    pub meter: Meter,
    signals: Signals,
    interrupt: watch::Sender<bool>,
    most: usize,
    floor: Arc<Mutex<Floor>>,
}

/// What all jobs in flight share.
struct Floor {
    pace: Pace,
    spent: Micros,
    halt: Option<Halt>,
    sharing: Sharing,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shift {
    /// `spent` is what the jobs have cost before. From here on, a signal ends the runs in a way that can be resumed.
    pub fn new(bulk: &Bulk, jobs: u64, spent: Micros) -> Result<Self, Error> {
        let wanted = u64::from(bulk.jobs.get()).min(jobs).max(1);
        let most = pace::within_open_files(wanted);
        if most < wanted {
            note(&format!(
                "note: {most} run at once, not {wanted}: the limit on open files (`ulimit -Hn`) allows no more"
            ));
        }
        let most = most as usize;
        let floor =
            Arc::new(Mutex::new(Floor { pace: Pace::new(most), spent, halt: None, sharing: Sharing::default() }));
        let (signals, interrupt) = (Signals::listen()?, watch::Sender::new(false));
        Ok(Self { meter: Meter::new(jobs), signals, interrupt, most, floor })
    }

    /// What the jobs have cost so far, as far as that is known.
    pub fn spent(&self) -> Micros {
        lock(&self.floor).spent
    }

    /// The number of the signal that halted it.
    pub fn signal(&self) -> u8 {
        self.signals.last()
    }

    /// Gives each job to `work`, and each outcome to `finish`, which says whether the job failed. A job whose run
    /// parks on a provider's refusals is given to `work` again. After a halt the jobs that are left get a
    /// [closed](Lane::is_open) lane, so that earlier results are still reported; after a signal they get none.
    pub async fn work<J, T>(
        &mut self,
        jobs: impl Iterator<Item = J>,
        work: impl AsyncFn(&J, &Lane) -> T,
        mut finish: impl FnMut(&Meter, J, T) -> bool,
    ) -> Option<Halt> {
        // Another list may be for another provider.
        lock(&self.floor).pace = Pace::new(self.most);
        lock(&self.floor).halt.take_if(|halt| matches!(halt, Halt::Quota | Halt::Outage));

        let (mut jobs, work) = (jobs.peekable(), &work);
        let (mut running, mut parked) = (FuturesUnordered::new(), VecDeque::<(J, Lane, T)>::new());
        let mut tick = pin!(tokio::time::sleep(Duration::ZERO));
        loop {
            let (halt, admits) = self.look(running.len());
            let has_more = halt != Some(Halt::Signal) && jobs.peek().is_some();
            if halt.is_some()
                && let Some((job, _, outcome)) = parked.pop_front()
            {
                let failed = finish(&self.meter, job, outcome);
                self.meter.count(failed, true);
                continue;
            }
            let again = || parked.pop_front().map(|(job, lane, _)| (job, lane));
            let new = || has_more.then(|| jobs.next()).flatten().map(|job| (job, self.lane()));
            if let Some((job, lane)) = admits.then(again).and_then(|again| again.or_else(new)) {
                running.push(async move {
                    let outcome = Box::pin(work(&job, &lane)).await;
                    (job, lane, outcome)
                });
                continue;
            }
            if running.is_empty() && parked.is_empty() && !has_more {
                return halt;
            }
            tokio::select! {
                biased;
                () = self.signals.next() => {
                    lock(&self.floor).halt = Some(Halt::Signal);
                    self.interrupt.send_replace(true);
                }
                () = &mut tick => {
                    tick.as_mut().reset(tokio::time::Instant::now() + TICK);
                    let floor = lock(&self.floor);
                    self.meter.show(floor.spent, floor.pace.lowered());
                }
                // All runs are one task to tokio. On its budget, most would be polled many times for nothing.
                Some((job, lane, outcome)) = tokio::task::coop::unconstrained(running.next()) => {
                    let (again, worked) = lane.review();
                    if again {
                        parked.push_back((job, lane, outcome));
                    } else {
                        let failed = finish(&self.meter, job, outcome);
                        self.meter.count(failed, worked);
                    }
                }
            }
        }
    }

    /// The halt, if there is one, and whether another job may begin. A warning that waits is given here.
    fn look(&self, in_flight: usize) -> (Option<Halt>, bool) {
        let mut floor = lock(&self.floor);
        floor.sharing.warning.take().inspect(|warning| self.meter.above(|| note(warning)));
        floor.pace.in_flight = in_flight;
        (floor.halt, if floor.halt.is_some() { in_flight < self.most } else { floor.pace.admits(Instant::now()) })
    }

    fn lane(&self) -> Lane {
        let (floor, interrupt) = (self.floor.clone(), self.interrupt.subscribe());
        Lane { floor, interrupt, record: Mutex::default() }
    }
}

/// A job's place in a shift. Its runs are driven through this, which learns the pace from them.
pub(crate) struct Lane {
    floor: Arc<Mutex<Floor>>,
    interrupt: watch::Receiver<bool>,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    worked: bool,
    /// Its latest run parked on refusals.
    refused: bool,
    fruitless_goes: u32,
}

impl Lane {
    /// Whether a run may start or be resumed.
    pub fn is_open(&self) -> bool {
        lock(&self.floor).halt.is_none()
    }

    /// Completes once a signal has arrived.
    pub fn interrupted(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut interrupt = self.interrupt.clone();
        async move { drop(interrupt.wait_for(|&arrived| arrived).await) }
    }

    /// Drives a run until it ends or parks. `onlooker` sees its events too.
    pub async fn drive(&self, go: Go<'_>, onlooker: Option<fn(&Event)>) -> Result<Summary, Error> {
        let before = go.run.state().summary();
        let longest_wait = Duration::from_millis(go.crew.agent.retry.max_wait_ms);
        let wave = lock(&self.floor).pace.wave();
        let (floor, workspace) = (self.floor.clone(), go.crew.session.setup.host.workspace.clone());
        let watcher = Arc::new(Watcher { floor, workspace, longest_wait, onlooker, seen: Mutex::default() });
        let summary = go.perform(watcher.clone(), self.interrupted()).await?;

        let (mut floor, mut record, seen) = (lock(&self.floor), lock(&self.record), lock(&watcher.seen));
        if seen.has_written {
            floor.sharing.leave(&watcher.workspace);
        }
        let [cost, earlier] = [&summary, &before].map(|summary| summary.cost_micros().unwrap_or_default());
        // A lost reply costs money that no bill shows, and gives it back if it is replayed.
        floor.spent = floor.spent + cost - earlier - seen.billed;
        let refusal = seen.fault.as_ref().filter(|fault| fault.kind == FaultKind::Transient);
        let asks_too_long = refusal.is_some_and(|fault| asked_wait(fault) > longest_wait);
        let halt = match summary.reason {
            Some(Reason::Quota) => Some(Halt::Quota),
            Some(Reason::Store) => Some(Halt::Store),
            _ if met_total_cap(&summary) => Some(Halt::TotalCap),
            Some(Reason::Unavailable) if floor.pace.parked(wave) || asks_too_long => Some(Halt::Outage),
            _ => None,
        };
        floor.halt = floor.halt.or(halt);
        record.worked = true;
        record.refused = summary.reason == Some(Reason::Unavailable) && refusal.is_some();
        record.fruitless_goes = if summary.steps > before.steps { 0 } else { record.fruitless_goes + 1 };
        if record.refused {
            floor.pace.pause(Instant::now(), BREATHER.min(longest_wait));
        }
        Ok(summary)
    }

    /// Whether the job is to be taken up again, and whether it has had a run at all.
    fn review(&self) -> (bool, bool) {
        let mut record = lock(&self.record);
        (std::mem::take(&mut record.refused) && record.fruitless_goes < MOST_FRUITLESS_GOES, record.worked)
    }
}

/// Whether the total cap stopped the run, not its own limit.
pub(crate) fn met_total_cap(summary: &Summary) -> bool {
    summary.cap == Some(Cap::Pool)
}

fn asked_wait(fault: &Fault) -> Duration {
    Duration::from_millis(fault.retry_after_ms.unwrap_or(0))
}

/// Tells the floor of one run's replies, refusals and first write as they happen.
struct Watcher {
    floor: Arc<Mutex<Floor>>,
    workspace: PathBuf,
    longest_wait: Duration,
    onlooker: Option<fn(&Event)>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    billed: Micros,
    /// The latest one.
    fault: Option<Fault>,
    has_written: bool,
}

impl Observer for Watcher {
    fn event(&self, event: &Event) {
        match &event.fact {
            Fact::ReplyReceived { bill, .. } => {
                let (mut floor, cost) = (lock(&self.floor), bill.cost.cost_micros.unwrap_or_default());
                floor.pace.replied();
                floor.spent += cost;
                lock(&self.seen).billed += cost;
            }
            Fact::RequestFailed { fault, .. } => {
                if fault.kind == FaultKind::Transient && asked_wait(fault) <= self.longest_wait {
                    let pace = &mut lock(&self.floor).pace;
                    pace.refused();
                    pace.pause(Instant::now(), asked_wait(fault));
                }
                lock(&self.seen).fault = Some(fault.clone());
            }
            fact if sharing::may_write(fact) && !std::mem::replace(&mut lock(&self.seen).has_written, true) => {
                lock(&self.floor).sharing.enter(&self.workspace);
            }
            _ => {}
        }
        self.onlooker.inspect(|onlooker| onlooker(event));
    }
}
