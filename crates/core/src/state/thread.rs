//! One conversation of a run.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::attempts::Attempts;
use super::calls::OpenStep;
use crate::repeats::{Finding, Repeats};
use crate::replies::{self, Meaning};
use crate::text::excerpt;
use crate::tokens::Gauge;
use crate::{
    Brief, Call, CallOutput, Conclusion, Ending, Origin, Parent, Part, Reason, Reply, Stop, Text, ToolResult, Turn,
    View,
};

const MOST_BAD_REPLIES: u32 = 3;
/// How many of the latest calls a partial result lists.
const CALLS_LISTED: usize = 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Thread {
    pub brief: Arc<Brief>,
    /// How many sub-agents deep it is.
    pub depth: u32,
    pub steps: u32,
    pub conclusion: Option<Conclusion>,
    pub view: View,
    pub attempts: Attempts,
    pub gauges: BTreeMap<Origin, Gauge>,
    pub cache_works: bool,
    /// Summaries since the last step, and how many of them were discarded.
    pub summaries: (u32, u32),
    pub step: Option<OpenStep>,
    /// Set until the user speaks again.
    pub answer: Option<String>,
    /// The answer has passed its command.
    pub verified: bool,
    /// What the model is yet to be told.
    pub notice: Option<String>,
    /// Why the thread cannot go on.
    pub verdict: Option<Ending>,
    /// What the user said while calls were open. It follows their results.
    inbox: Vec<Text>,
    repeats: Repeats,
    bad_replies: u32,
    latest_words: String,
    calls_made: usize,
    latest_calls: VecDeque<String>,
}

impl Thread {
    pub fn new(brief: Arc<Brief>, depth: u32) -> Self {
        let mut thread = Self { brief: brief.clone(), depth, ..Self::default() };
        brief.task.iter().for_each(|task| thread.hear(task.clone()));
        thread
    }

    /// Whether it has a step limit of its own.
    pub fn is_sub_agent(&self) -> bool {
        matches!(self.brief.parent, Some(Parent::Call { .. }))
    }

    pub fn gauge(&mut self, model: &Origin) -> &mut Gauge {
        self.gauges.entry(model.clone()).or_default()
    }

    pub fn hear(&mut self, text: Text) {
        self.answer = None;
        self.repeats = Repeats::default();
        match self.step {
            Some(_) => self.inbox.push(text),
            None => self.view.push(Turn::User(text)),
        }
    }

    pub fn replied(&mut self, reply: &Arc<Reply>, withheld: Option<&str>) {
        let (words, as_it_is) = (reply.text(), Turn::Step { reply: reply.clone(), results: Vec::new() });
        let bad_before = std::mem::take(&mut self.bad_replies);
        (self.steps, self.summaries, self.verified) = (self.steps + 1, (0, 0), false);
        match withheld.map_or_else(|| replies::meaning(reply), |notice| Meaning::Bad(notice.into())) {
            Meaning::Calls => self.step = Some(OpenStep::new(reply.clone())),
            Meaning::Paused => self.view.push(as_it_is),
            Meaning::Answer => {
                self.view.push(as_it_is);
                self.answer = Some(words.trim_end().trim_start_matches(['\r', '\n']).into());
            }
            Meaning::Refused => {
                let wording = reply.detail.as_deref().unwrap_or("it gave no reason");
                self.verdict = Some(Ending::because(Reason::Refusal, format!("{} refused: {wording}", reply.origin)));
            }
            Meaning::Bad(notice) => {
                // Only its words go back. Its calls have no results, and vendors refuse reasoning without them.
                if !words.trim().is_empty() {
                    let (origin, parts) = (reply.origin.clone(), vec![Part::text(&words)]);
                    let reply = Arc::new(Reply { origin, parts, stop: reply.stop, detail: None });
                    self.view.push(Turn::Step { reply, results: Vec::new() });
                }
                self.bad_replies = bad_before + 1;
                if self.bad_replies >= MOST_BAD_REPLIES {
                    let last = if reply.stop == Stop::Cut { "it hit the output limit" } else { &notice };
                    let detail = format!("{MOST_BAD_REPLIES} replies in a row could not be used; the last: {last}");
                    self.verdict = Some(Ending::because(Reason::BadReplies, detail));
                }
                self.notice = Some(notice);
            }
        }
        if !words.trim().is_empty() {
            self.latest_words = words;
        }
    }

    pub fn answer_checked(&mut self, result: &ToolResult) {
        self.verified = !result.is_error;
        if result.is_error {
            self.answer = None;
            self.view.push(Turn::Notice(result.text.clone()));
        }
    }

    /// Notes a result, and closes the step if it was the last one missing.
    pub fn call_finished(&mut self, call: &Call, output: &CallOutput, max_repeats: u32) {
        let outcome = if output.result.is_error { "failed: " } else { "" };
        let (call, result) = (describe(call), excerpt(&output.result.text, 80));
        self.calls_made += 1;
        self.latest_calls.push_back(format!("- {call} -> {outcome}{result}"));
        if self.latest_calls.len() > CALLS_LISTED {
            self.latest_calls.pop_front();
        }

        let Some((turn, print)) = self.step.as_ref().and_then(OpenStep::complete) else { return };
        self.step = None;
        self.view.push(turn);
        self.inbox.drain(..).for_each(|text| self.view.push(Turn::User(text)));
        // Checking, sleeping and checking again is waiting for something, and no loop.
        let Some(print) = print else { return self.repeats = Repeats::default() };
        match self.repeats.record(print, max_repeats) {
            Some(Finding::Tell(notice)) => self.notice = Some(notice),
            Some(Finding::Stop(detail)) => self.verdict = Some(Ending::because(Reason::Loop, detail)),
            None => {}
        }
    }

    /// Whoever resumes a run that ended on a verdict has seen it, and wants another try.
    pub fn forgive(&mut self) {
        if self.verdict.take().is_some() {
            (self.repeats, self.bad_replies) = Default::default();
        }
        self.summaries = (0, 0);
    }

    /// The model's latest words and what was done.
    pub fn partial_result(&self) -> String {
        let mut lines = Vec::from_iter(Some(self.latest_words.trim().to_owned()).filter(|words| !words.is_empty()));
        if self.calls_made > 0 {
            lines.extend(lines.first().map(|_| String::new()));
            lines.push(match self.calls_made > CALLS_LISTED {
                true => format!("Done so far (the last {CALLS_LISTED} of {} calls):", self.calls_made),
                false => "Done so far:".into(),
            });
            lines.extend(self.latest_calls.iter().cloned());
        }
        lines.join("\n")
    }
}

/// A call on one line.
pub(crate) fn describe(call: &Call) -> String {
    format!("{} {}", excerpt(&call.name, 64), excerpt(&call.arguments, 120))
}
