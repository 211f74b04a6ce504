//! One run's events as spans: `invoke_agent` for each thread, `chat` for each request, `execute_tool` for each call.

use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use detent_core::text::excerpt;
use detent_core::{Bill, Brief, Call, CallOutput, Ending, Event, Fact, Parent, Request, State, Status, ThreadId};
use opentelemetry::trace::{self, Span as _, SpanBuilder, SpanContext, SpanKind};
use opentelemetry::{Array, KeyValue};
use opentelemetry_sdk::trace::Span;
use serde_json::{Value, json};

use crate::content;
use crate::delivery::Source;
use crate::wishes::Wishes;

const LONGEST_NAME: usize = 64;

/// The spans that are open. Those that no event ends, as when the journal fails, end when this is dropped.
pub(crate) struct Spans {
    source: Source,
    content: bool,
    outer: SpanContext,
    /// A fork's own nonce, while the events that it copied go by. They are another run's work.
    copying_until: Option<String>,
    threads: HashMap<ThreadId, Thread>,
    /// The calls that have no result yet, by their ids.
    calls: HashMap<String, Call>,
    running: HashMap<String, Span>,
}

struct Thread {
    span: Span,
    /// The request or the check that is under way.
    busy: Option<Span>,
    /// What the model has not been sent yet. A request's span holds only this, so that it does not grow with the run.
    unsent: Vec<Value>,
}

impl Spans {
    pub fn new(source: Source, wishes: &Wishes, state: &State, nonce: &str) -> Self {
        let is_fork = !state.nonce().is_empty() && state.nonce() != nonce;
        Self {
            source,
            content: wishes.content,
            outer: wishes.parent.clone(),
            copying_until: is_fork.then(|| nonce.into()),
            threads: HashMap::new(),
            calls: state.waiting().map(|(_, call, _)| (call.id.clone(), call.clone())).collect(),
            running: HashMap::new(),
        }
    }

    pub fn take(&mut self, event: &Event) {
        if let Some(own) = &self.copying_until {
            if matches!(&event.fact, Fact::RunForked { nonce, .. } if nonce == own) {
                self.copying_until = None;
            }
            return;
        }
        match &event.fact {
            Fact::RunStarted { .. } | Fact::RunResumed { .. } => _ = self.thread(event),
            Fact::RunEnded(ending) => self.end_run(event, ending),
            Fact::ThreadStarted(brief) => self.start_thread(event, brief),
            Fact::ThreadEnded(conclusion) => {
                let error = conclusion.reason.map(|reason| reason.to_string());
                self.threads
                    .remove(&event.thread)
                    .into_iter()
                    .for_each(|thread| end(thread.span, event, error.clone()));
            }
            Fact::UserMessage { text } | Fact::Notice { text } => self.tell(event, || content::user(text)),
            Fact::RequestStarted(request) => self.start_request(event, request),
            Fact::RequestFailed { fault, .. } => {
                let kind = json!(fault.kind).as_str().map(Into::into);
                self.end_busy(event, self.opted("detent.error.message", || fault.message.clone()), kind);
            }
            Fact::ReplyReceived { step, reply, bill, .. } => {
                self.calls.extend(reply.calls().map(|call| (call.id.clone(), call.clone())));
                self.thread(event).unsent.clear();
                let reasons = Array::String(vec![content::finish_reason(reply).into()]);
                let told = [
                    KeyValue::new("gen_ai.response.finish_reasons", opentelemetry::Value::Array(reasons)),
                    KeyValue::new("detent.step", i64::from(*step)),
                ];
                let output = self.opted("gen_ai.output.messages", || json!([content::reply(reply)]).to_string());
                self.end_busy(event, told.into_iter().chain(figures(bill)).chain(output), None);
            }
            Fact::SummaryReceived { bill, .. } => self.end_busy(event, figures(bill), None),
            Fact::VerifyStarted { .. } => {
                let span = self.start_in_thread(event, SpanBuilder::from_name("verify"));
                self.thread(event).busy = Some(span);
            }
            Fact::AnswerChecked { output, .. } => {
                self.end_busy(event, [], output.result.is_error.then(|| "rejected".into()));
            }
            Fact::CallStarted { call, .. } => _ = self.call(event, event.thread, call),
            Fact::CallFinished { call, output } => self.end_call(event, call, output),
            Fact::ApprovalRequested { call, .. } => self.mark(event, "approval_requested", Some(call)),
            Fact::ApprovalDecided { call, approved, .. } => {
                self.mark(event, if *approved { "approved" } else { "denied" }, Some(call));
            }
            Fact::ContextTrimmed(_) => self.mark(event, "context_trimmed", None),
            Fact::RunForked { .. }
            | Fact::NodeEntered { .. }
            | Fact::TokensCounted { .. }
            | Fact::HoldClosed { .. } => {}
        }
    }

    fn opted(&self, key: &'static str, value: impl FnOnce() -> String) -> Option<KeyValue> {
        self.content.then(|| KeyValue::new(key, value()))
    }

    fn tell(&mut self, event: &Event, message: impl FnOnce() -> Value) {
        if self.content {
            self.thread(event).unsent.push(message());
        }
    }

    fn mark(&mut self, event: &Event, name: &str, call: Option<&String>) {
        let call = Vec::from_iter(call.map(|id| KeyValue::new("gen_ai.tool.call.id", id.clone())));
        self.thread(event).span.add_event_with_timestamp(format!("detent.{name}"), time(event), call);
    }

    fn start(&self, event: &Event, span: SpanBuilder, parent: &SpanContext) -> Span {
        let mut span = self.source.start(span.with_start_time(time(event)), parent);
        span.set_attribute(KeyValue::new("gen_ai.conversation.id", event.run.to_string()));
        span
    }

    fn start_in_thread(&mut self, event: &Event, span: SpanBuilder) -> Span {
        let parent = self.thread(event).span.span_context().clone();
        self.start(event, span, &parent)
    }

    fn thread(&mut self, event: &Event) -> &mut Thread {
        self.thread_of(event, event.thread)
    }

    /// A thread that began before the run was resumed gets its span when it is first heard of.
    fn thread_of(&mut self, event: &Event, id: ThreadId) -> &mut Thread {
        if !self.threads.contains_key(&id) {
            let (name, parent) = match id {
                ThreadId::ROOT => (Some("detent"), self.outer.clone()),
                _ => (None, self.thread_of(event, ThreadId::ROOT).span.span_context().clone()),
            };
            self.open_thread(event, id, name, &parent);
        }
        self.threads.get_mut(&id).expect("it has just been opened")
    }

    fn open_thread(&mut self, event: &Event, id: ThreadId, name: Option<&str>, parent: &SpanContext) {
        let mut span = self.start(event, operation("invoke_agent", "gen_ai.agent.name", name), parent);
        span.set_attribute(KeyValue::new("detent.thread", i64::from(id.0)));
        self.threads.insert(id, Thread { span, busy: None, unsent: Vec::new() });
    }

    fn start_thread(&mut self, event: &Event, brief: &Brief) {
        let (node, parent) = match &brief.parent {
            Some(Parent::Call { thread, call }) => (None, Some(self.call(event, *thread, call).span_context().clone())),
            Some(Parent::Node { node }) => {
                (Some(node), Some(self.thread_of(event, ThreadId::ROOT).span.span_context().clone()))
            }
            None => (None, None),
        };
        if let Some(parent) = parent {
            self.open_thread(event, event.thread, brief.agent.as_ref().or(node).map(String::as_str), &parent);
        }
        let system =
            self.opted("gen_ai.system_instructions", || json!([content::text(&brief.opening.system)]).to_string());
        let node = node.map(|node| KeyValue::new("detent.node", node.clone()));
        self.thread(event).span.set_attributes(system.into_iter().chain(node));
        brief.task.iter().for_each(|task| self.tell(event, || content::user(task)));
    }

    fn start_request(&mut self, event: &Event, request: &Request) {
        let span = operation("chat", "gen_ai.request.model", Some(&request.model.model)).with_kind(SpanKind::Client);
        let mut span = self.start_in_thread(event, span);
        span.set_attributes([
            KeyValue::new("gen_ai.provider.name", provider_name(&request.model.provider).to_owned()),
            number("gen_ai.request.max_tokens", request.max_output_tokens),
        ]);
        let thread = self.thread(event);
        if request.summarises.is_some() {
            span.set_attribute(KeyValue::new("detent.summary", true));
        } else if !thread.unsent.is_empty() {
            span.set_attribute(KeyValue::new("gen_ai.input.messages", json!(thread.unsent).to_string()));
        }
        thread.busy = Some(span);
    }

    fn end_busy(&mut self, event: &Event, attributes: impl IntoIterator<Item = KeyValue>, error: Option<String>) {
        if let Some(mut span) = self.thread(event).busy.take() {
            span.set_attributes(attributes);
            end(span, event, error);
        }
    }

    /// A call's span. That of a call which is refused starts and ends at once.
    fn call(&mut self, event: &Event, thread: ThreadId, id: &str) -> &mut Span {
        if !self.running.contains_key(id) {
            let (call, parent) = (self.calls.remove(id), self.thread_of(event, thread).span.span_context().clone());
            let name = call.as_ref().map(|call| excerpt(&call.name, LONGEST_NAME));
            let mut span = self.start(event, operation("execute_tool", "gen_ai.tool.name", name.as_deref()), &parent);
            span.set_attributes([
                KeyValue::new("gen_ai.tool.call.id", id.to_owned()),
                KeyValue::new("gen_ai.tool.type", "function"),
            ]);
            span.set_attributes(
                call.and_then(|call| self.opted("gen_ai.tool.call.arguments", || content::bounded(&call.arguments))),
            );
            self.running.insert(id.into(), span);
        }
        self.running.get_mut(id).expect("it has just been started")
    }

    fn end_call(&mut self, event: &Event, id: &str, output: &CallOutput) {
        let text = &output.result.text;
        self.tell(event, || content::result(id, text));
        let result = self.opted("gen_ai.tool.call.result", || content::bounded(text));
        self.call(event, event.thread, id).set_attributes(output.bill.iter().flat_map(figures).chain(result));
        let error = if output.outcome_unknown { "outcome_unknown" } else { "tool_error" };
        self.running
            .remove(id)
            .into_iter()
            .for_each(|span| end(span, event, output.result.is_error.then(|| error.into())));
    }

    fn end_run(&mut self, event: &Event, ending: &Ending) {
        let reason = ending.reason.map(|reason| reason.to_string());
        let root = &mut self.thread(event).span;
        root.set_attribute(KeyValue::new("detent.status", ending.status.to_string()));
        root.set_attributes(reason.clone().map(|reason| KeyValue::new("detent.reason", reason)));
        // A run that is parked or interrupted has not gone wrong: it waits to be resumed.
        let error = reason.filter(|_| matches!(ending.status, Status::Failed | Status::Stopped));
        self.running.drain().for_each(|(_, span)| end(span, event, Some("cancelled".into())));
        for (_, Thread { span, busy, .. }) in self.threads.drain() {
            busy.into_iter().for_each(|span| end(span, event, Some("cancelled".into())));
            end(span, event, error.clone());
        }
    }
}

/// A span named `{operation} {subject}`, with both as attributes.
fn operation(operation: &'static str, key: &'static str, subject: Option<&str>) -> SpanBuilder {
    let name = subject.map_or_else(|| operation.into(), |subject| format!("{operation} {subject}"));
    let subject = subject.map(|subject| KeyValue::new(key, subject.to_owned()));
    SpanBuilder::from_name(name)
        .with_attributes([KeyValue::new("gen_ai.operation.name", operation)].into_iter().chain(subject))
}

fn end(mut span: Span, event: &Event, error: Option<String>) {
    if let Some(error) = error {
        span.set_status(trace::Status::error(error.clone()));
        span.set_attribute(KeyValue::new("error.type", error));
    }
    span.end_with_timestamp(time(event));
}

fn figures(bill: &Bill) -> Vec<KeyValue> {
    let tokens = bill.usage.into_iter().flat_map(|usage| {
        [
            number("gen_ai.usage.input_tokens", usage.prompt_tokens()),
            number("gen_ai.usage.output_tokens", usage.output_tokens),
            number("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
            number("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
        ]
    });
    tokens.chain(bill.cost.cost_micros.map(|cost| number("detent.cost_micros", cost.0))).collect()
}

/// The conventions spell these vendors otherwise than their presets do.
fn provider_name(provider: &str) -> &str {
    match provider {
        "gemini" => "gcp.gemini",
        "mistral" => "mistral_ai",
        "xai" => "x_ai",
        other => other,
    }
}

fn number(key: &'static str, amount: u64) -> KeyValue {
    KeyValue::new(key, i64::try_from(amount).unwrap_or(i64::MAX))
}

fn time(event: &Event) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(event.at.0)
}
