//! A conversation in any wire format: encode what is new, send, decode.

use std::sync::Arc;
use std::time::Duration;

use detent_core::{Fault, Opening, Origin, Reply, Turn};
use detent_ports::{BoxFuture, Completion, Conversation, Dispatch, Model, Prepared};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Url;
use serde_json::{Map, Value};

use crate::endpoint::{Endpoint, Request, connection_lost, fatal};
use crate::history::History;
use crate::json::{self, Json};
use crate::{Decoder, Encoder, Format, Patience, Progress, decode, no_reply, options};

/// Tokens allowed for the end of the request and for what a chat template adds. They are a constant, so that the
/// bound rises by the whole of each turn.
const FRAME_TOKENS: usize = 512;

/// Tokens allowed for the instructions that a provider adds, unseen, when there are tools.
const TOOL_PROMPT_TOKENS: usize = 1024;

/// How long a finished stream may take to close. Waiting for that keeps its connection for the next step.
const CLOSING_TIME: Duration = Duration::from_millis(50);

pub(crate) struct HttpConversation<F: Format> {
    format: Arc<F>,
    /// A fault if the model's own headers cannot be sent.
    endpoint: Result<Arc<Endpoint>, Fault>,
    url: Url,
    origin: Origin,
    encoder: F::Encoder,
    history: History,
    options: Value,
    encoded_options: Json,
    allowance: usize,
}

impl<F: Format> HttpConversation<F> {
    pub fn open(
        format: &Arc<F>,
        endpoint: &Arc<Endpoint>,
        extra_body: &Map<String, Value>,
        model: &Model,
        opening: &Opening,
    ) -> Self {
        let url = endpoint.base.join(F::API.path);
        let mut history = History::bound_for(endpoint.credentials().chain([url.as_str().as_bytes()]));
        let encoder =
            history.append(|body| format.encoder(model, opening, body.raw(r#"{"model":"#).value(&*model.origin.model)));
        let options = format.options(model, endpoint.stream);
        let mut options = options::merge(options, [extra_body, &model.request.extra_body], format.limit_field());
        options["stream"] = endpoint.stream.into();
        let encoded_options = options::encode(&options);
        Self {
            format: format.clone(),
            url,
            endpoint: match model.request.headers.is_empty() {
                true => Ok(endpoint.clone()),
                false => Endpoint::clone(endpoint).with_headers(&model.request.headers).map(Arc::new).map_err(fatal),
            },
            origin: model.origin.clone(),
            encoder,
            history,
            allowance: encoded_options.offset()
                + FRAME_TOKENS
                + if opening.tools.is_empty() { 0 } else { TOOL_PROMPT_TOKENS },
            options,
            encoded_options,
        }
    }

    fn tail(&self, options: &Json, max_output_tokens: u64) -> Json {
        let mut tail = Json(Vec::with_capacity(options.offset() + 128));
        self.encoder.close(&mut tail);
        tail.0.extend_from_slice(&options.0);
        tail.field(self.format.limit_field(), &max_output_tokens).raw("}");
        tail
    }
}

impl<F: Format> Conversation for HttpConversation<F> {
    fn push(&mut self, turn: &Turn) {
        self.history.append(|body| self.encoder.push(turn, body));
    }

    fn prepare(&mut self) -> Prepared {
        let hash = self.history.hash(self.encoder.marks(), &self.tail(&self.encoded_options, 0));
        Prepared { hash, size: (self.history.size() + self.allowance) as u64 }
    }

    fn send(&mut self, dispatch: Dispatch) -> BoxFuture<'static, Result<Completion, Fault>> {
        let fitted =
            self.format.options_within(&self.options, dispatch.max_output_tokens).as_ref().map(options::encode);
        let tail = self.tail(fitted.as_ref().unwrap_or(&self.encoded_options), dispatch.max_output_tokens);
        let body = self.history.body(self.encoder.marks(), tail);
        let request = Request { url: self.url.clone(), body, key: Some(dispatch.key) };
        let decoder = self.format.decoder(dispatch.max_output_tokens);
        let (endpoint, origin) = (self.endpoint.clone(), self.origin.clone());
        Box::pin(async move {
            let endpoint = endpoint?;
            let mut progress = Progress::new(dispatch.on_text);
            let exchange = exchange(&endpoint, request, decoder, origin, &mut progress);
            let outcome = endpoint.attempt(endpoint.timeout, exchange).await;
            outcome.map_err(|fault| Fault { began: progress.began(), ..fault })
        })
    }

    fn fork(&self) -> Option<Box<dyn Conversation>> {
        Some(Box::new(Self {
            format: self.format.clone(),
            endpoint: self.endpoint.clone(),
            url: self.url.clone(),
            origin: self.origin.clone(),
            encoder: self.encoder.clone(),
            history: self.history.clone(),
            options: self.options.clone(),
            encoded_options: self.encoded_options.clone(),
            allowance: self.allowance,
        }))
    }

    fn count_tokens(&mut self) -> BoxFuture<'static, Result<Option<u64>, Fault>> {
        let Some(path) = F::API.count_path else { return Box::pin(async { Ok(None) }) };
        let mut tail = Json::default();
        self.encoder.close(&mut tail);
        tail.raw("}");
        let (endpoint, body) = (self.endpoint.clone(), self.history.body(std::iter::empty(), tail));
        Box::pin(async move {
            let endpoint = endpoint?;
            let request = Request { url: endpoint.base.join(path), body, key: None };
            endpoint.attempt(endpoint.quick_timeout(), count(&endpoint, request)).await
        })
    }
}

async fn exchange(
    endpoint: &Endpoint,
    request: Request,
    decoder: impl Decoder,
    origin: Origin,
    progress: &mut Progress,
) -> Result<Completion, Fault> {
    let patience = if endpoint.stream { Patience::new(endpoint.idle_timeout) } else { Patience::ENDLESS };
    let response = endpoint.accept(patience.wait(endpoint.send(request)).await??).await?;
    let (cost, balance) = (endpoint.cost(response.headers()), endpoint.balance(response.headers()));
    let declared = response.headers().get(reqwest::header::CONTENT_TYPE);
    let events = endpoint.stream || declared.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let patience = if events { Patience::new(endpoint.idle_timeout) } else { Patience::ENDLESS };
    let mut chunks = response.bytes_stream().map_err(|error| connection_lost(&error)).fuse();
    let decoded = decode(decoder, &mut chunks, progress, patience).await?;
    if !chunks.is_done() {
        _ = tokio::time::timeout(CLOSING_TIME, chunks.next()).await;
    }
    let reply = Reply { origin, parts: decoded.parts, stop: decoded.stop, detail: decoded.detail };
    progress.show_late(|| reply.text());
    // A stream's headers leave before its output exists, so a cost in them is not the whole.
    let cost = cost.filter(|_| !progress.streamed()).or(decoded.cost);
    Ok(Completion { reply, usage: decoded.usage, cost, balance })
}

async fn count(endpoint: &Endpoint, request: Request) -> Result<Option<u64>, Fault> {
    let response = endpoint.send(request).await?;
    if matches!(response.status().as_u16(), 404 | 405 | 501) {
        return Ok(None);
    }
    let body = endpoint.text(response).await?;
    let count = json::tree(&body)["input_tokens"].as_u64().ok_or_else(|| no_reply(&body))?;
    // No request has no tokens: zero comes from a gateway that only pretends to count.
    Ok(Some(count).filter(|&count| count > 0))
}
