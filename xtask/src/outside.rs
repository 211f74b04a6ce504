//! A team's own `detent` in a crate outside the workspace.
//!
//! Its files are the examples of docs/extending.md and the adapter templates, so testing it tests that page.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use detent_testkit::gateway::Cue;
use detent_tests::{Process, World, manual};
use serde_json::json;

use crate::cargo;
use crate::new_adapter::{self, Port};

/// The name of the crate, of its binary and of each of its adapters.
const NAME: &str = "acme";
/// Where the page's manifest expects this checkout.
const CHECKOUT: &str = "../detent";

/// Writes the crate into a new folder.
pub fn create(folder: &Path) -> Result<()> {
    ensure!(!folder.exists(), "{} exists already; name a new folder", folder.display());
    let write = |path: &str, text: &str| {
        let path = folder.join(path);
        let written = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))
    };
    let checkout = cargo::root().to_str().context("the checkout's path is not UTF-8")?;
    for example in manual::examples("docs/extending.md") {
        if let Some(path) = example.file() {
            write(path, &example.text.replace(CHECKOUT, checkout))?;
        }
    }
    for &port in Port::value_variants() {
        let module = format!("src/{port:?}/").to_lowercase();
        for (path, text) in new_adapter::files(port, NAME) {
            if let Some(source) = path.strip_prefix("src/") {
                write(&format!("{module}{}", source.replace("lib.rs", "mod.rs")), &text)?;
            }
        }
    }
    write("Cargo.lock", &fs::read_to_string(cargo::root().join("Cargo.lock"))?)?;
    println!("Made {}. Run `cargo test` there.", folder.display());
    Ok(())
}

/// Makes the crate in a scratch folder, runs the ports' suites, and runs its binary with each adapter.
pub fn check() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join(NAME);
    create(&folder)?;

    // With the workspace's versions, profile and build folder, most dependencies are built already.
    let (manifest, target) = (folder.join("Cargo.toml"), cargo::target()?);
    let place = [format!("--manifest-path={}", manifest.display()), format!("--target-dir={}", target.display())];
    let shared = [&place[0], &place[1], "--config=profile.dev.debug=false"];
    cargo::run(&[&["build", "--bins", "--examples"][..], &shared].concat())?;
    cargo::run(&[&["test", "--lib"][..], &shared].concat())?;

    choose_each_adapter(&target.join("debug").join(NAME), &folder.join("acme.toml"));
    println!("an outside crate's provider, tool and journal pass their suites and are chosen in the configuration");
    Ok(())
}

fn choose_each_adapter(binary: &Path, config: &Path) {
    let world = World::default();
    let run = |model: &[&str]| {
        let mut command = world.program(binary);
        command.args(["run", "Hello.", "--output", "json", "--config"]).arg(config).args(model);
        Process::spawn(&mut command).wait().answered()
    };
    assert_eq!(run(&[])["answer"], "You said: Hello.");

    world.gateway.script([Cue::call(NAME, json!({"text": "a day is 24 hours"})), Cue::say("Done.")]);
    run(&["-m", "gw/first"]);
    assert_eq!(world.results(), ["2"], "the tool counts only the words that its settings allow");

    let stored = Process::spawn(world.program(binary).args(["runs", "--output", "json"])).wait().exits(0).json();
    assert_eq!(stored, json!([]), "the runs went to the crate's journal, not to the built-in one");
}
