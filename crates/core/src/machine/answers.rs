//! How a thread ends: with an answer that meets the demands on it, or with a stop.

use std::sync::Arc;

use super::{Action, Arguments, Job, Machine};
use crate::{Call, CallOutput, Conclusion, Demands, Ending, Fact, Parent, Reach, Reason, ThreadId};

impl Machine {
    pub(super) fn advance_answer(&mut self, id: ThreadId, answer: String) {
        let (demands, call) = (self.state.demands(id), format!("check_{}", self.state.next_seq));
        if self.state.thread(id).verified {
            return self.conclude(id, answer);
        }
        if let Some(objection) = demands.objection(&answer) {
            return self.emit(id, Fact::AnswerChecked { call, output: CallOutput::error(objection) });
        }
        let Some(command) = demands.verify.clone() else { return self.conclude(id, answer) };
        let arguments = Arc::new(Arguments::from_iter([("command".into(), command.clone().into())]));
        let verify = Call { id: call.clone(), name: Demands::VERIFY_TOOL.into(), ..Call::default() };
        let (key, step) = (self.call_key(&call), self.state.steps);
        self.emit(id, Fact::VerifyStarted { command });
        self.effect(
            id,
            Job::Verify(call),
            Action::Run { call: verify, arguments, key, reach: Reach::Inside, pure: false, step },
        );
    }

    fn conclude(&mut self, id: ThreadId, answer: String) {
        if id == ThreadId::ROOT {
            return self.close(Ending::ANSWERED);
        }
        let output = self.state.demands(id).output(&answer);
        self.emit(id, Fact::ThreadEnded(Conclusion { answer: answer.into(), output, reason: None }));
    }

    /// A sub-agent's own troubles are its caller's result. Any other thread's, and all that touch the whole run, end it.
    pub(super) fn stop(&mut self, id: ThreadId, ending: Ending) {
        use Reason::{BadReplies, Context, Loop, MaxSteps, Refusal};
        let thread = self.state.thread(id);
        match (&thread.brief.parent, ending.reason) {
            (Some(Parent::Call { .. }), Some(reason @ (MaxSteps | Loop | BadReplies | Refusal | Context))) => {
                let (detail, partial) = (ending.detail.unwrap_or_default(), thread.partial_result());
                let answer = format!("The sub-agent stopped ({reason}): {detail}\n{partial}").trim_end().into();
                self.emit(id, Fact::ThreadEnded(Conclusion { answer, output: None, reason: Some(reason) }));
            }
            _ => self.close(ending),
        }
    }
}
