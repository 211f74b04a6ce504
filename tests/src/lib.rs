//! Runs the real `detent` binary in scratch folders against the fake gateway.
//!
//! The tests of the contract are in `contract/`. `cargo xtask test` builds the binary and runs them.

pub mod fleet;
pub mod kill;
mod lingerer;
pub mod manual;
mod process;
mod terminal;
mod world;

pub use lingerer::Lingerer;
pub use process::{Outcome, Process, wait_until};
pub use terminal::Terminal;
pub use world::{KEY_VARIABLE, OUTPUT_LIMIT, TASK, World, provider_table};
