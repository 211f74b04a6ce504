use detent_core::{FaultKind, Part, Stop};
use serde_json::{Value, json};

use super::{Responses, factory};
use crate::wire::tests::*;

fn reasoning(encrypted: &str) -> Value {
    json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": encrypted})
}

fn message(text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
    json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary", "content": content})
}

fn function_call(status: &str) -> Value {
    json!({"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "calc", "arguments": "{}", "status": status})
}

fn done(index: usize, item: Value) -> Value {
    json!({"type": "response.output_item.done", "output_index": index, "item": item})
}

fn completed(output: &[Value]) -> Value {
    json!({"type": "response.completed", "response": {"status": "completed", "output": output}})
}

fn parts_of(output: &[Value]) -> Vec<Part> {
    read::<Responses>(&completed(output)["response"]).unwrap().parts
}

/// The items that a step with these parts is sent as, without the results.
fn sent_back(parts: Vec<Part>) -> Vec<Value> {
    let request = Rig::new(factory, json!({})).request(&[user("Go"), step(parts)]);
    assert_eq!(request.body["store"], false);
    let input = request.body["input"].as_array().unwrap();
    input[1..input.len() - 1].to_vec()
}

#[test]
fn every_item_goes_back_unchanged_and_in_order() {
    for text in ["Let me see.", ""] {
        let output = [reasoning("e"), message(text), json!({"type": "novel", "id": 1}), function_call("completed")];
        assert_eq!(sent_back(parts_of(&output)), output);
    }
}

#[test]
fn without_their_reasoning_items_lose_their_ids_and_keep_their_phase() {
    let mut trimmed = parts_of(&[reasoning("e"), message("So"), function_call("completed")]);
    trimmed.retain(|part| !matches!(part, Part::Reasoning { .. }));
    let never_stored = parts_of(&[reasoning(""), message("So"), function_call("completed")]);
    for items in [trimmed, never_stored].map(sent_back) {
        assert!(items.len() == 2 && items.iter().all(|item| item.get("id").is_none()), "{items:?}");
        assert_eq!([&items[0]["phase"], &items[1]["call_id"]], ["commentary", "call_1"]);
    }
}

#[test]
fn a_finished_item_counts_before_its_copy_in_the_last_event() {
    let expected = parts_of(&[reasoning("done"), message("So")]);
    let copies = completed(&[reasoning("copy"), message("So")]);
    for stream in [
        vec![done(1, message("So")), done(0, reasoning("done")), copies.clone()],
        vec![done(0, reasoning("done")), copies],
        vec![done(0, reasoning("done")), done(1, message("So")), completed(&[]), "[DONE]".into()],
    ] {
        assert_eq!(read::<Responses>(events(stream)).unwrap().parts, expected);
    }
}

#[test]
fn only_a_completed_response_of_completed_items_is_an_answer() {
    let stop = |status: &str, reason: &str, item| {
        let body = json!({"status": status, "incomplete_details": {"reason": reason}, "output": [item]});
        read::<Responses>(body).unwrap().stop
    };
    assert_eq!(stop("completed", "", message("So")), Stop::End);
    assert_eq!(stop("completed", "", function_call("incomplete")), Stop::Cut);
    assert_eq!(stop("incomplete", "max_output_tokens", message("So")), Stop::Cut);
    assert_eq!(stop("incomplete", "out_of_ink", message("So")), Stop::Cut);
    assert_eq!(stop("incomplete", "content_filter", message("So")), Stop::Refusal);
    assert_eq!(stop("in_progress", "", message("So")), Stop::Unreadable);
}

#[test]
fn a_server_that_never_reports_a_cut_is_judged_by_its_tokens() {
    let usage = |output_tokens| json!({"input_tokens": 9, "output_tokens": output_tokens});
    let mut body = json!({"status": "completed", "output": [message("So")], "usage": usage(LIMIT - 1)});
    assert_eq!(read::<Responses>(&body).unwrap().stop, Stop::End);
    body["usage"] = usage(LIMIT);
    assert_eq!(read::<Responses>(&body).unwrap().stop, Stop::Cut);
    body["incomplete_details"] = Value::Null;
    assert_eq!(read::<Responses>(&body).unwrap().stop, Stop::End);
}

#[test]
fn a_refusal_keeps_its_words() {
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "Not this."}]});
    let decoded = read::<Responses>(events([completed(&[refusal])])).unwrap();
    assert_eq!((decoded.stop, decoded.detail.as_deref()), (Stop::Refusal, Some("Not this.")));
}

#[test]
fn usage_is_made_disjoint() {
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let usage = json!({"input_tokens": 100, "input_tokens_details": details, "output_tokens": 5});
    let decoded = read::<Responses>(json!({"status": "completed", "output": [], "usage": usage})).unwrap();
    assert_eq!(decoded.usage, tokens([10, 60, 30, 5]));
}

#[test]
fn an_error_is_flat_nested_or_in_the_response() {
    let failed = |code| json!({"status": "failed", "output": [], "error": {"code": code, "message": "Boo"}});
    for (body, kind) in [
        (events([json!({"type": "error", "code": "rate_limit_exceeded", "message": "Boo"})]), FaultKind::Transient),
        (
            events([json!({"type": "error", "error": {"code": "insufficient_quota", "message": "Boo"}})]),
            FaultKind::Quota,
        ),
        (
            events([json!({"type": "response.failed", "response": failed("context_length_exceeded")})]),
            FaultKind::Overflow,
        ),
        (failed("invalid_prompt").to_string(), FaultKind::Fatal),
        (json!({"status": 503, "error": "Boo"}).to_string(), FaultKind::Transient),
    ] {
        let fault = read::<Responses>(&body).unwrap_err();
        assert!(fault.kind == kind && fault.message.contains("Boo"), "{body}: {fault:?}");
    }
}
