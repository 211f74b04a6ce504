//! Events as lines for people: brief while a run goes on, whole when it is read afterwards.

use detent_core::text::excerpt;
use detent_core::{Brief, Call, Event, Fact, Part, Reason, Reply, Status, Stop, Summary, ThreadId};
use detent_report::wording::bill as costs;
pub(crate) use detent_report::wording::verdict;

use super::figures;

const BRIEF_LETTERS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// A line for each thing, and not the answer, which goes to stdout.
    Brief,
    /// Like `Brief`, for a reply whose words were shown as they arrived.
    AfterStreaming,
    Whole,
}

impl Detail {
    fn entry(self, label: &str, text: &str) -> String {
        match self {
            Self::Whole => format!("  {label}: {}", text.trim_end().replace('\n', "\n    ")),
            Self::Brief | Self::AfterStreaming => format!("  {label}: {}", excerpt(text, BRIEF_LETTERS)),
        }
    }
}

/// The lines for an event, if it has any. Those of a sub-agent or a node start with the number of its thread.
pub(crate) fn event(event: &Event, detail: Detail) -> Option<String> {
    let lines = lines(event, detail)?;
    Some(match event.thread {
        ThreadId::ROOT => lines,
        ThreadId(number) => format!("[{number}] {}", lines.replace('\n', &format!("\n[{number}] "))),
    })
}

fn lines(event: &Event, detail: Detail) -> Option<String> {
    let whole = detail == Detail::Whole;
    Some(match &event.fact {
        Fact::RunStarted { workspace, .. } if whole => {
            format!("run {} · started {} in {workspace}", event.run, figures::moment(event.at))
        }
        Fact::RunStarted { .. } => format!("run {}", event.run),
        Fact::RunResumed { .. } => format!("run {} · resumed {}", event.run, figures::moment(event.at)),
        Fact::RunForked { from, .. } => format!("run {} · forked from {from}", event.run),
        Fact::RunEnded(ending) if whole => verdict(ending.status, ending.reason, ending.detail.as_deref()),
        Fact::ThreadStarted(brief) if whole || brief.parent.is_some() => opening(brief, detail),
        Fact::ThreadEnded(conclusion) => match conclusion.reason {
            Some(reason) => format!("stopped ({reason})"),
            None if whole => "answered".into(),
            None => detail.entry("Final Answer", &conclusion.answer),
        },
        Fact::NodeEntered { node, items: None } => format!("node {node}"),
        Fact::NodeEntered { node, items: Some(items) } => format!("node {node} · {}", figures::count(*items, "item")),
        Fact::VerifyStarted { command } => detail.entry("Verify", command),
        Fact::AnswerChecked { output, .. } => {
            detail.entry(if output.result.is_error { "Rejected" } else { "Verified" }, &output.result.text)
        }
        Fact::UserMessage { text } if whole => detail.entry("User", text),
        Fact::Notice { text } => detail.entry("Notice", text),
        Fact::RequestFailed { model, fault } => detail.entry("Failed", &format!("{model}: {fault}")),
        Fact::HoldClosed { kept: true, .. } => {
            detail.entry("Lost", "a reply may have been billed; its worst case counts")
        }
        Fact::ReplyReceived { step, reply, withheld, bill } => {
            let heading = format!("step {step} · {} · {}", reply.origin, costs(bill));
            let withheld = withheld.as_ref().map(|reason| detail.entry("Withheld", reason));
            [heading].into_iter().chain(parts(reply, detail)).chain(withheld).collect::<Vec<_>>().join("\n")
        }
        Fact::ApprovalRequested { call, why } if whole => detail.entry("Asks", &format!("{call}: {why}")),
        Fact::ApprovalDecided { call, approved, .. } => {
            detail.entry(if *approved { "Approved" } else { "Denied" }, call)
        }
        Fact::CallFinished { call, output } => {
            let label = if output.result.is_error { "Observation (error)" } else { "Observation" };
            detail.entry(&if whole { format!("{label} of {call}") } else { label.into() }, &output.result.text)
        }
        Fact::ContextTrimmed(_) => detail.entry("Context", "trimmed; `recall` still reads every result"),
        Fact::SummaryReceived { text, bill } => {
            format!("summary · {}\n{}", costs(bill), detail.entry("Summary", text.as_deref().unwrap_or("discarded")))
        }
        Fact::RunEnded(_)
        | Fact::ThreadStarted(_)
        | Fact::UserMessage { .. }
        | Fact::ApprovalRequested { .. }
        | Fact::TokensCounted { .. }
        | Fact::RequestStarted(_)
        | Fact::HoldClosed { .. }
        | Fact::CallStarted { .. } => return None,
    })
}

fn opening(brief: &Brief, detail: Detail) -> String {
    let agent = brief.agent.as_ref().map(|agent| format!("agent {agent}"));
    let tools: Vec<&str> = brief.opening.tools.iter().map(|tool| tool.name.as_str()).collect();
    let fixed = [("System", brief.opening.system.clone()), ("Tools", tools.join(", "))];
    let fixed = fixed.into_iter().filter(|(_, text)| detail == Detail::Whole && !text.is_empty());
    let task = brief.task.as_ref().map(|task| detail.entry("Task", task));
    let entries = agent.into_iter().chain(fixed.map(|(label, text)| detail.entry(label, &text))).chain(task);
    entries.collect::<Vec<_>>().join("\n")
}

fn parts(reply: &Reply, detail: Detail) -> impl Iterator<Item = String> {
    let is_answer = reply.stop == Stop::End && reply.calls().next().is_none();
    reply.parts.iter().filter_map(move |part| match part {
        Part::Text { text, .. } | Part::Thought { text } if text.trim().is_empty() => None,
        Part::Text { text, .. } if is_answer => (detail == Detail::Whole).then(|| detail.entry("Final Answer", text)),
        Part::Text { .. } if detail == Detail::AfterStreaming => None,
        Part::Text { text, .. } | Part::Thought { text } => Some(detail.entry("Thought", text)),
        Part::Call(call) if detail == Detail::Whole => {
            Some(detail.entry(&format!("Action {}", call.id), &format!("{} {}", call.name, call.arguments)))
        }
        Part::Call(call) => Some(detail.entry("Action", &action(call))),
        Part::Reasoning { .. } | Part::Opaque { .. } => None,
    })
}

/// A call as ReAct writes it, which is the shortest way to read it: `calc[24 * 7]`.
fn action(call: &Call) -> String {
    let arguments = call.parse_arguments().unwrap_or_default();
    let lone = arguments.values().next().and_then(|value| value.as_str()).filter(|_| arguments.len() == 1);
    format!("{}[{}]", call.name, lone.unwrap_or(&call.arguments))
}

/// Why the run ended, what it took, and how to go on.
pub(crate) fn ending(summary: &Summary) -> String {
    let run = &summary.run;
    let next = match summary.reason {
        Some(Reason::MaxSteps) => format!("detent resume {run} --max-steps {}", summary.steps.saturating_mul(2).max(1)),
        Some(Reason::MaxCost) => format!("detent resume {run} --max-cost USD"),
        Some(Reason::MaxTime) => format!("detent resume {run} --max-time DURATION"),
        Some(Reason::Approval) => format!("detent approve {run}, or detent deny {run} --reason TEXT"),
        Some(Reason::Loop | Reason::Refusal | Reason::Guardrail) => format!("detent resume {run} MESSAGE"),
        Some(Reason::Context | Reason::BadReplies) => format!("detent resume {run} -m PROVIDER/MODEL"),
        _ => format!("detent resume {run}"),
    };
    let verdict = verdict(summary.status, summary.reason, summary.detail.as_deref());
    let totals = format!("{} · {}", figures::count(summary.steps, "step"), figures::cost(summary.cost));
    match summary.status {
        _ if !summary.has_begun() => verdict,
        Status::Answered | Status::Running => format!("{verdict} · {totals}"),
        _ => format!("{verdict}\n{totals} · to go on: {next}"),
    }
}
