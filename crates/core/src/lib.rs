//! The domain of Detent: conversations, events, money, limits, and the agent loop as a pure state machine.
//!
//! Nothing here does I/O, reads a clock or draws a random number. Time and nonces arrive as inputs.

pub mod approval;
mod budget;
mod context;
mod conversation;
mod demands;
mod digest;
mod estimate;
mod event;
mod fault;
mod ids;
mod ledger;
pub mod machine;
mod money;
pub mod names;
mod outcome;
mod recap;
mod repeats;
mod replies;
mod retry;
mod schema;
mod settings;
mod state;
mod team;
#[cfg(test)]
mod tests;
pub mod text;
mod time;
mod tokens;
mod view;

pub use budget::Reported;
pub use conversation::{Call, Opening, Origin, Part, Reach, Reply, Stop, Text, ToolResult, ToolSpec, Turn};
pub use demands::Demands;
pub use estimate::Estimate;
pub use event::{Bill, CallOutput, Event, FORMAT, Fact, Request, Spend, Trim};
pub use fault::{Fault, FaultKind};
pub use ids::{BadRunId, RunId, ThreadId};
pub use ledger::{Cap, Charge, Hold, Settlement, Shortfall};
pub use money::{Cost, CostSource, Micros, Price, Rates, Tier, Usage};
pub use outcome::{Ending, Reason, Status, Summary};
pub use schema::Schema;
pub use settings::{Limits, ModelProfile, Pool, RetryPolicy, Settings, Strategy};
pub use state::{OutOfPlace, State};
pub use team::{Brief, Conclusion, Flow, Parent, Visit};
pub use time::{Day, Timestamp, millis};
pub use view::View;

/// Property tests run the same cases every time, and write no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
