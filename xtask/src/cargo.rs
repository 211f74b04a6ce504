//! Runs the cargo that started this program, in the workspace.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The workspace's build folder.
pub fn target() -> Result<PathBuf> {
    let metadata: serde_json::Value = json(&["metadata", "--no-deps", "--format-version=1"])?;
    Ok(metadata["target_directory"].as_str().context("cargo names no build folder")?.into())
}

/// Runs cargo with these arguments, and fails if it does.
pub fn run(arguments: &[&str]) -> Result<()> {
    eprintln!("$ cargo {}", arguments.join(" "));
    finish(arguments, io::stdout().into()).map(drop)
}

/// Builds the binary as the tests do, so that no task makes cargo build it again with other features.
pub fn build_all() -> Result<()> {
    run(&["build", "--workspace", "--bins", "--examples", "--tests"])
}

/// Runs cargo and returns its output.
pub fn text(arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8(finish(arguments, Stdio::piped())?)?)
}

/// Runs cargo and reads its output as JSON.
pub fn json<T: for<'a> Deserialize<'a>>(arguments: &[&str]) -> Result<T> {
    Ok(serde_json::from_slice(&finish(arguments, Stdio::piped())?)?)
}

fn finish(arguments: &[&str], stdout: Stdio) -> Result<Vec<u8>> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // `cargo run` describes xtask in these. Build scripts that watch them, such as ring's, would run again.
    let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_xtask)) {
        cargo.env_remove(name);
    }
    let output = cargo.args(arguments).current_dir(root()).stdout(stdout).stderr(Stdio::inherit()).output();
    let output = output.context("cannot start cargo")?;
    ensure!(output.status.success(), "`cargo {}` failed", arguments.join(" "));
    Ok(output.stdout)
}
