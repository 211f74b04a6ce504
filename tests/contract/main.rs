//! The user's contract, tested through the real binary. One module per area.

mod agent_loop;
mod approvals;
mod batch;
mod config;
mod context;
mod crashes;
mod doctor;
mod guardrails;
mod history;
mod mcp;
mod money;
mod output;
mod providers;
mod react;
mod runs;
mod sandbox;
mod secrets;
mod serve;
mod store;
mod support;
mod terminal;
mod trust;
mod undo;
