//! Sorts a provider's errors into the classes that the core acts on.

#[cfg(test)]
mod tests;
mod wording;

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use detent_core::{Fault, FaultKind, millis};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json::{self, LARGEST_TREE};

/// The fault of a response whose status is no success.
pub(crate) fn refusal(status: StatusCode, headers: &HeaderMap, body: &str) -> Fault {
    let complaint = Complaint::read(body);
    let by_status = match status.as_u16() {
        409 => FaultKind::InProgress,
        // 520 and 524 are Cloudflare's 502 and 504.
        502 | 504 | 520 | 524 => FaultKind::Lost,
        definite => kind_of_status(definite.into()),
    };
    let mut fault = complaint.fault(by_status, status == StatusCode::TOO_MANY_REQUESTS);
    fault.kind = match (fault.kind, header(headers, "x-should-retry")) {
        (FaultKind::Fatal, Some("true")) => FaultKind::Transient,
        (FaultKind::Transient, Some("false")) => FaultKind::Fatal,
        (kind, _) => kind,
    };
    let message =
        if fault.message.is_empty() { status.canonical_reason().unwrap_or("no reason") } else { &fault.message };
    fault.message = format!("HTTP {}: {message}", status.as_u16());
    fault.retry_after_ms = retry_after(headers, SystemTime::now()).or(fault.retry_after_ms);
    fault
}

/// The fault of an error that arrived under HTTP 200. `error` is the error's JSON, or that of an object around it.
pub fn error_in_reply(error: &str) -> Fault {
    let complaint = Complaint::read(error);
    let kind = match complaint.status {
        Some(status) => kind_of_status(status),
        None if complaint.says(wording::FINAL) && !complaint.says(wording::PASSING) => FaultKind::Fatal,
        None => FaultKind::Transient,
    };
    let mut fault = complaint.fault(kind, complaint.status == Some(429));
    if fault.message.is_empty() {
        fault.message = "the provider reported an error, and no reason".to_owned();
    }
    fault
}

/// The fault of a body under HTTP 200 that is no reply: the error in it, if it is one.
pub fn no_reply(body: &str) -> Fault {
    let tree = json::tree(body);
    let object = tree.get(0).unwrap_or(&tree);
    if ["error", "message", "detail", "msg"].iter().any(|name| !object[name].is_null()) {
        return error_in_reply(body);
    }
    match Complaint::read(body).message {
        text if text.is_empty() => json::malformed("it is empty"),
        text => json::malformed(format_args!("in its place came: {text}")),
    }
}

/// Whether an `error` field holds one. Some servers fill it with null or something empty.
pub fn is_error(field: &str) -> bool {
    !matches!(field, "null" | "false" | "{}" | "[]" | "\"\"")
}

fn kind_of_status(status: u64) -> FaultKind {
    match status {
        402 => FaultKind::Quota,
        413 => FaultKind::Overflow,
        408 | 409 | 425 | 429 | 498 | 500.. => FaultKind::Transient,
        _ => FaultKind::Fatal,
    }
}

/// An error body of any shape.
struct Complaint {
    /// What it says to people.
    message: String,
    /// Each of its fields as a `name=value` line, in lower case.
    fields: String,
    /// The HTTP status that it names.
    status: Option<u64>,
}

impl Complaint {
    fn read(body: &str) -> Self {
        let body = body[..body.floor_char_boundary(LARGEST_TREE)].trim_start_matches('\u{feff}').trim();
        let body = body.lines().find_map(|line| line.strip_prefix("data:")).unwrap_or(body);
        if body.starts_with('<') {
            return Self { message: gist_of_page(body), fields: String::new(), status: None };
        }
        let tree = json::tree(body);
        if tree.is_null() {
            return Self { message: body.to_owned(), fields: body.to_lowercase(), status: None };
        }
        let outer = tree.get(0).unwrap_or(&tree);
        let error = outer.get("error").filter(|error| error.is_object()).unwrap_or(outer);
        let mut fields = String::new();
        list_fields("", outer, &mut fields);
        let number = |field: &Value| field.as_u64().or_else(|| field.as_str()?.parse().ok());
        let mut numbers = ["code", "status", "status_code"].into_iter().filter_map(|name| number(&error[name]));
        let status = numbers.find(|status| (400..600).contains(status));
        Self { message: message_of(error), fields: fields.to_lowercase(), status }
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.fields.contains(phrase))
    }

    /// The fault, of the class that the wording shows, or else of `kind`. Rate limits talk of too many tokens too.
    fn fault(&self, kind: FaultKind, rate_limited: bool) -> Fault {
        let vague_quota = self.says(&[wording::VAGUE_QUOTA]) && !self.says(wording::PASSING_QUOTA);
        let kind = match kind {
            _ if kind == FaultKind::Quota || vague_quota || self.says(wording::QUOTA) => FaultKind::Quota,
            _ if self.says(wording::UNAVAILABLE) => FaultKind::Unavailable,
            _ if !rate_limited && self.says(wording::OVERFLOW) => FaultKind::Overflow,
            _ if self.says(wording::STALE_REASONING) => FaultKind::StaleReasoning,
            _ if self.says(wording::MODEL_SLIP) => FaultKind::Transient,
            _ => kind,
        };
        let mut fault = Fault::new(kind, &self.message);
        if kind == FaultKind::Overflow && self.says(wording::OVERFLOW) {
            fault.window = self.number(wording::WINDOW);
            fault.prompt_tokens = self.number(wording::PROMPT);
        }
        // Gemini names the wait in the body, in whole seconds.
        fault.retry_after_ms = self.number(&[("retrydelay=", "")]).map(|seconds| seconds.saturating_mul(1000));
        fault
    }

    /// The positive number that stands between the first matching pair of phrases.
    fn number(&self, places: &[(&str, &str)]) -> Option<u64> {
        places.iter().find_map(|(before, after)| {
            self.fields.match_indices(before).find_map(|(at, _)| {
                let text = &self.fields[at + before.len()..];
                let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
                let number = text[..text.len() - rest.len()].replace(',', "").parse().ok()?;
                (number > 0 && rest.starts_with(after)).then_some(number)
            })
        })
    }
}

fn list_fields(name: &str, value: &Value, lines: &mut String) {
    match value {
        Value::Object(fields) => {
            let telling = fields.iter().filter(|(name, _)| !wording::ECHOES.contains(&name.as_str()));
            telling.for_each(|(name, value)| list_fields(name, value, lines));
        }
        Value::Array(entries) => entries.iter().for_each(|entry| list_fields(name, entry, lines)),
        Value::String(text) => _ = writeln!(lines, "{name}={text}"),
        Value::Number(number) => _ = writeln!(lines, "{name}={number}"),
        Value::Bool(_) | Value::Null => {}
    }
}

/// The message, then the code and what a gateway passes on from its own provider.
fn message_of(error: &Value) -> String {
    fn text(field: &Value) -> Option<&str> {
        field.as_str().filter(|text| !text.trim().is_empty())
    }
    let fields = [&error["message"], &error["error"], &error["detail"], &error["msg"], error];
    let Some(mut message) = fields.into_iter().find_map(text).map(str::to_owned) else { return error.to_string() };
    let code = text(&error["code"]).or(text(&error["type"])).filter(|&code| code != "error");
    for more in [code, text(&error["metadata"]["raw"])].into_iter().flatten() {
        if !message.contains(more) {
            _ = write!(message, " ({more})");
        }
    }
    message
}

/// The title or first heading of a proxy's page.
fn gist_of_page(page: &str) -> String {
    let lower = page.to_ascii_lowercase();
    let text_in = |tag: &str| {
        let (_, rest) = page[lower.find(tag)?..].split_once('>')?;
        Some(rest.split('<').next()?.trim()).filter(|text| !text.is_empty())
    };
    match text_in("<title").or_else(|| text_in("<h1")) {
        Some(title) => format!("an HTML page, \"{title}\""),
        None => "an HTML page".to_owned(),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<u64> {
    let number = |name| header(headers, name)?.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let date = |name| httpdate::parse_http_date(header(headers, name)?).ok();
    if let Some(wait) = number("retry-after-ms").or_else(|| Some(number("retry-after")? * 1000.0)) {
        return Some(wait.ceil() as u64);
    }
    // The server's own clock, since ours may differ from it.
    let wait = date("retry-after")?.duration_since(date("date").unwrap_or(now));
    Some(millis(wait.unwrap_or(Duration::ZERO)))
}
