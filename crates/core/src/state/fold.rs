//! What each event does to the state.

use std::sync::Arc;

use super::{OutOfPlace, Progress, State, Thread};
use crate::text::excerpt;
use crate::{
    Bill, Brief, Conclusion, Event, Fact, FaultKind, Parent, Part, Reach, Request, Settlement, ThreadId, Turn,
};

impl State {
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
                if settings.demands != self.settings.demands {
                    let root = thread?;
                    (root.verified, root.notice) = (false, settings.demands.instruction().or(root.notice.take()));
                }
                (self.workspace, self.ending) = (workspace.clone(), None);
                self.suspend();
                if self.settings.models.first().map(|old| &old.origin) != settings.models.first().map(|new| &new.origin)
                {
                    self.threads.iter_mut().for_each(|thread| thread.attempts.switch_model());
                }
                (self.settings, self.launch) = (settings.clone(), launch.clone());
            }
            Fact::RunForked { nonce, .. } => {
                (self.nonce, self.started_at) = (nonce.clone(), event.at);
                (self.budget, self.elapsed) = Default::default();
                for thread in &mut self.threads {
                    thread.forgive();
                    thread.attempts = Default::default();
                }
            }
            Fact::RunEnded(ending) => {
                self.ending = Some(ending.clone());
                self.threads.iter_mut().for_each(Thread::forgive);
                self.suspend();
            }
            Fact::ThreadStarted(brief) => self.start_thread(event.thread, brief)?,
            Fact::ThreadEnded(conclusion) => self.end_thread(event.thread, conclusion)?,
            Fact::NodeEntered { node, items } => self.flow.enter(node, *items),
            Fact::VerifyStarted { .. } => {}
            Fact::AnswerChecked { output, .. } => thread?.answer_checked(&output.result),
            Fact::UserMessage { text } => {
                thread?.hear(text.clone());
                if event.thread == ThreadId::ROOT {
                    self.flow.hear(text);
                }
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
                let (request, maybe_billed) = thread.attempts.failed(fault, event.at)?;
                if maybe_billed {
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
                thread.replied(reply, withheld.as_deref());
                self.shared_steps += u32::from(!thread.is_sub_agent());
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

    fn start_thread(&mut self, id: ThreadId, brief: &Arc<Brief>) -> Option<()> {
        (id.0 as usize == self.threads.len()).then_some(())?;
        let mut depth = 0;
        match &brief.parent {
            Some(Parent::Call { thread, call }) => {
                let caller = self.threads.get_mut(thread.0 as usize)?;
                *caller.step.as_mut()?.call_mut(call)?.1 = Progress::Delegated(id);
                depth = caller.depth + 1;
            }
            Some(Parent::Node { .. }) => drop(self.flow.visit.as_mut()?.threads.insert(id, None)),
            None => {}
        }
        self.threads.push(Thread::new(brief.clone(), depth));
        self.open.insert(id);
        Some(())
    }

    /// Of a thread that has ended, only what its caller needs stays in memory.
    fn end_thread(&mut self, id: ThreadId, conclusion: &Conclusion) -> Option<()> {
        (id != ThreadId::ROOT && self.open.remove(&id)).then_some(())?;
        let slot = &mut self.threads[id.0 as usize];
        match std::mem::take(slot).is_sub_agent() {
            true => slot.conclusion = Some(conclusion.clone()),
            false => self.flow.thread_ended(id, conclusion)?,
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
}
