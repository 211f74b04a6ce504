//! The memory, and the model that embeds for it.

use std::sync::Arc;

use detent_core::ModelProfile;
use detent_memory::Embedder;
use detent_ports::{Error, Memory, Screen};

use super::Setup;
use crate::terminal::note;

impl Setup<'_> {
    pub fn memory(&self, embedder: Option<Embedder>, screen: Arc<dyn Screen>) -> Result<Arc<dyn Memory>, Error> {
        let opened = detent_memory::open(&self.config.memory, &self.host, embedder, screen);
        opened.map_err(|error| self.locate(error, &["memory", "shared"]))
    }

    pub fn embedder(&self) -> Result<Option<Embedder>, Error> {
        let Some(name) = &self.config.memory.embeddings else { return Ok(None) };
        // A provider's name alone would stand for its chat model.
        let named = match name.trim().split_once('/') {
            Some((_, model)) if !model.is_empty() => self.resolve(name),
            _ => Err(Error::new(format!("`{name}` names no model")).hint("write it as PROVIDER/MODEL")),
        };
        let (entry, model) = named.map_err(|error| self.locate(error, &["memory", "embeddings"]))?;
        let ModelProfile { origin, price, .. } = entry.profile(&model);
        if price.is_none() {
            let table = format!("[providers.{}.models.{model:?}]", entry.name);
            note(&format!(
                "note: `{origin}` has no known price, so nothing is reserved for it; set `price` in {table}"
            ));
        }
        Ok(Some(Embedder { provider: self.provider(&entry)?, origin, price, accounts: None }))
    }
}
