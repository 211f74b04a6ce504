//! The fleet on Temporal: one workflow for each run, one activity for each turn.

mod client;
mod server;
mod worker;
mod workflow;

pub use client::connect;
pub use worker::enlist;
