//! The binary with the `fleet` feature, on real servers. `cargo xtask fleet-test` runs these.

mod chaos;
mod store;
mod workers;

use detent_testkit::gateway::{Cue, Request};

/// A model that appends its task to `effects`, then answers with what the command said.
fn model(request: &Request) -> Cue {
    match request.results().first() {
        None => Cue::shell(&format!("echo '{}' >> effects; echo finished", request.task())),
        Some(result) => Cue::say(*result),
    }
}
