//! The Model Context Protocol, both ways.
//!
//! [`Client`] turns the tools of other servers into Detent's. A program that uses it calls [`enter`] first.
//! [`serve`] offers agents as tools to another client.

mod client;
mod serve;
mod settings;
mod warden;

pub use client::{Client, Offered, secrets};
pub use serve::{Endpoint, Job, Listing, Progress, Report, Runs, Transport, serve};
pub use settings::{Settings, Variables, tables_in_json};
pub use warden::enter;

/// The most bytes in one message, from a server or from a client.
const LARGEST_MESSAGE: usize = 32_000_000;

fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("detent", env!("CARGO_PKG_VERSION"))
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// JSON objects of any shape, with these keys at every depth.
#[cfg(test)]
fn any_object(keys: &'static [&'static str]) -> impl proptest::strategy::Strategy<Value = serde_json::Value> {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::{Value, json};

    let object = move |values| vec((select(keys), values), 0..5).prop_map(Value::from_iter);
    let leaves = select(vec![json!(null), json!(true), json!(1), json!("#"), json!("array"), json!("#/anyOf/0")]);
    let values = leaves.prop_recursive(4, 40, 4, move |inner: BoxedStrategy<Value>| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Value::from), object(inner)]
    });
    object(values.boxed())
}
