//! `memory_search` and `remember`.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use detent_core::ToolSpec;
use detent_core::approval::Intent;
use detent_ports::{
    Arguments, Billed, Error, Hit, Memory, Tool, ToolContext, ToolOutput, parameters_of, parse_arguments,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::memory::check_note;

const HITS: usize = 5;

/// The tools `memory_search` and `remember`, on this memory.
pub fn tools(memory: Arc<dyn Memory>) -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(Search(memory.clone())), Arc::new(Remember(memory))]
}

fn spec<T: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    ToolSpec { name: name.into(), description: description.into(), parameters: parameters_of::<T>() }
}

fn output<T>(billed: Billed<T>, describe: impl FnOnce(T) -> String) -> ToolOutput {
    let warning = billed.warning.map(|warning| format!("\n\n[{warning}]")).unwrap_or_default();
    ToolOutput { bill: billed.bill, ..(describe(billed.value) + &warning).into() }
}

struct Search(Arc<dyn Memory>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    query: String,
}

#[async_trait]
impl Tool for Search {
    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> =
            LazyLock::new(|| spec::<Query>("memory_search", "Search saved notes and documents, in plain words."));
        &SPEC
    }

    async fn review(&self, arguments: &Arguments, _: &ToolContext) -> Result<Intent, Error> {
        let Query { query } = parse_arguments(arguments)?;
        Ok(Intent { spend: self.0.spend(&query), ..Intent::READS })
    }

    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let Query { query } = parse_arguments(arguments)?;
        let describe = |hit: &Hit| format!("{}\n{}", hit.place(), hit.text);
        Ok(output(self.0.search(&query, HITS, &context.key).await?, |hits| match hits.is_empty() {
            true => "Nothing in memory matches.".into(),
            false => hits.iter().map(describe).collect::<Vec<_>>().join("\n\n"),
        }))
    }
}

struct Remember(Arc<dyn Memory>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    text: String,
}

#[async_trait]
impl Tool for Remember {
    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> =
            LazyLock::new(|| spec::<Note>("remember", "Save a self-contained note for later runs."));
        &SPEC
    }

    async fn review(&self, arguments: &Arguments, _: &ToolContext) -> Result<Intent, Error> {
        let Note { text } = parse_arguments(arguments)?;
        check_note(&text)?;
        Ok(Intent { spend: self.0.spend(&text), ..Intent::WRITES })
    }

    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let Note { text } = parse_arguments(arguments)?;
        Ok(output(self.0.remember(&text, &context.key).await?, |source| format!("Saved as {source}.")))
    }
}
