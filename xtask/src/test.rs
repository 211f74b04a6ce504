//! Every test, and the runs of the real binary.
//!
//! Each cargo command here selects the whole workspace, so that all share one set of features and one build.

use anyhow::Result;

use crate::{cargo, codegen, deps};

/// Checks the dependency rule and the generated files, then runs the unit tests and the tests of the contract.
pub fn run(filter: Option<&str>) -> Result<()> {
    deps::check()?;
    codegen::run(true)?;
    for selection in [["--exclude", "detent-tests"], ["--test", "contract"]] {
        cargo::run(&[&["test", "--workspace", "--no-fail-fast"][..], &selection, filter.as_slice()].concat())?;
    }
    Ok(())
}

/// Kills the real binary `kills` times.
pub fn kill(kills: usize, seed: u64) -> Result<()> {
    cargo::build_all()?;
    println!("seed {seed}: {}", detent_tests::kill::campaign(kills, seed));
    Ok(())
}

/// Runs one benchmark, or all. Some of them run the binary.
pub fn bench(name: Option<&str>, filters: &[String]) -> Result<()> {
    cargo::run(&["build", "--release", "--package", "detent-cli", "--bins", "--example", "agent"])?;
    if name.is_none_or(|name| name == "peers") {
        // rig asks for a newer compiler than it needs.
        let peers = ["--release", "--locked", "--ignore-rust-version", "--manifest-path", "xtask/peers/Cargo.toml"];
        cargo::run(&[&["build"], &peers[..]].concat())?;
        let binary = cargo::target()?.join("release/detent");
        cargo::run(&[&["run"], &peers[..], &["--", &binary.to_string_lossy()]].concat())?;
    }
    match name {
        Some("peers") => Ok(()),
        _ => {
            let bench = ["bench", "--workspace", "--bench", name.unwrap_or("*"), "--"];
            cargo::run(&Vec::from_iter(bench.into_iter().chain(filters.iter().map(String::as_str))))
        }
    }
}
