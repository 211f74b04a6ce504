//! The provider of `kind = "my-adapter"`. Its model repeats the user's latest words.

use std::sync::Arc;

use blake3::Hasher;
use detent_core::{Fault, Micros, Opening, Origin, Part, Reply, Stop, Turn};
use detent_ports::{BoxFuture, Completion, Conversation, Dispatch, Factory, Model, Prepared, Provider};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

/// What `[providers.NAME]` takes for this kind.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// Words to put before each reply. Default: none.
    prefix: String,
}

/// Builds the provider from its settings.
pub fn factory() -> Factory<Arc<dyn Provider>> {
    Factory::new("my-adapter", |settings: Settings, _host| Ok(Arc::new(Echo { prefix: settings.prefix }) as _))
}

struct Echo {
    prefix: String,
}

impl Provider for Echo {
    fn open(&self, model: &Model, opening: &Opening) -> Box<dyn Conversation> {
        let (origin, prefix) = (model.origin.clone(), self.prefix.clone());
        let mut conversation = Encoded { origin, prefix, hasher: Hasher::new(), latest: String::new() };
        conversation.append(json!({"model": model.origin.model, "opening": opening}));
        Box::new(conversation)
    }
}

struct Encoded {
    origin: Origin,
    prefix: String,
    hasher: Hasher,
    latest: String,
}

impl Encoded {
    /// Each piece is encoded and hashed once. A provider with a server keeps the bytes too, to send them.
    fn append(&mut self, piece: Value) {
        self.hasher.update(piece.to_string().as_bytes());
    }
}

impl Conversation for Encoded {
    fn push(&mut self, turn: &Turn) {
        match turn {
            Turn::User(text) | Turn::Notice(text) => {
                self.latest = text.to_string();
                self.append(json!({"user": text}));
            }
            Turn::Step { reply, results } => self.append(json!({"parts": reply.parts, "results": results})),
        }
    }

    fn prepare(&mut self) -> Prepared {
        Prepared { hash: self.hasher.finalize().to_string(), size: self.hasher.count() }
    }

    fn send(&mut self, dispatch: Dispatch) -> BoxFuture<'static, Result<Completion, Fault>> {
        let (origin, text) = (self.origin.clone(), format!("{}{}", self.prefix, self.latest));
        Box::pin(async move {
            if let Some(on_text) = dispatch.on_text {
                on_text(&text);
            }
            let reply = Reply { origin, parts: vec![Part::text(text)], stop: Stop::End, detail: None };
            // An echo is free. Where a cost is not reported, say `None`: unknown is not zero.
            Ok(Completion { reply, usage: None, cost: Some(Micros(0)), balance: None })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    detent_testkit::provider_suite!(suite, |endpoint| factory().build(json!({}), &endpoint.host()).unwrap());
}
