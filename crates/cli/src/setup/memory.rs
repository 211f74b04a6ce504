//! The memory, and the model that embeds for it.

use std::sync::Arc;

use detent_core::ModelProfile;
use detent_memory::Embedder;
use detent_ports::{Error, Memory, Screen};

use super::Setup;
use super::models::ProviderEntry;
use super::prices::admit_unpriced;

impl Setup<'_> {
    pub fn memory(&self, embedder: Option<Embedder>, screen: Arc<dyn Screen>) -> Result<Arc<dyn Memory>, Error> {
        let opened = detent_memory::open(&self.config.memory, &self.host, embedder, screen);
        opened.map_err(|error| self.locate(error, &["memory", "shared"]))
    }

    pub fn embedder(&self) -> Result<Option<Embedder>, Error> {
        let Some((entry, ModelProfile { origin, price, .. })) = self.embedding_model()? else { return Ok(None) };
        Ok(Some(Embedder { provider: self.provider(&entry)?, origin, price, accounts: None }))
    }

    /// Refuses an embedding model with no price under a cap that the user set.
    pub fn admit_embeddings(&self, capped: bool) -> Result<(), Error> {
        let unpriced = self.embedding_model()?.filter(|(_, model)| model.price.is_none());
        unpriced.map_or(Ok(()), |(_, model)| admit_unpriced(&model.origin, capped, "nothing is reserved for it"))
    }

    fn embedding_model(&self) -> Result<Option<(ProviderEntry, ModelProfile)>, Error> {
        let Some(name) = &self.config.memory.embeddings else { return Ok(None) };
        // A provider's name alone would stand for its chat model.
        let named = match name.trim().split_once('/') {
            Some((_, model)) if !model.is_empty() => self.resolve(name),
            _ => Err(Error::new(format!("`{name}` names no model")).hint("write it as PROVIDER/MODEL")),
        };
        let (entry, model) = named.map_err(|error| self.locate(error, &["memory", "embeddings"]))?;
        let profile = entry.profile(&model);
        Ok(Some((entry, profile)))
    }
}
