//! Reads a model's text as a thought and then an action or an answer. Whatever has two readings is unreadable.
//!
//! An argument runs to the last `]` before the next marker line. An action in a code fence with an action or answer
//! after the fence is unreadable, since the fence may be quoting a file. The action of a reply that the output limit
//! cut runs only if it was whole: a marker line follows it, it is one finished line, or its JSON is complete.

use detent_core::{Part, Reply, Stop};
use serde::de::IgnoredAny;

use super::marker::{FENCE, Kind, Marker, Style, is_fence};
use super::tools::Tools;

/// How some local models open the reasoning that their server leaves in the text.
pub(super) const THINKING: &str = "<think>";

const FORMAT: &str = "To use a tool, end your reply with one line `Action: tool[argument]`. \
                      To finish, write `Final Answer: ` at the start of a line, then the answer.";
const NO_MARKER: &str = "Your reply has no action and no final answer.";
const NO_ANSWER: &str = "Your final answer is empty.";
const BAD_ACTION: &str = "Your action lacks the tool's name or a square bracket, so it did not run.";
const QUOTED: &str = "Your reply has one action or answer inside a code fence and another outside, so neither counts.";

#[derive(Debug, PartialEq, Eq)]
enum Outcome<'a> {
    /// `argument` is `None` for a name with no brackets.
    Action {
        name: &'a str,
        argument: Option<&'a str>,
    },
    Answer(&'a str),
    Unreadable(&'static str),
}

struct Reading<'a> {
    thought: String,
    outcome: Outcome<'a>,
    /// The text without what the model made up after its action.
    kept: &'a str,
}

/// Turns the inner provider's reply into the one that the core sees.
pub(super) fn reply(mut reply: Reply, tools: &Tools) -> Reply {
    // A refusal or a pause is not ReAct, and calls that the server has already parsed need no parsing.
    if !matches!(reply.stop, Stop::End | Stop::Cut) || reply.calls().next().is_some() {
        return reply;
    }
    let text = words(&reply);
    let text = without_thinking(&text);
    if text.trim().is_empty() {
        reply.parts.retain(|part| !matches!(part, Part::Text { .. }));
        return reply;
    }
    let cut = reply.stop == Stop::Cut;
    let Reading { thought, outcome, kept } = read(text, cut);
    let directive = match outcome {
        Outcome::Action { name, argument } => tools.call(name, argument).map(Part::Call).ok_or(BAD_ACTION),
        Outcome::Answer(answer) => Ok(Part::text(answer)),
        // With no tools on offer the model was told of no format.
        Outcome::Unreadable(_) if tools.is_empty() => return reply,
        Outcome::Unreadable(problem) => Err(problem),
    };

    // The vendor's readable reasoning goes before its signed form, which sets it apart from the thought read here.
    reply.parts.retain(|part| !matches!(part, Part::Text { .. }));
    reply.parts.sort_by_key(|part| !matches!(part, Part::Thought { .. }));
    let thought = (!thought.is_empty()).then_some(Part::Thought { text: thought });
    match directive {
        Ok(directive) => {
            if matches!(directive, Part::Call(_)) {
                reply.stop = Stop::End;
            }
            reply.parts.extend(thought.into_iter().chain([directive]));
        }
        Err(_) if cut => reply.parts.extend(thought),
        Err(problem) => {
            reply.parts.push(Part::text(kept.trim()));
            reply.stop = Stop::Unreadable;
            reply.detail = Some(format!("{problem} {FORMAT}"));
        }
    }
    reply
}

/// Whether `text` holds an action or an answer.
pub(super) fn is_readable(text: &str) -> bool {
    !matches!(read(text, false).outcome, Outcome::Unreadable(_))
}

/// The reply's text. A block that starts with a marker starts a line.
fn words(reply: &Reply) -> String {
    let mut words = String::new();
    for part in &reply.parts {
        if let Part::Text { text, .. } = part {
            if !words.is_empty() && !words.ends_with('\n') && Marker::starting(text).is_some() {
                words.push('\n');
            }
            words.push_str(text);
        }
    }
    words.replace("\r\n", "\n")
}

/// An action that the model only thought about must not run.
fn without_thinking(text: &str) -> &str {
    match text.trim_start().strip_prefix(THINKING) {
        Some(thinking) => thinking.split_once("</think>").map_or("", |(_, after)| after),
        None => text,
    }
}

struct Line<'a> {
    start: usize,
    text: &'a str,
    marker: Option<Marker<'a>>,
    fenced: bool,
}

impl Line<'_> {
    fn is(&self, kind: Kind) -> bool {
        self.marker.is_some_and(|marker| marker.kind == kind)
    }

    fn decides(&self) -> bool {
        self.is(Kind::Action) || self.is(Kind::Answer)
    }
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    text.split_inclusive('\n').scan((0, false), |(offset, fenced), text| {
        *fenced ^= is_fence(text);
        let line = Line { start: *offset, text, marker: Marker::starting(text), fenced: *fenced };
        *offset += text.len();
        Some(line)
    })
}

/// Reads up to the first action or answer, which decides.
fn read(text: &str, cut: bool) -> Reading<'_> {
    let mut lines = lines(text);
    let mut thought = String::new();
    let (line, marker) = loop {
        let Some(line) = lines.next() else {
            return Reading { thought: thought.trim().to_owned(), outcome: Outcome::Unreadable(NO_MARKER), kept: text };
        };
        match line.marker {
            Some(marker) if line.decides() => break (line, marker),
            Some(marker) if marker.kind == Kind::Thought => thought.push_str(marker.rest.trim_start_matches(' ')),
            _ => thought.push_str(line.text),
        }
    };
    if line.fenced {
        // The last fence so far wraps the action or the answer, and is no part of the thought.
        thought = without_last_fence(&thought);
    }

    let start = line.start + line.text.len() - marker.rest.len();
    let end = match marker.kind {
        Kind::Action => next_marker(&text[start..], marker.style).map_or(text.len(), |length| start + length),
        _ => text.len(),
    };
    // A fence may quote a tool's result. It is the model's own if the model goes on as though it had acted.
    let outside = |later: &Line| !later.fenced && (later.decides() || later.is(Kind::Observation));
    let outcome = if line.fenced && lines.find(outside).is_some_and(|later| later.decides()) {
        Outcome::Unreadable(QUOTED)
    } else if marker.kind == Kind::Action {
        action(&text[start..end], cut && end == text.len()).unwrap_or(Outcome::Unreadable(BAD_ACTION))
    } else {
        match answer(&text[start..], line.fenced, marker.open_emphasis) {
            "" => Outcome::Unreadable(NO_ANSWER),
            answer => Outcome::Answer(answer),
        }
    };
    Reading { thought: thought.trim().to_owned(), outcome, kept: &text[..end] }
}

fn without_last_fence(text: &str) -> String {
    let fence = lines(text).filter(|line| is_fence(line.text)).last();
    fence.map_or_else(|| text.to_owned(), |line| [&text[..line.start], &text[line.start + line.text.len()..]].concat())
}

/// An answer runs to the end of the reply: it may well have a line that starts with `Action:`.
fn answer<'a>(text: &'a str, fenced: bool, open_emphasis: &str) -> &'a str {
    let text = text.trim();
    let text = text.strip_suffix(FENCE).filter(|_| fenced).unwrap_or(text).trim_end();
    text.strip_suffix(open_emphasis).unwrap_or(text).trim_end()
}

/// Where the marker line after an action starts. While a bracket is open, a marker in a style of its own belongs to
/// the argument: it is `action:` in YAML, say, or `# Thought:` in a script.
fn next_marker(text: &str, style: Style) -> Option<usize> {
    let mut open = 0;
    let ends = |line: &Line| {
        let is_marker = |marker: Marker| open <= 0 || marker.style == style || marker.style == Style::PLAIN;
        let ends = line.start > 0 && line.marker.is_some_and(is_marker);
        open += open_brackets(line.text);
        ends
    };
    lines(text).find(ends).map(|line| line.start)
}

fn open_brackets(text: &str) -> isize {
    text.bytes().map(|byte| isize::from(byte == b'[') - isize::from(byte == b']')).sum()
}

/// Reads what follows `Action:`. With `cut`, the output limit ended `text`, so its last `]` may not be the real one.
fn action(text: &str, cut: bool) -> Option<Outcome<'_>> {
    let is_markup = |c: char| c.is_whitespace() || c == '*' || c == '`';
    let text = text.trim_start();
    let text = text.split_once('\n').filter(|(first, _)| is_fence(first)).map_or(text, |(_, rest)| rest);
    let text = text.trim_start_matches(is_markup);
    let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
    let name = Some(&text[..text.len() - rest.len()]).filter(|name| !name.is_empty())?;

    let rest = rest.trim_start_matches(is_markup);
    if rest.is_empty() {
        return (!cut).then_some(Outcome::Action { name, argument: None });
    }
    let (argument, after) = rest.strip_prefix('[')?.rsplit_once(']')?;
    let is_object = || argument.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(argument).is_ok();
    let balanced = open_brackets(argument) <= 0;
    let whole = match cut {
        true => balanced && !argument.contains('\n') && after.trim_start_matches([' ', '*', '`']).starts_with('\n'),
        false => balanced || after.chars().all(is_markup),
    };
    (whole || is_object()).then(|| Outcome::Action { name, argument: Some(unfenced(argument.trim())) })
}

fn unfenced(argument: &str) -> &str {
    let code = argument.split_once('\n').filter(|(first, _)| is_fence(first));
    code.and_then(|(_, code)| code.strip_suffix(FENCE)).map_or(argument, str::trim)
}
