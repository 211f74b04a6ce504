use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::*;

/// Posts a body and returns all that comes back before the connection ends.
fn post(gateway: &Gateway, path: &str, headers: &[(&str, &str)], body: &Value) -> String {
    let mut socket = TcpStream::connect(gateway.url().trim_start_matches("http://")).unwrap();
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let (body, mut response) = (body.to_string(), String::new());
    let head = format!("POST {path} HTTP/1.1\r\nhost: gateway\r\nconnection: close\r\n{headers}");
    socket.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
    socket.read_to_string(&mut response).ok();
    response
}

fn ask_in(gateway: &Gateway, format: Format, key: &str, body: &Value) -> String {
    let bearer = format!("Bearer {KEY}");
    let headers = [("authorization", &*bearer), ("anthropic-version", "2026-10-21"), ("idempotency-key", key)];
    post(gateway, &format!("/v1{}", format.path()), &headers, body)
}

fn ask(gateway: &Gateway, key: &str, body: &Value) -> String {
    ask_in(gateway, Format::Anthropic, key, body)
}

fn status(response: &str) -> &str {
    response.split(' ').nth(1).unwrap_or_default()
}

fn history(turns: &[Value]) -> Value {
    let message =
        |(index, content)| json!({"role": if index % 2 == 0 { "user" } else { "assistant" }, "content": content});
    json!({"model": "m", "max_tokens": 100, "messages": turns.iter().enumerate().map(message).collect::<Value>()})
}

fn hello_with(field: &str, value: Value) -> Value {
    let mut body = hello();
    body[field] = value;
    body
}

fn hello() -> Value {
    history(&[json!("Hello")])
}

fn willing(gateway: Gateway) -> Gateway {
    gateway.respond(|_| Cue::say("Hello yourself."));
    gateway
}

#[track_caller]
fn assert_refused(gateway: &Gateway, response: &str, reason: &str) {
    let violations = gateway.take_violations().concat();
    assert!(status(response).starts_with('4') && violations.contains(reason), "`{reason}`: {violations} {response}");
}

#[test]
fn each_header_is_required() {
    let gateway = willing(Gateway::start());
    let headers = [("x-api-key", KEY), ("anthropic-version", "2023-06-01"), ("idempotency-key", "k")];
    for (index, reason) in ["API key", "anthropic-version", "Idempotency-Key"].into_iter().enumerate() {
        let others = [&headers[..index], &headers[index + 1..]].concat();
        assert_refused(&gateway, &post(&gateway, "/v1/messages", &others, &hello()), reason);
    }
    assert_eq!(status(&post(&gateway, "/v1/messages", &headers, &hello())), "200");
}

#[test]
fn what_anthropic_refuses_is_refused() {
    let gateway = willing(Gateway::start());
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "t", "input": {}});
    let result = |id: &str| json!({"type": "tool_result", "tool_use_id": id});
    let (hi, text) = (json!("Hi"), json!({"type": "text", "text": "So"}));
    let marked = json!({"type": "text", "text": "So", "cache_control": {"type": "ephemeral"}});
    let bodies = [
        (history(&[hi.clone(), json!([call("a")]), hi.clone()]), "no result"),
        (history(&[hi.clone(), json!([call("a"), call("b")]), json!([result("a")])]), "no result"),
        (history(&[hi.clone(), json!([call("a")]), json!([text, result("a")])]), "no result"),
        (history(&[hi.clone(), hi.clone(), json!([result("a")])]), "no call"),
        (history(&[hi.clone(), json!([call("a"), call("a")]), json!([result("a")])]), "repeated"),
        (history(&[hi.clone(), json!([call("a:1")]), json!([result("a:1")])]), "call id"),
        (history(&[hi.clone(), json!(" \n"), hi.clone()]), "blank"),
        (history(&[hi.clone(), json!([]), hi.clone()]), "no content"),
        (history(&[hi.clone(), hi]), "end with a user"),
        (history(&[vec![marked; 5].into()]), "cache marks"),
        (hello_with("system", json!("")), "blank"),
        (hello_with("temperature", json!(0)), "not permitted"),
        (hello_with("max_tokens", json!(null)), "max_tokens"),
        (hello_with("tools", json!([{"name": "a.b", "input_schema": {"type": "object"}}])), "tool name"),
        (hello_with("tools", json!([{"name": "a", "input_schema": {"type": "string"}}])), "plain object"),
        (history(&[json!(Format::Responses.signature_prefix())]), "another vendor"),
    ];
    for (body, reason) in bodies {
        assert_refused(&gateway, &ask(&gateway, "key", &body), reason);
    }
    assert_eq!(gateway.billed(), Micros(0));
}

#[test]
fn what_openai_refuses_is_refused() {
    let gateway = willing(Gateway::start());
    let user = json!({"role": "user", "content": "Hi"});
    let calling =
        |arguments| json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"arguments": arguments}}]});
    let bodies = [
        (Format::Chat, json!([user, calling("{}")]), "no result"),
        (Format::Chat, json!([user, calling("{"), {"role": "tool", "tool_call_id": "a"}]), "no JSON object"),
        (Format::Chat, json!([user, {"role": "assistant"}, user]), "is empty"),
        (Format::Responses, json!([user, {"type": "function_call_output", "call_id": "a"}]), "no call"),
        (Format::Responses, json!([user, {"type": "reasoning"}, user]), "following item"),
    ];
    for (format, turns, reason) in bodies {
        let body = json!({"model": "m", "messages": turns, "input": turns});
        assert_refused(&gateway, &ask_in(&gateway, format, "key", &body), reason);
    }
}

#[test]
fn thinking_is_bound_to_what_came_before_it() {
    let gateway = Gateway::start();
    gateway.respond(|_| Cue::say("Hm.").thinking());
    let reply: Value = serde_json::from_str(ask(&gateway, "1", &hello()).split_once("\r\n\r\n").unwrap().1).unwrap();
    let after = |first: Value| history(&[first, reply["content"].clone(), json!("Go on")]);
    let marked = json!([{"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}]);
    assert_eq!(status(&ask(&gateway, "2", &after(marked))), "200");
    assert_refused(&gateway, &ask(&gateway, "3", &after(json!("Hallo"))), "bound to a different conversation");
}

#[test]
fn a_key_is_replayed_for_free_and_with_its_own_body_only() {
    let gateway = Gateway::start();
    gateway.script([Cue::say("Once."), Cue::quota()]);
    let replies = [(); 2].map(|()| ask(&gateway, "key", &hello()));
    let cost = hello().to_string().len() as u64 / 4 * 3 + 25 * 15;
    let header = format!("{}: {cost}\r\n", COST_HEADER.to_lowercase());
    assert!(replies.iter().all(|reply| reply.contains("Once.") && reply.contains(&header)), "{replies:#?}");
    assert_eq!(gateway.billed(), Micros(cost));
    assert_refused(&gateway, &ask(&gateway, "key", &history(&[json!("Other")])), "another body");
    assert_eq!([(); 2].map(|()| status(&ask(&gateway, "stored error", &hello())).to_owned()), ["429", "429"]);
}

#[test]
fn a_running_key_is_a_conflict() {
    let (gateway, gate) = (Gateway::chunked(), Gate::default());
    gateway.script([Cue::say("At last.").held(&gate)]);
    thread::scope(|scope| {
        let first = scope.spawn(|| ask(&gateway, "key", &hello()));
        gateway.wait_for_requests(1);
        let second = ask(&gateway, "key", &hello());
        gate.open();
        assert_eq!((status(&first.join().unwrap()), status(&second)), ("200", "409"));
    });
}

#[test]
fn lost_and_cut_replies_are_billed_and_kept() {
    let (gateway, streamed) = (Gateway::chunked(), hello_with("stream", json!(true)));
    gateway.script([Cue::say("Gone.").lost(), Cue::say("Half of this is gone.").cut()]);
    assert_eq!(ask(&gateway, "lost", &hello()), "");
    let cut = ask(&gateway, "cut", &streamed);
    assert!(cut.contains("message_start") && !cut.contains("message_stop"), "{cut}");
    assert!(ask(&gateway, "lost", &hello()).contains("Gone."));
    assert!(ask(&gateway, "cut", &streamed).contains("message_stop"));
    assert_eq!(gateway.charges().len(), 2);
}

#[test]
fn a_marked_prefix_is_written_once_and_then_read() {
    let gateway = willing(Gateway::start());
    let block =
        |text: &str| json!([{"type": "text", "text": text.repeat(400), "cache_control": {"type": "ephemeral"}}]);
    ask(&gateway, "1", &history(&[block("a")]));
    ask(&gateway, "2", &history(&[json!("a".repeat(400)), json!("So"), block("b")]));
    ask(&gateway, "3", &history(&[block("c")]));
    let usage: Vec<_> = gateway.charges().iter().map(|charge| charge.usage).collect();
    assert!(usage.iter().all(|usage| usage.cache_write_tokens > 100), "{usage:?}");
    assert_eq!(
        usage.iter().map(|usage| usage.cache_read_tokens).collect::<Vec<_>>(),
        [0, usage[0].cache_write_tokens, 0]
    );
}

#[test]
fn counting_is_free_and_an_overflow_is_no_violation() {
    let gateway = willing(Gateway::start());
    gateway.set(|terms| terms.window = Some(5));
    assert!(ask(&gateway, "key", &hello()).contains("> 5 maximum"));
    let body = json!({"model": "m", "messages": hello()["messages"]});
    let headers = [("x-api-key", KEY), ("anthropic-version", "2023-06-01")];
    let counted = post(&gateway, "/v1/messages/count_tokens", &headers, &body);
    assert!(counted.ends_with(&json!({"input_tokens": body.to_string().len() / 4}).to_string()), "{counted}");
    assert!(post(&gateway, "/v1/balance", &headers, &body).contains(&OPENING_BALANCE.to_string()));
}

#[test]
#[should_panic = "the script has no cue"]
fn a_violation_fails_the_test_unasked() {
    ask(&Gateway::start(), "key", &hello());
}
