//! A thread's way to its next reply: choose a model, prepare, plan the context, reserve, send.

use std::sync::Arc;

use super::{Action, Job, Machine, Objection, Prompt, Rest};
use crate::budget::{self, LEAST_OUTPUT};
use crate::context::{Plan, Situation};
use crate::recap::{self, Recap};
use crate::tokens::Gauge;
use crate::{
    Ending, Fact, Fault, FaultKind, ModelProfile, Origin, Reason, Reply, Reported, Request, Stop, ThreadId, Trim,
    digest, replies, retry,
};

/// Bounds on one step's tries to fit the window.
const MOST_OVERFLOWS: usize = 6;
const MOST_SUMMARIES: u32 = 12;
const MOST_DISCARDED: u32 = 2;

/// An encoded request that has no money yet.
struct Draft<'a> {
    model: &'a ModelProfile,
    recap: Option<Recap>,
    hash: String,
    size: u64,
}

impl Draft<'_> {
    fn prompt(&self) -> Prompt {
        Prompt { model: self.model.origin.clone(), aside: self.recap.as_ref().map(|recap| recap.prompt.clone()) }
    }
}

impl Machine {
    pub(super) fn advance_request(&mut self, id: ThreadId) {
        let (settings, thread, (steps, limit)) = (&self.state.settings, self.state.thread(id), self.state.steps_of(id));
        if steps >= limit {
            return self.stop(id, Ending::because(Reason::MaxSteps, format!("the limit of {limit} steps is reached")));
        }
        // The nodes of a flow share the limit, so the steps that others have under way count too.
        let rivals = self.jobs.values().filter(|(rival, job)| {
            matches!(job, Job::Prepare { .. } | Job::Count { .. } | Job::Send)
                && !self.state.thread(*rival).is_sub_agent()
        });
        if !thread.is_sub_agent() && rivals.count() >= (limit - steps) as usize {
            return;
        }
        let mut chain = thread.attempts.order(settings.chain(thread.brief.model.as_ref()));
        chain.retain(|model| !self.unfit.contains_key(&(id, model.origin.clone())));
        match retry::next(&chain, &thread.attempts.failures, settings.retry, &self.state.nonce) {
            Ok((_, moment)) if self.now < moment => self.wake_at(moment),
            Ok((model, _)) => self.prepare(id, model.origin.clone(), None),
            Err(ending) => {
                // A model was left, and only the money for it was not.
                let dear =
                    self.unfit.iter().find(|((thread, _), why)| *thread == id && why.reason == Some(Reason::MaxCost));
                let dear = dear.map(|(_, why)| why.clone()).filter(|_| ending.reason == Some(Reason::Unavailable));
                self.close(dear.unwrap_or(ending));
            }
        }
    }

    fn prepare(&mut self, id: ThreadId, model: Origin, recap: Option<Recap>) {
        let prompt = Prompt { model: model.clone(), aside: recap.as_ref().map(|recap| recap.prompt.clone()) };
        self.effect(id, Job::Prepare { model, recap }, Action::Prepare(prompt));
    }

    pub(super) fn prepared(&mut self, id: ThreadId, model: &Origin, recap: Option<Recap>, hash: String, size: u64) {
        let settings = self.state.settings.clone();
        let model = settings.model(model).expect("a prepared model is in the chain");
        let unknown = self.state.thread(id).attempts.sent.as_ref().map(|sent| sent.request.clone());
        let draft = Draft { model, recap, hash, size };

        // While an outcome is unknown, the same key and the same bytes go again.
        if let Some(request) = unknown.clone().filter(|sent| sent.model == model.origin && sent.hash == draft.hash) {
            if self.state.budget.holds.contains_key(&request.hold) {
                let send = send(draft.prompt(), &request);
                self.emit(id, Fact::RequestStarted(request));
                return self.effect(id, Job::Send, send);
            }
            return self.reserve(id, draft, request.max_output_tokens, Some(&request));
        }
        let wanted =
            match draft.recap.as_ref().map_or_else(|| self.plan(id, &draft), |r| Plan::Send(r.max_output_tokens)) {
                Plan::Send(wanted) => wanted,
                Plan::Trim(trim) => return self.emit(id, Fact::ContextTrimmed(trim)),
                Plan::Summarise(recap) => return self.prepare(id, model.origin.clone(), Some(recap)),
                Plan::Fail(window) => {
                    return self.give_up(id, &model.origin, self.too_long(id, &model.origin, Some(window)));
                }
            };
        unknown.into_iter().for_each(|lost| self.close_hold(lost.hold));
        self.reserve(id, draft, wanted, None);
    }

    fn plan(&self, id: ThreadId, draft: &Draft) -> Plan {
        let (thread, settings, (steps, limit)) = (self.state.thread(id), &self.state.settings, self.state.steps_of(id));
        let situation = Situation {
            strategy: settings.context,
            view: &thread.view,
            model: draft.model,
            gauge: thread.gauges.get(&draft.model.origin).unwrap_or(&Gauge::UNKNOWN),
            size: draft.size,
            cache_works: thread.cache_works,
            steps_taken: thread.steps,
            steps_left: limit.saturating_sub(steps),
            refused: thread.attempts.count(FaultKind::Overflow) > 0,
            may_summarise: thread.summaries.0 < MOST_SUMMARIES && thread.summaries.1 < MOST_DISCARDED,
        };
        situation.plan()
    }

    /// A fallback that is too small or too dear for this step is passed over, so that having it never ends a run.
    fn give_up(&mut self, id: ThreadId, model: &Origin, ending: Ending) {
        match self.state.settings.chain(self.state.thread(id).brief.model.as_ref()).first() {
            Some(first) if first.origin != *model => drop(self.unfit.insert((id, model.clone()), ending)),
            _ => self.stop(id, ending),
        }
    }

    fn too_long(&self, id: ThreadId, model: &Origin, window: Option<u64>) -> Ending {
        let mut failures = self.state.thread(id).attempts.failures.iter();
        let evidence = match failures.rfind(|failure| failure.fault.kind == FaultKind::Overflow) {
            Some(failure) => failure.fault.message.clone(),
            None => format!("{} tokens", window.unwrap_or_default()),
        };
        Ending::because(Reason::Context, format!("the conversation cannot fit the window of {model}: {evidence}"))
    }

    /// Sets aside the request's worst case, with a lower output limit if that is all that the money allows.
    fn reserve(&mut self, id: ThreadId, draft: Draft, wanted: u64, earlier: Option<&Request>) {
        let (budget, model, size) = (&self.state.budget, draft.model, draft.size);
        let counted = self.state.thread(id).gauges.get(&model.origin).filter(|_| draft.recap.is_none());
        let gauge = counted.unwrap_or(&Gauge::UNKNOWN);
        let (input, (room, too_little)) = (gauge.bound(size), self.room());
        let output = budget.output_within(room, model, input, wanted);

        if output != Some(wanted) && self.jobs.values().any(|(_, job)| matches!(job, Job::Send)) {
            self.resting.insert(id, Rest::Money);
            return;
        }
        // A real count is worth its round trip when it could raise the output limit by a tenth.
        if output != Some(wanted) && draft.recap.is_none() && gauge.asked != Some(size) {
            let least_input = input.saturating_sub(gauge.uncounted(size) / 4 * 3);
            if budget.output_within(room, model, least_input, wanted) > output.map(|output| output + output / 10) {
                return self.effect(
                    id,
                    Job::Count { model: model.origin.clone(), size },
                    Action::Count(draft.prompt()),
                );
            }
        }
        let Some(max_output_tokens) = output else {
            let ending = too_little(budget.worst_case(model, input, wanted.min(LEAST_OUTPUT)));
            return self.give_up(id, &model.origin, ending);
        };

        let key = match earlier.filter(|earlier| earlier.max_output_tokens == max_output_tokens) {
            Some(earlier) => earlier.key.clone(),
            None => {
                // The sequence number tells one attempt from the next.
                let place = format!("{} {} {} {max_output_tokens}", id.0, self.state.steps, self.state.next_seq);
                digest::key(&[&self.state.nonce, &place, &draft.hash])
            }
        };
        let prompt = draft.prompt();
        let request = Request {
            model: model.origin.clone(),
            key,
            hash: draft.hash,
            size,
            max_output_tokens,
            hold: self.state.next_seq,
            reserved_micros: budget.worst_case(model, input, max_output_tokens),
            summarises: draft.recap.map(|recap| recap.covered),
        };
        let (spend, action) = ((model.origin.clone(), request.reserved_micros), send(prompt, &request));
        self.claim(id, Fact::RequestStarted(request), spend, Job::Send, action);
    }

    fn request_in_flight(&self, id: ThreadId) -> &Request {
        &self.state.thread(id).attempts.sent.as_ref().expect("a send follows its event").request
    }

    pub(super) fn replied(&mut self, id: ThreadId, mut reply: Reply, reported: Reported, objection: Option<Objection>) {
        let request = self.request_in_flight(id);
        let model = self.state.settings.model(&request.model).expect("a model that was asked is in the chain");
        let bill = budget::bill(model, reported, self.state.budget.holds[&request.hold]);
        if let Some(covered) = request.summarises {
            let (turns, text) = (&self.state.thread(id).view.turns()[..covered], reply.text());
            let usable = reply.stop == Stop::End && recap::shrinks(turns, &text);
            return self.emit(id, Fact::SummaryReceived { text: usable.then(|| text.into()), bill });
        }
        self.unfit.retain(|(thread, _), _| *thread != id);
        let step = self.state.steps + 1;
        replies::name_calls(&mut reply, step, &self.state.call_ids);
        reply.parts.shrink_to_fit();
        let withheld = objection.map(|objection| self.heed(objection));
        self.emit(id, Fact::ReplyReceived { step, reply: Arc::new(reply), withheld, bill });
    }

    pub(super) fn failed(&mut self, id: ThreadId, mut fault: Fault) {
        let model = self.request_in_flight(id).model.clone();
        let stale = fault.kind == FaultKind::StaleReasoning;
        let curable = stale && self.state.thread(id).view.has_reasoning();
        if stale && !curable {
            fault.kind = FaultKind::Fatal;
        }
        self.emit(id, Fact::RequestFailed { model: model.clone(), fault });
        if curable {
            self.emit(id, Fact::ContextTrimmed(Trim { turns: 0, clip_bytes: None }));
        }
        if self.state.thread(id).attempts.count(FaultKind::Overflow) >= MOST_OVERFLOWS {
            self.give_up(id, &model, self.too_long(id, &model, None));
        }
    }

    /// Stops the run if a guardrail says so, and returns what the model is told.
    pub(super) fn heed(&mut self, objection: Objection) -> String {
        if objection.stops {
            self.close(Ending::because(Reason::Guardrail, objection.reason.clone()));
        }
        objection.reason
    }
}

fn send(prompt: Prompt, request: &Request) -> Action {
    Action::Send { prompt, key: request.key.clone(), max_output_tokens: request.max_output_tokens }
}
