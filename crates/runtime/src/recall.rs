//! Finds a call's result in the journal, so that no result has to stay in memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use detent_core::{Event, RunId, Text};
use detent_ports::{Error, Journal, Recall, async_trait};

pub(crate) struct Results {
    journal: Arc<dyn Journal>,
    run: RunId,
    /// Where each call's result is.
    places: Mutex<HashMap<String, u64>>,
}

impl Results {
    pub fn new(journal: Arc<dyn Journal>, run: RunId) -> Self {
        Self { journal, run, places: Mutex::default() }
    }

    pub fn note(&self, event: &Event) {
        if let Some((call, _)) = event.fact.output() {
            self.places().insert(call.into(), event.seq);
        }
    }

    fn places(&self) -> MutexGuard<'_, HashMap<String, u64>> {
        self.places.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Recall for Results {
    async fn result(&self, call: &str) -> Result<Option<Text>, Error> {
        let Some(seq) = self.places().get(call).copied() else { return Ok(None) };
        let event = self.journal.events(&self.run, seq, 1).await.map_err(Error::new)?.pop();
        let Some((_, output)) = event.as_ref().and_then(|event| event.fact.output()) else { return Ok(None) };
        match &output.blob {
            Some(name) => self.journal.blob(&self.run, name).await.map_err(Error::new),
            None => Ok(Some(output.result.text.clone())),
        }
    }
}
