//! Runs the cargo that started this program, in the workspace.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::Result;
use serde::Deserialize;

use crate::program::output;

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// A package, as `cargo metadata` describes it.
#[derive(Default, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub license: Option<String>,
    /// Null for a member of the workspace.
    pub source: Option<String>,
    pub manifest_path: PathBuf,
    pub dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    /// `dev`, `build`, or null for a normal one.
    pub kind: Option<String>,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

fn metadata(scope: &str) -> Result<Metadata> {
    Ok(serde_json::from_str(&text(&["metadata", "--format-version=1", scope])?)?)
}

/// The workspace's build folder.
pub fn target() -> Result<PathBuf> {
    Ok(metadata("--no-deps")?.target_directory)
}

/// The workspace's own packages.
pub fn members() -> Result<Vec<Package>> {
    Ok(metadata("--no-deps")?.packages)
}

/// The members, and all that they depend on for this platform.
pub fn packages() -> Result<Vec<Package>> {
    Ok(metadata("--filter-platform=host-tuple")?.packages)
}

/// Runs cargo with these arguments, and fails if it does.
pub fn run(arguments: &[&str]) -> Result<()> {
    eprintln!("$ cargo {}", arguments.join(" "));
    output(cargo(arguments).stdout(io::stdout())).map(drop)
}

/// Builds the binary as the tests do, so that no task makes cargo build it again with other features.
pub fn build_all() -> Result<()> {
    run(&["build", "--workspace", "--bins", "--examples", "--tests"])
}

/// Runs cargo and returns its output.
pub fn text(arguments: &[&str]) -> Result<String> {
    output(&mut cargo(arguments))
}

fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // `cargo run` describes xtask in these. Build scripts that watch them, such as ring's, would run again.
    let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_xtask)) {
        cargo.env_remove(name);
    }
    cargo.args(arguments).current_dir(root());
    cargo
}
