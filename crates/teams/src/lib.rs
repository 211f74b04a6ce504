//! What drives the core's threads: named agents and `delegate`.

mod delegate;
mod roster;

pub use delegate::Delegate;
pub use roster::{Agents, Role, Roster, check_agents};
