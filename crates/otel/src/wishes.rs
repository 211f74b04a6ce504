//! What the standard variables ask for.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanContext, TraceContextExt};
use opentelemetry_otlp::OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT;
use opentelemetry_sdk::propagation::TraceContextPropagator;

pub(crate) struct Wishes {
    /// Whether spans may hold messages, arguments and results.
    pub content: bool,
    /// The span that started this process; invalid if there is none.
    pub parent: SpanContext,
    pub wants_grpc: bool,
    pub names_service: bool,
    /// For one request to the collector.
    pub timeout: Duration,
}

impl Wishes {
    /// `None` if no traces are wanted.
    pub fn read(env: &BTreeMap<String, String>) -> Option<Self> {
        let get = |name: &str| env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        let lists = |value: &str, words: &[&str]| {
            value.split(',').any(|item| words.iter().any(|word| item.trim().eq_ignore_ascii_case(word)))
        };
        let is = |name: &str, words: &[&str]| get(name).is_some_and(|value| lists(value, words));
        let otlp = |key: &str| {
            get(&format!("OTEL_EXPORTER_OTLP_TRACES_{key}")).or_else(|| get(&format!("OTEL_EXPORTER_OTLP_{key}")))
        };
        let wanted =
            get("OTEL_TRACES_EXPORTER").map_or_else(|| otlp("ENDPOINT").is_some(), |all| lists(all, &["otlp"]));
        if !wanted || is("OTEL_SDK_DISABLED", &["true"]) {
            return None;
        }
        let carried = ["TRACEPARENT", "TRACESTATE"].map(|name| Some((name.to_lowercase(), get(name)?.to_owned())));
        let carried: HashMap<String, String> = carried.into_iter().flatten().collect();
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &carried);
        let timeout = otlp("TIMEOUT").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
        Some(Self {
            content: is("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", &["true", "span_only", "span_and_event"]),
            parent: parent.span().span_context().clone(),
            wants_grpc: otlp("PROTOCOL").is_some_and(|protocol| lists(protocol, &["grpc"])),
            names_service: get("OTEL_SERVICE_NAME").is_some()
                || get("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|pairs| pairs.contains("service.name")),
            timeout: timeout.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT),
        })
    }
}
