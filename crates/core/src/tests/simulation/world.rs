//! A driver, a journal and tools for one simulated run, and the checks on what they saw.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use super::gateway::{Body, Gateway};
use super::{Broken, Sabotage, scenario};
use crate::approval::Intent;
use crate::machine::{Action, Decision, Effect, EffectId, Input, Machine, Outcome, Output, Resume, Review, Start};
use crate::replies::{Meaning, meaning};
use crate::{
    Call, CallOutput, Cap, Day, Event, Fact, FaultKind, Flow, Hold, Micros, Origin, Reach, Settings, Shortfall, Spend,
    State, Status, ThreadId, Timestamp,
};

const MOST_INPUTS: usize = 50_000;
const RESUMES: usize = 2;
/// The first three events are one transaction, before which there is no run.
const FIRST_BOUNDARY: usize = 3;
const EMBEDDING: Micros = Micros(700);

#[derive(Clone)]
pub struct World {
    rng: Rng,
    now: Timestamp,
    /// A branch is a copy of the world that was crashed at one event boundary, and lives until its run's next end.
    is_branch: bool,
    pub branches: usize,
    inputs: usize,
    sabotage: Option<Sabotage>,
    settings: Settings,
    flow: Option<Arc<dyn Flow>>,
    gateway: Gateway,
    pub journal: Vec<Event>,
    /// The fold of the journal.
    stored: State,
    holds: HashMap<u64, (Day, Micros)>,
    /// Each day's costs and holds.
    days: BTreeMap<Day, Micros>,
    /// Each thread's request whose outcome the machine cannot know, and its key.
    unknown: HashMap<ThreadId, ((Origin, Body, u64), String)>,
    started: HashSet<String>,
    due: Vec<(Timestamp, EffectId, Outcome)>,
}

fn check(holds: bool, promise: Broken) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(promise) }
}

impl World {
    pub fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let flow = (rng.u8(..4) == 0).then(|| Arc::new(scenario::Cycle { items: rng.usize(..4) }) as Arc<dyn Flow>);
        let window = if rng.bool() { rng.u64(2000..9000) } else { u64::MAX };
        let long = rng.u8(..8) == 0;
        Self {
            settings: scenario::settings(long, &mut rng),
            gateway: Gateway { window, long, billed: Micros(0), stored: HashMap::new() },
            stored: State::new("simulated".parse().unwrap()),
            now: Timestamp(1_800_000_000_000),
            journal: Vec::new(),
            holds: HashMap::new(),
            days: BTreeMap::new(),
            unknown: HashMap::new(),
            started: HashSet::new(),
            due: Vec::new(),
            is_branch: false,
            branches: 0,
            inputs: 0,
            rng,
            sabotage,
            flow,
        }
    }

    fn is(&self, sabotage: Sabotage) -> bool {
        self.sabotage == Some(sabotage)
    }

    /// What the machine is told.
    fn settings(&self) -> Settings {
        let mut settings = self.settings.clone();
        settings.limits.max_steps += if self.is(Sabotage::ForgetTheStepLimit) { 5 } else { 0 };
        settings
    }

    pub fn start(&mut self) -> Result<(), Broken> {
        let (nonce, workspace, opening, task) = ("nonce".into(), "/".into(), scenario::opening(), Ok("Do it.".into()));
        let start = Start { nonce, workspace, settings: self.settings(), launch: Value::Null, opening, task };
        self.live(Input::Start(Box::new(start)), RESUMES)
    }

    /// Runs, and resumes after each crash and after so many ends.
    fn live(&mut self, mut first: Input, mut resumes: usize) -> Result<(), Broken> {
        loop {
            let ended = self.process(first)?;
            self.audit()?;
            if ended && (resumes == 0 || (self.is_answered() && self.rng.u8(..4) > 0)) {
                return Ok(());
            }
            resumes -= usize::from(ended);
            first = self.resume();
        }
    }

    fn is_answered(&self) -> bool {
        self.stored.ending().is_some_and(|ending| ending.status == Status::Answered)
    }

    fn resume(&mut self) -> Input {
        self.due.clear();
        self.now = self.now + Duration::from_secs([0, 5, 3600, 30 * 3600][self.rng.usize(..4)]);
        let decision = Decision { approved: self.rng.u8(..4) > 0, reason: None };
        let decision = self.stored.waiting().last().map(|(_, call, _)| (call.id.clone(), decision));
        let message = (self.is_answered() || self.rng.u8(..10) == 0).then(|| Ok("And then?".into()));
        let (workspace, settings, launch) = ("/".into(), self.settings(), Value::Null);
        Input::Resume(Box::new(Resume { workspace, settings, launch, fork: None, decision, message }))
    }

    /// Sees what would come of a crash before the next event is written.
    fn branch(&mut self) -> Result<(), Broken> {
        if self.is_branch || self.journal.len() < FIRST_BOUNDARY {
            return Ok(());
        }
        self.branches += 1;
        let mut branch = Self { is_branch: true, rng: self.rng.fork(), ..self.clone() };
        let first = branch.resume();
        branch.live(first, 0).inspect_err(|_| self.journal = branch.journal)
    }

    /// One process. Returns whether it lived to end the run.
    fn process(&mut self, mut input: Input) -> Result<bool, Broken> {
        let mut machine = Machine::new(self.stored.clone(), self.flow.clone());
        while self.inputs < MOST_INPUTS {
            self.inputs += 1;
            let Output { events, claim, effects, wake, .. } = machine.handle(self.now, input);
            let (early, effects): (Vec<_>, Vec<_>) =
                effects.into_iter().partition(|_| self.is(Sabotage::ActBeforeWriting));
            early.into_iter().try_for_each(|effect| self.perform(machine.state(), effect))?;
            let refusal = claim.as_ref().and_then(|(_, hold)| self.judge(hold));
            let claimed = claim.clone().filter(|_| refusal.is_none());
            for (event, hold) in events.into_iter().map(|event| (event, None)).chain(claimed.map(|(e, h)| (e, Some(h))))
            {
                self.branch()?;
                self.write(event, hold)?;
            }
            if machine.state().ending().is_some() {
                return check(*machine.state() == self.stored, Broken::FoldEqualsRunning).map(|()| true);
            }
            // A crash here is one between an event and its effect.
            if self.rng.u8(..200) == 0 {
                return Ok(false);
            }
            effects.into_iter().try_for_each(|effect| self.perform(machine.state(), effect))?;
            input = if claim.is_some() { Input::Claimed(refusal) } else { self.wait(wake) };
        }
        Err(Broken::EveryRunEnds)
    }

    fn wait(&mut self, wake: Timestamp) -> Input {
        if self.is(Sabotage::StopTheClock) {
            return Input::Tick;
        }
        let next =
            (0..self.due.len()).min_by_key(|&index| self.due[index].0).filter(|&index| self.due[index].0 <= wake);
        if self.rng.u8(..250) == 0 {
            return Input::Interrupt;
        }
        let Some(index) = next else {
            self.now = self.now.max(wake);
            return Input::Tick;
        };
        let (at, id, outcome) = self.due.swap_remove(index);
        self.now = self.now.max(at);
        Input::Done(id, outcome)
    }

    /// The daily cap, on which other runs' requests now and then hold all that is left.
    fn judge(&mut self, hold: &Hold) -> Option<Shortfall> {
        let room = hold.daily_cost? - self.days.get(&hold.day).copied().unwrap_or_default();
        (hold.amount > room || self.rng.u8(..5) == 0).then_some(Shortfall { cap: Cap::Daily, room })
    }

    fn write(&mut self, mut event: Event, hold: Option<Hold>) -> Result<(), Broken> {
        if let Some(Hold { id, day, amount, .. }) = hold {
            self.holds.insert(id, (day, amount));
            *self.days.entry(day).or_default() += amount;
        }
        // A reply that is seen to break off is not stored, and sending its key again is billed again.
        if matches!(&event.fact, Fact::RequestFailed { fault, .. } if fault.began) {
            self.gateway.stored.remove(&self.unknown[&event.thread].1);
        }
        match &mut event.fact {
            Fact::CallFinished { output, .. } if self.is(Sabotage::DamageAStoredResult) => {
                output.result.text = "".into()
            }
            Fact::CallFinished { .. } if self.is(Sabotage::WriteResultsTwice) => self.journal.push(event.clone()),
            Fact::RequestFailed { fault, .. } if fault.kind.outcome_unknown() || fault.kind == FaultKind::Unreached => {
            }
            // A reply or a refusal settles the outcome.
            Fact::RequestFailed { .. } | Fact::ReplyReceived { .. } | Fact::SummaryReceived { .. } => {
                self.unknown.remove(&event.thread);
            }
            _ => {}
        }
        if !self.is_branch {
            event = serde_json::from_str(&serde_json::to_string(&event).unwrap()).unwrap();
        }
        if let Some(settlement) = self.stored.apply(&event).map_err(|_| Broken::FoldEqualsRunning)? {
            let (day, held) = self.holds.remove(&settlement.hold).ok_or(Broken::FoldEqualsRunning)?;
            let cost = settlement.charge.and_then(|charge| charge.cost).unwrap_or_default();
            self.days.entry(day).and_modify(|total| *total = *total - held + cost);
        }
        self.journal.push(event);
        Ok(())
    }

    fn perform(&mut self, state: &State, Effect { id, thread, action }: Effect) -> Result<(), Broken> {
        let delay = Duration::from_millis(if action.acts() { self.rng.u64(..1500) } else { 0 });
        let outcome = match action {
            Action::Prepare(prompt) => {
                let body = Body::of(state, thread, &prompt);
                Outcome::Prepared { hash: body.hash.to_string(), size: body.bytes }
            }
            Action::Count(prompt) => Outcome::Counted(self.rng.bool().then(|| Body::of(state, thread, &prompt).tokens)),
            Action::Send { prompt, mut key, max_output_tokens } => {
                key.extend(self.is(Sabotage::SaltTheKeys).then(|| self.rng.alphabetic()));
                let (body, model) = (Body::of(state, thread, &prompt), self.settings.model(&prompt.model).unwrap());
                let request = (prompt.model, body, max_output_tokens);
                let earlier = self.unknown.get(&thread).filter(|(earlier, _)| *earlier == request);
                check(earlier.is_none_or(|(_, earlier)| *earlier == key), Broken::SameKeyWhileUnknown)?;
                let output = max_output_tokens * if self.is(Sabotage::IgnoreTheOutputLimit) { 10 } else { 1 };
                let mut outcome = self.gateway.send(model, &key, body, output, self.now, &mut self.rng);
                let reached = !matches!(&outcome, Outcome::Failed(fault) if fault.kind == FaultKind::Unreached);
                match (reached, earlier) {
                    (true, _) => drop(self.unknown.insert(thread, (request, key))),
                    (false, None) => drop(self.unknown.remove(&thread)),
                    (false, Some(_)) => {}
                }
                if let (Outcome::Failed(fault), true) = (&mut outcome, self.is(Sabotage::HideLostReplies)) {
                    (fault.kind, fault.began) = (FaultKind::Transient, false);
                }
                outcome
            }
            Action::Review(call) => Outcome::Reviewed(review(state, thread, &call)),
            Action::Ask { .. } => {
                Outcome::Decided(self.rng.bool().then(|| Decision { approved: self.rng.bool(), reason: None }))
            }
            Action::Run { call, reach, .. } => {
                check(reach == Reach::Reads || self.started.insert(call.id), Broken::NoCallStartsTwice)?;
                self.gateway.billed += if call.name == "embed" { EMBEDDING } else { Micros(0) };
                let mut output = CallOutput::error("x".repeat([1, 1, self.rng.usize(1..9000)][self.rng.usize(..3)]));
                (output.result.is_error, output.outcome_unknown) = (self.rng.u8(..3) == 0, self.rng.u8(..10) == 0);
                Outcome::Ran { output, stop: (self.rng.u8(..100) == 0).then(|| "a guardrail".into()) }
            }
        };
        self.due.push((self.now + delay, id, outcome));
        Ok(())
    }

    fn audit(&self) -> Result<(), Broken> {
        let (limits, billed, summary) = (self.settings.limits, self.gateway.billed, self.stored.summary());
        let daily = self.settings.daily_cost.unwrap_or(Micros(u64::MAX));
        check(billed <= limits.max_cost && self.days.values().all(|&day| day <= daily), Broken::SpendWithinTheCap)?;
        let reported = if self.stored.ending().is_some() { summary.cost_micros() } else { Some(billed) };
        check(billed <= self.days.values().copied().sum() && Some(billed) <= reported, Broken::CostIsNotUnderstated)?;
        check(self.stored.shared_steps <= limits.max_steps, Broken::StepsWithinTheLimit)?;

        let mut open = HashSet::new();
        for event in &self.journal {
            match &event.fact {
                Fact::ReplyReceived { reply, .. } if matches!(meaning(reply), Meaning::Calls) => {
                    reply.calls().try_for_each(|call| check(open.insert(&call.id), Broken::OneResultPerCall))?;
                }
                Fact::CallFinished { call, .. } => check(open.remove(call), Broken::OneResultPerCall)?,
                _ => {}
            }
        }
        check(summary.status != Status::Answered || open.is_empty(), Broken::OneResultPerCall)
    }
}

fn review(state: &State, thread: ThreadId, call: &Call) -> Review {
    let offered = state.conversation(thread).unwrap().0.opening.tools.iter().any(|tool| tool.name == call.name);
    let spend = Spend { model: state.settings().models[0].origin.clone(), reserved_micros: Some(EMBEDDING) };
    let intent = match call.name.as_str() {
        _ if !offered => {
            return Review::Refused(crate::machine::Objection { reason: "no such tool".into(), stops: false });
        }
        "read" => Intent::READS,
        "embed" => Intent { spend: Some(spend), ..Intent::READS },
        "delegate" => Intent { delegates: Some(Box::new(scenario::brief("A part."))), ..Intent::WRITES },
        "write" => Intent::WRITES,
        _ => Intent { reach: Reach::Outside, ..Intent::WRITES },
    };
    Review::Valid { arguments: Arc::default(), intent, asks: (call.name == "risky").then(|| "it is risky".into()) }
}
