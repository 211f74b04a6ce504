//! The state of a run: a fold over its events, and nothing else.

mod attempts;
mod calls;
mod flow;
mod fold;
mod thread;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use calls::{Doubts, Progress};
use serde_json::Value;
pub(crate) use thread::Thread;

use crate::budget::Budget;
use crate::{Brief, Call, Demands, Ending, FORMAT, RunId, Settings, Status, Summary, ThreadId, Timestamp, View};

/// All that is known of a run. Running, resuming, forking and showing it all go through [`State::apply`].
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub(crate) run: RunId,
    pub(crate) next_seq: u64,
    pub(crate) nonce: String,
    pub(crate) settings: Arc<Settings>,
    pub(crate) threads: Vec<Thread>,
    /// The threads that have not ended.
    pub(crate) open: BTreeSet<ThreadId>,
    pub(crate) flow: flow::FlowState,
    pub(crate) budget: Budget,
    pub(crate) steps: u32,
    /// The steps that count against the run's limit: all but the sub-agents'.
    pub(crate) shared_steps: u32,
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
            threads: Vec::with_capacity(1),
            budget: Budget::default(),
            open: BTreeSet::new(),
            flow: flow::FlowState::default(),
            steps: 0,
            shared_steps: 0,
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

    pub(crate) fn thread(&self, id: ThreadId) -> &Thread {
        &self.threads[id.0 as usize]
    }

    pub(crate) fn open_threads(&self) -> impl Iterator<Item = (ThreadId, &Thread)> {
        self.open.iter().map(|&id| (id, self.thread(id)))
    }

    /// The steps that a thread's limit has counted, and that limit.
    pub(crate) fn steps_of(&self, id: ThreadId) -> (u32, u32) {
        match (self.thread(id), self.settings.limits.max_steps) {
            (thread, limit) if thread.is_sub_agent() => (thread.steps, thread.brief.max_steps.unwrap_or(limit)),
            (_, limit) => (self.shared_steps, limit),
        }
    }

    /// The steps that count against the run's limit: all but the sub-agents'.
    pub fn shared_steps(&self) -> u32 {
        self.shared_steps
    }

    /// What a thread's answer must meet.
    pub fn demands(&self, id: ThreadId) -> &Demands {
        if id == ThreadId::ROOT { &self.settings.demands } else { &self.thread(id).brief.demands }
    }

    /// The run's name.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// The sequence number of its next event.
    pub fn next_seq(&self) -> u64 {
        self.next_seq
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

    /// What a thread started with, and the turns that its next request holds; `None` once it has ended.
    pub fn conversation(&self, id: ThreadId) -> Option<(&Brief, &View)> {
        self.open.contains(&id).then(|| self.thread(id)).map(|thread| (&*thread.brief, &thread.view))
    }

    /// The calls that wait for a person, each with its thread and the reason.
    pub fn waiting(&self) -> impl Iterator<Item = (ThreadId, &Call, &str)> {
        self.open_threads().flat_map(|(id, thread)| {
            thread.step.iter().flat_map(|step| step.calls()).filter_map(move |(call, progress)| match progress {
                Progress::Asking(why) => Some((id, call, why.as_str())),
                _ => None,
            })
        })
    }

    /// The steps so far, if the run has its task and no call is open but those of sub-agents: a place to fork.
    pub fn resting_step(&self) -> Option<u32> {
        let mut calls = self.open_threads().flat_map(|(_, thread)| &thread.step).flat_map(|step| step.calls());
        let at_rest = calls.all(|(_, call)| matches!(call, Progress::Finished(_) | Progress::Delegated(_)));
        (at_rest && !self.task.is_empty()).then_some(self.steps)
    }

    /// The final answer and its JSON, or else the partial result.
    fn answer(&self, status: Status) -> (String, Option<Value>) {
        let Some(root) = self.threads.first() else { return Default::default() };
        let in_flow = !self.flow.results.is_empty() || self.flow.visit.is_some();
        match &root.answer {
            _ if status == Status::Answered && in_flow => self.flow.latest.clone(),
            Some(answer) if status == Status::Answered => (answer.clone(), self.settings.demands.output(answer)),
            _ => {
                let partials = self.open_threads().map(|(_, thread)| thread.partial_result());
                let known = [self.flow.latest.0.clone()].into_iter().chain(partials).filter(|text| !text.is_empty());
                (known.collect::<Vec<_>>().join("\n\n"), None)
            }
        }
    }

    /// The result object.
    pub fn summary(&self) -> Summary {
        self.summary_with(self.ending.as_ref())
    }

    /// The result object, had the run ended in this way.
    pub fn summary_with(&self, ending: Option<&Ending>) -> Summary {
        let (answer, output) = ending.map(|ending| self.answer(ending.status)).unzip();
        Summary {
            v: FORMAT,
            run: self.run.clone(),
            status: ending.map_or(Status::Running, |ending| ending.status),
            reason: ending.and_then(|ending| ending.reason),
            detail: ending.and_then(|ending| ending.detail.clone()),
            cap: ending.and_then(|ending| ending.cap),
            answer,
            output: output.flatten(),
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
