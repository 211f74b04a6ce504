//! The state of a run: a fold over its events, and nothing else.

mod attempts;
mod calls;
mod thread;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use calls::{Doubts, Progress};
use serde_json::Value;
pub(crate) use thread::Thread;

use crate::budget::Budget;
use crate::text::excerpt;
use crate::{
    Bill, Call, Ending, Event, FORMAT, Fact, FaultKind, Opening, Part, Reach, Request, RunId, Settings, Settlement,
    Status, Summary, ThreadId, Timestamp, Turn, View,
};

/// All that is known of a run. Running, resuming, forking and showing it all go through [`State::apply`].
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub(crate) run: RunId,
    pub(crate) next_seq: u64,
    pub(crate) nonce: String,
    pub(crate) settings: Arc<Settings>,
    pub(crate) threads: Vec<Thread>,
    pub(crate) budget: Budget,
    pub(crate) steps: u32,
    pub(crate) call_ids: BTreeSet<String>,
    pub(crate) doubts: Doubts,
    pub(crate) ending: Option<Ending>,
    launch: Value,
    workspace: String,
    task: String,
    started_at: Timestamp,
    updated_at: Timestamp,
    /// Time spent running, up to the latest event.
    elapsed: Duration,
}

/// An event that cannot follow those before it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("event {0} does not fit the events before it")]
pub struct OutOfPlace(pub u64);

impl State {
    /// A run before its first event.
    pub fn new(run: RunId) -> Self {
        Self {
            run,
            next_seq: 0,
            nonce: String::new(),
            settings: Arc::default(),
            threads: Vec::new(),
            budget: Budget::default(),
            steps: 0,
            call_ids: BTreeSet::new(),
            doubts: Doubts::default(),
            ending: None,
            launch: Value::Null,
            workspace: String::new(),
            task: String::new(),
            started_at: Timestamp(0),
            updated_at: Timestamp(0),
            elapsed: Duration::ZERO,
        }
    }

    /// Takes in the next event, and returns what it means for the accounts.
    pub fn apply(&mut self, event: &Event) -> Result<Option<Settlement>, OutOfPlace> {
        let in_order = event.seq == self.next_seq && (event.seq == 0) == matches!(event.fact, Fact::RunStarted { .. });
        let mut settlement = None;
        in_order.then(|| self.fold(event, &mut settlement)).flatten().ok_or(OutOfPlace(event.seq))?;
        if !matches!(event.fact, Fact::RunStarted { .. } | Fact::RunResumed { .. } | Fact::RunForked { .. }) {
            self.elapsed += event.at.since(self.updated_at);
        }
        self.updated_at = event.at;
        self.next_seq += 1;
        Ok(settlement)
    }

    /// `None` if the event speaks of something that is not there.
    fn fold(&mut self, event: &Event, settlement: &mut Option<Settlement>) -> Option<()> {
        let thread = self.threads.get_mut(event.thread.0 as usize);
        match &event.fact {
            Fact::RunStarted { nonce, workspace, settings, launch } => {
                (self.nonce, self.workspace, self.started_at) = (nonce.clone(), workspace.clone(), event.at);
                (self.settings, self.launch) = (settings.clone(), launch.clone());
            }
            Fact::RunResumed { workspace, settings, launch } => {
                (self.workspace, self.ending) = (workspace.clone(), None);
                (self.settings, self.launch) = (settings.clone(), launch.clone());
                self.suspend();
            }
            Fact::RunForked { nonce, .. } => {
                (self.nonce, self.started_at) = (nonce.clone(), event.at);
                (self.budget, self.elapsed) = Default::default();
                self.threads.iter_mut().for_each(Thread::forgive);
            }
            Fact::RunEnded(ending) => {
                self.ending = Some(ending.clone());
                self.threads.iter_mut().for_each(Thread::forgive);
                self.suspend();
            }
            Fact::ThreadStarted(opening) => {
                (event.thread.0 as usize == self.threads.len()).then_some(())?;
                self.threads.push(Thread::new(opening.clone()));
            }
            Fact::UserMessage { text } => {
                thread?.hear(text.clone());
                if self.task.is_empty() {
                    self.task = excerpt(text, 200);
                }
            }
            Fact::Notice { text } => {
                let thread = thread?;
                thread.notice = None;
                thread.view.push(Turn::Notice(text.clone()));
            }
            Fact::TokensCounted { model, size, tokens } => {
                let gauge = thread?.gauge(model);
                gauge.asked = Some(*size);
                // Vendors call their count an estimate that may be off by a little.
                tokens.inspect(|&tokens| gauge.counted(*size, tokens, tokens / 50 + 64));
            }
            Fact::RequestStarted(request) => {
                thread?.attempts.started(request, event.at);
                self.budget.hold(request.hold, request.reserved_micros);
            }
            Fact::RequestFailed { model, fault } => {
                let thread = thread?;
                let request = thread.attempts.failed(fault, event.at)?;
                if fault.kind.outcome_unknown() || fault.began {
                    self.budget.doubt(request.hold);
                }
                if fault.kind == FaultKind::Overflow {
                    thread.gauge(model).overflowed(request.size, request.max_output_tokens, fault);
                }
            }
            Fact::HoldClosed { hold, kept } => *settlement = Some(self.budget.close(*hold, *kept)?),
            Fact::ReplyReceived { step, reply, withheld, bill } => {
                let thread = thread?;
                let request = thread.attempts.replied(event.at)?;
                if let Some(usage) = bill.usage {
                    let reasoned = reply.parts.iter().any(|part| matches!(part, Part::Reasoning { .. }));
                    let unseen = if reasoned { usage.output_tokens } else { 0 };
                    thread.gauge(&request.model).counted(request.size, usage.prompt_tokens(), unseen);
                    thread.cache_works |= usage.prompt_tokens() > usage.input_tokens;
                }
                thread.replied(*step, reply, withheld.as_deref());
                self.steps = *step;
                self.call_ids.extend(reply.calls().map(|call| call.id.clone()));
                *settlement = Some(self.pay(&request, bill)?);
            }
            Fact::ApprovalRequested { call, why } => {
                *thread?.step.as_mut()?.call_mut(call)?.1 = Progress::Asking(why.clone());
            }
            Fact::ApprovalDecided { call, approved, reason } => {
                let decided = if *approved { Progress::Approved } else { Progress::Denied(reason.clone()) };
                *thread?.step.as_mut()?.call_mut(call)?.1 = decided;
            }
            Fact::CallStarted { call, key, reach, spend, .. } => {
                let (call, progress) = thread?.step.as_mut()?.call_mut(call)?;
                *progress =
                    Progress::Started { reach: *reach, key: key.clone(), hold: spend.as_ref().map(|_| event.seq) };
                spend.iter().for_each(|spend| self.budget.hold(event.seq, spend.reserved_micros));
                self.doubts.started(call, key);
            }
            Fact::CallFinished { call, output } => {
                let thread = thread?;
                let (call, progress) = thread.step.as_mut()?.call_mut(call)?;
                let call = call.clone();
                if let Progress::Started { reach, key, hold } =
                    std::mem::replace(progress, Progress::Finished(output.clone()))
                {
                    if output.outcome_unknown && reach == Reach::Outside {
                        self.doubts.add(&call, key);
                    }
                    *settlement = hold.and_then(|hold| match &output.bill {
                        Some(bill) => self.budget.settle(hold, bill),
                        None => self.budget.close(hold, true),
                    });
                }
                thread.call_finished(&call, output, self.settings.limits.max_repeats);
            }
            Fact::ContextTrimmed(trim) => {
                let thread = thread?;
                let removed = thread.view.trim(*trim);
                thread.gauges.values_mut().for_each(|gauge| gauge.shrunk(removed));
            }
            Fact::SummaryReceived { text, bill } => {
                let thread = thread?;
                let request = thread.attempts.replied(event.at)?;
                thread.summaries = (thread.summaries.0 + 1, thread.summaries.1 + u32::from(text.is_none()));
                if let Some(text) = text {
                    thread.view.summarise(request.summarises?, text);
                    thread.gauges.values_mut().for_each(|gauge| gauge.shrunk(u64::MAX));
                }
                *settlement = Some(self.pay(&request, bill)?);
            }
        }
        Some(())
    }

    fn pay(&mut self, request: &Request, bill: &Bill) -> Option<Settlement> {
        self.budget.learn(self.settings.model(&request.model)?, bill);
        self.budget.settle(request.hold, bill)
    }

    /// The process that ran it is gone, and with it all that was in flight.
    fn suspend(&mut self) {
        for thread in &mut self.threads {
            let calls = thread.step.iter_mut().flat_map(|step| step.suspend());
            calls.chain(thread.attempts.suspend()).for_each(|hold| self.budget.doubt(hold));
        }
    }

    pub(crate) fn thread(&self, id: ThreadId) -> &Thread {
        &self.threads[id.0 as usize]
    }

    /// The run's name.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// The random value that only this run has. It is safe as a file name.
    pub fn nonce(&self) -> &str {
        &self.nonce
    }

    /// The folder that it works in.
    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    /// What steered it last.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What the front end stored in order to resume it.
    pub fn launch(&self) -> &Value {
        &self.launch
    }

    /// How it ended, unless it is running or crashed.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// When it started.
    pub fn started_at(&self) -> Timestamp {
        self.started_at
    }

    /// When its time is up, if it keeps running.
    pub fn deadline(&self) -> Timestamp {
        self.updated_at + Duration::from_millis(self.settings.limits.max_time_ms).saturating_sub(self.elapsed)
    }

    /// What a thread opened with, and the turns that its next request holds.
    pub fn conversation(&self, thread: ThreadId) -> Option<(&Opening, &View)> {
        self.threads.get(thread.0 as usize).map(|thread| (&*thread.opening, &thread.view))
    }

    /// The calls that wait for a person, each with its thread and the reason.
    pub fn waiting(&self) -> impl Iterator<Item = (ThreadId, &Call, &str)> {
        (0..).map(ThreadId).zip(&self.threads).flat_map(|(id, thread)| {
            thread.step.iter().flat_map(|step| step.calls()).filter_map(move |(call, progress)| match progress {
                Progress::Asking(why) => Some((id, call, why.as_str())),
                _ => None,
            })
        })
    }

    /// Whether the run has its task and exactly this many steps, all with their results: a place to fork.
    pub fn rests_at(&self, step: u32) -> bool {
        self.steps == step && !self.task.is_empty() && self.threads.iter().all(|thread| thread.step.is_none())
    }

    /// The result object.
    pub fn summary(&self) -> Summary {
        self.summary_with(self.ending.as_ref())
    }

    /// The result object, had the run ended in this way.
    pub fn summary_with(&self, ending: Option<&Ending>) -> Summary {
        let answer = ending.zip(self.threads.first()).map(|(ending, root)| match &root.answer {
            Some(answer) if ending.status == Status::Answered => answer.clone(),
            _ => root.partial_result(),
        });
        Summary {
            v: FORMAT,
            run: self.run.clone(),
            status: ending.map_or(Status::Running, |ending| ending.status),
            reason: ending.and_then(|ending| ending.reason),
            detail: ending.and_then(|ending| ending.detail.clone()),
            answer,
            steps: self.steps,
            usage: self.budget.usage,
            cost: self.budget.cost(),
            balance_micros: self.budget.balance,
            task: self.task.clone(),
            model: self.settings.models.first().map(|model| model.origin.to_string()).unwrap_or_default(),
            workspace: self.workspace.clone(),
            started_at: self.started_at,
            updated_at: self.updated_at,
        }
    }
}
