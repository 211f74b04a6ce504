//! Tests of the whole machine, and what the core's tests share.

mod simulation;

use crate::{ModelProfile, Origin, Part, Price, Rates, Reply, Stop};

/// A model at $3 per million tokens of input, cached or not, and $15 of output.
pub fn profile(name: &str) -> ModelProfile {
    let (provider, model) = name.split_once('/').unwrap();
    let base = Rates { input: 3_000_000, output: 15_000_000, cache_read: 3_000_000, cache_write: 3_000_000 };
    ModelProfile {
        origin: Origin { provider: provider.into(), api: "test".into(), model: model.into() },
        context_window: None,
        max_output_tokens: 2000,
        price: Some(Price { base, tiers: Vec::new() }),
        idempotent: true,
    }
}

pub fn reply(parts: Vec<Part>) -> Reply {
    Reply { origin: profile("a/main").origin, parts, stop: Stop::End, detail: None }
}
