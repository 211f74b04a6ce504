use detent_core::{FaultKind, Micros, Part, Stop};

use super::*;

/// A fragment of a call. A negative index is none.
fn fragment(index: i64, id: &str, name: &str, arguments: &str) -> Value {
    json!({"index": (index >= 0).then_some(index), "id": id, "function": {"name": name, "arguments": arguments}})
}

#[test]
fn fragments_find_their_call_whatever_a_server_does_with_ids_and_indexes() {
    let (a, b, both) = (r#"{"a":"}{"}"#, r#"{"b":2}"#, ["1", "2"]);
    let (start, rest) = a.split_at(7);
    type Fragments<'a> = &'a [(i64, &'a str, &'a str, &'a str)];
    let cases: [(&str, Fragments, [&str; 2]); 10] = [
        ("no index", &[(-1, "1", "f", start), (-1, "", "", rest), (-1, "2", "f", b)], both),
        ("no index, interleaved", &[(-1, "1", "f", start), (-1, "2", "f", b), (-1, "1", "", rest)], both),
        ("always index 0", &[(0, "1", "f", start), (0, "", "", rest), (0, "2", "f", ""), (0, "", "", b)], both),
        ("first index 1, interleaved", &[(1, "1", "f", start), (2, "2", "f", b), (1, "", "", rest)], both),
        ("id and name repeated", &[(0, "1", "f", start), (0, "1", "f", rest), (1, "2", "f", b)], both),
        ("a new id on each fragment", &[(0, "1", "f", start), (0, "9", "", rest), (1, "2", "f", b)], both),
        ("the id and name come late", &[(0, "", "", start), (0, "1", "f", rest), (1, "2", "f", b)], both),
        ("one id for all", &[(0, "1", "f", a), (1, "1", "f", b)], ["1", "1"]),
        ("no id and no index", &[(-1, "", "f", a), (-1, "", "f", b)], ["", ""]),
        ("no id, always index 0", &[(0, "", "f", start), (0, "", "", rest), (0, "", "f", b)], ["", ""]),
    ];
    for (case, fragments, ids) in cases {
        let fragments = fragments.iter().map(|&(index, id, name, arguments)| fragment(index, id, name, arguments));
        let apart = Value::from_iter(fragments.clone().map(|fragment| json!({"tool_calls": [fragment]})));
        for deltas in [apart, json!([{"tool_calls": Value::from_iter(fragments)}])] {
            assert_eq!(calls_in(&streamed(deltas, "tool_calls")), [[ids[0], "f", a], [ids[1], "f", b]], "{case}");
        }
    }
}

#[test]
fn a_name_may_come_in_pieces_and_a_whole_message_s_calls_never_merge() {
    let pieces = json!([{"tool_calls": [fragment(0, "1", "look", ""), fragment(0, "", "up", "{}")]}]);
    assert_eq!(calls_in(&streamed(pieces, "tool_calls")), [["1", "lookup", "{}"]]);
    let twins = json!({"tool_calls": [fragment(0, "", "f", ""), fragment(0, "", "f", "")]});
    assert_eq!(calls_in(&whole(twins, "tool_calls")), [["", "f", "{}"]; 2]);
}

#[test]
fn arguments_are_read_in_every_spelling() {
    let arguments = |function: Value, reason| {
        let decoded = whole(json!({"tool_calls": [{"id": "1", "function": function}]}), reason);
        (calls_in(&decoded)[0][2].to_owned(), decoded.stop)
    };
    for empty in
        [json!({"name": "f"}), json!({"arguments": ""}), json!({"arguments": "null"}), json!({"arguments": null})]
    {
        assert_eq!(arguments(empty.clone(), "tool_calls"), ("{}".into(), Stop::End));
        assert_ne!(arguments(empty, "length").0, "{}");
    }
    assert_eq!(arguments(json!({"arguments": {"a": 1}}), "stop"), (r#"{"a":1}"#.into(), Stop::End));
    assert_eq!(arguments(json!({"arguments": "{a: 1"}), ""), ("{a: 1".into(), Stop::End));
}

#[test]
fn a_cut_is_never_talked_away() {
    let text = || chunk(json!({"content": "Half"}), Value::Null);
    let native = json!({"choices": [{"finish_reason": "tool_calls", "native_finish_reason": "MAX_TOKENS"}]});
    for ending in [vec![native], vec![chunk(json!({}), "length"), chunk(json!({}), "stop")]] {
        assert_eq!(read::<Chat>(events([vec![text()], ending].concat())).unwrap().stop, Stop::Cut);
    }
    for (reason, stop) in [("content_filter", Stop::Refusal), ("sensitive", Stop::Refusal), ("other", Stop::Unreadable)]
    {
        assert_eq!(whole(json!({"content": "Half"}), reason).stop, stop);
    }
    for reason in ["error", "network_error", "insufficient_system_resource"] {
        let fault = read::<Chat>(events([text(), chunk(json!({}), reason)])).unwrap_err();
        assert_eq!(fault.kind, FaultKind::Transient);
    }
}

#[test]
fn a_stream_without_a_reason_needs_another_sign_that_it_is_whole() {
    let stop = |delta, output_tokens: Option<u64>| {
        let usage = json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": output_tokens}});
        let outcome = read::<Chat>(events([chunk(delta, ""), usage, "[DONE]".into()]));
        outcome.map(|decoded| decoded.stop).map_err(|fault| fault.kind)
    };
    let (text, call) =
        (|| json!({"content": "So"}), |arguments| json!({"tool_calls": [fragment(0, "1", "f", arguments)]}));
    assert_eq!([stop(text(), Some(5)), stop(call("{}"), None)], [Ok(Stop::End); 2]);
    assert_eq!(stop(text(), Some(LIMIT)), Ok(Stop::Cut));
    assert_eq!([stop(text(), None), stop(call(""), None)], [Err(FaultKind::Lost); 2]);
}

#[test]
fn a_refusal_is_not_text() {
    let refusal = streamed(json!([{"refusal": "Not "}, {"refusal": "this."}]), "stop");
    assert_eq!((refusal.parts.len(), refusal.stop, refusal.detail.as_deref()), (0, Stop::Refusal, Some("Not this.")));
}

#[test]
fn fillers_are_absent_and_content_may_be_parts() {
    let filled = json!({
        "content": "Hi", "refusal": "", "reasoning": null, "reasoning_details": null, "extra_content": {},
        "tool_calls": [{"id": "", "function": {"name": "", "arguments": ""}}], "function_call": {"name": ""},
    });
    let stream = [json!({"choices": [], "error": null}), json!({"choices": null}), chunk(filled, "stop")];
    let decoded = read::<Chat>(format!(": busy\n\n{}", events(stream))).unwrap();
    assert_eq!((decoded.parts, decoded.stop), (vec![Part::text("Hi")], Stop::End));

    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]});
    let parts = streamed(json!([{"content": [thinking]}, {"content": [{"type": "text", "text": "4"}]}]), "stop").parts;
    assert_eq!(parts, [Part::Thought { text: "Hm".into() }, Part::text("4")]);
}

#[test]
fn usage_is_made_disjoint_and_never_added_up() {
    let read_twice = |mut usage: Value| {
        (usage["prompt_tokens"], usage["completion_tokens"]) = (100.into(), 5.into());
        let counted = json!({"choices": [], "usage": usage});
        let zeros = json!({"usage": {"prompt_tokens": 0, "completion_tokens": 0}});
        read::<Chat>(events([chunk(json!({}), "stop"), counted.clone(), counted, zeros])).unwrap()
    };
    for (usage, expected) in [
        (json!({"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}}), [10, 60, 30, 5]),
        (json!({"prompt_cache_hit_tokens": 60, "prompt_tokens_details": null}), [40, 60, 0, 5]),
        (json!({"prompt_tokens_details": {"cached_tokens": 999}}), [0, 100, 0, 5]),
        (json!({"total_tokens": 170}), [100, 0, 0, 70]),
    ] {
        assert_eq!(read_twice(usage).usage, tokens(expected));
    }
    let own_key = json!({"cost": 0.001, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.02}});
    let costs = [json!({"cost": 0.001}), own_key, json!({"cost": -1}), json!({})].map(|usage| read_twice(usage).cost);
    assert_eq!(costs, [Some(Micros(1000)), Some(Micros(21_000)), None, None]);
}

#[test]
fn an_error_under_status_200_is_found_wherever_it_is() {
    let (quota, done) =
        (json!({"message": "Boo", "code": "insufficient_quota"}), chunk(json!({"content": "So"}), "stop"));
    let slip = json!({"error": {"message": "Boo", "type": "invalid_request_error", "code": "tool_use_failed"}});
    for (body, kind) in [
        (json!({"error": quota}).to_string(), FaultKind::Quota),
        (json!([{"error": quota}]).to_string(), FaultKind::Quota),
        (json!({"choices": [{"error": quota}]}).to_string(), FaultKind::Quota),
        (json!({"object": "error", "message": "Boo", "code": 400}).to_string(), FaultKind::Fatal),
        (events([json!({"detail": "Boo"})]), FaultKind::Transient),
        (events([done, json!({"error": {"message": "Boo", "code": 400}, "choices": []})]), FaultKind::Fatal),
        (format!("event: error\ndata: {slip}\n\n"), FaultKind::Transient),
        ("Boo".into(), FaultKind::Lost),
    ] {
        let fault = read::<Chat>(&body).unwrap_err();
        assert!(fault.kind == kind && fault.message.contains("Boo"), "{body}: {fault:?}");
    }
}
