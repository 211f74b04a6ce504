//! ReAct as a codec around any provider: tools are described in the prompt, and calls are read from the reply's text.
//!
//! The journal holds ordinary thoughts, calls and answers, so a history can move between protocols at any step.

mod live;
mod marker;
mod parse;
mod render;
#[cfg(test)]
mod tests;
mod tools;

use std::sync::Arc;

use async_trait::async_trait;
use detent_core::{Fault, Opening, Origin, Part, Text, Turn};
use detent_ports::{
    BoxFuture, Completion, Conversation, Dispatch, Embeddings, ListedModel, Model, Prepared, Provider, Report, Screen,
    TextSink,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use live::LiveAnswer;
pub(crate) use render::read_observation;
use tools::Tools;

/// The `[react]` table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Worked examples, shown before the task. Each is a list of turns: the user's and the model's, in turn.
    /// Small models need them. Default: none.
    #[schemars(with = "Vec<Vec<String>>")]
    pub examples: Vec<Example>,
}

impl Settings {
    /// The same, with no secret in the examples.
    #[must_use]
    pub fn masked(&self, screen: &dyn Screen) -> Self {
        let masked =
            |example: &Example| Example(example.0.iter().map(|turn| Text::from(&*screen.mask(turn))).collect());
        Self { examples: self.examples.iter().map(masked).collect() }
    }
}

/// A worked example: pairs of a user's turn and the model's reply.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Vec<Text>")]
pub struct Example(Arc<[Text]>);

impl TryFrom<Vec<Text>> for Example {
    type Error = String;

    fn try_from(turns: Vec<Text>) -> Result<Self, String> {
        if turns.is_empty() || !turns.len().is_multiple_of(2) {
            return Err(format!(
                "an example needs an even number of turns, the user's and the model's in turn, and this one has {}; \
                 write it like [\"What is 2 + 3?\", \"Action: calc[2 + 3]\", \"Observation: 5\", \"Final Answer: 5\"]",
                turns.len()
            ));
        }
        for (number, turn) in (1..).zip(&turns) {
            if turn.trim().is_empty() {
                return Err(format!("turn {number} of the example is blank; fill it in"));
            }
            if number % 2 == 0 && !parse::is_readable(turn) {
                return Err(format!(
                    "turn {number} of the example is the model's, so it needs a line `Action: tool[argument]` or \
                     `Final Answer: ...`"
                ));
            }
        }
        Ok(Self(turns.into()))
    }
}

/// Makes `inner` use tools through text alone.
pub fn wrap(inner: Arc<dyn Provider>, settings: &Settings) -> Arc<dyn Provider> {
    Arc::new(React { inner, settings: settings.clone() })
}

struct React {
    inner: Arc<dyn Provider>,
    settings: Settings,
}

#[async_trait]
impl Provider for React {
    fn open(&self, model: &Model, opening: &Opening) -> Box<dyn Conversation> {
        // A provider that enforces the answer's schema would leave the model no way to write an action.
        let model = &Model { output_schema: None, ..model.clone() };
        let mut inner = self.inner.open(model, &Opening { system: render::system(opening), tools: Vec::new() });
        if !opening.tools.is_empty() {
            for [asked, replied] in self.settings.examples.iter().flat_map(|example| example.0.as_chunks().0) {
                inner.push(&Turn::User(asked.clone()));
                inner.push(&render::said(&model.origin, vec![Part::text(&**replied)]));
            }
        }
        Box::new(Codec { inner, origin: model.origin.clone(), tools: Arc::new(Tools::new(&opening.tools)) })
    }

    async fn models(&self) -> Result<Vec<ListedModel>, Fault> {
        self.inner.models().await
    }

    async fn report(&self, report: Report) -> Result<Value, Fault> {
        self.inner.report(report).await
    }

    async fn embed(&self, model: &str, texts: &[String], key: &str) -> Result<Embeddings, Fault> {
        self.inner.embed(model, texts, key).await
    }
}

struct Codec {
    inner: Box<dyn Conversation>,
    origin: Origin,
    tools: Arc<Tools>,
}

impl Conversation for Codec {
    fn push(&mut self, turn: &Turn) {
        match turn {
            Turn::User(_) | Turn::Notice(_) => self.inner.push(turn),
            Turn::Step { reply, results } => {
                for turn in render::step(reply, results, &self.origin, &self.tools) {
                    self.inner.push(&turn);
                }
            }
        }
    }

    fn prepare(&mut self) -> Prepared {
        self.inner.prepare()
    }

    fn send(&mut self, mut dispatch: Dispatch) -> BoxFuture<'static, Result<Completion, Fault>> {
        let live = dispatch.on_text.take().map(|sink| Arc::new(LiveAnswer::new(sink)));
        dispatch.on_text = live.clone().map(|live| Arc::new(move |text: &str| live.feed(text)) as TextSink);
        let (sent, tools) = (self.inner.send(dispatch), self.tools.clone());
        Box::pin(async move {
            let completion = sent.await?;
            let reply = parse::reply(completion.reply, &tools);
            if let Some(live) = live {
                live.finish(&reply);
            }
            Ok(Completion { reply, ..completion })
        })
    }

    fn fork(&self) -> Option<Box<dyn Conversation>> {
        Some(Box::new(Self { inner: self.inner.fork()?, origin: self.origin.clone(), tools: self.tools.clone() }))
    }

    fn count_tokens(&mut self) -> BoxFuture<'static, Result<Option<u64>, Fault>> {
        self.inner.count_tokens()
    }
}
