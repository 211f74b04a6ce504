//! The transition function: an input and the state give events and effects.
//!
//! [`Machine::handle`] first records what the input says, then lets every thread do what its state calls for.
//! Nothing is decided from the input alone, so a run that was folded from its journal goes on in the same way.

mod calls;
mod io;
mod requests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use io::{
    Action, Arguments, Decision, Effect, EffectId, Input, Objection, Outcome, Output, Prompt, Resume, Review, Said,
    Start,
};

use crate::recap::Recap;
use crate::state::Progress;
use crate::{Cap, Ending, Event, FORMAT, Fact, Hold, Micros, Origin, Reason, Shortfall, State, ThreadId, Timestamp};

/// How soon money that other runs hold is asked for again: at first, and at the longest.
const POLL_MS: (u64, u64) = (20, 640);

/// One run's loop. It does no I/O: the driver carries out its [`Output`] and reports back.
#[derive(Debug)]
pub struct Machine {
    state: State,
    // The rest lives only as long as this process does.
    now: Timestamp,
    output: Output,
    next_effect: u64,
    jobs: BTreeMap<EffectId, (ThreadId, Job)>,
    /// A call that writes has been reviewed, and waits for the reading calls before it.
    barriers: Vec<ThreadId>,
    claim: Option<Claim>,
    squeeze: Option<Squeeze>,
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
}

/// An effect that waits for the journal to set its money aside.
#[derive(Debug)]
struct Claim {
    event: Event,
    amount: Micros,
    job: Job,
    action: Action,
}

/// What the journal last said of a shared cap that refused a claim.
#[derive(Debug, Clone, Copy)]
struct Squeeze {
    shortfall: Shortfall,
    until: Timestamp,
    wait_ms: u64,
}

impl Machine {
    /// A machine for a new state, or for one that was folded from a journal.
    pub fn new(state: State) -> Self {
        Self {
            state,
            now: Timestamp(0),
            output: Output::default(),
            next_effect: 0,
            jobs: BTreeMap::new(),
            barriers: Vec::new(),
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
        self.output.wake = self.state.deadline();
        self.advance();
        std::mem::take(&mut self.output)
    }

    fn start(&mut self, Start { nonce, workspace, settings, launch, opening, task }: Start) {
        self.emit(ThreadId::ROOT, Fact::RunStarted { nonce, workspace, settings: Arc::new(settings), launch });
        self.emit(ThreadId::ROOT, Fact::ThreadStarted(Arc::new(opening)));
        self.hear(task);
    }

    fn resume(&mut self, Resume { workspace, settings, launch, fork, decision, message }: Resume) {
        if let Some((from, nonce)) = fork {
            self.emit(ThreadId::ROOT, Fact::RunForked { from, nonce });
        }
        self.emit(ThreadId::ROOT, Fact::RunResumed { workspace, settings: Arc::new(settings), launch });
        self.abandon_calls();
        if let Some((id, decision)) = decision {
            let thread = self.state.waiting().find(|(_, call, _)| call.id == id).map(|(thread, ..)| thread);
            thread.into_iter().for_each(|thread| self.decided(thread, id.clone(), Some(decision.clone())));
        }
        message.into_iter().for_each(|message| self.hear(message));
    }

    fn hear(&mut self, said: Said) {
        match said {
            Ok(text) => self.emit(ThreadId::ROOT, Fact::UserMessage { text }),
            Err(reason) => self.close(Ending::because(Reason::Guardrail, reason)),
        }
    }

    fn done(&mut self, id: EffectId, outcome: Outcome) {
        // An effect that was cancelled when the run ended has no job.
        let Some((thread, job)) = self.jobs.remove(&id) else { return };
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
            (Job::Run(call), Outcome::Ran { output, stop }) => self.ran(thread, call, output, stop),
            (job, outcome) => unreachable!("the driver answered {job:?} with {outcome:?}"),
        }
    }

    /// Does all that the state calls for.
    fn advance(&mut self) {
        if self.state.ending.is_some() || self.claim.is_some() {
            return;
        }
        self.close_idle_holds();
        if self.state.thread(ThreadId::ROOT).answer.is_some() {
            self.close(Ending::ANSWERED);
        }
        if self.closing.is_none() && !self.out_of_time() {
            match self.squeeze {
                Some(squeeze) if self.now < squeeze.until => self.wake_at(squeeze.until),
                _ => (0..self.state.threads.len() as u32).map(ThreadId).for_each(|thread| self.advance_thread(thread)),
            }
        }
        if let Some(ending) = self.closing.take_if(|_| self.jobs.is_empty()) {
            self.end(ending);
        } else if self.out_of_time() {
            let limit = self.state.settings.limits.max_time_ms as f64 / 1000.0;
            self.end(Ending::because(Reason::MaxTime, format!("the limit of {limit} seconds is reached")));
        }
    }

    fn advance_thread(&mut self, id: ThreadId) {
        if self.state.thread(id).step.is_some() {
            self.advance_calls(id);
        }
        let thread = self.state.thread(id);
        if thread.step.is_some() || self.jobs_of(id).next().is_some() {
            return;
        }
        if let Some(verdict) = thread.verdict.clone() {
            return self.close(verdict);
        }
        if thread.view.turns().is_empty() {
            return self.close(Ending::because(Reason::Guardrail, "the task was withheld; resume with a message"));
        }
        if let Some(notice) = thread.notice.as_deref() {
            self.emit(id, Fact::Notice { text: notice.into() });
        }
        match self.state.settings.limits.max_steps {
            limit if self.state.steps < limit => self.advance_request(id),
            limit => self.close(Ending::because(Reason::MaxSteps, format!("the limit of {limit} steps is reached"))),
        }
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

    /// Ends each hold that no effect in flight and no free replay needs.
    fn close_idle_holds(&mut self) {
        let is_needed = |id: u64| {
            self.state.threads.iter().any(|thread| {
                let by_request = thread.attempts.sent.as_ref().is_some_and(|sent| {
                    let model = self.state.settings.model(&sent.request.model);
                    sent.request.hold == id && (sent.in_flight || sent.replays(model, self.now))
                });
                let mut calls = thread.step.iter().flat_map(|step| step.calls());
                by_request || calls.any(|(_, call)| matches!(call, Progress::Started { hold, .. } if *hold == Some(id)))
            })
        };
        let idle: Vec<u64> = self.state.budget.holds.keys().copied().filter(|&id| !is_needed(id)).collect();
        idle.into_iter().for_each(|hold| self.close_hold(hold));
    }

    fn close_hold(&mut self, hold: u64) {
        if let Some(held) = self.state.budget.holds.get(&hold) {
            self.emit(ThreadId::ROOT, Fact::HoldClosed { hold, kept: held.maybe_billed });
        }
    }

    /// The money that a new hold may take, and how the run ends if that is not enough.
    fn room(&self) -> (Micros, impl Fn(Option<Micros>) -> Ending + use<>) {
        let settings = &self.state.settings;
        let own = self.state.budget.room(settings.limits.max_cost);
        let (room, reason, name, limit) = match self.squeeze.map(|squeeze| squeeze.shortfall).filter(|s| s.room < own) {
            Some(Shortfall { cap: Cap::Daily, room }) => (room, Reason::Quota, "daily cap", settings.daily_cost),
            Some(Shortfall { cap: Cap::Pool, room }) => {
                (room, Reason::MaxCost, "shared cap", settings.pool.as_ref().map(|pool| pool.limit))
            }
            None => (own, Reason::MaxCost, "limit", Some(settings.limits.max_cost)),
        };
        let ending = move |needed: Option<Micros>| {
            let needed = needed.map(|needed| format!(", and the next request may cost {needed}")).unwrap_or_default();
            Ending::because(reason, format!("{room} is left of the {name} of {}{needed}", limit.unwrap_or_default()))
        };
        (room, ending)
    }

    /// Starts an effect once the journal has set its money aside, together with the event that announces it.
    fn claim(&mut self, thread: ThreadId, fact: Fact, spend: (Origin, Option<Micros>), job: Job, action: Action) {
        let (event, settings) = (self.event(thread, fact), &self.state.settings);
        let (model, amount) = (spend.0, spend.1.unwrap_or_default());
        let (daily_cost, pool) = (settings.daily_cost, settings.pool.clone());
        let hold = Hold { id: event.seq, day: self.now.day(), model, amount, daily_cost, pool };
        self.output.claim = Some((event.clone(), hold));
        self.claim = Some(Claim { event, amount, job, action });
    }

    fn claimed(&mut self, refusal: Option<Shortfall>) {
        let Claim { event, amount, job, action } = self.claim.take().expect("the driver answered a claim twice");
        let before = self.squeeze.take();
        let Some(shortfall) = refusal else {
            self.record(&event);
            return self.effect(event.thread, job, action);
        };
        // With too little room, the thread plans again at once. Otherwise it waits for other runs' replies.
        let wait_ms = match amount <= shortfall.room && shortfall.room > Micros(0) {
            true => before.map_or(0, |before| before.wait_ms * 2).clamp(POLL_MS.0, POLL_MS.1),
            false => 0,
        };
        self.squeeze = Some(Squeeze { shortfall, until: self.now + Duration::from_millis(wait_ms), wait_ms });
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
