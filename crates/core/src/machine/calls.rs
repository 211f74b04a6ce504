//! The calls of one reply: review, approval and start, in order, each with exactly one result.

use super::{Action, Decision, Job, Machine, Rest, Review};
use crate::budget::affordable;
use crate::state::Progress;
use crate::text::excerpt;
use crate::{Call, CallOutput, Ending, Fact, Reach, Reason, ThreadId, digest};

const MOST_AT_ONCE: usize = 16;
const OUTCOME_UNKNOWN: &str = "Outcome unknown: the run was interrupted after this call had started. \
    It may or may not have had its effect, and it was not run again. Check before you repeat it.";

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

    /// The result of a call that needs nothing more from outside.
    fn settled(&self, progress: &Progress) -> Option<CallOutput> {
        match progress {
            Progress::Denied(reason) => {
                let reason = reason.as_deref().map(|reason| format!(" Their reason: {reason}")).unwrap_or_default();
                Some(CallOutput::error(format!("The user denied this call.{reason}")))
            }
            Progress::Delegated(child) => self.state.thread(*child).conclusion.as_ref().map(|conclusion| {
                let mut output = CallOutput::error(conclusion.answer.clone());
                output.result.is_error = conclusion.reason.is_some();
                output
            }),
            _ => None,
        }
    }

    /// Takes the next call in hand, unless it would overtake one that writes.
    pub(super) fn advance_calls(&mut self, id: ThreadId) {
        let settled = self.calls(id).find_map(|(call, progress)| Some((call.id.clone(), self.settled(progress)?)));
        if let Some((call, output)) = settled {
            return self.emit(id, Fact::CallFinished { call, output });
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
            return self.effect(thread, Job::Ask(id), Action::Ask { call, why });
        }

        if let Some(brief) = intent.delegates {
            return self.delegate(thread, &call, *brief);
        }

        let (key, step) =
            (self.state.doubts.key(&call).map_or_else(|| self.call_key(&id), Into::into), self.state.steps);
        let (reach, sandbox, spend) = (intent.reach, intent.sandbox, intent.spend);
        let action = Action::Run { call, arguments, key: key.clone(), reach, step };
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

    /// Gives a result to each call with side effects that started and will never report. None of them starts again.
    pub(super) fn abandon_calls(&mut self) {
        for thread in self.state.open.clone() {
            let abandoned: Vec<String> = self
                .calls(thread)
                .filter(|(_, progress)| matches!(progress, Progress::Started { reach, .. } if *reach != Reach::Reads))
                .map(|(call, _)| call.id.clone())
                .collect();
            for call in abandoned {
                let output = CallOutput { outcome_unknown: true, ..CallOutput::error(OUTCOME_UNKNOWN) };
                self.emit(thread, Fact::CallFinished { call, output });
            }
        }
    }
}
