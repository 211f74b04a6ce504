//! OpenAI Chat Completions. Reasoning is DeepSeek's `reasoning_content`, and its signature Gemini's `extra_content`.

use detent_core::Stop;
use serde_json::{Value, json};

use super::{Dialect, Draft, Format, THOUGHT, deltas, function_call, list, spoken, text_of, with, word};
use crate::gateway::rules::require;
use crate::gateway::{Item, Request};

const LONGEST_ID: usize = 40;

pub(super) struct Chat;

fn message(draft: &Draft) -> Value {
    let speech = draft.speech;
    let mut message = json!({"role": "assistant", "content": null, "refusal": null});
    match speech.stop {
        Stop::Refusal => message["refusal"] = json!(speech.text),
        _ if speech.text.is_empty() => {}
        _ => message["content"] = json!(speech.text),
    }
    let call = |(id, name, arguments)| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let mut calls: Vec<Value> = draft.calls().map(call).collect();
    if speech.thinks {
        message["reasoning_content"] = json!(THOUGHT);
    }
    if let Some(first) = calls.first_mut().filter(|_| speech.thinks) {
        let signature = format!("{}{}", Format::Chat.signature_prefix(), draft.serial);
        first["extra_content"] = json!({"google": {"thought_signature": signature}});
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

impl Dialect for Chat {
    fn items(&self, body: &Value) -> Vec<Item> {
        let mut items = Vec::new();
        for message in list(&body["messages"]) {
            let text = text_of(&message["content"]);
            if message["role"] == "tool" {
                items.push(Item::Result { id: word(&message["tool_call_id"]).into(), text });
            } else if !text.is_empty() {
                items.push(spoken(&message["role"], text));
            }
            for call in list(&message["tool_calls"]) {
                let signature = call["extra_content"]["google"]["thought_signature"].as_str();
                items.extend(signature.map(|signature| Item::Signature(signature.into())));
                items.push(function_call(&call["id"], &call["function"]));
            }
        }
        items
    }

    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)> {
        let functions = list(&body["tools"]).iter().map(|tool| &tool["function"]);
        functions.map(|function| (word(&function["name"]), &function["parameters"])).collect()
    }

    fn judge(&self, request: &Request) -> Result<(), String> {
        let body = &request.body;
        require(body["tools"] != json!([]), "`tools` must not be empty")?;
        require(request.streams() || body["stream_options"].is_null(), "`stream_options` needs `stream`")?;
        list(&body["messages"]).iter().enumerate().try_for_each(|(index, message)| {
            let calls = list(&message["tool_calls"]);
            let has_content = !message["content"].is_null() || !message["refusal"].is_null() || !calls.is_empty();
            require(has_content && message["tool_calls"] != json!([]), format!("messages[{index}] is empty"))?;
            let short = calls.iter().all(|call| word(&call["id"]).len() <= LONGEST_ID);
            require(short, format!("messages[{index}] has a call id of over {LONGEST_ID} characters"))
        })
    }

    fn whole(&self, draft: &Draft) -> Value {
        let finish_reason = match draft.speech.stop {
            Stop::Cut => "length",
            _ if draft.speech.calls.is_empty() => "stop",
            _ => "tool_calls",
        };
        let usage = draft.usage;
        json!({
            "id": format!("chatcmpl-{}", draft.serial),
            "object": "chat.completion",
            "model": draft.request.model(),
            "choices": [{"index": 0, "message": message(draft), "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": usage.prompt_tokens(),
                "prompt_tokens_details": {"cached_tokens": usage.cache_read_tokens},
                "completion_tokens": usage.output_tokens,
                "total_tokens": usage.prompt_tokens() + usage.output_tokens,
            },
        })
    }

    fn events(&self, draft: &Draft) -> Vec<Value> {
        let whole = self.whole(draft);
        let choice = &whole["choices"][0];
        let mut steps = vec![json!({"role": "assistant"})];
        for field in ["reasoning_content", "content", "refusal"] {
            steps.extend(deltas(word(&choice["message"][field])).into_iter().map(|piece| json!({field: piece})));
        }
        for (index, call) in list(&choice["message"]["tool_calls"]).iter().enumerate() {
            let function = with(&call["function"], json!({"arguments": ""}));
            steps.push(json!({"tool_calls": [with(call, json!({"index": index, "function": function}))]}));
            let pieces = deltas(word(&call["function"]["arguments"])).into_iter();
            steps.extend(
                pieces.map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
            );
        }

        let chunk = |choices: Value| json!({"id": whole["id"], "object": "chat.completion.chunk", "model": whole["model"], "choices": choices});
        let delta = |delta, finish: &Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]));
        let mut events: Vec<Value> = steps.into_iter().map(|step| delta(step, &Value::Null)).collect();
        events.push(delta(json!({}), &choice["finish_reason"]));
        if draft.request.body["stream_options"]["include_usage"] == true {
            events.push(with(&chunk(json!([])), json!({"usage": whole["usage"]})));
        }
        events.push(json!("[DONE]"));
        events
    }
}
