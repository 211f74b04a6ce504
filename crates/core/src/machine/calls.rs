//! The calls of one reply: review, approval and start, in order, each with exactly one result.

use std::sync::Arc;

use serde_json::Value;

use super::{Action, Decision, Job, Machine, Rest, Review};
use crate::budget::affordable;
use crate::state::Progress;
use crate::text::excerpt;
use crate::{Call, CallOutput, Ending, Fact, Reach, Reason, ThreadId, digest};

const MOST_AT_ONCE: usize = 16;
const OUTCOME_UNKNOWN: &str = "Outcome unknown: the run was interrupted after this call had started. \
    It may or may not have had its effect, and it was not run again. Check before you repeat it.";
const SKIPPED: &str = "Not run: the user interrupted the run, and has sent a new message.";

impl Machine {
    fn calls(&self, id: ThreadId) -> impl Iterator<Item = (&Call, &Progress)> {
        self.state.thread(id).step.iter().flat_map(|step| step.calls())
    }

    fn call(&self, thread: ThreadId, id: &str) -> (&Call, &Progress) {
        self.calls(thread).find(|(call, _)| call.id == id).expect("a call with a job is open")
    }

    /// The calls that are under way: whether each is delegated, or else what it can change.
    fn running(&self, id: ThreadId) -> impl Iterator<Item = Option<Reach>> {
        self.calls(id).filter_map(|(_, progress)| match progress {
            Progress::Started { reach, .. } => Some(Some(*reach)),
            Progress::Delegated(_) => Some(None),
            _ => None,
        })
    }

    /// A sub-agent's end goes back through the tool that started it, to be screened and cut like any result.
    fn relay_conclusions(&mut self, id: ThreadId) {
        let relayed = |call: &Call| self.jobs_of(id).any(|job| matches!(job, Job::Run(id) if *id == call.id));
        let ended = self.calls(id).filter_map(|(call, progress)| match progress {
            Progress::Delegated(child) => Some((call, self.state.thread(*child).conclusion.as_ref()?)),
            _ => None,
        });
        let relays = ended.filter(|(call, _)| !relayed(call)).map(|(call, conclusion)| {
            let Ok(Value::Object(arguments)) = serde_json::to_value(conclusion) else { unreachable!("it is a struct") };
            let (call, arguments, step) = (call.clone(), Arc::new(arguments), self.state.steps);
            (
                Job::Run(call.id.clone()),
                Action::Run { call, arguments, key: String::new(), reach: Reach::Reads, pure: false, step },
            )
        });
        relays.collect::<Vec<_>>().into_iter().for_each(|(job, action)| self.effect(id, job, action));
    }

    /// Takes the next call in hand, unless it would overtake one that writes.
    pub(super) fn advance_calls(&mut self, id: ThreadId) {
        self.relay_conclusions(id);
        let denial = |progress: &Progress| match progress {
            Progress::Denied(None) => Some(CallOutput::error("The user denied this call.")),
            Progress::Denied(Some(reason)) => Some(CallOutput::error(format!("The user denied this call: {reason}"))),
            _ => None,
        };
        if self.finish_calls(id, denial) {
            return;
        }
        let running = self.running(id).count();
        if running == 0 && self.resting.get(&id) == Some(&Rest::Calls) {
            self.resting.remove(&id);
        }
        let writing = self.running(id).flatten().any(|reach| reach != Reach::Reads);
        let deciding = self.jobs_of(id).any(|job| !matches!(job, Job::Run(_)));
        if writing || deciding || running >= MOST_AT_ONCE || self.resting.contains_key(&id) {
            return;
        }
        // Each call is reviewed only when its turn has come, since those before it may change what it would do.
        let is_due =
            |progress: &Progress| matches!(progress, Progress::Pending | Progress::Asking(_) | Progress::Approved);
        let next = self.calls(id).find(|(_, progress)| is_due(progress)).map(|(call, _)| call.clone());
        next.into_iter().for_each(|call| self.effect(id, Job::Review(call.id.clone()), Action::Review(call)));
    }

    pub(super) fn call_key(&self, call: &str) -> String {
        digest::key(&[&self.state.nonce, call])
    }

    pub(super) fn reviewed(&mut self, thread: ThreadId, id: String, review: Review) {
        let (arguments, intent, asks) = match review {
            Review::Valid { arguments, intent, asks } => (arguments, intent, asks),
            Review::Refused(objection) => {
                let output = CallOutput::error(self.heed(objection));
                return self.emit(thread, Fact::CallFinished { call: id, output });
            }
        };
        let (call, progress) = self.call(thread, &id);
        let doubt =
            self.state.doubts.asks(call).then(|| format!("an earlier call to `{}` has an unknown outcome", call.name));
        let asks = doubt.or(asks).filter(|_| *progress != Progress::Approved);
        // Reading calls run side by side, and so do sub-agents. Any other call runs alone.
        let kind = intent.delegates.is_none().then_some(intent.reach);
        let is_sociable = asks.is_none() && kind.is_none_or(|reach| reach == Reach::Reads);
        if self.running(thread).any(|other| !is_sociable || other != kind) {
            self.resting.insert(thread, Rest::Calls);
            return;
        }
        let call = call.clone();
        if let Some(why) = asks {
            if *progress != Progress::Asking(why.clone()) {
                self.emit(thread, Fact::ApprovalRequested { call: id.clone(), why: why.clone() });
            }
            return self.effect(thread, Job::Ask(id), Action::Ask { call, arguments, why });
        }

        if let Some(brief) = intent.delegates {
            return self.delegate(thread, &call, *brief);
        }

        let (key, step) =
            (self.state.doubts.key(&call).map_or_else(|| self.call_key(&id), Into::into), self.state.steps);
        let (reach, sandbox, spend) = (intent.reach, intent.sandbox, intent.spend);
        let action = Action::Run { call, arguments, key: key.clone(), reach, pure: intent.pure, step };
        let started = Fact::CallStarted { call: id.clone(), key, reach, sandbox, spend: spend.clone() };
        let Some(spend) = spend else {
            self.emit(thread, started);
            return self.effect(thread, Job::Run(id), action);
        };
        match self.room() {
            (room, _) if affordable(spend.reserved_micros, room) => {
                self.claim(thread, started, (spend.model, spend.reserved_micros), Job::Run(id), action);
            }
            (_, too_little) => self.close(too_little(spend.reserved_micros)),
        }
    }

    pub(super) fn decided(&mut self, thread: ThreadId, id: String, decision: Option<Decision>) {
        if let Some(Decision { approved, reason }) = decision {
            return self.emit(thread, Fact::ApprovalDecided { call: id, approved, reason });
        }
        if let (call, Progress::Asking(why)) = self.call(thread, &id) {
            let arguments = excerpt(&call.arguments, 500);
            self.resting.insert(thread, Rest::Approval(format!("{} {arguments} ({id}) asks: {why}", call.name)));
        }
    }

    pub(super) fn ran(&mut self, thread: ThreadId, result: Fact, stop: Option<String>) {
        stop.into_iter().for_each(|reason| self.close(Ending::because(Reason::Guardrail, reason)));
        self.emit(thread, result);
    }

    /// Gives each call the result that `output` has for it, if any. Returns whether any had one.
    fn finish_calls(&mut self, id: ThreadId, output: impl Fn(&Progress) -> Option<CallOutput>) -> bool {
        let results = self.calls(id).filter_map(|(call, progress)| Some((call.id.clone(), output(progress)?)));
        let results: Vec<_> = results.collect();
        let any = !results.is_empty();
        results.into_iter().for_each(|(call, output)| self.emit(id, Fact::CallFinished { call, output }));
        any
    }

    /// Gives a result to each call with side effects that started and will never report. None of them starts again.
    pub(super) fn abandon_calls(&mut self) {
        for id in self.state.open.clone() {
            self.finish_calls(id, |progress| {
                let started = matches!(progress, Progress::Started { reach, .. } if *reach != Reach::Reads);
                started.then(|| CallOutput { outcome_unknown: true, ..CallOutput::error(OUTCOME_UNKNOWN) })
            });
        }
    }

    /// Someone who interrupts a run in order to say something wants it heard before anything more is done.
    pub(super) fn skip_pending_calls(&mut self) {
        for id in self.state.open.clone() {
            self.finish_calls(id, |progress| (*progress == Progress::Pending).then(|| CallOutput::error(SKIPPED)));
        }
    }
}
