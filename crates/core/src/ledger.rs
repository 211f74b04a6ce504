//! What the core asks of the accounts that runs share. A journal keeps them without reading any event.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Day, Micros, Origin, Pool, Usage};

/// A request to set money aside before spending it. It stands, across crashes, until it is settled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hold {
    /// Unique in its run.
    pub id: u64,
    /// The day that it, and later its cost, counts toward.
    pub day: Day,
    /// The model that will be paid.
    pub model: Origin,
    /// The worst case; zero for a model with no price.
    pub amount: Micros,
    /// The cap on that day's costs and holds, over all runs. A hold without one still counts toward the day.
    pub daily_cost: Option<Micros>,
    /// A further cap, over the runs that name it.
    pub pool: Option<Pool>,
}

/// Ends a hold, and books what was spent in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settlement {
    /// The hold's id.
    pub hold: u64,
    /// `None` if nothing was billed: the hold is released and no request is counted.
    pub charge: Option<Charge>,
}

/// One billed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Charge {
    /// Its tokens, as far as they are known.
    pub usage: Usage,
    /// `None` if its cost is unknown.
    pub cost: Option<Micros>,
}

/// A shared cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cap {
    /// The cap on a day's costs.
    Daily,
    /// The total of a batch, an evaluation or a server.
    Pool,
}

/// Why a hold was refused: with it, a cap would be passed. A cap that is used up refuses even a hold of zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shortfall {
    /// Of the caps that refuse it, the one with the least room.
    pub cap: Cap,
    /// The cap less all costs, and less the holds of runs that no one is running. A hold within this
    /// is blocked only by requests in flight, and is worth asking for again.
    pub room: Micros,
}
