//! What the gateway is told to do with one request.

use std::time::Duration;

use detent_core::Stop;
use serde_json::{Value, json};
use tokio::sync::watch;

/// One answer of the gateway, and how it travels.
#[derive(Debug, Clone)]
pub struct Cue {
    pub(super) answer: Answer,
    pub(super) headers: Vec<(String, String)>,
    pub(super) delivery: Delivery,
}

#[derive(Debug, Clone)]
pub(super) enum Answer {
    Reply(Speech),
    Error { status: u16, code: String, message: String },
    Raw { status: u16, content_type: String, body: Vec<u8> },
}

/// A model's reply, in no format yet.
#[derive(Debug, Clone)]
pub(super) struct Speech {
    pub text: String,
    /// Each call's tool, and its arguments as text.
    pub calls: Vec<(String, String)>,
    pub stop: Stop,
    pub thinks: bool,
    pub greedy: bool,
    pub fails_midway: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Delivery {
    pub delay: Duration,
    pub gate: Option<Gate>,
    pub mishap: Option<Mishap>,
}

/// What the network does to a response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mishap {
    Lost,
    Cut,
    Stalled,
    Endless,
}

impl Cue {
    fn new(answer: Answer) -> Self {
        Self { answer, headers: Vec::new(), delivery: Delivery::default() }
    }

    /// The model says this. Empty text makes a reply with no content.
    pub fn say(text: impl Into<String>) -> Self {
        let (text, calls) = (text.into(), Vec::new());
        Self::new(Answer::Reply(Speech {
            text,
            calls,
            stop: Stop::End,
            thinks: false,
            greedy: false,
            fails_midway: false,
        }))
    }

    /// The model calls a tool.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::say("").and_call(tool, arguments)
    }

    /// The model calls `run_shell`.
    pub fn shell(command: &str) -> Self {
        Self::call("run_shell", json!({"command": command}))
    }

    /// An error in the request's own format, unbilled. It is stored under its key, unless its status
    /// (409, 502, 504) says that the outcome is unknown.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        Self::new(Answer::Error { status, code: code.into(), message: message.into() })
    }

    /// 429 `key_daily_limit_reached`.
    pub fn quota() -> Self {
        Self::error(429, "key_daily_limit_reached", "this key has spent its daily limit")
    }

    /// 503 `provider_unavailable`.
    pub fn unavailable() -> Self {
        Self::error(503, "provider_unavailable", "the model's provider is down")
    }

    /// These very bytes, as from a proxy in front of the gateway: neither billed nor stored.
    pub fn raw(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new(Answer::Raw { status, content_type: content_type.into(), body: body.into() })
    }

    /// Adds a call to the reply.
    #[must_use]
    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        self.and_raw_call(tool, &arguments.to_string())
    }

    /// Adds a call whose arguments need not be JSON. A whole Anthropic reply carries such text as a string.
    #[must_use]
    pub fn and_raw_call(self, tool: &str, arguments: &str) -> Self {
        self.speech(|speech| speech.calls.push((tool.into(), arguments.into())))
    }

    /// Why the reply ends. Only Anthropic's format has [`Stop::Pause`] and [`Stop::Unreadable`].
    #[must_use]
    pub fn stop(self, stop: Stop) -> Self {
        self.speech(|speech| speech.stop = stop)
    }

    /// Adds signed reasoning. In Chat Completions the signature rides on the first call.
    #[must_use]
    pub fn thinking(self) -> Self {
        self.speech(|speech| speech.thinks = true)
    }

    /// Bills all the output that the request allows.
    #[must_use]
    pub fn greedy(self) -> Self {
        self.speech(|speech| speech.greedy = true)
    }

    /// Under status 200, an overload error takes the place of a stream's second half, or of a whole body.
    /// It is billed and not stored.
    #[must_use]
    pub fn failing_midway(self) -> Self {
        self.speech(|speech| speech.fails_midway = true)
    }

    /// Adds a response header.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Takes this long. Meanwhile its key is answered with 409.
    #[must_use]
    pub fn delayed(mut self, delay: Duration) -> Self {
        self.delivery.delay = delay;
        self
    }

    /// Waits for the gate to open. Meanwhile its key is answered with 409. Needs a chunked gateway.
    #[must_use]
    pub fn held(mut self, gate: &Gate) -> Self {
        self.delivery.gate = Some(gate.clone());
        self
    }

    /// Billed and stored, but the connection drops with nothing sent. Needs a chunked gateway.
    #[must_use]
    pub fn lost(self) -> Self {
        self.mishap(Mishap::Lost)
    }

    /// Billed and stored, but the connection drops half way through the body. Needs a chunked gateway.
    #[must_use]
    pub fn cut(self) -> Self {
        self.mishap(Mishap::Cut)
    }

    /// Billed and stored, but after half the body only keep-alives follow. Needs a chunked gateway.
    #[must_use]
    pub fn stalled(self) -> Self {
        self.mishap(Mishap::Stalled)
    }

    /// After half the body, letters follow without end, as fast as they are read. Needs a chunked gateway.
    #[must_use]
    pub fn endless(self) -> Self {
        self.mishap(Mishap::Endless)
    }

    fn mishap(mut self, mishap: Mishap) -> Self {
        self.delivery.mishap = Some(mishap);
        self
    }

    fn speech(mut self, change: impl FnOnce(&mut Speech)) -> Self {
        let Answer::Reply(speech) = &mut self.answer else { panic!("only a model's reply can be shaped like this") };
        change(speech);
        self
    }
}

/// Holds replies back until a test opens it, so that the test needs no sleep. It starts closed.
#[derive(Debug, Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    /// Lets every held reply go, now and later.
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(super) fn is_open(&self) -> bool {
        *self.0.borrow()
    }

    pub(super) async fn opened(&self) {
        self.0.subscribe().wait_for(|open| *open).await.expect("the gate holds its own sender");
    }
}
