//! The tools that a server lists, and the record of them for a resumed run that may not start it.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use detent_ports::Screen;
use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema;

/// What Detent uses of a server's tool.
#[derive(Serialize, Deserialize)]
pub(super) struct Listed {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// As JSON.
    pub schema_bytes: usize,
    pub reads: bool,
}

impl Listed {
    /// Its secrets are masked, since a server may quote its own configuration.
    pub fn new(tool: Tool, screen: &dyn Screen) -> Self {
        let words = tool.description.as_deref().filter(|words| !words.trim().is_empty());
        let description = screen.mask(words.or(tool.title.as_deref()).unwrap_or(&tool.name).trim()).into_owned();
        let mut schema = Value::Object(Arc::unwrap_or_clone(tool.input_schema));
        schema::visit(&mut schema, &mut |schema| {
            for keyword in ["description", "default"] {
                if let Some(Value::String(text)) = schema.get_mut(keyword) {
                    *text = screen.mask(text).into_owned();
                }
            }
        });
        let schema_bytes = serde_json::to_vec(&schema).map_or(0, |json| json.len());
        let reads = tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true));
        Self { name: tool.name.into_owned(), description, schema, schema_bytes, reads }
    }

    pub fn bytes(&self) -> usize {
        self.name.len() + self.description.len() + self.schema_bytes
    }
}

pub(super) fn recorded(path: &Path) -> Option<Vec<Listed>> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub(super) fn record(path: &Path, tools: &[Listed]) -> io::Result<()> {
    let json = serde_json::to_vec(tools)?;
    if fs::read(path).is_ok_and(|known| known == json) {
        return Ok(());
    }
    path.parent().into_iter().try_for_each(|folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))?;
    let draft = path.with_extension(std::process::id().to_string());
    fs::write(&draft, json).and_then(|()| fs::rename(draft, path))
}
