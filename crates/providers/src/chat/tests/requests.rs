use detent_core::{Part, Turn};

use super::*;
use crate::chat::factory;

/// The messages after the system prompt and the user's first words.
fn messages(dialect: Value, turns: Vec<Turn>) -> Vec<Value> {
    let request = Rig::new(factory, dialect).request(&[vec![user("Go")], turns].concat());
    request.body["messages"].as_array().unwrap()[2..].to_vec()
}

fn sent_back(decoded: Decoded) -> Value {
    messages(json!({}), vec![step(decoded.parts)]).remove(0)
}

#[test]
fn reasoning_goes_back_in_the_field_that_it_came_in() {
    for field in ["reasoning_content", "reasoning"] {
        let decoded = streamed(json!([{field: "Let me "}, {field: "see."}, {"content": "So"}]), "stop");
        assert_eq!(decoded.parts[0], Part::Thought { text: "Let me see.".into() });
        assert_eq!(sent_back(decoded), json!({"role": "assistant", "content": "So", field: "Let me see."}));
    }
}

#[test]
fn details_are_joined_up_to_their_signature() {
    let text = |text: &str, signature: &str| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = |data: &str| json!({"type": "reasoning.encrypted", "index": 0, "data": data});
    let pieces = [text("a", ""), text("b", ""), text("", "s1"), text("c", "s2"), sealed("x"), sealed("y")];
    let deltas = pieces.map(|piece| json!({"reasoning": piece["text"], "reasoning_details": [piece]}));
    let decoded = streamed(Value::from_iter(deltas.into_iter().chain([json!({"content": "So"})])), "stop");
    let details = [text("ab", "s1"), text("c", "s2"), sealed("x"), sealed("y")];
    assert_eq!(sent_back(decoded), json!({"role": "assistant", "content": "So", "reasoning_details": details}));
}

#[test]
fn a_signature_goes_back_on_the_call_or_message_that_had_it() {
    let signed = json!({"google": {"thought_signature": "s"}});
    let call = json!({"id": "a", "function": {"name": "calc", "arguments": "{}"}});
    let own_delta = json!([{"tool_calls": [call]}, {"tool_calls": [{"extra_content": signed}]}]);
    assert_eq!(sent_back(streamed(own_delta, "stop"))["tool_calls"][0]["extra_content"], signed);
    assert_eq!(
        sent_back(whole(json!({"tool_calls": [call], "extra_content": signed}), "stop"))["extra_content"],
        signed
    );
}

#[test]
fn an_unsigned_first_call_gets_the_stand_in() {
    let Part::Call(mut signed) = call("c") else { unreachable!() };
    signed.opaque = Some(r#"{"own":1}"#.into());
    let turns = vec![step(vec![call("a"), call("b")]), step(vec![Part::Call(signed), call("d")])];
    let sent = messages(json!({"unsigned_call_content": {"skip": 1}}), turns);
    let extras =
        [(0, 0), (0, 1), (3, 0), (3, 1)].map(|(message, call)| &sent[message]["tool_calls"][call]["extra_content"]);
    assert_eq!(json!(extras), json!([{"skip": 1}, null, {"own": 1}, null]));
}

#[test]
fn reasoning_content_can_be_on_every_reply() {
    let thought = whole(json!({"content": "So", "reasoning_content": "Hm"}), "stop");
    let turns = [user("a"), step(vec![call("a")]), step(thought.parts)];
    let request = Rig::new(factory, json!({"always_reasoning_content": true})).request(&turns);
    let sent = [2, 4].map(|index| &request.body["messages"][index]["reasoning_content"]);
    assert_eq!(sent, ["", "Hm"]);
    assert_eq!(String::from_utf8_lossy(&request.bytes).matches("reasoning_content").count(), 2);
}

#[test]
fn ids_can_be_short_and_the_user_never_follows_a_result() {
    let turns = vec![step(vec![call("toolu_01-long"), call("Abc123xyz")]), user("a"), user("b")];
    let sent = messages(json!({"short_call_ids": true, "assistant_after_results": true}), turns);
    let roles = Value::from_iter(sent.iter().map(|message| message["role"].clone()));
    assert_eq!(roles, json!(["assistant", "tool", "tool", "assistant", "user"]));
    let id = sent[1]["tool_call_id"].as_str().unwrap();
    assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{id}");
    assert_eq!([&sent[2]["tool_call_id"], &sent[4]["content"]], ["Abc123xyz", "a\n\nb"]);
}

#[test]
fn the_limit_s_name_and_the_request_for_usage_are_settings() {
    let fields = |dialect| {
        let request = Rig::new(factory, dialect).request(&[user("Go")]);
        json!(["max_tokens", "max_completion_tokens", "stream_options"].map(|name| &request.body[name]))
    };
    assert_eq!(fields(json!({})), json!([LIMIT, null, {"include_usage": true}]));
    assert_eq!(
        fields(json!({"limit_field": "max_completion_tokens", "stream_usage": false})),
        json!([null, LIMIT, null])
    );
}

#[test]
fn claude_is_asked_to_cache_where_the_gateway_allows_it_and_it_pays() {
    let mark = |cache_control: bool, model: &str, is_cheaper: bool| {
        let mut rig = Rig::new(factory, json!({"cache_control": cache_control}));
        (rig.model.origin.model, rig.model.cache) = (model.into(), is_cheaper);
        rig.request(&[user("Go")]).body.get("cache_control").cloned()
    };
    let claude = "anthropic/claude-sonnet-5";
    assert_eq!(mark(true, claude, true), Some(json!({"type": "ephemeral"})));
    assert_eq!(
        [mark(false, claude, true), mark(true, claude, false), mark(true, "openai/gpt-4o", true)],
        [None, None, None]
    );
}
