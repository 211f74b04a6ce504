//! What drives the core's threads: named agents, `delegate`, flows, checks on an answer, and a workspace's instructions.

mod answers;
mod delegate;
mod flow;
mod instructions;
mod roster;

pub use answers::{Verify, parse_schema};
pub use delegate::Delegate;
pub use flow::{Graph, Source};
pub use instructions::Instructions;
pub use roster::{Agents, Role, Roster, check_agents};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
