//! `recall`: pages through the journal's copy of an earlier result.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use detent_ports::{Error, Factory, Tool, ToolContext, ToolOutput, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::{Builtin, NoSettings};
use crate::text;

/// Builds `recall`.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("recall", |NoSettings {}, _| Ok(vec![Recall.offer()]))
}

struct Recall;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    id: String,
    offset: Option<usize>,
}

#[async_trait]
impl Builtin for Recall {
    type Arguments = Arguments;
    const NAME: &str = "recall";
    const DESCRIPTION: &str = "Reads a call's result that was cut or trimmed, from a byte offset.";

    async fn call(&self, Arguments { id, offset }: Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let unknown = || Error::new(format!("no result has the id `{id}`")).hint("use the id that its note names");
        let whole = context.recall.result(id.trim()).await?.ok_or_else(unknown)?;
        let offset = offset.unwrap_or(0);
        if offset > 0 && offset >= whole.len() {
            return Err(Error::new(format!("`offset` is past the end: the result has {} bytes", whole.len())));
        }
        let start = whole.floor_char_boundary(offset);
        if whole.len() - start <= context.output_bytes {
            return Ok(whole[start..].to_owned().into());
        }
        let end = whole.floor_char_boundary(start + text::page_bytes(context.output_bytes));
        // The line end is always added, so that a page's own last byte is never in doubt.
        Ok(format!("{}\n[{} bytes remain; go on with offset={end}]", &whole[start..end], whole.len() - end).into())
    }
}
