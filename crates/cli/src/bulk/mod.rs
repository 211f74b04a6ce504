//! Many runs under one total cap: what `batch` and `eval` share.

pub(crate) mod batch;
pub(crate) mod crew;
pub(crate) mod evaluation;
pub(crate) mod fleet;
pub(crate) mod meter;
pub(crate) mod names;
pub(crate) mod pace;
pub(crate) mod results;
mod sharing;
pub(crate) mod shift;
pub(crate) mod tasks;
mod total;

use std::num::NonZeroU32;

use clap::Args;
use detent_core::{Micros, Pool};

use crate::config::money::Dollars;
use names::Name;

const USUAL_TOTAL: Micros = Micros(50_000_000);

// The flags of the commands that make many runs.
#[derive(Debug, Clone, Args)]
pub(crate) struct Bulk {
    /// The most runs at once
    #[arg(short, long, value_name = "N", default_value = "4")]
    pub jobs: NonZeroU32,
    /// The most dollars for all runs together, earlier attempts included [default: as last time, or 50]
    #[arg(long, value_name = "USD")]
    pub max_total_cost: Option<Dollars>,
    /// The name that the runs are kept under; a new one starts afresh [default: from the file's path]
    #[arg(long, value_name = "NAME")]
    pub id: Option<Name>,
}

pub(crate) fn pool(name: &Name, total: Option<Dollars>) -> Pool {
    Pool { name: name.to_string(), limit: total.map_or(USUAL_TOTAL, |dollars| dollars.0) }
}
