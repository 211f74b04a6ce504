//! HTTP support for Detent providers: client, event streams, limits and error classes.
//!
//! A wire format is a [`Format`]: an [`Encoder`] and a [`Decoder`]. [`factory`] makes a provider of it, with the
//! settings, the encoded history and its hash, deadlines, size limits and error classes. Nothing here retries.

mod base_url;
mod classify;
mod client;
mod conversation;
mod endpoint;
mod format;
mod history;
pub mod json;
mod options;
mod provider;
mod receive;
mod secrets;
mod settings;

pub use bytes::Bytes;
pub use classify::{error_in_reply, is_error, no_reply};
pub use client::{Bounded, Clients, cause_of, read_body};
pub use format::{Api, Decoded, Decoder, Encoder, Flow, Format, cost_in};
pub use provider::factory;
pub use receive::{LARGEST_REPLY, Patience, Progress, decode};
pub use reqwest;

/// Property tests run the same cases every time, and write no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
