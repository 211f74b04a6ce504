//! What a report says and in which order. Markdown and HTML only give it a form.

use std::borrow::Cow;
use std::collections::HashMap;

use detent_core::text::excerpt;
use detent_core::{Call, Parent, Part, Status, Stop, Summary};
use serde::Serialize;
use serde_json::Value;

use crate::transcript::{Action, Step, Thread, Transcript, What};
use crate::wording::{self, count, duration, grouped};

const NAME_LETTERS: usize = 80;
const PREVIEW_LETTERS: usize = 160;

#[derive(Serialize)]
pub(crate) struct Outline<'a> {
    pub run: &'a str,
    pub status: Status,
    pub verdict: String,
    pub facts: Vec<(&'static str, String)>,
    /// The task and what came of it.
    pub gist: Vec<Item<'a>>,
    /// The numbers of the steps that have each mark.
    pub marked: Vec<(Mark, Vec<u32>)>,
    pub items: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Item<'a> {
    Passage(Passage<'a>),
    Section(Section<'a>),
}

#[derive(Serialize)]
pub(crate) struct Passage<'a> {
    pub label: &'static str,
    pub text: Cow<'a, str>,
    style: Style,
    is_trouble: bool,
    /// For a text that is long enough to be folded: its start and its size.
    folded: Option<(String, String)>,
}

/// A thread, a step or a call.
#[derive(Serialize)]
pub(crate) struct Section<'a> {
    kind: &'static str,
    anchor: String,
    pub title: String,
    pub figures: Vec<String>,
    pub marks: Vec<(Mark, String)>,
    pub items: Vec<Item<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Style {
    User,
    Prose,
    Aside,
    Code,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    Error,
    Retry,
    Fallback,
    Repeat,
    Trim,
    Approval,
}

pub(crate) fn of<'a>(transcript: &'a Transcript, summary: &'a Summary) -> Outline<'a> {
    let mut walk = Walk { transcript, marked: Vec::new() };
    let root = transcript.threads.first();
    let items = root.map(|root| walk.entries(root)).unwrap_or_default();
    walk.marked.sort_unstable();
    walk.marked.dedup();
    let by_mark = walk.marked.chunk_by(|one, other| one.0 == other.0);

    let task = root.into_iter().flat_map(|root| &root.entries).find_map(|entry| match &entry.what {
        What::User(text) => Some(passage("Task", &**text, Style::Prose, false)),
        _ => None,
    });
    let why = summary.detail.as_deref().map(|detail| passage("Why", detail, Style::Prose, true));
    let (label, style) = match summary.status {
        Status::Answered => ("Answer", Style::Prose),
        _ => ("So far", Style::Aside),
    };
    let answer = summary.answer.as_deref().filter(|answer| !answer.is_empty());
    Outline {
        run: summary.run.as_str(),
        status: summary.status,
        verdict: wording::verdict(summary.status, summary.reason, None),
        facts: facts(transcript, summary),
        gist: task.into_iter().chain(why).chain(answer.map(|text| passage(label, text, style, false))).collect(),
        marked: by_mark.map(|steps| (steps[0].0, steps.iter().map(|&(_, step)| step).collect())).collect(),
        items,
    }
}

fn facts(transcript: &Transcript, summary: &Summary) -> Vec<(&'static str, String)> {
    let usage = summary.usage;
    vec![
        ("Steps", grouped(summary.steps.into())),
        ("Cost", wording::cost(summary.cost)),
        ("Time", duration(transcript.elapsed)),
        ("Tokens in", grouped(usage.prompt_tokens())),
        ("Of them cached", grouped(usage.cache_read_tokens)),
        ("Tokens out", grouped(usage.output_tokens)),
        ("Model", summary.model.clone()),
        ("Started", wording::moment(summary.started_at)),
        ("Workspace", summary.workspace.clone()),
    ]
}

fn passage<'a>(label: &'static str, text: impl Into<Cow<'a, str>>, style: Style, is_trouble: bool) -> Item<'a> {
    let text = text.into();
    let (most_lines, most_bytes) = if matches!(style, Style::User | Style::Prose) { (40, 4000) } else { (4, 320) };
    let lines = text.lines().count();
    let size = || match lines {
        0 | 1 => format!("{} bytes", grouped(text.len() as u64)),
        _ => format!("{} lines", grouped(lines as u64)),
    };
    let folded = (lines > most_lines || text.len() > most_bytes).then(|| (excerpt(&text, PREVIEW_LETTERS), size()));
    Item::Passage(Passage { label, text, style, is_trouble, folded })
}

/// The calls of a step, each with its arguments and its result.
type Print<'a> = Vec<(&'a str, &'a str, &'a str)>;

struct Walk<'a> {
    transcript: &'a Transcript,
    marked: Vec<(Mark, u32)>,
}

impl<'a> Walk<'a> {
    fn entries(&mut self, thread: &'a Thread) -> Vec<Item<'a>> {
        let opening = &thread.brief.opening;
        let tools: Vec<&str> = opening.tools.iter().map(|tool| tool.name.as_str()).collect();
        let fixed = [("System", Cow::from(&opening.system)), ("Tools", tools.join(", ").into())];
        let fixed = fixed.into_iter().filter(|(_, text)| !text.is_empty());
        let mut items: Vec<Item> = fixed.map(|(label, text)| passage(label, text, Style::Aside, false)).collect();
        let mut seen = HashMap::<Print, u32>::new();
        items.extend(thread.entries.iter().map(|entry| match &entry.what {
            What::User(text) => passage("User", &**text, Style::User, false),
            What::Note(note) => passage(note.label, &*note.text, Style::Aside, note.is_trouble),
            What::Node(id) => self.thread(*id),
            What::Step(step) => self.step(step, print(step).and_then(|print| seen.insert(print, step.number))),
        }));
        items
    }

    fn thread(&mut self, id: usize) -> Item<'a> {
        let thread = &self.transcript.threads[id];
        let agent = thread.brief.agent.as_ref().map(|agent| format!("agent {agent}"));
        let (title, agent) = match &thread.brief.parent {
            Some(Parent::Node { node }) => (format!("Node {node}"), agent),
            _ => (format!("Sub-agent {}", thread.brief.agent.as_deref().unwrap_or_default()), None),
        };
        let figures = agent.into_iter().chain([format!("thread {id}"), count(thread.steps().count(), "step")]);
        let stopped = thread.conclusion.as_ref().and_then(|conclusion| conclusion.reason);
        Item::Section(Section {
            kind: "thread",
            anchor: format!("thread-{id}"),
            title: excerpt(&title, NAME_LETTERS),
            figures: figures.collect(),
            marks: Vec::from_iter(stopped.map(|reason| (Mark::Error, format!("stopped ({reason})")))),
            items: self.entries(thread),
        })
    }

    fn step(&mut self, step: &'a Step, repeats: Option<u32>) -> Item<'a> {
        let reply = &step.reply;
        let flaw = match reply.stop {
            Stop::Cut => Some("cut off"),
            Stop::Refusal => Some("refused"),
            Stop::Unreadable => Some("unreadable"),
            Stop::End | Stop::Pause => step.withheld.as_ref().map(|_| "withheld"),
        };
        let marks = self.marks(
            step,
            [
                flaw.map(|flaw| (Mark::Error, flaw.into())),
                (step.failures > 0).then(|| (Mark::Retry, format!("after {}", count(step.failures, "failed request")))),
                step.is_fallback.then(|| (Mark::Fallback, "fallback".into())),
                repeats.map(|earlier| (Mark::Repeat, format!("repeats step {earlier}"))),
                step.trimmed.then(|| (Mark::Trim, "context trimmed".into())),
            ],
        );
        let words = reply.parts.iter().filter_map(|part| match part {
            Part::Text { text, .. } | Part::Thought { text } if text.trim().is_empty() => None,
            Part::Text { text, .. } => Some(passage("Model", text, Style::Prose, false)),
            Part::Thought { text } => Some(passage("Thought", text, Style::Aside, false)),
            Part::Call(_) | Part::Reasoning { .. } | Part::Opaque { .. } => None,
        });
        let objections = reply.detail.iter().chain(&step.withheld).map(|why| passage("Why", why, Style::Aside, true));
        let calls = step.calls.iter().map(|action| self.action(step, action));
        Item::Section(Section {
            kind: "step",
            anchor: format!("step-{}", step.number),
            title: format!("Step {}", step.number),
            figures: vec![reply.origin.to_string(), wording::bill(&step.bill), duration(step.took)],
            marks,
            items: words.chain(objections).chain(calls).collect(),
        })
    }

    fn action(&mut self, step: &Step, action: &'a Action) -> Item<'a> {
        let output = action.output.as_ref();
        let decision = match action.approved {
            Some(true) => Some("approved"),
            Some(false) => Some("denied"),
            None => action.asked.as_ref().map(|_| "asks"),
        };
        let flaw = output.and_then(|output| match output.outcome_unknown {
            true => Some("outcome unknown"),
            false => (output.result.is_error && action.approved != Some(false)).then_some("error"),
        });
        let marks =
            [decision.map(|words| (Mark::Approval, words.into())), flaw.map(|words| (Mark::Error, words.into()))];

        let mut items = vec![passage("Input", arguments(&action.call), Style::Code, false)];
        items.extend(action.asked.as_ref().map(|why| passage("Asks", why, Style::Aside, false)));
        items.extend(action.thread.map(|id| self.thread(id)));
        items.push(match output.map(|output| &output.result) {
            Some(result) if result.text.is_empty() => passage("Result", "(empty)", Style::Aside, result.is_error),
            Some(result) => passage("Result", &*result.text, Style::Code, result.is_error),
            None => passage("Result", "(none yet)", Style::Aside, false),
        });
        let bill = output.and_then(|output| output.bill.as_ref()).map(wording::bill);
        Item::Section(Section {
            kind: "call",
            anchor: format!("call-{}", action.call.id),
            title: excerpt(&action.call.name, NAME_LETTERS),
            figures: [action.call.id.clone()].into_iter().chain(bill).chain(action.took.map(duration)).collect(),
            marks: self.marks(step, marks),
            items,
        })
    }

    fn marks(&mut self, step: &Step, marks: impl IntoIterator<Item = Option<(Mark, String)>>) -> Vec<(Mark, String)> {
        marks.into_iter().flatten().inspect(|(mark, _)| self.marked.push((*mark, step.number))).collect()
    }
}

/// `None` for a step that cannot be a repeat: it has no calls, or one of them is open or waits on purpose.
fn print(step: &Step) -> Option<Print<'_>> {
    let calls = step.calls.iter().map(|Action { call, output, .. }| {
        let output = output.as_ref().filter(|output| !output.polling)?;
        Some((call.name.as_str(), call.arguments.as_str(), &*output.result.text))
    });
    calls.collect::<Option<Print>>().filter(|print| !print.is_empty())
}

/// Arguments without JSON's quotes and escapes, so that a command or a file reads as it was meant. Short ones first.
fn arguments(call: &Call) -> Cow<'_, str> {
    let Some(arguments) = call.parse_arguments().ok().filter(|arguments| !arguments.is_empty()) else {
        return call.arguments.as_str().into();
    };
    let line = |(name, value): (String, Value)| match value {
        Value::String(text) if text.contains('\n') => format!("{name}:\n  {}", text.trim_end().replace('\n', "\n  ")),
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other}"),
    };
    let mut lines: Vec<String> = arguments.into_iter().map(line).collect();
    lines.sort_by_key(|line| line.contains('\n'));
    lines.join("\n").into()
}
