//! The port to models.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use detent_core::{Fault, FaultKind, Micros, Opening, Origin, Reply, Turn, Usage};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A source of models. Building one is cheap: no connection or certificate is set up before the first request.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Starts encoding a conversation with `model`.
    fn open(&self, model: &Model, opening: &Opening) -> Box<dyn Conversation>;

    /// The models that the provider lists.
    async fn models(&self) -> Result<Vec<ListedModel>, Fault> {
        Err(unsupported("list its models"))
    }

    /// One of the gateway's own reports, as its JSON comes.
    async fn report(&self, _report: Report) -> Result<Value, Fault> {
        Err(unsupported("report on its account"))
    }

    /// One vector per text, in order. `key` is the `Idempotency-Key`.
    async fn embed(&self, _model: &str, _texts: &[String], _key: &str) -> Result<Embeddings, Fault> {
        Err(unsupported("embed text"))
    }
}

fn unsupported(job: &str) -> Fault {
    Fault::new(FaultKind::Fatal, format!("this kind of provider cannot {job}"))
}

/// One conversation, encoded for one model. It is a disposable cache: the same turns always give the same bytes.
pub trait Conversation: Send {
    /// Appends a turn. It is encoded now, once.
    fn push(&mut self, turn: &Turn);

    /// Describes the request that [`send`](Self::send) would make, at a cost that does not grow with the history.
    fn prepare(&mut self) -> Prepared;

    /// Makes one attempt. Nothing is sent until the future is polled, and dropping it cancels the request.
    fn send(&mut self, dispatch: Dispatch) -> BoxFuture<'static, Result<Completion, Fault>>;

    /// A copy that goes its own way, if that costs less than pushing the same turns again.
    fn fork(&self) -> Option<Box<dyn Conversation>> {
        None
    }

    /// The provider's own count of the request's input, free of charge; `None` where it has no such service.
    fn count_tokens(&mut self) -> BoxFuture<'static, Result<Option<u64>, Fault>> {
        Box::pin(async { Ok(None) })
    }
}

/// A model, and how to ask it.
#[derive(Debug, Clone)]
pub struct Model {
    /// Its names. Every reply carries this.
    pub origin: Origin,
    /// The user's settings for its requests.
    pub request: RequestSettings,
    /// Whether cached input is cheaper, so that cache marks pay.
    pub cache: bool,
    /// The JSON Schema that the final answer must fit. A provider that can enforce it does; the core checks it anyway.
    pub output_schema: Option<Value>,
}

/// Settings for each request to one model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RequestSettings {
    /// Sampling temperature. Default: the provider's.
    pub temperature: Option<f64>,
    /// Reasoning effort, in the provider's words, such as `low` or `high`. Default: the provider's.
    pub reasoning_effort: Option<String>,
    /// Further fields of the request body.
    pub extra_body: Map<String, Value>,
    /// Further request headers.
    pub headers: BTreeMap<String, String>,
}

/// A request that is ready, but for its output limit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prepared {
    /// A hash of the body. Equal hashes and equal output limits mean equal bytes.
    pub hash: String,
    /// An upper bound on its input tokens: one per byte, plus any prompt that the provider adds unseen.
    /// Each pushed turn raises it by at least that turn's tokens.
    pub size: u64,
}

/// Receives a reply's text as it arrives.
pub type TextSink = Arc<dyn Fn(&str) + Send + Sync>;

/// What the core adds to a prepared request.
#[derive(Clone)]
pub struct Dispatch {
    /// The `Idempotency-Key`.
    pub key: String,
    /// The output limit. Nothing in the request may raise it.
    pub max_output_tokens: u64,
    /// Set when someone is watching.
    pub on_text: Option<TextSink>,
}

/// A whole reply and what the provider reported with it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Completion {
    /// What the model said.
    pub reply: Reply,
    /// Its tokens; `None` if the provider reported none.
    pub usage: Option<Usage>,
    /// Its cost, if the gateway reported one.
    pub cost: Option<Micros>,
    /// The gateway's balance in micro-dollars, if it reported one.
    pub balance: Option<i64>,
}

/// A model as its provider lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ListedModel {
    /// Its name.
    pub id: String,
    /// Its window in tokens, if listed.
    pub context_window: Option<u64>,
    /// Its output limit, if listed.
    pub max_output_tokens: Option<u64>,
}

/// A gateway's own figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Report {
    /// What is left.
    Balance,
    /// What was spent.
    Usage,
}

/// Vectors, and what the provider reported with them.
#[derive(Debug, Clone, PartialEq)]
pub struct Embeddings {
    /// One per text, in order.
    pub vectors: Vec<Vec<f32>>,
    /// The tokens billed, if reported.
    pub usage: Option<Usage>,
    /// The cost, if the gateway reported one.
    pub cost: Option<Micros>,
}
