//! The core's simulation, over more seeds than the tests take.

use anyhow::Result;

use crate::cargo;

/// It is optimised, since the core builds in less time than that saves.
pub fn run(first: u64, seeds: u64) -> Result<()> {
    let settings = [("SIMULATION_FIRST", first), ("SIMULATION_SEEDS", seeds)];
    let settings = settings.map(|(name, value)| format!("--config=env.{name}='{value}'"));
    let test = ["test", &settings[0], &settings[1], "--release", "--package", "detent-core", "simulation"];
    cargo::run(&[&test[..], &["--", "--nocapture"]].concat())
}
