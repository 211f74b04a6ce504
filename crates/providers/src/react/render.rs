//! Writes the prompt and the history as a ReAct model reads them.

use std::sync::Arc;

use detent_core::{Opening, Origin, Part, Reply, Stop, ToolResult, ToolSpec, Turn};
use serde_json::Value;

use super::tools::{Plain, Tools, parameters};

const OBSERVATION: &str = "Observation: ";
const ERROR: &str = "Error: ";

/// Kept short, since the smallest models lose the thread of a longer one.
const FORMAT: &str = "To use a tool, write one line, then stop and wait for its Observation:\n\
                      Action: tool[argument]\n\
                      When you are done, write:\n\
                      Final Answer: the answer\n\
                      You may start with \"Thought:\".";

/// The opening's own prompt, the tools and the format.
pub(super) fn system(opening: &Opening) -> String {
    if opening.tools.is_empty() {
        return opening.system.clone();
    }
    let tools: String = opening.tools.iter().map(describe).collect();
    format!("{}\n\nTools:\n{tools}\n{FORMAT}", opening.system).trim_start().to_owned()
}

/// One line on a tool, with its schema only where the name of a parameter does not say it all.
fn describe(tool: &ToolSpec) -> String {
    let ToolSpec { name, description, parameters: schema } = tool;
    let count = parameters(tool).len();
    let Some(plain) = Plain::of(tool) else {
        return match count {
            0 => format!("{name}[]: {description}\n"),
            _ => format!("{name}[JSON object]: {description} Schema: {schema}\n"),
        };
    };
    let own = &schema["properties"][&plain.name];
    let is_simple = own.as_object().is_none_or(|own| own.keys().all(|key| key == "type" || key == "description"));
    let more = match own["description"].as_str() {
        _ if count > 1 || !is_simple => format!(" Or a JSON object, with schema: {schema}"),
        Some(meaning) => format!(" {}: {meaning}", plain.name),
        None if plain.is_text => String::new(),
        None => format!(" {}: {}", plain.name, own.get("type").unwrap_or(&Value::Null)),
    };
    format!("{name}[{}]: {description}{more}\n", plain.name)
}

/// A finished reply with no calls.
pub(super) fn said(origin: &Origin, parts: Vec<Part>) -> Turn {
    let reply = Reply { origin: origin.clone(), parts, stop: Stop::End, detail: None };
    Turn::Step { reply: Arc::new(reply), results: Vec::new() }
}

/// A step as `reader` is shown it. Several calls become as many actions, each with its observation.
pub(super) fn step(reply: &Arc<Reply>, results: &[ToolResult], reader: &Origin, tools: &Tools) -> Vec<Turn> {
    let has_calls = reply.calls().next().is_some();
    let is_verbatim = tools.is_empty() || !matches!(reply.stop, Stop::End | Stop::Cut);
    if is_verbatim && !has_calls {
        return vec![Turn::Step { reply: reply.clone(), results: Vec::new() }];
    }

    let text = reply.text();
    let thought = if has_calls && !text.trim().is_empty() { &text } else { own_thought(reply, reader) };
    let mut lead = labelled("Thought", thought);
    let mut parts: Vec<Part> = reply.parts.iter().filter(|part| is_the_vendors(part)).cloned().collect();
    let mut say = |directive: Option<String>| {
        let lines: Vec<String> = lead.take().into_iter().chain(directive).collect();
        parts.extend((!lines.is_empty()).then(|| Part::text(lines.join("\n"))));
        said(&reply.origin, std::mem::take(&mut parts))
    };
    if !has_calls {
        return vec![say(labelled("Final Answer", &text))];
    }
    let exchanges = reply.calls().zip(results).flat_map(|(call, result)| {
        [say(Some(format!("Action: {}[{}]", call.name, tools.argument(call)))), observation(result)]
    });
    exchanges.collect()
}

fn labelled(marker: &str, text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| format!("{marker}: {text}"))
}

fn is_the_vendors(part: &Part) -> bool {
    matches!(part, Part::Reasoning { .. } | Part::Opaque { .. })
}

/// The `Thought:` that `reader` wrote. Another model's reasoning is not for it, and its vendor's is already there.
fn own_thought<'a>(reply: &'a Reply, reader: &Origin) -> &'a str {
    let mut written = reply.parts.iter().rev().take_while(|part| !is_the_vendors(part));
    let thought = written.find_map(|part| match part {
        Part::Thought { text } if reply.origin == *reader => Some(text.as_str()),
        _ => None,
    });
    thought.unwrap_or_default()
}

/// A notice, so that no model behind the codec can take the user's words for a result.
fn observation(result: &ToolResult) -> Turn {
    let failed = if result.is_error { ERROR } else { "" };
    let text = if result.text.trim().is_empty() { "(no output)" } else { &result.text };
    Turn::Notice(format!("{OBSERVATION}{failed}{text}").into())
}

/// The result that a notice reports, if it is an observation.
pub(crate) fn read_observation(notice: &str) -> Option<ToolResult> {
    let observed = notice.strip_prefix(OBSERVATION)?;
    let failure = observed.strip_prefix(ERROR);
    Some(ToolResult { text: failure.unwrap_or(observed).into(), is_error: failure.is_some() })
}
