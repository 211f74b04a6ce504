//! A stand-in model that follows a script. Its reply depends on the history alone, so a resumed run goes on rightly.

mod script;
mod situation;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use detent_core::{Fault, Micros, Opening, Origin, Part, Reply, Stop, Turn, Usage};
use detent_ports::{BoxFuture, Completion, Conversation, Dispatch, Factory, Model, Prepared, Provider};
use schemars::JsonSchema;
use serde::Deserialize;

use script::Script;
use situation::Situation;

/// About what real tokenizers make of English.
const BYTES_PER_TOKEN: u64 = 4;

/// A stand-in model that follows a script, for testing agents at no cost.
#[derive(Debug, Deserialize, JsonSchema)]
struct Settings {
    /// The script, a TOML file of at most 1 MiB. A relative path starts at the workspace. Required.
    script: PathBuf,
}

/// The provider kind `scripted`.
pub fn factory() -> Factory<Arc<dyn Provider>> {
    Factory::new("scripted", |settings: Settings, host| {
        Ok(provider(Script::load(&host.workspace.join(settings.script))?))
    })
}

/// The model of `detent demo`. It speaks ReAct, and finds the hours in a week with `lookup` and `calc`.
pub fn demo() -> Arc<dyn Provider> {
    provider(Script::parse("the demo's script", include_str!("demo.toml")).expect("the demo's script is tested"))
}

fn provider(script: Script) -> Arc<dyn Provider> {
    Arc::new(Scripted(Arc::new(script)))
}

struct Scripted(Arc<Script>);

impl Provider for Scripted {
    fn open(&self, model: &Model, opening: &Opening) -> Box<dyn Conversation> {
        let mut request = Request::default();
        request.add("model", &model.origin.model);
        request.add("system", &opening.system);
        for tool in &opening.tools {
            request.add("tool", &format!("{} {} {}", tool.name, tool.description, tool.parameters));
        }
        let situation = Situation::new(&model.origin.model, &opening.system);
        Box::new(Performance { script: self.0.clone(), origin: model.origin.clone(), situation, request })
    }
}

/// The hash and the size of what a real provider would be sent.
#[derive(Default)]
struct Request {
    hasher: blake3::Hasher,
}

impl Request {
    fn add(&mut self, role: &str, text: &str) {
        self.hasher.update(role.as_bytes()).update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
    }

    fn size(&self) -> u64 {
        self.hasher.count()
    }

    fn tokens(&self) -> u64 {
        self.size().div_ceil(BYTES_PER_TOKEN)
    }
}

struct Performance {
    script: Arc<Script>,
    origin: Origin,
    situation: Situation,
    request: Request,
}

impl Performance {
    fn complete(&self, max_output_tokens: u64) -> Result<Completion, Fault> {
        let mut reply = self.script.reply(&self.situation, &self.origin)?;
        let written =
            reply.text().len() + reply.calls().map(|call| call.name.len() + call.arguments.len()).sum::<usize>();
        let wanted = (written as u64).div_ceil(BYTES_PER_TOKEN);
        if wanted > max_output_tokens {
            cut(&mut reply, (max_output_tokens * BYTES_PER_TOKEN) as usize);
        }
        let output_tokens = wanted.min(max_output_tokens);
        let usage = Usage { input_tokens: self.request.tokens(), output_tokens, ..Usage::default() };
        Ok(Completion { reply, usage: Some(usage), cost: Some(Micros(0)), balance: None })
    }
}

/// Ends a reply at the output limit, as a real model's would be.
fn cut(reply: &mut Reply, bytes: usize) {
    let text = reply.text();
    reply.parts = vec![Part::text(&text[..text.floor_char_boundary(bytes)])];
    reply.stop = Stop::Cut;
}

impl Conversation for Performance {
    fn push(&mut self, turn: &Turn) {
        self.situation.advance(turn);
        match turn {
            Turn::User(text) => self.request.add("user", text),
            Turn::Notice(text) => self.request.add("notice", text),
            Turn::Step { reply, results } => {
                self.request.add("model", &reply.text());
                for (call, result) in reply.calls().zip(results) {
                    self.request.add(&call.name, &call.arguments);
                    self.request.add(if result.is_error { "failure" } else { "result" }, &result.text);
                }
            }
        }
    }

    fn prepare(&mut self) -> Prepared {
        Prepared { hash: self.request.hasher.finalize().to_string(), size: self.request.size() }
    }

    fn send(&mut self, dispatch: Dispatch) -> BoxFuture<'static, Result<Completion, Fault>> {
        let completion = self.complete(dispatch.max_output_tokens);
        Box::pin(async move {
            let completion = completion?;
            if let Some(sink) = dispatch.on_text {
                sink(&completion.reply.text());
            }
            Ok(completion)
        })
    }

    fn count_tokens(&mut self) -> BoxFuture<'static, Result<Option<u64>, Fault>> {
        Box::pin(std::future::ready(Ok(Some(self.request.tokens()))))
    }
}
