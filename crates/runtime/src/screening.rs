//! Passes every text that enters a run through the [`Screen`] port, before the core or the journal sees it.

use std::borrow::Cow;
use std::sync::Arc;

use detent_core::machine::{Objection, Said};
use detent_core::{Fault, Part, Reply, Status, Stop, Summary};
use detent_ports::{Arguments, Exec, Screen, Screened, Stage};
use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Screener {
    pub screen: Arc<dyn Screen>,
    pub exec: Arc<dyn Exec>,
}

impl Screener {
    pub async fn check(&self, stage: Stage, text: String) -> Result<String, Objection> {
        match self.screen.check(stage, text, &*self.exec).await {
            Screened::Pass(text) => Ok(text),
            Screened::Block(reason) => Err(Objection { reason, stops: false }),
            Screened::Stop(reason) => Err(Objection { reason, stops: true }),
        }
    }

    /// With its task withheld a run has nothing to do, so a block stops it too.
    pub async fn message(&self, text: String) -> Said {
        self.check(Stage::Task, text).await.map(Into::into).map_err(|objection| objection.reason)
    }

    /// Text that is shown as it arrives cannot be taken back.
    pub fn allows_streaming(&self) -> bool {
        !self.screen.watches(Stage::Answer)
    }

    pub fn mask(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.screen.mask(text) {
            *text = masked;
        }
    }

    pub fn fault(&self, mut fault: Fault) -> Fault {
        self.mask(&mut fault.message);
        fault
    }

    pub fn mask_reply(&self, reply: &mut Reply) {
        for part in &mut reply.parts {
            match part {
                Part::Text { text, .. } | Part::Thought { text } => self.mask(text),
                Part::Call(call) => self.mask(&mut call.arguments),
                Part::Reasoning { .. } | Part::Opaque { .. } => {}
            }
        }
    }

    /// Applies the answer's guardrails to a reply that has no calls. What they object to is taken out of it.
    pub async fn answer(&self, reply: &mut Reply) -> Option<Objection> {
        if !self.screen.watches(Stage::Answer) || reply.stop == Stop::Refusal || reply.calls().next().is_some() {
            return None;
        }
        let words = reply.text();
        let checked = self.check(Stage::Answer, words.clone()).await;
        if checked.as_ref() != Ok(&words) {
            // Its reasoning is likely to hold the same words.
            reply.parts = checked.iter().map(Part::text).collect();
        }
        checked.err()
    }

    /// A partial result stands in for the answer, so the same guardrails watch it.
    pub async fn partial_result(&self, mut summary: Summary) -> Summary {
        let unchecked = summary.status != Status::Answered && self.screen.watches(Stage::Answer);
        if let Some(partial) = summary.answer.take_if(|partial| unchecked && !partial.is_empty()) {
            summary.answer = Some(self.check(Stage::Answer, partial).await.unwrap_or_default());
        }
        summary
    }

    /// Guardrails read a call as its tool's name and its decoded strings, so that no JSON escape hides a word.
    pub async fn call(&self, tool: &str, arguments: &mut Arguments) -> Result<(), Objection> {
        if !self.screen.watches(Stage::ToolCall) {
            return Ok(());
        }
        let (mut strings, mut values) = (Vec::new(), Vec::from_iter(arguments.values_mut().rev()));
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => strings.push(text),
                Value::Array(items) => values.extend(items.iter_mut().rev()),
                Value::Object(fields) => values.extend(fields.values_mut().rev()),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
        let whole = strings.iter().fold(tool.to_owned(), |whole, text| whole + "\n" + text);
        if self.check(Stage::ToolCall, whole.clone()).await? != whole {
            for text in strings {
                *text = self.check(Stage::ToolCall, std::mem::take(text)).await?;
            }
        }
        Ok(())
    }
}
