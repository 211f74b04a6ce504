//! The suite of a provider that speaks one of the gateway's formats. See [`wire_suite!`](crate::wire_suite).

use std::time::Duration;

use detent_core::{Call, FaultKind, Opening, Origin, Part, Reply, Stop, Turn};
use detent_ports::Dispatch;
use serde_json::{Value, json};

use super::provider::{AWKWARD, Subject, call, dispatch, hello, model, opening, reply, step};
use crate::gateway::{Cue, Format, Gate, Gateway, Item, KEY, OPENING_BALANCE};

/// Gives a provider the port's general tests and those against the fake gateway, in a module of this name.
///
/// ```ignore
/// wire_suite!(streamed, stream: true, |endpoint| factory().build(endpoint.settings(), &endpoint.host()).unwrap());
/// ```
#[macro_export]
macro_rules! wire_suite {
    ($name:ident, stream: $stream:expr, $build:expr) => {
        mod $name {
            use super::*;
            $crate::provider_suite!(@cases $crate::suites::provider::Subject { stream: $stream, build: $build });
            $crate::cases!(wire, $crate::suites::provider::Subject { stream: $stream, build: $build };
                the_request_says_what_the_conversation_says,
                an_empty_opening_is_accepted,
                text_and_usage_arrive_whole,
                cost_and_balance_are_the_gateways_or_unknown,
                parallel_calls_go_out_and_come_back_in_order,
                awkward_history_is_made_acceptable,
                every_stop_reason_is_told_apart,
                a_cut_call_is_a_cut_reply,
                own_reasoning_goes_back_unchanged,
                foreign_parts_stay_behind,
                the_key_and_the_output_limit_are_sent,
                a_rebuilt_conversation_is_replayed_for_free,
                nothing_is_sent_until_the_future_is_polled,
                errors_are_classified_and_never_retried,
                retry_after_is_passed_on,
                an_overflow_states_the_window,
                a_running_key_is_in_progress,
                a_reply_that_breaks_off_is_lost,
                an_error_under_status_200_is_a_fault,
                silence_and_keep_alives_time_out,
                an_endless_reply_is_refused,
                no_fault_reveals_the_key,
            );
        }
    };
}

fn arguments(call: &Call) -> Value {
    call.parse_arguments().unwrap().into()
}

/// The model, the system prompt, the tools and the words all arrive.
pub async fn the_request_says_what_the_conversation_says(subject: Subject) {
    let rig = subject.rig();
    let turns = [Turn::User(AWKWARD.into()), step(reply(vec![Part::text("So?")]), &[]), Turn::Notice("Go on.".into())];
    rig.send(&turns).await.unwrap();
    let request = rig.gateway.last_request();
    assert_eq!((request.model(), request.streams(), request.tools()), ("fake-large", subject.stream, vec!["lookup"]));
    let said = [
        Item::System(opening().system),
        Item::User(AWKWARD.into()),
        Item::Assistant("So?".into()),
        Item::User("Go on.".into()),
    ];
    assert_eq!(request.items, said);
}

/// No system prompt and no tools means no such fields.
pub async fn an_empty_opening_is_accepted(subject: Subject) {
    let rig = subject.rig();
    let mut conversation = rig.provider.open(&model(), &Opening::default());
    conversation.push(&hello());
    conversation.send(dispatch("key")).await.unwrap();
    assert_eq!(rig.gateway.last_request().text().trim(), "Hello");
}

/// The text survives any split, and the tokens are those billed.
pub async fn text_and_usage_arrive_whole(subject: Subject) {
    let (rig, text) = (subject.rig(), AWKWARD.repeat(9));
    let completion = rig.answer(Cue::say(&text)).await.unwrap();
    assert_eq!((completion.reply.text(), completion.reply.stop), (text, Stop::End));
    assert_eq!(completion.usage, Some(rig.gateway.charges()[0].usage));
}

/// A stream carries neither header, and an unknown cost is never zero.
pub async fn cost_and_balance_are_the_gateways_or_unknown(subject: Subject) {
    let rig = subject.rig();
    let completion = rig.send(&[hello()]).await.unwrap();
    let cost = Some(rig.gateway.billed()).filter(|_| !subject.stream);
    assert_eq!(completion.cost, cost);
    assert_eq!(completion.balance, cost.map(|cost| OPENING_BALANCE.saturating_sub_unsigned(cost.0)));
}

/// Each result meets its own call.
pub async fn parallel_calls_go_out_and_come_back_in_order(subject: Subject) {
    let (rig, sent) = (subject.rig(), [json!({"key": AWKWARD}), json!({}), json!({"key": "c"})]);
    let cue = sent.iter().fold(Cue::say("Looking."), |cue, arguments| cue.and_call("lookup", arguments.clone()));
    let reply = rig.answer(cue).await.unwrap().reply;
    assert_eq!((reply.text().as_str(), reply.stop), ("Looking.", Stop::End));
    assert_eq!(reply.calls().map(arguments).collect::<Vec<_>>(), sent);

    let texts = ["one", "two", "three"];
    let calls = reply.calls().zip(sent);
    let calls = calls.map(|(call, arguments)| Item::Call { id: call.id.clone(), name: "lookup".into(), arguments });
    let results = reply.calls().zip(texts).map(|(call, text)| Item::Result { id: call.id.clone(), text: text.into() });
    let expected: Vec<Item> = calls.chain(results).collect();
    rig.gateway.script([Cue::say("Done.")]);
    rig.send(&[hello(), step(reply, &texts)]).await.unwrap();
    let items = &rig.gateway.last_request().items;
    assert!(items.ends_with(&expected), "{items:#?}");
}

/// Empty replies, blank text, empty results and broken arguments are all in real histories.
pub async fn awkward_history_is_made_acceptable(subject: Subject) {
    let rig = subject.rig();
    let slips = vec![Part::text(" \n"), Part::Call(call("a", r#"{"key": "cu"#)), Part::Call(call("b", "[1]"))];
    let turns = [
        hello(),
        step(reply(Vec::new()), &[]),
        Turn::Notice("That was empty.".into()),
        step(reply(slips), &["", " "]),
        Turn::Notice("Try again.".into()),
        hello(),
    ];
    rig.send(&turns).await.unwrap();
    let request = rig.gateway.last_request();
    let emptied =
        request.items.iter().filter(|item| matches!(item, Item::Call { arguments, .. } if *arguments == json!({})));
    assert_eq!((emptied.count(), request.results().len()), (2, 2));
}

/// A cut or a refusal is never taken for an answer, and a paused turn can be sent back.
pub async fn every_stop_reason_is_told_apart(subject: Subject) {
    let rig = subject.rig();
    for stop in [Stop::End, Stop::Cut, Stop::Refusal] {
        assert_eq!(rig.answer(Cue::say("Well").stop(stop)).await.unwrap().reply.stop, stop);
    }
    let empty = rig.answer(Cue::say("")).await.unwrap().reply;
    assert_eq!((empty.text().as_str(), empty.calls().count()), ("", 0));
    if rig.gateway.last_request().format == Format::Anthropic {
        assert_eq!(rig.answer(Cue::say("{").stop(Stop::Unreadable)).await.unwrap().reply.stop, Stop::Unreadable);
        let paused = rig.answer(Cue::say("Searching.").stop(Stop::Pause)).await.unwrap().reply;
        assert_eq!((paused.stop, paused.calls().count()), (Stop::Pause, 0));
        rig.gateway.script([Cue::say("Found.")]);
        rig.send(&[hello(), step(paused, &[])]).await.unwrap();
        assert!(rig.gateway.last_request().mentions("server_tool_use"));
    }
}

/// Broken arguments are no reason to lose a billed reply, and the core must learn that it was cut.
pub async fn a_cut_call_is_a_cut_reply(subject: Subject) {
    let cue = Cue::say("").and_raw_call("lookup", r#"{"key": "hou"#).stop(Stop::Cut);
    assert_eq!(subject.rig().answer(cue).await.unwrap().reply.stop, Stop::Cut);
}

/// Signatures return to the model that made them, step after step.
pub async fn own_reasoning_goes_back_unchanged(subject: Subject) {
    let (rig, mut turns) = (subject.rig(), vec![hello()]);
    rig.gateway.respond(|_| Cue::call("lookup", json!({"key": "a"})).thinking());
    for _ in 0..3 {
        turns.push(step(rig.send(&turns).await.unwrap().reply, &["24"]));
    }
    let request = rig.gateway.last_request();
    let prefix = request.format.signature_prefix();
    let signed = request.items.iter().filter(|item| matches!(item, Item::Signature(text) if text.starts_with(&prefix)));
    assert_eq!(signed.count(), 2, "{:#?}", request.items);
}

/// What another provider, format or model attached is left out; its words and calls stay.
pub async fn foreign_parts_stay_behind(subject: Subject) {
    let (rig, own) = (subject.rig(), model().origin);
    let json = || json!({"type": "reasoning", "signature": "FOREIGN", "extra_content": "FOREIGN"}).to_string();
    let parts = vec![
        Part::Reasoning { json: json() },
        Part::Opaque { json: json() },
        Part::Text { text: "Their words.".into(), opaque: Some(json()) },
        Part::Call(Call { vendor_id: Some("FOREIGN:1".into()), opaque: Some(json()), ..call("call_1", "{}") }),
    ];
    let others = [
        Origin { provider: "other".into(), ..own.clone() },
        Origin { api: "other".into(), ..own.clone() },
        Origin { model: "other".into(), ..own },
    ];
    for origin in others {
        rig.send(&[hello(), step(Reply { origin, ..reply(parts.clone()) }, &["24"])]).await.unwrap();
        let request = rig.gateway.last_request();
        assert!(!request.mentions("FOREIGN") && request.mentions("Their words."), "{}", request.body);
        assert_eq!(request.results(), ["24"]);
    }
}

/// The budget rests on the output limit, so no setting of the user's may raise it.
pub async fn the_key_and_the_output_limit_are_sent(subject: Subject) {
    let (rig, mut greedy) = (subject.rig(), model());
    for name in ["max_tokens", "max_completion_tokens", "max_output_tokens"] {
        greedy.request.extra_body.insert(name.into(), json!(99_999));
    }
    for (model, key, limit) in [(model(), "first", 1024), (greedy, "second", 1500)] {
        let mut conversation = rig.provider.open(&model, &opening());
        conversation.push(&hello());
        conversation.send(Dispatch { max_output_tokens: limit, ..dispatch(key) }).await.unwrap();
        let request = rig.gateway.last_request();
        assert_eq!((request.key().trim_matches('"'), request.output_limit()), (key, Some(limit)));
        assert!(!request.mentions("99999"), "{}", request.body);
    }
}

/// After a crash the same turns and key are the same bytes, so the gateway bills once.
pub async fn a_rebuilt_conversation_is_replayed_for_free(subject: Subject) {
    let rig = subject.rig();
    let first = rig.conversation(&[hello()]).send(dispatch("key")).await.unwrap();
    assert_eq!(rig.conversation(&[hello()]).send(dispatch("key")).await.unwrap(), first);
    assert_eq!((rig.gateway.requests().len(), rig.gateway.charges().len()), (2, 1));
}

/// A request may be journaled between its making and its sending.
pub async fn nothing_is_sent_until_the_future_is_polled(subject: Subject) {
    let rig = subject.rig();
    let unpolled = rig.conversation(&[hello()]).send(dispatch("unpolled"));
    rig.send(&[hello()]).await.unwrap();
    drop(unpolled);
    assert_eq!(rig.gateway.requests().len(), 1);
}

/// The core decides by the class alone, and the user reads the provider's message.
pub async fn errors_are_classified_and_never_retried(subject: Subject) {
    let classes = [
        (400, "invalid_request_error", FaultKind::Fatal),
        (401, "authentication_error", FaultKind::Fatal),
        (404, "not_found_error", FaultKind::Fatal),
        (409, "conflict_error", FaultKind::InProgress),
        (429, "rate_limit_error", FaultKind::Transient),
        (429, "key_daily_limit_reached", FaultKind::Quota),
        (429, "insufficient_quota", FaultKind::Quota),
        (500, "api_error", FaultKind::Transient),
        (502, "bad_gateway", FaultKind::Lost),
        (503, "provider_unavailable", FaultKind::Unavailable),
        (504, "timeout_error", FaultKind::Lost),
        (529, "overloaded_error", FaultKind::Transient),
    ];
    let rig = subject.rig();
    for (status, code, kind) in classes {
        let fault = rig.answer(Cue::error(status, code, "in the provider's words")).await.unwrap_err();
        assert_eq!(fault.kind, kind, "{status} {code}");
        assert!(fault.message.contains("in the provider's words"), "{status} {code}: {fault}");
    }
    assert_eq!(rig.gateway.requests().len(), classes.len());
}

/// The core does the waiting.
pub async fn retry_after_is_passed_on(subject: Subject) {
    let cue = Cue::error(429, "rate_limit_error", "slow down").header("retry-after", "7");
    assert_eq!(subject.rig().answer(cue).await.unwrap_err().retry_after_ms, Some(7000));
}

/// The core shrinks the view to the window that the error names.
pub async fn an_overflow_states_the_window(subject: Subject) {
    let rig = subject.rig();
    rig.gateway.set(|terms| terms.window = Some(1000));
    let fault = rig.send(&[Turn::User("word ".repeat(2000).into())]).await.unwrap_err();
    assert_eq!((fault.kind, fault.window), (FaultKind::Overflow, Some(1000)));
}

/// A second attempt meets 409 while the first runs, and the first still ends well.
pub async fn a_running_key_is_in_progress(subject: Subject) {
    let (rig, gate) = (subject.rig_at(Gateway::chunked(), |_| {}), Gate::default());
    rig.gateway.script([Cue::say("At last.").held(&gate)]);
    let attempt = || async {
        let outcome = rig.conversation(&[hello()]).send(dispatch("key")).await;
        gate.open();
        outcome.map(|completion| completion.reply.text()).map_err(|fault| fault.kind)
    };
    let outcomes: [_; 2] = tokio::join!(attempt(), attempt()).into();
    assert!(
        outcomes.contains(&Ok("At last.".into())) && outcomes.contains(&Err(FaultKind::InProgress)),
        "{outcomes:?}"
    );
}

/// No part of a reply passes for the whole.
pub async fn a_reply_that_breaks_off_is_lost(subject: Subject) {
    let (rig, long) = (subject.rig_at(Gateway::chunked(), |_| {}), Cue::say(AWKWARD.repeat(9)));
    let page = Cue::raw(200, "text/html", "<html>Please sign in</html>");
    let no_events = Cue::raw(200, "text/event-stream", ": hello\n\n");
    for (name, cue) in [("lost", long.clone().lost()), ("cut", long.cut()), ("page", page), ("no events", no_events)] {
        assert_eq!(rig.answer(cue).await.map_err(|fault| fault.kind), Err(FaultKind::Lost), "{name}");
    }
}

/// An error in mid-stream may pass, and what came before it may have been billed.
pub async fn an_error_under_status_200_is_a_fault(subject: Subject) {
    let fault = subject.rig().answer(Cue::say(AWKWARD.repeat(9)).failing_midway()).await.unwrap_err();
    assert!(fault.kind == FaultKind::Transient && (fault.began || !subject.stream), "{fault:?}");
}

/// Every wait has a deadline.
pub async fn silence_and_keep_alives_time_out(subject: Subject) {
    let short = Duration::from_millis(200);
    let silent = subject.rig_at(Gateway::chunked(), |endpoint| endpoint.timeout = short);
    assert_eq!(silent.answer(Cue::say("Never.").held(&Gate::default())).await.unwrap_err().kind, FaultKind::Timeout);

    // A stream must end by its idle limit alone: the other one lies beyond the test's own.
    let stalled = subject.rig_at(Gateway::chunked(), |endpoint| {
        (endpoint.idle_timeout, endpoint.timeout) = (short, if subject.stream { endpoint.timeout * 10 } else { short });
    });
    assert_eq!(stalled.answer(Cue::say(AWKWARD.repeat(9)).stalled()).await.unwrap_err().kind, FaultKind::Timeout);
}

/// A body or an event has a size limit.
pub async fn an_endless_reply_is_refused(subject: Subject) {
    let rig = subject.rig_at(Gateway::chunked(), |_| {});
    assert_eq!(rig.answer(Cue::say("And so on").endless()).await.unwrap_err().kind, FaultKind::Lost);
}

/// Some providers quote the key that they refuse.
pub async fn no_fault_reveals_the_key(subject: Subject) {
    let cue = Cue::error(401, "authentication_error", &format!("the key {KEY} has expired"));
    let fault = subject.rig().answer(cue).await.unwrap_err();
    assert!(fault.message.contains("has expired") && !fault.message.contains(KEY), "{fault}");
}
