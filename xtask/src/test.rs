//! Every test, and the runs of the real binary.
//!
//! Each cargo command here selects the whole workspace, so that all share one set of features and one build.

use anyhow::{Result, ensure};
use clap::CommandFactory;

use crate::{Task, cargo, deps};

/// Checks the dependency rule and the generated files, then runs the unit tests and the tests of the contract.
pub fn run(filter: Option<&str>) -> Result<()> {
    deps::check()?;
    if Task::command().find_subcommand("codegen").is_some() {
        let status = std::process::Command::new(std::env::current_exe()?).args(["codegen", "--check"]).status()?;
        ensure!(status.success(), "the generated files are out of date");
    }
    cargo::run(&["build", "--workspace", "--bins", "--tests"])?;
    for selection in [["--exclude", "detent-tests"], ["--test", "contract"]] {
        cargo::run(&[&["test", "--workspace", "--no-fail-fast"][..], &selection, filter.as_slice()].concat())?;
    }
    Ok(())
}

/// Kills the real binary `kills` times.
pub fn kill(kills: usize, seed: u64) -> Result<()> {
    cargo::run(&["build", "--workspace", "--bin", "detent"])?;
    println!("seed {seed}: {}", detent_tests::kill::campaign(kills, seed));
    Ok(())
}
