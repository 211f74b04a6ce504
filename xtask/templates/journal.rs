//! The store of `kind = "my-adapter"`. It keeps its runs in memory, so they end with the process.

use std::sync::Arc;

use detent_ports::{Factory, Journal};
use detent_testkit::fakes::MemoryJournal;
use schemars::JsonSchema;
use serde::Deserialize;

/// What `[store]` takes for this kind, such as a server's address.
#[derive(Deserialize, JsonSchema)]
struct Settings {}

/// Builds the journal from its settings.
pub fn factory() -> Factory<Arc<dyn Journal>> {
    Factory::new("my-adapter", |_: Settings, _host| Ok(Arc::new(MemoryJournal::default()) as _))
}

#[cfg(test)]
mod tests {
    use detent_ports::Host;
    use serde_json::json;

    use super::*;

    detent_testkit::journal_suite!(suite, factory().build(json!({}), &Host::default()).unwrap());
}
