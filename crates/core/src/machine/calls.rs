//! The calls of one reply: review, approval and start, in order, each with exactly one result.

use super::{Action, Decision, Job, Machine, Review};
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

    /// Takes the next call in hand, unless it would overtake one that writes.
    pub(super) fn advance_calls(&mut self, id: ThreadId) {
        let running = self.jobs_of(id).count();
        self.barriers.retain(|&thread| thread != id || running > 0);
        let writing =
            self.calls(id).any(|(_, call)| matches!(call, Progress::Started { reach, .. } if *reach != Reach::Reads));
        let deciding = self.jobs_of(id).any(|job| !matches!(job, Job::Run(_)));
        if writing || deciding || running >= MOST_AT_ONCE || self.barriers.contains(&id) {
            return;
        }
        let next = self.calls(id).find(|(_, call)| !matches!(call, Progress::Started { .. } | Progress::Finished(_)));
        match next.map(|(call, progress)| (call.clone(), progress)) {
            Some((call, Progress::Denied(reason))) => {
                let reason = reason.as_deref().map(|reason| format!(" Their reason: {reason}")).unwrap_or_default();
                let output = CallOutput::error(format!("The user denied this call.{reason}"));
                self.emit(id, Fact::CallFinished { call: call.id, output });
                self.advance_calls(id);
            }
            // Each call is reviewed only when its turn has come, since those before it may change what it would do.
            Some((call, _)) => self.effect(id, Job::Review(call.id.clone()), Action::Review(call)),
            None => {}
        }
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
        if (intent.reach != Reach::Reads || asks.is_some()) && self.jobs_of(thread).next().is_some() {
            return self.barriers.push(thread);
        }
        let call = call.clone();
        if let Some(why) = asks {
            if *progress != Progress::Asking(why.clone()) {
                self.emit(thread, Fact::ApprovalRequested { call: id.clone(), why: why.clone() });
            }
            return self.effect(thread, Job::Ask(id), Action::Ask { call, why });
        }

        let key = self.state.doubts.key(&call).map_or_else(|| digest::key(&[&self.state.nonce, &id]), Into::into);
        let step = self.state.thread(thread).step.as_ref().map_or(0, |step| step.number);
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
            self.close(Ending::because(Reason::Approval, format!("{} {arguments} ({id}) asks: {why}", call.name)));
        }
    }

    pub(super) fn ran(&mut self, thread: ThreadId, call: String, output: CallOutput, stop: Option<String>) {
        stop.into_iter().for_each(|reason| self.close(Ending::because(Reason::Guardrail, reason)));
        self.emit(thread, Fact::CallFinished { call, output });
    }

    /// Gives a result to each call with side effects that started and will never report. None of them starts again.
    pub(super) fn abandon_calls(&mut self) {
        for thread in (0..self.state.threads.len() as u32).map(ThreadId) {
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
