//! The suite that every [`Provider`] passes, with or without HTTP. See [`provider_suite!`](crate::provider_suite).

use std::sync::{Arc, Mutex};
use std::time::Duration;

use detent_core::{Call, Fault, Opening, Origin, Part, Reply, Stop, ToolResult, ToolSpec, Turn};
use detent_ports::{Completion, Conversation, Dispatch, Host, Model, Provider, RequestSettings};
use serde_json::{Value, json};

use crate::gateway::{BALANCE_HEADER, COST_HEADER, Cue, Gateway, KEY, PATIENCE};

/// Gives a provider the port's general tests, in a module of this name. The closure builds the provider from an
/// [`Endpoint`], which one without HTTP ignores. It must answer the user's `Hello` with some text.
///
/// ```ignore
/// provider_suite!(echo, |_| Arc::new(Echo));
/// ```
#[macro_export]
macro_rules! provider_suite {
    ($name:ident, $build:expr) => {
        mod $name {
            use super::*;
            $crate::provider_suite!(@cases $crate::suites::provider::Subject { stream: false, build: $build });
        }
    };
    (@cases $subject:expr) => {
        $crate::cases!(provider, $subject;
            the_same_turns_prepare_the_same_request,
            any_difference_changes_the_hash,
            each_turn_raises_the_size_by_its_bytes,
            the_size_covers_the_opening,
            a_reply_carries_its_origin,
            sending_leaves_the_conversation_as_it_was,
            text_is_passed_on_as_it_arrives,
        );
    };
}

const KEY_VARIABLE: &str = "FAKE_GATEWAY_KEY";
/// Text that is dense in tokens and needs escaping.
pub(super) const AWKWARD: &str = "\"Привет\",\n世界 \\ 🦀\t";

/// Where and how a provider under test is to send its requests.
#[derive(Debug, Clone)]
pub struct Endpoint {
    /// The fake gateway's address, with no path. Its key is [`KEY`].
    pub url: String,
    /// Whether to ask for streams.
    pub stream: bool,
    /// The limit on one request.
    pub timeout: Duration,
    /// The limit on a stream without progress.
    pub idle_timeout: Duration,
}

impl Endpoint {
    /// All this as a `[providers.NAME]` table, without its `kind`.
    pub fn settings(&self) -> Value {
        json!({
            "base_url": self.url,
            "api_key_env": KEY_VARIABLE,
            "stream": self.stream,
            "timeout": format!("{}ms", self.timeout.as_millis()),
            "idle_timeout": format!("{}ms", self.idle_timeout.as_millis()),
            "cost_header": {"name": COST_HEADER, "unit": "micros"},
            "balance_header": {"name": BALANCE_HEADER, "unit": "micros"},
        })
    }

    /// Surroundings that hold the key which those settings name.
    pub fn host(&self) -> Host {
        Host { env: [(KEY_VARIABLE.into(), KEY.into())].into(), ..Host::default() }
    }
}

/// A provider under test.
#[derive(Clone, Copy)]
pub struct Subject {
    /// Whether it is to ask for streams.
    pub stream: bool,
    /// Builds it.
    pub build: fn(&Endpoint) -> Arc<dyn Provider>,
}

impl Subject {
    pub(super) fn endpoint(self, gateway: &Gateway) -> Endpoint {
        Endpoint { url: gateway.url().into(), stream: self.stream, timeout: PATIENCE, idle_timeout: PATIENCE }
    }

    /// The provider, at a gateway that greets whoever asks.
    pub(super) fn rig(self) -> Rig {
        self.rig_at(Gateway::start(), |_| {})
    }

    pub(super) fn rig_at(self, gateway: Gateway, adjust: impl FnOnce(&mut Endpoint)) -> Rig {
        gateway.respond(|_| Cue::say(format!("Hello, {AWKWARD}and welcome.")));
        let mut endpoint = self.endpoint(&gateway);
        adjust(&mut endpoint);
        Rig { provider: (self.build)(&endpoint), gateway }
    }
}

pub(super) struct Rig {
    pub provider: Arc<dyn Provider>,
    pub gateway: Gateway,
}

impl Rig {
    pub fn conversation(&self, turns: &[Turn]) -> Box<dyn Conversation> {
        let mut conversation = self.provider.open(&model(), &opening());
        turns.iter().for_each(|turn| conversation.push(turn));
        conversation
    }

    /// Sends these turns under a key that the gateway has not seen.
    pub async fn send(&self, turns: &[Turn]) -> Result<Completion, Fault> {
        self.conversation(turns).send(dispatch(&format!("key-{}", self.gateway.requests().len()))).await
    }

    /// What becomes of a greeting that the gateway answers with `cue`.
    pub async fn answer(&self, cue: Cue) -> Result<Completion, Fault> {
        self.gateway.script([cue]);
        self.send(&[hello()]).await
    }
}

pub(super) fn model() -> Model {
    let origin = Origin { provider: "tested".into(), api: "tested-kind".into(), model: "fake-large".into() };
    Model { origin, request: RequestSettings::default(), cache: false, output_schema: None }
}

pub(super) fn opening() -> Opening {
    let parameters = json!({"type": "object", "properties": {"key": {"type": "string"}}});
    let lookup = ToolSpec { name: "lookup".into(), description: "Looks a key up.".into(), parameters };
    Opening { system: "Be brief.".into(), tools: vec![lookup] }
}

pub(super) fn dispatch(key: &str) -> Dispatch {
    Dispatch { key: key.into(), max_output_tokens: 2048, on_text: None }
}

pub(super) fn hello() -> Turn {
    Turn::User("Hello".into())
}

pub(super) fn call(id: &str, arguments: &str) -> Call {
    Call { id: id.into(), name: "lookup".into(), arguments: arguments.into(), ..Call::default() }
}

/// A reply of the model under test.
pub(super) fn reply(parts: Vec<Part>) -> Reply {
    Reply { origin: model().origin, parts, stop: Stop::End, detail: None }
}

pub(super) fn step(reply: Reply, results: &[&str]) -> Turn {
    let results = results.iter().map(|&text| ToolResult { text: text.into(), is_error: false }).collect();
    Turn::Step { reply: Arc::new(reply), results }
}

fn lookup_step(result: &str) -> Turn {
    step(reply(vec![Part::Call(call("call_1", r#"{"key":"a"}"#))]), &[result])
}

/// A resumed run must make the very request that it made before, however often it prepared on the way.
pub async fn the_same_turns_prepare_the_same_request(subject: Subject) {
    let turns = [hello(), lookup_step("24"), Turn::Notice("Go on.".into())];
    let rig = subject.rig();
    let mut running = rig.conversation(&[]);
    for turn in &turns {
        running.push(turn);
        running.prepare();
    }
    let restarted = (subject.build)(&subject.endpoint(&rig.gateway));
    assert_eq!(running.prepare(), Rig { provider: restarted, ..rig }.conversation(&turns).prepare());
}

/// One key must never go with two bodies.
pub async fn any_difference_changes_the_hash(subject: Subject) {
    let rig = subject.rig();
    let hash = |opening: Opening, turns: &[Turn]| {
        let mut conversation = rig.provider.open(&model(), &opening);
        turns.iter().for_each(|turn| conversation.push(turn));
        conversation.prepare().hash
    };
    let hashes = [
        hash(opening(), &[hello()]),
        hash(opening(), &[Turn::User("Hallo".into())]),
        hash(opening(), &[hello(), lookup_step("24")]),
        hash(opening(), &[hello(), lookup_step("25")]),
        hash(Opening { system: "Be terse.".into(), ..opening() }, &[hello()]),
        hash(Opening { tools: Vec::new(), ..opening() }, &[hello()]),
    ];
    assert!((1..hashes.len()).all(|index| !hashes[..index].contains(&hashes[index])), "{hashes:#?}");
}

/// The budget reserves by this size, and a token can be as short as a byte.
pub async fn each_turn_raises_the_size_by_its_bytes(subject: Subject) {
    let text = AWKWARD.repeat(200);
    let turns = [
        Turn::User(text.as_str().into()),
        lookup_step(&text),
        step(reply(vec![Part::text(&text)]), &[]),
        Turn::Notice(text.as_str().into()),
    ];
    let mut conversation = subject.rig().conversation(&[hello()]);
    for (index, turn) in turns.iter().enumerate() {
        let before = conversation.prepare().size;
        conversation.push(turn);
        assert!(conversation.prepare().size >= before + text.len() as u64, "turn {index} is not covered");
    }
}

/// The system prompt and the tools are paid for too.
pub async fn the_size_covers_the_opening(subject: Subject) {
    let (text, mut opening) = (AWKWARD.repeat(500), opening());
    (opening.system, opening.tools[0].description) = (text.clone(), text.clone());
    let mut conversation = subject.rig().provider.open(&model(), &opening);
    conversation.push(&hello());
    assert!(conversation.prepare().size >= 2 * text.len() as u64);
}

/// Opaque parts find their way back by this origin.
pub async fn a_reply_carries_its_origin(subject: Subject) {
    assert_eq!(subject.rig().send(&[hello()]).await.unwrap().reply.origin, model().origin);
}

/// Only the core adds to a conversation, and it may send the same one again.
pub async fn sending_leaves_the_conversation_as_it_was(subject: Subject) {
    let rig = subject.rig();
    let mut conversation = rig.conversation(&[hello()]);
    let before = conversation.prepare();
    let first = conversation.send(dispatch("key")).await.unwrap();
    assert_eq!(conversation.prepare(), before);
    assert_eq!(conversation.send(dispatch("key")).await.unwrap().reply, first.reply);
}

/// The pieces that a watcher gets add up to the reply's text, and a stream gives more than one.
pub async fn text_is_passed_on_as_it_arrives(subject: Subject) {
    let (rig, pieces) = (subject.rig_at(Gateway::chunked(), |_| {}), Arc::new(Mutex::new(Vec::<String>::new())));
    let sink = pieces.clone();
    let on_text = Arc::new(move |piece: &str| sink.lock().unwrap().push(piece.into()));
    let sent = rig.conversation(&[hello()]).send(Dispatch { on_text: Some(on_text), ..dispatch("key") });
    let text = sent.await.unwrap().reply.text();
    let pieces = pieces.lock().unwrap();
    assert!(!text.is_empty() && pieces.concat() == text, "{pieces:?} must add up to `{text}`");
    assert!(!subject.stream || pieces.len() > 1, "the stream came in one piece");
}
