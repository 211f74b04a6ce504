//! OpenAI Responses, stateless.

use detent_core::Stop;
use serde_json::{Value, json};

use super::{Dialect, Draft, Format, THOUGHT, deltas, function_call, list, spoken, text_of, with, word};
use crate::gateway::rules::require;
use crate::gateway::{Item, Request};

pub(super) struct Responses;

fn output(draft: &Draft, status: &str) -> Vec<Value> {
    let (speech, serial, mut output) = (draft.speech, draft.serial, Vec::new());
    if speech.thinks {
        output.push(json!({
            "type": "reasoning",
            "id": format!("rs_{serial}"),
            "summary": [{"type": "summary_text", "text": THOUGHT}],
            "encrypted_content": format!("{}{serial}", Format::Responses.signature_prefix()),
        }));
    }
    if !speech.text.is_empty() {
        let part = match speech.stop {
            Stop::Refusal => json!({"type": "refusal", "refusal": speech.text}),
            _ => json!({"type": "output_text", "text": speech.text, "annotations": []}),
        };
        let id = format!("msg_{serial}");
        output.push(json!({"type": "message", "id": id, "role": "assistant", "status": status, "content": [part]}));
    }
    output.extend(draft.calls().map(|(id, name, arguments)| {
        let item = json!({"type": "function_call", "id": format!("fc_{id}"), "status": status});
        with(&item, json!({"call_id": id, "name": name, "arguments": arguments}))
    }));
    output
}

/// An item as it is first announced, the name of its delta events, and the text that they carry.
fn streamed(item: &Value) -> (Value, &'static str, &str) {
    let part = &item["content"][0];
    let (empty, delta, text) = match (word(&item["type"]), word(&part["type"])) {
        ("reasoning", _) => {
            (json!({"summary": [], "encrypted_content": null}), "reasoning_summary_text", &item["summary"][0]["text"])
        }
        ("message", "refusal") => (json!({"content": []}), "refusal", &part["refusal"]),
        ("message", _) => (json!({"content": []}), "output_text", &part["text"]),
        _ => (json!({"arguments": ""}), "function_call_arguments", &item["arguments"]),
    };
    (with(item, empty), delta, word(text))
}

impl Dialect for Responses {
    fn items(&self, body: &Value) -> Vec<Item> {
        let item = |entry: &Value| match word(&entry["type"]) {
            "function_call" => Some(function_call(&entry["call_id"], entry)),
            "function_call_output" => {
                Some(Item::Result { id: word(&entry["call_id"]).into(), text: text_of(&entry["output"]) })
            }
            "reasoning" => Some(Item::Signature(word(&entry["encrypted_content"]).into())),
            _ => entry.get("role").map(|role| spoken(role, text_of(&entry["content"]))),
        };
        let system = body["instructions"].as_str().map(|text| Item::System(text.into()));
        let lone_text = body["input"].as_str().map(|text| Item::User(text.into()));
        system.into_iter().chain(lone_text).chain(list(&body["input"]).iter().filter_map(item)).collect()
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        list(&body["tools"]).iter().map(|tool| (word(&tool["name"]), &tool["parameters"])).collect()
    }

    fn judge(&self, request: &Request) -> Result<(), String> {
        require(request.body["previous_response_id"].is_null(), "no earlier response is stored")?;
        let input = list(&request.body["input"]);
        input.iter().enumerate().filter(|(_, entry)| entry["type"] == "reasoning").try_for_each(|(index, _)| {
            let followed = input.get(index + 1).is_some_and(|next| {
                next["role"] == "assistant" || ["function_call", "reasoning"].contains(&word(&next["type"]))
            });
            require(
                followed,
                format!("the reasoning at input[{index}] was provided without its required following item"),
            )
        })
    }

    fn whole(&self, draft: &Draft) -> Value {
        let (status, details) = match draft.speech.stop {
            Stop::Cut => ("incomplete", json!({"reason": "max_output_tokens"})),
            _ => ("completed", Value::Null),
        };
        let usage = draft.usage;
        json!({
            "id": format!("resp_{}", draft.serial),
            "object": "response",
            "model": draft.request.model(),
            "status": status,
            "incomplete_details": details,
            "error": null,
            "output": output(draft, status),
            "usage": {
                "input_tokens": usage.prompt_tokens(),
                "input_tokens_details": {"cached_tokens": usage.cache_read_tokens},
                "output_tokens": usage.output_tokens,
                "total_tokens": usage.prompt_tokens() + usage.output_tokens,
            },
        })
    }

    fn events(&self, draft: &Draft) -> Vec<Value> {
        let whole = self.whole(draft);
        let begun = json!({"status": "in_progress", "incomplete_details": null, "output": [], "usage": null});
        let mut events = vec![json!({"type": "response.created", "response": with(&whole, begun)})];
        for (index, item) in list(&whole["output"]).iter().enumerate() {
            let (announced, name, text) = streamed(item);
            let delta = json!({"type": format!("response.{name}.delta"), "output_index": index, "item_id": item["id"]});
            events.push(json!({"type": "response.output_item.added", "output_index": index, "item": announced}));
            events.extend(deltas(text).into_iter().map(|piece| with(&delta, json!({"delta": piece}))));
            events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        }
        events.push(json!({"type": format!("response.{}", word(&whole["status"])), "response": whole}));
        events
    }

    fn as_event(&self, error: Value) -> Value {
        with(&error["error"], json!({"type": "error"}))
    }
}
