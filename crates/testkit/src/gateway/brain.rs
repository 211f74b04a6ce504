//! Turns a request into a response, whichever server carries the two.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use bytes::Bytes;
use detent_core::Usage;
use serde_json::{Value, json};

use super::billing::Till;
use super::cue::{Answer, Delivery, Speech};
use super::formats::Draft;
use super::request::Incoming;
use super::rules::{self, require};
use super::{BALANCE_HEADER, COST_HEADER, Cue, Format, Gate, KEY, PATIENCE, Request};

pub(super) const EVENT_STREAM: &str = "text/event-stream";
/// The length of an embedding.
const DIMENSIONS: usize = 384;

#[derive(Debug, Clone)]
pub(super) struct Response {
    pub status: u16,
    pub content_type: String,
    pub headers: Vec<(String, String)>,
    pub chunks: Vec<Bytes>,
    pub delivery: Delivery,
}

impl Response {
    fn new(status: u16, content_type: &str, chunks: Vec<Bytes>) -> Self {
        Self { status, content_type: content_type.into(), headers: Vec::new(), chunks, delivery: Delivery::default() }
    }

    fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", vec![body.to_string().into()])
    }

    fn events(events: &[Value]) -> Self {
        let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
            (Some(word), _) => format!("data: {word}\n\n"),
            (None, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
            (None, None) => format!("data: {event}\n\n"),
        };
        Self::new(200, EVENT_STREAM, events.iter().map(|event| frame(event).into()).collect())
    }

    fn error(format: Format, status: u16, code: &str, message: &str) -> Self {
        Self::json(status, &format.dialect().error(code, message))
    }
}

/// What a key was answered with.
struct Stored {
    body: Bytes,
    response: Response,
    ready_at: Instant,
    gate: Option<Gate>,
}

/// A refusal that shows a fault in the client.
struct Violation {
    status: u16,
    message: String,
}

impl From<String> for Violation {
    fn from(message: String) -> Self {
        Self { status: 400, message }
    }
}

type Script = Box<dyn FnMut(&Request) -> Option<Cue> + Send>;

#[derive(Default)]
pub(super) struct Brain {
    state: Mutex<State>,
    arrived: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub script: Option<Script>,
    pub till: Till,
    pub requests: Vec<Arc<Request>>,
    pub other_paths: Vec<String>,
    pub violations: Vec<String>,
    stored: HashMap<String, Stored>,
}

impl Brain {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many requests there are once `count` have come, or patience has run out.
    pub fn wait_for_requests(&self, count: usize) -> usize {
        let waited = self.arrived.wait_timeout_while(self.state(), PATIENCE, |state| state.requests.len() < count);
        waited.unwrap_or_else(PoisonError::into_inner).0.requests.len()
    }

    pub fn answer(&self, incoming: &Incoming) -> Response {
        let mut state = self.state();
        let format = Format::ALL.into_iter().find(|format| incoming.path().ends_with(format.path()));
        let answered = match format {
            Some(format) => state.ask_model(format, incoming),
            None => state.serve(incoming),
        };
        self.arrived.notify_all();
        answered.unwrap_or_else(|Violation { status, message }| {
            let code = if status == 401 { "authentication_error" } else { "invalid_request_error" };
            let response = Response::error(format.unwrap_or(Format::Anthropic), status, code, &message);
            state.violations.push(message);
            response
        })
    }
}

impl State {
    fn ask_model(&mut self, format: Format, incoming: &Incoming) -> Result<Response, Violation> {
        let request = Arc::new(Request::read(format, incoming)?);
        self.requests.push(request.clone());
        authenticate(incoming, format == Format::Anthropic)?;
        require(!request.key().is_empty(), "the Idempotency-Key header is missing")?;
        require(format != Format::Anthropic || request.output_limit().is_some(), "`max_tokens` is required")?;
        rules::judge(&request)?;
        if let Some(replay) = self.replay(&request)? {
            return Ok(replay);
        }

        let Cue { answer, headers, delivery } = self.next_cue(&request)?;
        let (mut response, is_final) = match answer {
            Answer::Reply(speech) => (self.reply(&request, &speech), !speech.fails_midway),
            Answer::Error { status, code, message } => {
                (Response::error(format, status, &code, &message), ![409, 502, 504].contains(&status))
            }
            Answer::Raw { status, content_type, body } => {
                (Response::new(status, &content_type, vec![body.into()]), false)
            }
        };
        response.headers.extend(headers);
        if is_final && self.till.terms.replays {
            let (body, ready_at, gate) = (request.bytes.clone(), request.at + delivery.delay, delivery.gate.clone());
            self.stored.insert(request.key().into(), Stored { body, response: response.clone(), ready_at, gate });
        }
        Ok(Response { delivery, ..response })
    }

    fn replay(&self, request: &Request) -> Result<Option<Response>, Violation> {
        let Some(stored) = self.stored.get(request.key()) else { return Ok(None) };
        if stored.body != request.bytes {
            return Err(Violation { status: 422, message: "this Idempotency-Key was used with another body".into() });
        }
        Ok(Some(match request.at >= stored.ready_at && stored.gate.as_ref().is_none_or(Gate::is_open) {
            true => stored.response.clone(),
            false => Response::error(request.format, 409, "conflict_error", "a request with this key is still running"),
        }))
    }

    fn next_cue(&mut self, request: &Request) -> Result<Cue, String> {
        let tokens = self.till.terms.tokens(request.bytes.len());
        if let Some(window) = self.till.terms.window.filter(|&window| tokens > window) {
            return Ok(request.format.dialect().overflow(tokens, window));
        }
        let cue = catch_unwind(AssertUnwindSafe(|| self.script.as_mut()?(request)));
        cue.map_err(|_| "the script panicked")?.ok_or_else(|| format!("the script has no cue for: {}", request.news()))
    }

    fn reply(&mut self, request: &Request, speech: &Speech) -> Response {
        let charge = self.till.charge_reply(request, speech.greedy);
        let draft = Draft { request, speech, usage: charge.usage, serial: self.till.charges.len() };
        let dialect = request.format.dialect();
        let overload = || dialect.error("overloaded_error", "the model is overloaded");
        if request.streams() {
            let mut events = dialect.events(&draft);
            if speech.fails_midway {
                events.splice(events.len() / 2.., [dialect.as_event(overload())]);
            }
            return Response::events(&events);
        }
        let body = if speech.fails_midway { overload() } else { dialect.whole(&draft) };
        let headers = vec![
            (COST_HEADER.into(), charge.cost.0.to_string()),
            (BALANCE_HEADER.into(), self.till.balance().to_string()),
        ];
        Response { headers, ..Response::json(200, &body) }
    }

    /// The endpoints that hold no conversation.
    fn serve(&mut self, incoming: &Incoming) -> Result<Response, Violation> {
        self.other_paths.push(incoming.target.clone());
        authenticate(incoming, true)?;
        let body = match incoming.path().rsplit('/').next().unwrap_or_default() {
            "count_tokens" if self.till.terms.counts_tokens => self.count(Format::Anthropic, incoming)?,
            "input_tokens" if self.till.terms.counts_tokens => self.count(Format::Responses, incoming)?,
            "embeddings" => self.embed(incoming)?,
            "balance" => json!({"balance_micros": self.till.balance()}),
            "usage" => json!({"requests": self.till.charges.len(), "spent_micros": self.till.billed()}),
            "models" => json!({"object": "list", "has_more": false, "data": [
                {"id": "fake-large", "max_input_tokens": 1_000_000, "max_tokens": 64_000},
                {"id": "fake-small", "max_input_tokens": null, "max_tokens": null},
            ]}),
            _ => return Ok(Response::error(Format::Anthropic, 404, "not_found_error", "there is no such endpoint")),
        };
        Ok(Response::json(200, &body))
    }

    /// A text's vector is noise that depends on nothing else.
    fn embed(&mut self, incoming: &Incoming) -> Result<Value, String> {
        let body: Value = serde_json::from_slice(&incoming.bytes).map_err(|fault| fault.to_string())?;
        let (model, texts) = body["model"].as_str().zip(body["input"].as_array()).ok_or("no `model` or `input`")?;
        let vector = |text: &Value| {
            let mut noise = fastrand::Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one(text));
            json!({"embedding": Value::from_iter((0..DIMENSIONS).map(|_| f64::from(noise.i16(..)) / 1e5))})
        };
        let input_tokens = self.till.terms.tokens(texts.iter().filter_map(Value::as_str).map(str::len).sum());
        self.till.charge(model, Usage { input_tokens, ..Usage::default() });
        Ok(json!({"data": Value::from_iter(texts.iter().map(vector)), "usage": {"prompt_tokens": input_tokens}}))
    }

    fn count(&self, format: Format, incoming: &Incoming) -> Result<Value, String> {
        let request = Request::read(format, incoming)?;
        require(request.output_limit().is_none(), "a request to count tokens takes no output limit")?;
        require(request.body.get("stream").is_none(), "a request to count tokens takes no `stream`")?;
        rules::judge(&request)?;
        Ok(json!({"input_tokens": self.till.terms.tokens(request.bytes.len())}))
    }
}

fn authenticate(incoming: &Incoming, takes_api_key_header: bool) -> Result<(), Violation> {
    let bearer = incoming.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    match bearer == Some(KEY) || (takes_api_key_header && incoming.header("x-api-key") == Some(KEY)) {
        true => Ok(()),
        false => Err(Violation { status: 401, message: "the API key is missing or wrong".into() }),
    }
}
