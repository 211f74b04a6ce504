//! What every provider refuses. The rules of one format alone are with that format.

use std::collections::BTreeSet;

use super::{Format, Item, Request};

/// Fails with `fault` unless the rule holds.
pub(super) fn require(holds: bool, fault: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// Whether a name or id has 1 to `longest` of `a-z`, `A-Z`, `0-9`, `_` and `-`.
pub(crate) fn is_plain(name: &str, longest: usize) -> bool {
    let plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    (1..=longest).contains(&name.len()) && name.chars().all(plain)
}

/// The rules of a tool on offer.
pub(crate) fn judge_tool(name: &str, schema: &serde_json::Value) -> Result<(), String> {
    require(is_plain(name, 64), format!("the tool name `{name}` is not allowed"))?;
    let combined = ["allOf", "anyOf", "oneOf"].iter().any(|keyword| schema.get(keyword).is_some());
    require(schema["type"] == "object" && !combined, format!("the schema of `{name}` is no plain object"))
}

/// The first reason to refuse a request's content.
pub(super) fn judge(request: &Request) -> Result<(), String> {
    require(!request.model().is_empty(), "`model` is required")?;
    require(request.items.iter().any(|item| matches!(item, Item::User(_))), "the user has said nothing")?;
    require(request.output_limit() != Some(0), "the output limit must be at least 1")?;
    let mut names = BTreeSet::new();
    for (name, schema) in request.format.dialect().tools(&request.body) {
        judge_tool(name, schema)?;
        require(names.insert(name), format!("the tool `{name}` is offered twice"))?;
    }
    calls_pair_with_results(&request.items)?;
    for other in Format::ALL.into_iter().filter(|other| *other != request.format) {
        require(!request.mentions(&other.signature_prefix()), "it holds another vendor's signed reasoning")?;
    }
    request.format.dialect().judge(request)
}

fn calls_pair_with_results(items: &[Item]) -> Result<(), String> {
    let unanswered = |open: &BTreeSet<&str>| require(open.is_empty(), format!("the calls {open:?} have no result"));
    let (mut seen, mut open, mut replying) = (BTreeSet::new(), BTreeSet::new(), false);
    for item in items {
        match item {
            Item::Result { id, .. } => require(open.remove(id.as_str()), format!("the result `{id}` has no call"))?,
            Item::System(_) | Item::User(_) => unanswered(&open)?,
            // A reply may go on after its first call, but none may begin before the last result.
            _ if !replying => unanswered(&open)?,
            _ => {}
        }
        if let Item::Call { id, arguments, .. } = item {
            require(!id.is_empty() && seen.insert(id), format!("the call id `{id}` is empty or repeated"))?;
            require(arguments.is_object(), format!("the arguments of `{id}` are no JSON object"))?;
            open.insert(id);
        }
        replying = matches!(item, Item::Assistant(_) | Item::Signature(_) | Item::Call { .. });
    }
    unanswered(&open)
}
