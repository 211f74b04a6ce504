//! Anthropic Messages.

use std::hash::{DefaultHasher, Hash, Hasher};

use detent_core::Stop;
use serde_json::{Value, json};

use super::{Dialect, Draft, Format, THOUGHT, deltas, list, spoken, text_of, with, word};
use crate::gateway::rules::{is_plain, require};
use crate::gateway::{Cue, Item, Request};

const MOST_CACHE_MARKS: usize = 4;
const FIELDS: &str = "cache_control diagnostics max_tokens messages metadata model output_config service_tier speed \
                      stop_sequences stream system thinking tool_choice tools";
/// Fields that only the older version of the API takes.
const SAMPLING: [&str; 3] = ["temperature", "top_k", "top_p"];

pub(super) struct Anthropic;

/// A request up to and including one block, as caching and signatures see it.
#[derive(Clone, Copy, Default)]
pub(in crate::gateway) struct Prefix {
    pub hash: u64,
    pub bytes: usize,
    pub marked: bool,
}

impl Prefix {
    /// Neither thinking nor cache marks count.
    fn then(self, block: &Value) -> Self {
        if block["type"] == "thinking" {
            return Self { marked: false, ..self };
        }
        let mut block = block.clone();
        let marked = block.as_object_mut().is_some_and(|fields| fields.remove("cache_control").is_some());
        block.sort_all_objects();
        let (text, mut hasher) = (block.to_string(), DefaultHasher::new());
        (self.hash, &text).hash(&mut hasher);
        Self { hash: hasher.finish(), bytes: self.bytes + text.len(), marked }
    }

    fn signature(self) -> String {
        format!("{}{:016x}", Format::Anthropic.signature_prefix(), self.hash)
    }
}

/// One prefix per block, in the order of caching: tools, system, messages.
pub(in crate::gateway) fn prefixes(body: &Value) -> Vec<Prefix> {
    let extend = |prefix: &mut Prefix, block: Value| {
        *prefix = prefix.then(&block);
        Some(*prefix)
    };
    let mut prefixes: Vec<Prefix> = all_blocks(body).scan(Prefix::default(), extend).collect();
    if let Some(last) = prefixes.last_mut() {
        last.marked |= body.get("cache_control").is_some();
    }
    prefixes
}

fn all_blocks(body: &Value) -> impl Iterator<Item = Value> {
    let contents = list(&body["messages"]).iter().map(|message| &message["content"]);
    [&body["tools"], &body["system"]].into_iter().chain(contents).flat_map(blocks)
}

fn blocks(content: &Value) -> Vec<Value> {
    content.as_str().map_or_else(|| list(content).to_vec(), |text| vec![json!({"type": "text", "text": text})])
}

fn judge_fields(request: &Request) -> Result<(), String> {
    let version = request.header("anthropic-version").unwrap_or_default();
    require(["2023-06-01", "2026-10-21"].contains(&version), "the anthropic-version header is missing or unknown")?;
    request.body.as_object().into_iter().flatten().try_for_each(|(field, _)| {
        let sampling = version == "2023-06-01" && SAMPLING.contains(&field.as_str());
        require(
            sampling || FIELDS.split(' ').any(|known| known == field),
            format!("the field `{field}` is not permitted"),
        )
    })
}

fn judge_block(role: &str, block: &Value) -> Result<(), String> {
    match word(&block["type"]) {
        "text" => require(!word(&block["text"]).trim().is_empty(), "a text block is blank"),
        "tool_use" => require(role == "assistant" && is_plain(word(&block["id"]), usize::MAX), "a bad call or call id"),
        "tool_result" => {
            require(role == "user", "a result belongs in a user message")?;
            list(&block["content"]).iter().try_for_each(|inner| judge_block(role, inner))
        }
        "thinking" => require(block.get("cache_control").is_none(), "thinking takes no cache mark"),
        _ => Ok(()),
    }
}

fn judge_messages(body: &Value) -> Result<(), String> {
    blocks(&body["system"]).iter().try_for_each(|block| judge_block("system", block))?;
    let opening = [&body["tools"], &body["system"]].into_iter().flat_map(blocks);
    let mut prefix = opening.fold(Prefix::default(), |prefix, block| prefix.then(&block));
    for (index, message) in list(&body["messages"]).iter().enumerate() {
        let content = blocks(&message["content"]);
        require(!content.is_empty(), format!("messages.{index} has no content"))?;
        for (position, block) in content.iter().enumerate() {
            let place = format!("messages.{index}.content.{position}");
            judge_block(word(&message["role"]), block).map_err(|fault| format!("{place}: {fault}"))?;
            // A signature from a raw cue is none of the gateway's, so it cannot be checked.
            let signature = word(&block["signature"]);
            let stale = signature.starts_with(&Format::Anthropic.signature_prefix()) && signature != prefix.signature();
            require(!stale, format!("{place}: this thinking block is bound to a different conversation"))?;
            prefix = prefix.then(block);
        }
    }
    let last = list(&body["messages"]).last().unwrap_or(&Value::Null);
    let paused = list(&last["content"]).iter().any(|block| block["type"] == "server_tool_use");
    require(last["role"] != "assistant" || paused, "the conversation must end with a user message")
}

/// Each block of a reply, whole, and the deltas that build it.
fn content(draft: &Draft) -> Vec<(Value, Vec<Value>)> {
    let pieces = |kind: &str, field: &str, text: &str| -> Vec<Value> {
        deltas(text).into_iter().map(|piece| json!({"type": kind, field: piece})).collect()
    };
    let call = |kind: &str, id: String, name: &str, arguments: &str| {
        let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
        (
            json!({"type": kind, "id": id, "name": name, "input": input}),
            pieces("input_json_delta", "partial_json", arguments),
        )
    };
    let (speech, mut content) = (draft.speech, Vec::new());
    if speech.thinks {
        let signature = prefixes(&draft.request.body).pop().unwrap_or_default().signature();
        let mut steps = pieces("thinking_delta", "thinking", THOUGHT);
        steps.push(json!({"type": "signature_delta", "signature": signature}));
        content.push((json!({"type": "thinking", "thinking": THOUGHT, "signature": signature}), steps));
    }
    if !speech.text.is_empty() {
        content.push((json!({"type": "text", "text": speech.text}), pieces("text_delta", "text", &speech.text)));
    }
    content.extend(draft.calls().map(|(id, name, arguments)| call("tool_use", id, name, arguments)));
    if speech.stop == Stop::Pause {
        content.push(call("server_tool_use", format!("srvtoolu_{}", draft.serial), "web_search", r#"{"query":"it"}"#));
    }
    content
}

impl Dialect for Anthropic {
    fn items(&self, body: &Value) -> Vec<Item> {
        let item = |role: &Value, block: Value| match word(&block["type"]) {
            "text" => Some(spoken(role, word(&block["text"]).into())),
            "thinking" => Some(Item::Signature(word(&block["signature"]).into())),
            "tool_use" => {
                let (id, name) = (word(&block["id"]).into(), word(&block["name"]).into());
                Some(Item::Call { id, name, arguments: block["input"].clone() })
            }
            "tool_result" => {
                Some(Item::Result { id: word(&block["tool_use_id"]).into(), text: text_of(&block["content"]) })
            }
            _ => None,
        };
        let messages = list(&body["messages"]).iter().flat_map(|message| {
            blocks(&message["content"]).into_iter().filter_map(|block| item(&message["role"], block))
        });
        body.get("system").map(|system| Item::System(text_of(system))).into_iter().chain(messages).collect()
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        list(&body["tools"]).iter().map(|tool| (word(&tool["name"]), &tool["input_schema"])).collect()
    }

    fn judge(&self, request: &Request) -> Result<(), String> {
        judge_fields(request)?;
        judge_messages(&request.body)?;
        let (budget, limit) = (request.body["thinking"]["budget_tokens"].as_u64(), request.output_limit());
        let fits = budget.zip(limit).is_none_or(|(budget, limit)| (1024..limit).contains(&budget));
        require(fits, "`budget_tokens` must be at least 1024, and below `max_tokens`")?;
        let marks = all_blocks(&request.body).filter(|block| block.get("cache_control").is_some()).count();
        let marks = marks + usize::from(request.body.get("cache_control").is_some());
        require(marks <= MOST_CACHE_MARKS, "there are too many cache marks")
    }

    fn whole(&self, draft: &Draft) -> Value {
        let stop_reason = match draft.speech.stop {
            Stop::End if draft.speech.calls.is_empty() => "end_turn",
            Stop::End => "tool_use",
            Stop::Cut => "max_tokens",
            Stop::Pause => "pause_turn",
            Stop::Refusal => "refusal",
            Stop::Unreadable => "schema_enforcement_failed",
        };
        json!({
            "id": format!("msg_{}", draft.serial),
            "type": "message",
            "role": "assistant",
            "model": draft.request.model(),
            "content": content(draft).into_iter().map(|(block, _)| block).collect::<Value>(),
            "stop_reason": stop_reason,
            "usage": {
                "input_tokens": draft.usage.input_tokens,
                "cache_read_input_tokens": draft.usage.cache_read_tokens,
                "cache_creation_input_tokens": draft.usage.cache_write_tokens,
                "output_tokens": draft.usage.output_tokens,
            },
        })
    }

    fn events(&self, draft: &Draft) -> Vec<Value> {
        let whole = self.whole(draft);
        let usage = with(&whole["usage"], json!({"output_tokens": 1}));
        let message = with(&whole, json!({"content": [], "stop_reason": null, "usage": usage}));
        let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
        for (index, (block, deltas)) in content(draft).into_iter().enumerate() {
            let empty = match word(&block["type"]) {
                "text" => json!({"text": ""}),
                "thinking" => json!({"thinking": "", "signature": ""}),
                _ => json!({"input": {}}),
            };
            events.push(json!({"type": "content_block_start", "index": index, "content_block": with(&block, empty)}));
            events.extend(
                deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
            );
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let usage = json!({"output_tokens": draft.usage.output_tokens});
        events.push(json!({"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": usage}));
        events.push(json!({"type": "message_stop"}));
        events
    }

    fn error(&self, code: &str, message: &str) -> Value {
        json!({"type": "error", "error": {"type": code, "message": message}})
    }

    fn overflow(&self, tokens: u64, window: u64) -> Cue {
        Cue::error(400, "invalid_request_error", &format!("prompt is too long: {tokens} tokens > {window} maximum"))
    }
}
