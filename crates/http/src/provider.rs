//! A provider made of a wire format and a server, with the services that all formats share.

use std::sync::Arc;

use detent_core::{Fault, Opening, Usage};
use detent_ports::{Conversation, Embeddings, Factory, ListedModel, Model, Provider, Report, async_trait};
use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::conversation::HttpConversation;
use crate::endpoint::{Endpoint, Request};
use crate::json::{List, malformed, parse, tree};
use crate::settings::Settings;
use crate::{Format, cost_in, no_reply};

const MOST_PAGES: usize = 100;

/// The factory of providers that speak `F`. Their settings are those of every HTTP provider, and the fields of `F`.
pub fn factory<F: Format + DeserializeOwned + JsonSchema>() -> Factory<Arc<dyn Provider>> {
    Factory::new(F::API.kind, |settings: Settings<F>, host| {
        let endpoint = Arc::new(Endpoint::new(&settings, &F::API, host)?);
        let provider = HttpProvider { format: Arc::new(settings.format), endpoint, extra_body: settings.extra_body };
        Ok(Arc::new(provider) as Arc<dyn Provider>)
    })
}

struct HttpProvider<F> {
    format: Arc<F>,
    endpoint: Arc<Endpoint>,
    extra_body: Map<String, Value>,
}

#[async_trait]
impl<F: Format> Provider for HttpProvider<F> {
    fn open(&self, model: &Model, opening: &Opening) -> Box<dyn Conversation> {
        Box::new(HttpConversation::open(&self.format, &self.endpoint, &self.extra_body, model, opening))
    }

    async fn models(&self) -> Result<Vec<ListedModel>, Fault> {
        self.endpoint.attempt(self.endpoint.quick_timeout(), models(&self.endpoint)).await
    }

    async fn report(&self, report: Report) -> Result<Value, Fault> {
        let url = self.endpoint.base.join(match report {
            Report::Balance => "/balance",
            Report::Usage => "/usage",
        });
        let fetch = async {
            let body = get(&self.endpoint, url).await?;
            serde_json::from_str(&body).map_err(|_| no_reply(&body))
        };
        let mut figures = self.endpoint.attempt(self.endpoint.quick_timeout(), fetch).await?;
        self.endpoint.secrets.mask_tree(&mut figures);
        Ok(figures)
    }

    async fn embed(&self, model: &str, texts: &[String], key: &str) -> Result<Embeddings, Fault> {
        if texts.is_empty() {
            return Ok(Embeddings { vectors: Vec::new(), usage: Some(Usage::default()), cost: None });
        }
        let body = json!({"model": model, "input": texts, "encoding_format": "float"}).to_string();
        let url = self.endpoint.base.join("/embeddings");
        let request = Request { url, body: vec![body.into()], key: Some(key.to_owned()) };
        self.endpoint.attempt(self.endpoint.timeout, embed(&self.endpoint, request, texts.len())).await
    }
}

async fn get(endpoint: &Endpoint, url: Url) -> Result<String, Fault> {
    endpoint.text(endpoint.send(Request { url, body: Vec::new(), key: None }).await?).await
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    data: List<&'a RawValue>,
    has_more: Option<bool>,
    last_id: Option<String>,
}

async fn models(endpoint: &Endpoint) -> Result<Vec<ListedModel>, Fault> {
    let (mut models, mut after) = (Vec::new(), None::<String>);
    for _ in 0..MOST_PAGES {
        let mut url = endpoint.base.join("/models");
        if let Some(after) = &after {
            url.query_pairs_mut().append_pair("after_id", after);
        }
        let body = get(endpoint, url).await?;
        let page = match body.trim_start().starts_with('[') {
            true => Page { data: parse(&body)?, has_more: None, last_id: None },
            false => parse(&body).map_err(|_| no_reply(&body))?,
        };
        if after.is_some() && page.last_id == after {
            return Err(malformed("the list of models repeats a page"));
        }
        models.extend(page.data.0.iter().filter_map(|entry| listed(&tree(entry.get()))));
        after = page.last_id.filter(|_| page.has_more == Some(true));
        if after.is_none() {
            return Ok(models);
        }
    }
    Err(malformed(format_args!("the list of models has more than {MOST_PAGES} pages")))
}

fn listed(entry: &Value) -> Option<ListedModel> {
    const WINDOW: [&str; 5] =
        ["/max_input_tokens", "/context_length", "/context_window", "/max_context_length", "/max_model_len"];
    const OUTPUT: [&str; 4] =
        ["/max_output_tokens", "/max_completion_tokens", "/max_tokens", "/top_provider/max_completion_tokens"];
    let first = |places: &[&str]| places.iter().find_map(|place| entry.pointer(place)?.as_u64().filter(|&n| n > 0));
    let id = entry["id"].as_str()?.to_owned();
    Some(ListedModel { id, context_window: first(&WINDOW), max_output_tokens: first(&OUTPUT) })
}

#[derive(Deserialize)]
struct Vectors<'a> {
    data: List<Vector>,
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Vector {
    index: Option<usize>,
    embedding: Vec<f32>,
}

async fn embed(endpoint: &Endpoint, request: Request, count: usize) -> Result<Embeddings, Fault> {
    let response = endpoint.send(request).await?;
    let cost = endpoint.cost(response.headers());
    let body = endpoint.text(response).await?;
    let reply: Vectors = parse(&body).map_err(|_| no_reply(&body))?;
    let vectors = in_order(reply.data.0, count).map_err(|fault| Fault { began: true, ..fault })?;
    let usage = reply.usage.map_or(Value::Null, |usage| tree(usage.get()));
    let tokens = usage["prompt_tokens"].as_u64().max(usage["total_tokens"].as_u64()).filter(|&tokens| tokens > 0);
    let cost = cost.or_else(|| cost_in(&usage));
    Ok(Embeddings { vectors, usage: tokens.map(|input_tokens| Usage { input_tokens, ..Usage::default() }), cost })
}

/// One vector for each of `count` texts, all of one length.
fn in_order(data: Vec<Vector>, count: usize) -> Result<Vec<Vec<f32>>, Fault> {
    if data.len() != count {
        return Err(malformed(format_args!("it has {} vectors for {count} texts", data.len())));
    }
    let dimensions = data.first().map_or(0, |first| first.embedding.len());
    let mut vectors = vec![Vec::new(); count];
    for (position, Vector { index, embedding }) in data.into_iter().enumerate() {
        if embedding.is_empty() || embedding.len() != dimensions || !embedding.iter().all(|x| x.is_finite()) {
            return Err(malformed("its vectors are empty, not finite or of different lengths"));
        }
        let place = vectors.get_mut(index.unwrap_or(position)).filter(|place| place.is_empty());
        *place.ok_or_else(|| malformed("the indexes of its vectors are not those of the texts"))? = embedding;
    }
    Ok(vectors)
}
