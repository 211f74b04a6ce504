use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use detent_core::{Event, Settings, State};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use serde_json::{Value, json};

use crate::delivery::Pipeline;
use crate::spans::Spans;
use crate::wishes::Wishes;

const ON: (&str, &str) = ("OTEL_TRACES_EXPORTER", "otlp");

#[derive(Debug, Clone, Default)]
struct Kept(Arc<Mutex<Vec<SpanData>>>);

impl SpanExporter for Kept {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.lock().unwrap().extend(batch);
        Ok(())
    }
}

fn wishes(variables: &[(&str, &str)]) -> Option<Wishes> {
    Wishes::read(&BTreeMap::from_iter(variables.iter().map(|&(name, value)| (name.into(), value.into()))))
}

/// A run whose first request fails, and whose second starts a sub-agent that is interrupted.
fn events() -> Vec<Event> {
    let model = json!({"provider": "xai", "api": "openai-chat", "model": "m"});
    let request = json!({"type": "request_started", "model": model, "key": "", "hash": "", "size": 1, "max_output_tokens": 9, "hold": 1});
    let call = json!({"type": "call", "id": "c1", "name": "delegate", "arguments": "{\"task\": \"PRIVATE\"}"});
    let usage = json!({"input_tokens": 1, "cache_read_tokens": 20, "cache_write_tokens": 300, "output_tokens": 4});
    let facts = [
        (
            0,
            json!({"type": "run_started", "nonce": "n", "workspace": "", "settings": Settings::default(), "launch": {}}),
        ),
        (0, json!({"type": "thread_started", "system": "PRIVATE", "tools": []})),
        (0, json!({"type": "user_message", "text": "PRIVATE"})),
        (0, request.clone()),
        (0, json!({"type": "request_failed", "model": model, "fault": {"kind": "transient", "message": "PRIVATE"}})),
        (0, request.clone()),
        (
            0,
            json!({"type": "reply_received", "step": 1, "reply": {"origin": model, "parts": [call], "stop": "end"}, "usage": usage, "cost_micros": 7, "cost_source": "prices"}),
        ),
        (
            1,
            json!({"type": "thread_started", "system": "", "tools": [], "agent": "clerk", "task": "PRIVATE", "parent": {"thread": 0, "call": "c1"}}),
        ),
        (1, request),
        (0, json!({"type": "run_ended", "status": "interrupted", "reason": "signal", "detail": "PRIVATE"})),
    ];
    let event = |((thread, fact), seq): ((u32, Value), u64)| Event {
        v: 1,
        run: "r".parse().unwrap(),
        seq,
        thread: detent_core::ThreadId(thread),
        at: detent_core::Timestamp(seq),
        fact: serde_json::from_value(fact).unwrap(),
    };
    facts.into_iter().zip(0..).map(event).collect()
}

/// The spans in the order of their start.
fn traced(variables: &[(&str, &str)], state: &State, nonce: &str) -> Vec<SpanData> {
    let kept = Kept::default();
    let pipeline = Pipeline::for_test(kept.clone());
    let mut spans = Spans::new(pipeline.source(), &wishes(variables).unwrap(), state, nonce);
    events().iter().for_each(|event| spans.take(event));
    pipeline.finish().unwrap();
    let mut spans = kept.0.lock().unwrap().clone();
    spans.sort_by_key(|span| (span.start_time, span.name.clone()));
    spans
}

fn new_run() -> State {
    State::new("r".parse().unwrap())
}

fn attribute(span: &SpanData, key: &str) -> Option<String> {
    span.attributes.iter().find(|pair| pair.key.as_str() == key).map(|pair| pair.value.to_string())
}

#[test]
fn traces_are_sent_only_when_asked_for() {
    let endpoint = ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1");
    assert!(wishes(&[endpoint]).is_some() && wishes(&[("OTEL_TRACES_EXPORTER", "console, OTLP")]).is_some());
    for variables in [
        &[("OTEL_SERVICE_NAME", "mine"), ("OTEL_EXPORTER_OTLP_ENDPOINT", " ")][..],
        &[endpoint, ("OTEL_SDK_DISABLED", "True")],
        &[endpoint, ("OTEL_TRACES_EXPORTER", "none")],
    ] {
        assert!(wishes(variables).is_none(), "{variables:?}");
    }
}

#[test]
fn spans_nest_as_the_run_does() {
    let spans = traced(&[ON], &new_run(), "n");
    let described = spans.iter().map(|span| {
        let parent = spans.iter().position(|other| other.span_context.span_id() == span.parent_span_id);
        (&*span.name, parent, attribute(span, "error.type").unwrap_or_default())
    });
    let expected = [
        ("invoke_agent detent", None, ""),
        ("chat m", Some(0), "transient"),
        ("chat m", Some(0), ""),
        ("execute_tool delegate", Some(0), "cancelled"),
        ("invoke_agent clerk", Some(3), ""),
        ("chat m", Some(4), "cancelled"),
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected.map(|(name, parent, error)| (name, parent, error.into())));
    let figures = ["gen_ai.usage.input_tokens", "detent.cost_micros", "gen_ai.provider.name"];
    assert_eq!(figures.map(|key| attribute(&spans[2], key).unwrap()), ["321", "7", "x_ai"]);
}

#[test]
fn content_is_sent_only_to_those_who_opt_in() {
    assert!(!format!("{:?}", traced(&[ON], &new_run(), "n")).contains("PRIVATE"));
    let spans = traced(&[ON, ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")], &new_run(), "n");
    let input: Value = serde_json::from_str(&attribute(&spans[2], "gen_ai.input.messages").unwrap()).unwrap();
    assert_eq!(input, json!([{"role": "user", "parts": [{"type": "text", "content": "PRIVATE"}]}]));
}

#[test]
fn a_trace_joins_its_caller_and_follows_its_sampling() {
    let (trace, span) = ("0123456789abcdef0123456789abcdef", "00000000000000aa");
    let under = |parent: &str| traced(&[ON, ("TRACEPARENT", parent)], &new_run(), "n");
    let root = &under(&format!("00-{trace}-{span}-01"))[0];
    assert_eq!([root.span_context.trace_id().to_string(), root.parent_span_id.to_string()], [trace, span]);
    assert_eq!((under(&format!("00-{trace}-{span}-00")).len(), under("garbled").len()), (0, 6));
}

#[test]
fn the_steps_that_a_fork_copied_are_not_traced_again() {
    let mut copied = new_run();
    copied.apply(&events()[0]).unwrap();
    assert_eq!(traced(&[ON], &copied, "another").len(), 0);
}
