//! What holds for every wire format, and the means to test one.

mod histories;
mod limits;
mod server;
mod streams;

use std::sync::Arc;

use detent_core::{Call, Fault, Opening, Origin, Part, Reply, Stop, ToolResult, ToolSpec, Turn, Usage};
use detent_http::{Bytes, Decoded, Format, Patience, Progress, decode};
use detent_ports::{Completion, Conversation, Dispatch, Factory, Host, Model, Provider, RequestSettings};
use detent_testkit::gateway::{Cue, Gateway, KEY, Request};
use detent_testkit::suites::block_on;
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};

use crate::{anthropic, chat, responses};

pub type Kind = fn() -> Factory<Arc<dyn Provider>>;

pub const KINDS: [Kind; 3] = [anthropic::factory, chat::factory, responses::factory];

/// The output limit of every request here.
pub const LIMIT: u64 = 2048;

macro_rules! conform {
    ($($name:ident: $format:ident, stream: $stream:expr;)+) => {$(
        detent_testkit::wire_suite!($name, stream: $stream, |endpoint| {
            $format::factory().build(endpoint.settings(), &endpoint.host()).unwrap()
        });
    )+};
}

conform! {
    anthropic_whole: anthropic, stream: false;
    anthropic_streamed: anthropic, stream: true;
    chat_whole: chat, stream: false;
    chat_streamed: chat, stream: true;
    responses_whole: responses, stream: false;
    responses_streamed: responses, stream: true;
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

fn read_chunks<F: Format + Default>(
    chunks: impl IntoIterator<Item = Bytes>,
    progress: &mut Progress,
) -> Result<Decoded, Fault> {
    let mut chunks = stream::iter(chunks).map(Ok);
    decode(F::default().decoder(LIMIT), &mut chunks, progress, Patience::ENDLESS).now_or_never().unwrap()
}

/// Decodes a body, whole or streamed.
pub fn read<F: Format + Default>(body: impl ToString) -> Result<Decoded, Fault> {
    read_chunks::<F>([body.to_string().into()], &mut Progress::default())
}

/// A stream of these events. A string goes as it is.
pub fn events(events: impl IntoIterator<Item = Value>) -> String {
    let data = events.into_iter().map(|event| event.as_str().map_or_else(|| event.to_string(), str::to_owned));
    data.map(|data| format!("data: {data}\n\n")).collect()
}

/// The id, name and arguments of each call.
pub fn calls_in(decoded: &Decoded) -> Vec<[&str; 3]> {
    let calls = decoded.parts.iter().filter_map(|part| if let Part::Call(call) = part { Some(call) } else { None });
    calls.map(|call| [call.id.as_str(), &call.name, &call.arguments]).collect()
}

pub fn tokens([input_tokens, cache_read_tokens, cache_write_tokens, output_tokens]: [u64; 4]) -> Option<Usage> {
    Some(Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens })
}

pub fn model() -> Model {
    let origin = Origin { provider: "own".into(), api: "any".into(), model: "large".into() };
    Model { origin, request: RequestSettings::default(), cache: false, output_schema: None }
}

pub fn opening() -> Opening {
    let tool =
        |name: &str| ToolSpec { name: name.into(), description: "".into(), parameters: json!({"type": "object"}) };
    Opening { system: "Be brief.".into(), tools: vec![tool("calc"), tool("lookup")] }
}

pub fn user(text: &str) -> Turn {
    Turn::User(text.into())
}

pub fn call(id: &str) -> Part {
    Part::Call(Call { id: id.into(), name: "calc".into(), arguments: "{}".into(), ..Call::default() })
}

/// A step of the model under test, with a result for each call.
pub fn step(parts: Vec<Part>) -> Turn {
    step_of(Reply { origin: model().origin, parts, stop: Stop::End, detail: None })
}

pub fn step_of(reply: Reply) -> Turn {
    let results = reply.calls().map(|_| ToolResult { text: "24".into(), is_error: false }).collect();
    Turn::Step { reply: Arc::new(reply), results }
}

pub fn host() -> Host {
    Host { env: [("THE_KEY".into(), format!(" {KEY}\r\n"))].into(), ..Host::default() }
}

/// A provider at `url`, with `settings` besides.
pub fn provider(kind: Kind, url: &str, mut settings: Value) -> Arc<dyn Provider> {
    (settings["base_url"], settings["api_key_env"]) = (url.into(), "THE_KEY".into());
    kind().build(settings, &host()).unwrap()
}

pub fn dispatch(key: impl ToString) -> Dispatch {
    Dispatch { key: key.to_string(), max_output_tokens: LIMIT, on_text: None }
}

/// A provider at the fake gateway, which fails the test if a request is not valid.
pub struct Rig {
    pub gateway: Gateway,
    provider: Arc<dyn Provider>,
    pub model: Model,
    pub opening: Opening,
    pub runtime: tokio::runtime::Runtime,
}

impl Rig {
    pub fn new(kind: Kind, settings: Value) -> Self {
        Self::below("", kind, settings)
    }

    /// The gateway's endpoints are found under any prefix.
    pub fn below(prefix: &str, kind: Kind, settings: Value) -> Self {
        let gateway = Gateway::start();
        gateway.respond(|_| Cue::say("Done."));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let provider = provider(kind, &format!("{}{prefix}", gateway.url()), settings);
        Self { provider, gateway, model: model(), opening: opening(), runtime }
    }

    pub fn open(&self, turns: &[Turn]) -> Box<dyn Conversation> {
        let mut conversation = self.provider.open(&self.model, &self.opening);
        turns.iter().for_each(|turn| conversation.push(turn));
        conversation
    }

    pub fn send(&self, conversation: &mut dyn Conversation) -> Result<Completion, Fault> {
        self.runtime.block_on(conversation.send(dispatch(self.gateway.requests().len())))
    }

    /// The request that these turns make.
    pub fn request(&self, turns: &[Turn]) -> Arc<Request> {
        self.send(&mut *self.open(turns)).unwrap();
        self.gateway.last_request()
    }
}

#[test]
fn a_model_s_settings_reach_the_request_but_not_its_key() {
    for (kind, effort) in KINDS.into_iter().zip(["/output_config/effort", "/reasoning_effort", "/reasoning/effort"]) {
        let mut rig = Rig::new(kind, json!({"headers": {"X-Team": "a", "X-Title": "b"}}));
        rig.model.request = serde_json::from_value(json!({
            "temperature": 0.5,
            "reasoning_effort": "low",
            "extra_body": {"service_tier": "flex", "stream": false, "messages": [], "input": [], "model": "other"},
            "headers": {"x-team": "c", "Idempotency-Key": "fixed", "Content-Length": "1"},
        }))
        .unwrap();
        let request = rig.request(&[user("Hello")]);
        let fields = ["/temperature", effort, "/service_tier", "/stream", "/model"];
        assert_eq!(json!(fields.map(|field| request.body.pointer(field))), json!([0.5, "low", "flex", true, "large"]));
        let headers =
            ["x-team", "x-title", "idempotency-key", "content-length"].map(|name| request.header(name).unwrap());
        assert_eq!((headers, request.task()), (["c", "b", "0", &request.bytes.len().to_string()], "Hello"));
    }
}

#[test]
fn tokens_are_counted_free_of_charge_where_the_server_can() {
    for (kind, path) in
        KINDS.into_iter().zip([Some("/v1/messages/count_tokens"), None, Some("/v1/responses/input_tokens")])
    {
        let rig = Rig::new(kind, json!({}));
        let mut conversation = rig.open(&[user(&"word ".repeat(800))]);
        let counted = rig.runtime.block_on(conversation.count_tokens()).unwrap();
        assert_eq!(counted.map(|tokens| tokens / 1000), path.map(|_| 1));
        assert_eq!(rig.gateway.other_paths(), path.as_slice());
        rig.gateway.set(|terms| terms.counts_tokens = false);
        assert_eq!(rig.runtime.block_on(conversation.count_tokens()), Ok(None));
        assert!(rig.gateway.charges().is_empty());
    }
}

#[test]
fn a_server_that_is_not_there_was_not_reached() {
    // A socket that is bound but does not listen refuses connections, and keeps its port from other tests.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let provider = provider(chat::factory, &format!("http://me:hush-1@{address}?key=hush-2"), json!({}));
    let fault = block_on(provider.open(&model(), &opening()).send(dispatch("key"))).unwrap_err();
    assert_eq!((fault.kind, fault.began), (detent_core::FaultKind::Unreached, false));
    assert!(fault.message.contains(&address.to_string()) && !fault.message.contains("hush"), "{fault}");
}
