//! Sorts a run's events into threads, steps and calls.

use std::sync::Arc;
use std::time::Duration;

use detent_core::{
    Bill, Brief, Call, CallOutput, Conclusion, Event, Fact, Origin, Parent, Reply, Status, Text, Timestamp,
};

use crate::wording;

/// A run as people read it: each result beside its call, and each thread under what started it.
#[derive(Debug, Default)]
pub struct Transcript {
    /// By their ids. A thread comes after the one that started it.
    pub(crate) threads: Vec<Thread>,
    /// Time spent running.
    pub(crate) elapsed: Duration,
    /// The events before this one were copied from another run.
    pub(crate) forked_at: u64,
    first_model: Option<Origin>,
    latest: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct Thread {
    pub brief: Arc<Brief>,
    pub entries: Vec<Entry>,
    pub conclusion: Option<Conclusion>,
    /// The place of its latest step among the entries.
    latest_step: usize,
    asked_at: Timestamp,
    /// Since its latest step.
    failures: usize,
    trimmed: bool,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub seq: u64,
    pub at: Timestamp,
    pub what: What,
}

#[derive(Debug)]
pub(crate) enum What {
    User(Text),
    Step(Step),
    Note(Note),
    /// The thread of a flow's node.
    Node(usize),
}

/// Something that happened between steps.
#[derive(Debug)]
pub(crate) struct Note {
    pub label: &'static str,
    pub text: Text,
    pub is_trouble: bool,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub number: u32,
    pub reply: Arc<Reply>,
    pub withheld: Option<String>,
    pub bill: Bill,
    pub took: Duration,
    /// The requests that failed before this reply came.
    pub failures: usize,
    pub is_fallback: bool,
    /// The view was trimmed or summarised just before it.
    pub trimmed: bool,
    pub calls: Vec<Action>,
}

/// A call and what became of it.
#[derive(Debug, Default)]
pub(crate) struct Action {
    pub call: Call,
    pub asked: Option<String>,
    pub approved: Option<bool>,
    pub output: Option<CallOutput>,
    pub took: Option<Duration>,
    /// The sub-agent that it started.
    pub thread: Option<usize>,
    started: Option<Timestamp>,
}

impl Transcript {
    /// Takes in the next event. One that speaks of a thread or a call that is not there is left out.
    pub fn push(&mut self, event: &Event) {
        match &event.fact {
            Fact::RunStarted { settings, .. } | Fact::RunResumed { settings, .. } => {
                self.first_model = settings.models.first().map(|model| model.origin.clone());
            }
            Fact::RunForked { .. } => (self.forked_at, self.elapsed) = (event.seq, Duration::ZERO),
            _ => self.elapsed += event.at.since(self.latest),
        }
        self.latest = event.at;
        match (&event.fact, self.threads.get_mut(event.thread.0 as usize)) {
            (Fact::ThreadStarted(brief), _) => self.start_thread(event, brief),
            (_, Some(thread)) => _ = thread.push(event, self.first_model.as_ref()),
            (_, None) => {}
        }
    }

    fn start_thread(&mut self, event: &Event, brief: &Arc<Brief>) {
        let id = self.threads.len();
        match &brief.parent {
            Some(Parent::Call { thread, call }) => {
                if let Some(action) = self.threads.get_mut(thread.0 as usize).and_then(|caller| caller.action(call)) {
                    (action.thread, action.started) = (Some(id), Some(event.at));
                }
            }
            Some(Parent::Node { .. }) => {
                self.threads.iter_mut().take(1).for_each(|root| root.add(event, What::Node(id)))
            }
            None => {}
        }
        let mut thread = Thread { brief: brief.clone(), ..Thread::default() };
        brief.task.iter().for_each(|task| thread.add(event, What::User(task.clone())));
        self.threads.push(thread);
    }

    /// The steps of all threads, in the run's order.
    pub(crate) fn steps(&self) -> Vec<&Step> {
        let mut steps: Vec<&Step> = self.threads.iter().flat_map(Thread::steps).collect();
        steps.sort_by_key(|step| step.number);
        steps
    }
}

impl Thread {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.entries.iter().filter_map(|entry| match &entry.what {
            What::Step(step) => Some(step),
            _ => None,
        })
    }

    fn add(&mut self, event: &Event, what: What) {
        self.entries.push(Entry { seq: event.seq, at: event.at, what });
    }

    fn note(&mut self, event: &Event, label: &'static str, text: impl Into<Text>, is_trouble: bool) {
        self.add(event, What::Note(Note { label, text: text.into(), is_trouble }));
    }

    fn action(&mut self, id: &str) -> Option<&mut Action> {
        let What::Step(step) = &mut self.entries.get_mut(self.latest_step)?.what else { return None };
        step.calls.iter_mut().find(|action| action.call.id == id)
    }

    fn push(&mut self, event: &Event, first_model: Option<&Origin>) -> Option<()> {
        match &event.fact {
            Fact::UserMessage { text } => self.add(event, What::User(text.clone())),
            Fact::RequestStarted(_) => self.asked_at = event.at,
            Fact::RequestFailed { model, fault } => {
                self.failures += 1;
                self.note(event, "Failed", format!("{model}: {fault}"), true);
            }
            Fact::ReplyReceived { step, reply, withheld, bill } => {
                let step = Step {
                    number: *step,
                    reply: reply.clone(),
                    withheld: withheld.clone(),
                    bill: *bill,
                    took: event.at.since(self.asked_at),
                    failures: std::mem::take(&mut self.failures),
                    is_fallback: self.brief.model.as_ref().or(first_model) != Some(&reply.origin),
                    trimmed: std::mem::take(&mut self.trimmed),
                    calls: reply.calls().map(|call| Action { call: call.clone(), ..Action::default() }).collect(),
                };
                self.latest_step = self.entries.len();
                self.add(event, What::Step(step));
            }
            Fact::ApprovalRequested { call, why } => self.action(call)?.asked = Some(why.clone()),
            Fact::ApprovalDecided { call, approved, .. } => self.action(call)?.approved = Some(*approved),
            Fact::CallStarted { call, .. } => self.action(call)?.started = Some(event.at),
            Fact::CallFinished { call, output } => {
                let action = self.action(call)?;
                action.took = action.started.filter(|_| !output.outcome_unknown).map(|start| event.at.since(start));
                action.output = Some(output.clone());
            }
            Fact::ContextTrimmed(_) => self.trimmed = true,
            Fact::SummaryReceived { text, bill } => {
                self.trimmed |= text.is_some();
                let text = format!("{}\n{}", wording::bill(bill), text.as_deref().unwrap_or("It was discarded."));
                self.note(event, "Summary", text, false);
            }
            Fact::ThreadEnded(conclusion) => self.conclusion = Some(conclusion.clone()),
            Fact::Notice { text } => self.note(event, "Notice", text.clone(), false),
            Fact::VerifyStarted { command } => self.note(event, "Verify", command.as_str(), false),
            Fact::AnswerChecked { output: CallOutput { result, .. }, .. } => {
                let label = if result.is_error { "Rejected" } else { "Verified" };
                self.note(event, label, result.text.clone(), result.is_error);
            }
            Fact::HoldClosed { kept: true, .. } => {
                self.note(event, "Lost", "A reply may have been billed, so its worst case counts.", true);
            }
            Fact::RunEnded(ending) if ending.status != Status::Answered => {
                self.note(
                    event,
                    "Ended",
                    wording::verdict(ending.status, ending.reason, ending.detail.as_deref()),
                    true,
                );
            }
            Fact::RunResumed { .. } => self.note(event, "Resumed", wording::moment(event.at), false),
            Fact::RunForked { from, .. } => {
                self.note(event, "Forked", format!("The steps above are those of {from}, which paid for them."), false);
            }
            Fact::RunStarted { .. }
            | Fact::RunEnded(_)
            | Fact::ThreadStarted(_)
            | Fact::NodeEntered { .. }
            | Fact::TokensCounted { .. }
            | Fact::HoldClosed { .. } => {}
        }
        Some(())
    }
}
