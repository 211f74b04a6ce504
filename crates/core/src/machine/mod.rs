//! The transition function: an input and the state give events and effects.
//!
//! [`Machine::handle`] first records what the input says, then lets every thread do what its state calls for.
//! Nothing is decided from the input alone, so a run that was folded from its journal goes on in the same way.

mod answers;
mod calls;
mod holds;
mod io;
mod requests;
mod threads;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use io::{
    Action, Arguments, Decision, Effect, EffectId, Input, Objection, Outcome, Output, Prompt, Resume, Review, Said,
    Start,
};

use crate::recap::Recap;
use crate::{Brief, Ending, Event, FORMAT, Fact, Flow, Origin, Reason, State, ThreadId, Timestamp};

const NEVER: Timestamp = Timestamp(u64::MAX);

/// One run's loop. It does no I/O: the driver carries out its [`Output`] and reports back.
#[derive(Debug)]
pub struct Machine {
    state: State,
    // The rest lives only as long as this process does.
    now: Timestamp,
    output: Output,
    next_effect: u64,
    jobs: BTreeMap<EffectId, (ThreadId, Job)>,
    resting: BTreeMap<ThreadId, Rest>,
    /// Fallbacks that cannot take a thread's current step, and why.
    unfit: BTreeMap<(ThreadId, Origin), Ending>,
    claim: Option<holds::Claim>,
    squeeze: Option<holds::Squeeze>,
    flow: Option<Arc<dyn Flow>>,
    /// The briefs of the flow's current visit.
    visit: Vec<Brief>,
    /// Nothing new starts, and the run ends in this way once its effects are done.
    closing: Option<Ending>,
}

/// An effect under way, with what is needed to make sense of its outcome.
#[derive(Debug)]
enum Job {
    Prepare { model: Origin, recap: Option<Recap> },
    Count { model: Origin, size: u64 },
    Send,
    Review(String),
    Ask(String),
    Run(String),
    Verify(String),
}

/// Why a thread does nothing for now.
#[derive(Debug, PartialEq, Eq)]
enum Rest {
    /// Its next call must wait for the ones that are running.
    Calls,
    /// Other threads' requests hold money that it needs.
    Money,
    /// No one is there to decide its call. The run parks in this way once no other thread can go on.
    Approval(String),
}

impl Machine {
    /// A machine for a new state, or for one that was folded from a journal. A run that has a flow always has it.
    pub fn new(state: State, flow: Option<Arc<dyn Flow>>) -> Self {
        Self {
            state,
            now: Timestamp(0),
            output: Output::default(),
            next_effect: 0,
            jobs: BTreeMap::new(),
            resting: BTreeMap::new(),
            unfit: BTreeMap::new(),
            flow,
            visit: Vec::new(),
            claim: None,
            squeeze: None,
            closing: None,
        }
    }

    /// The run, with every event that has been put out.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Takes one input, and returns all that there is to do.
    pub fn handle(&mut self, now: Timestamp, input: Input) -> Output {
        self.now = now;
        match input {
            Input::Start(start) => self.start(*start),
            Input::Resume(resume) => self.resume(*resume),
            Input::Done(id, outcome) => self.done(id, outcome),
            Input::Claimed(shortfall) => self.claimed(shortfall),
            Input::Interrupt => self.end(Ending::because(Reason::Signal, "a signal arrived")),
            Input::Tick => {}
        }
        self.output.wake = NEVER;
        self.advance();
        self.wake_at(self.state.deadline());
        std::mem::take(&mut self.output)
    }

    fn start(&mut self, Start { nonce, workspace, settings, launch, opening, task }: Start) {
        let instruction = settings.demands.instruction();
        self.emit(ThreadId::ROOT, Fact::RunStarted { nonce, workspace, settings: Arc::new(settings), launch });
        self.open_thread(Brief { opening, ..Brief::default() }, instruction);
        self.hear(task);
    }

    fn resume(&mut self, Resume { workspace, settings, launch, fork, decision, message }: Resume) {
        let interrupted = self.state.ending().is_some_and(|ending| ending.reason == Some(Reason::Signal));
        if let Some((from, nonce)) = fork {
            self.emit(ThreadId::ROOT, Fact::RunForked { from, nonce });
        }
        self.emit(ThreadId::ROOT, Fact::RunResumed { workspace, settings: Arc::new(settings), launch });
        self.abandon_calls();
        if interrupted && message.is_some() {
            self.skip_pending_calls();
        }
        if let Some((id, decision)) = decision {
            let thread = self.state.waiting().find(|(_, call, _)| call.id == id).map(|(thread, ..)| thread);
            thread.into_iter().for_each(|thread| self.decided(thread, id.clone(), Some(decision.clone())));
        }
        message.into_iter().for_each(|message| self.hear(message));
    }

    /// In the middle of a flow, the user speaks to the node that is at work.
    fn hear(&mut self, said: Said) {
        let text = match said {
            Ok(text) => text,
            Err(reason) => return self.close(Ending::because(Reason::Guardrail, reason)),
        };
        let nodes = self.state.open_threads().filter(|(id, thread)| *id != ThreadId::ROOT && !thread.is_sub_agent());
        let mut listeners: Vec<ThreadId> = nodes.map(|(id, _)| id).collect();
        if listeners.is_empty() && self.state.flow.visit.is_none() {
            listeners.push(ThreadId::ROOT);
        }
        listeners.into_iter().for_each(|id| self.emit(id, Fact::UserMessage { text: text.clone() }));
    }

    fn done(&mut self, id: EffectId, outcome: Outcome) {
        // An effect that was cancelled when the run ended has no job.
        let Some((thread, job)) = self.jobs.remove(&id) else { return };
        if matches!(job, Job::Send) {
            self.resting.retain(|_, rest| *rest != Rest::Money);
        }
        match (job, outcome) {
            (Job::Prepare { .. } | Job::Review(_), _) if self.closing.is_some() || self.out_of_time() => {}
            (Job::Prepare { model, recap }, Outcome::Prepared { hash, size }) => {
                self.prepared(thread, &model, recap, hash, size);
            }
            (Job::Count { model, size }, Outcome::Counted(tokens)) => {
                self.emit(thread, Fact::TokensCounted { model, size, tokens });
            }
            (Job::Send, Outcome::Replied { reply, reported, objection }) => {
                self.replied(thread, *reply, reported, objection);
            }
            (Job::Send, Outcome::Failed(fault)) => self.failed(thread, fault),
            (Job::Review(call), Outcome::Reviewed(review)) => self.reviewed(thread, call, review),
            (Job::Ask(call), Outcome::Decided(decision)) => self.decided(thread, call, decision),
            (Job::Run(call), Outcome::Ran { output, stop }) => {
                self.ran(thread, Fact::CallFinished { call, output }, stop)
            }
            (Job::Verify(call), Outcome::Ran { output, stop }) => {
                self.ran(thread, Fact::AnswerChecked { call, output }, stop)
            }
            (job, outcome) => unreachable!("the driver answered {job:?} with {outcome:?}"),
        }
    }

    /// Does all that the state calls for.
    fn advance(&mut self) {
        if self.state.ending.is_some() || self.claim.is_some() {
            return;
        }
        // What one thread does may let another go on, so they take turns until nothing more happens.
        let mut seen = None;
        while seen.replace(self.state.next_seq) != Some(self.state.next_seq) {
            self.close_idle_holds();
            for id in self.state.open.clone() {
                if self.closing.is_none() {
                    self.advance_thread(id);
                }
            }
        }
        let is_stuck = self.jobs.is_empty() && self.output.wake == NEVER;
        let waiting = self.resting.values().filter_map(|rest| match rest {
            Rest::Approval(call) => Some(call.as_str()),
            Rest::Calls | Rest::Money => None,
        });
        if let Some(ending) = self.closing.take_if(|_| self.jobs.is_empty()) {
            self.end(ending);
        } else if self.out_of_time() {
            let limit = self.state.settings.limits.max_time_ms as f64 / 1000.0;
            let cause = if self.squeeze.is_some() { ", while other runs held the money of a shared cap" } else { "" };
            self.end(Ending::because(Reason::MaxTime, format!("the limit of {limit} seconds is reached{cause}")));
        } else if is_stuck && waiting.clone().next().is_some() {
            self.end(Ending::because(Reason::Approval, waiting.collect::<Vec<_>>().join("\n")));
        }
    }

    fn advance_thread(&mut self, id: ThreadId) {
        let (thread, is_busy) = (self.state.thread(id), self.jobs_of(id).next().is_some());
        // An answer that is paid for counts, even if it arrives at the last moment.
        if let Some(answer) = thread.answer.clone().filter(|_| !is_busy) {
            return self.advance_answer(id, answer);
        }
        if self.out_of_time() {
            return;
        }
        if let Some(until) = self.squeeze.map(|squeeze| squeeze.until).filter(|&until| self.now < until) {
            return self.wake_at(until);
        }
        if thread.step.is_some() {
            return self.advance_calls(id);
        }
        if is_busy || self.resting.contains_key(&id) {
            return;
        }
        if let Some(verdict) = thread.verdict.clone() {
            return self.stop(id, verdict);
        }
        if thread.view.turns().is_empty() {
            return self.close(Ending::because(Reason::Guardrail, "the task was withheld; resume with a message"));
        }
        if let Some(flow) = self.flow.clone().filter(|_| id == ThreadId::ROOT) {
            return self.advance_flow(&*flow);
        }
        if let Some(notice) = thread.notice.as_deref() {
            self.emit(id, Fact::Notice { text: notice.into() });
        }
        self.advance_request(id);
    }

    fn out_of_time(&self) -> bool {
        self.now >= self.state.deadline()
    }

    /// Ends the run once its effects are done. The first reason stands.
    fn close(&mut self, ending: Ending) {
        self.closing.get_or_insert(ending);
    }

    /// Ends the run now, whatever is under way.
    fn end(&mut self, ending: Ending) {
        if self.state.ending.is_none() {
            self.jobs.clear();
            self.abandon_calls();
            self.emit(ThreadId::ROOT, Fact::RunEnded(ending));
        }
    }

    fn jobs_of(&self, thread: ThreadId) -> impl Iterator<Item = &Job> {
        self.jobs.values().filter(move |(owner, _)| *owner == thread).map(|(_, job)| job)
    }

    fn wake_at(&mut self, moment: Timestamp) {
        self.output.wake = self.output.wake.min(moment);
    }

    fn effect(&mut self, thread: ThreadId, job: Job, action: Action) {
        let id = EffectId(self.next_effect);
        self.next_effect += 1;
        self.jobs.insert(id, (thread, job));
        self.output.effects.push(Effect { id, thread, action });
    }

    fn event(&self, thread: ThreadId, fact: Fact) -> Event {
        Event { v: FORMAT, run: self.state.run.clone(), seq: self.state.next_seq, thread, at: self.now, fact }
    }

    fn emit(&mut self, thread: ThreadId, fact: Fact) {
        let event = self.event(thread, fact);
        self.record(&event);
        self.output.events.push(event);
    }

    fn record(&mut self, event: &Event) {
        let settlement = self.state.apply(event).expect("the machine's own events fit its state");
        self.output.settlements.extend(settlement);
    }
}
