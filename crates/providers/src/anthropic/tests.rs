use detent_core::{FaultKind, Micros, Opening, Origin, Part, Reply, Stop};
use detent_http::Decoded;
use detent_ports::Dispatch;
use serde_json::{Value, json};

use super::{Messages, factory};
use crate::wire::tests::*;

/// The events of blocks, each given by its start and deltas.
fn blocks(blocks: &[&[Value]]) -> Vec<Value> {
    let mut all = vec![json!({"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}})];
    for (index, block) in blocks.iter().enumerate() {
        all.push(json!({"type": "content_block_start", "index": index, "content_block": block[0]}));
        all.extend(
            block[1..].iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
    }
    all
}

fn ended(mut all: Vec<Value>, reason: &str, usage: Value) -> Decoded {
    all.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    all.push(json!({"type": "message_stop"}));
    read::<Messages>(events(all)).unwrap()
}

fn input(piece: &str) -> Value {
    json!({"type": "input_json_delta", "partial_json": piece})
}

#[test]
fn only_a_known_reason_makes_an_answer() {
    let stop = |reason: Value, output_tokens| {
        let usage = json!({"input_tokens": 9, "output_tokens": output_tokens});
        let body = json!({"content": [{"type": "text", "text": "So"}], "stop_reason": reason, "usage": usage});
        read::<Messages>(body).unwrap().stop
    };
    for (reason, expected) in [
        ("end_turn", Stop::End),
        ("stop_sequence", Stop::End),
        ("max_tokens", Stop::Cut),
        ("model_context_window_exceeded", Stop::Cut),
        ("pause_turn", Stop::Pause),
        ("refusal", Stop::Refusal),
        ("schema_enforcement_failed", Stop::Unreadable),
        ("tool_use", Stop::Unreadable),
        ("out_of_ink", Stop::Unreadable),
    ] {
        assert_eq!(stop(reason.into(), 5), expected, "{reason}");
    }
    assert_eq!([stop(Value::Null, 5), stop(Value::Null, LIMIT)], [Stop::End, Stop::Cut]);
}

#[test]
fn a_refusal_keeps_its_explanation() {
    let details = json!({"category": "cyber", "explanation": "Not this."});
    let refusal = read::<Messages>(json!({"content": [], "stop_reason": "refusal", "stop_details": details})).unwrap();
    assert_eq!((refusal.stop, refusal.detail.as_deref(), refusal.usage), (Stop::Refusal, Some("Not this."), None));
}

#[test]
fn a_call_without_input_has_an_empty_object() {
    let start = json!({"type": "tool_use", "id": "a", "name": "now", "input": {}});
    assert_eq!(calls_in(&ended(blocks(&[&[start, input("")]]), "tool_use", json!({}))), [["a", "now", "{}"]]);
}

#[test]
fn other_blocks_are_put_together_and_never_run() {
    let search = json!({"type": "server_tool_use", "id": "s", "name": "search", "input": {}});
    let stream = blocks(&[
        &[search.clone(), input("{\"q\":"), input("1}")],
        &[json!({"type": "compaction", "content": null}), json!({"type": "compaction_delta", "content": "Short."})],
        &[json!({"type": "novel", "id": 7, "text": [1]})],
        &[json!({"type": "redacted_thinking", "data": "abc"})],
        &[search, input("{\"q\":")],
    ]);
    let opaque = |json: &str| Part::Opaque { json: json.into() };
    let expected = [
        opaque(r#"{"id":"s","input":{"q":1},"name":"search","type":"server_tool_use"}"#),
        opaque(r#"{"content":"Short.","type":"compaction"}"#),
        opaque(r#"{"id":7,"text":[1],"type":"novel"}"#),
        Part::Reasoning { json: r#"{"data":"abc","type":"redacted_thinking"}"#.into() },
    ];
    assert_eq!(ended(stream, "max_tokens", json!({})).parts, expected);
}

#[test]
fn thinking_goes_back_even_if_empty_but_not_if_cut_before_its_signature() {
    let start = json!({"type": "thinking", "thinking": "", "signature": ""});
    let signed = ended(blocks(&[&[start.clone(), json!({"signature": "s"})]]), "end_turn", json!({}));
    assert_eq!(signed.parts, [Part::Reasoning { json: r#"{"signature":"s","thinking":"","type":"thinking"}"#.into() }]);
    let cut = ended(blocks(&[&[start, json!({"thinking": "Hm"})]]), "max_tokens", json!({}));
    assert_eq!(cut.parts, [Part::Thought { text: "Hm".into() }]);
}

#[test]
fn later_usage_replaces_the_fields_that_it_has() {
    let iterations = json!([{"input_tokens": 4, "cache_read_input_tokens": 50, "output_tokens": 3}, {"input_tokens": 2, "output_tokens": 5}]);
    for (usage, expected) in [
        (json!({"output_tokens": 5, "input_tokens": null}), [9, 0, 0, 5]),
        (json!({"output_tokens": 5, "input_tokens": 0}), [9, 0, 0, 5]),
        (json!({"input_tokens": 0, "cache_read_input_tokens": 7, "cache_creation_input_tokens": 2}), [0, 7, 2, 1]),
        (json!({"input_tokens": 2, "output_tokens": 5, "iterations": iterations}), [6, 50, 0, 8]),
    ] {
        assert_eq!(ended(blocks(&[]), "end_turn", usage).usage, tokens(expected));
    }
    assert_eq!(ended(blocks(&[]), "end_turn", json!({"cost": 0.002})).cost, Some(Micros(2000)));
}

#[test]
fn a_stream_out_of_order_is_no_reply() {
    let begun = || blocks(&[&[json!({"type": "text", "text": ""}), json!({"text": "Half"})]]);
    for (last, kind) in [
        (json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}), FaultKind::Transient),
        (json!({"type": "message_stop"}), FaultKind::Lost),
        (json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}), FaultKind::Lost),
    ] {
        assert_eq!(read::<Messages>(events([begun(), vec![last]].concat())).unwrap_err().kind, kind);
    }
    let twice = read::<Messages>(events([begun(), begun()].concat())).unwrap_err();
    assert!(twice.message.contains("second time"), "{twice}");
}

#[test]
fn the_cache_holds_all_of_the_previous_request_however_many_calls_followed() {
    let mut rig = Rig::new(factory, json!({}));
    rig.model.cache = true;
    let mut conversation = rig.open(&[user(&"word ".repeat(1000))]);
    let mut cached = 0;
    for (round, calls) in [1, 30, 2, 0].into_iter().enumerate() {
        let usage = rig.send(&mut *conversation).unwrap().usage.unwrap();
        assert!(usage.cache_read_tokens == cached && usage.cache_write_tokens > 0, "round {round}: {usage:?}");
        cached += usage.cache_write_tokens;
        conversation.push(&step((0..calls).map(|index| call(&format!("c{round}-{index}"))).collect()));
    }
}

#[test]
fn the_static_prefix_has_a_mark_of_its_own_where_the_cache_pays() {
    let mut rig = Rig::new(factory, json!({}));
    assert!(!rig.request(&[user("Go"), step(vec![call("a")])]).mentions("cache_control"));
    rig.model.cache = true;
    assert!(rig.request(&[user("Go")]).body["system"][0]["cache_control"].is_object());
    rig.opening = Opening { system: String::new(), ..opening() };
    let tools = &rig.request(&[user("Go")]).body["tools"];
    assert_eq!([0, 1].map(|index| tools[index]["cache_control"].is_object()), [false, true]);
}

#[test]
fn results_and_words_share_a_message_and_only_its_own_pause_ends_a_request() {
    let rig = Rig::new(factory, json!({}));
    let roles = |turns: &[_]| {
        let request = rig.request(turns);
        let messages = request.body["messages"].as_array().unwrap().iter();
        messages.map(|message| &message["role"].as_str().unwrap()[..1]).collect::<String>()
    };
    assert_eq!(roles(&[user("a"), user("b"), step(vec![call("one"), call("two")]), user("c")]), "uau");
    let search = Part::Opaque { json: r#"{"type":"server_tool_use","id":"s","name":"search","input":{}}"#.into() };
    let parts = vec![Part::text("Searching."), search];
    let paused = |origin| step_of(Reply { origin, parts: parts.clone(), stop: Stop::Pause, detail: None });
    assert_eq!(roles(&[user("a"), paused(model().origin)]), "ua");
    assert_eq!(roles(&[user("a"), paused(Origin { model: "other".into(), ..model().origin })]), "uau");
}

#[test]
fn a_thinking_budget_is_lowered_with_the_output_limit() {
    let rig = Rig::new(factory, json!({"extra_body": {"thinking": {"type": "enabled", "budget_tokens": 8000}}}));
    let mut conversation = rig.open(&[user("Go")]);
    for (max_output_tokens, budget) in [(9000, Some(8000)), (8000, Some(4000)), (1025, Some(1024)), (1024, None)] {
        rig.runtime.block_on(conversation.send(Dispatch { max_output_tokens, ..dispatch(max_output_tokens) })).unwrap();
        let thinking = budget.map(|budget| json!({"type": "enabled", "budget_tokens": budget}));
        assert_eq!(rig.gateway.last_request().body.get("thinking"), thinking.as_ref());
    }
}
