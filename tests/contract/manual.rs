//! The manual's examples work as they are written.

use std::path::Path;

use detent_tests::Process;
use detent_tests::manual::{examples, pages};

use crate::support::*;

/// The tables that mark a flow, a suite, a model's script and a Cargo manifest.
const OTHER_FORMATS: [&str; 5] = ["nodes", "cases", "reply", "package", "dependencies"];
/// Its configuration is for a binary with more adapters, and `cargo xtask outside` runs it.
const OUTSIDE_CONFIG: &str = "acme.toml";

#[test]
fn every_configuration_is_accepted() {
    let (world, mut accepted, mut refused) = (World::default(), 0, Vec::new());
    for page in pages() {
        for example in examples(&page).iter().filter(|example| example.language == "toml") {
            let table: toml::Table = example.text.parse().unwrap_or_else(|fault| panic!("{page:?}: {fault}"));
            if OTHER_FORMATS.iter().any(|key| table.contains_key(*key)) || example.file() == Some(OUTSIDE_CONFIG) {
                continue;
            }
            world.write("example.toml", &example.text);
            match world.detent("config --config example.toml") {
                outcome if outcome.status.success() => accepted += 1,
                outcome => refused.push(format!("{}: {}", page.display(), outcome.stderr)),
            }
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
    assert!(accepted >= 10, "only {accepted} examples were found");
}

#[test]
fn the_readmes_commands_run() {
    let mut world = World::default();
    world.gateway.respond(|_| done());
    // Stand-ins for the reader's project.
    world.write_program("bin/cargo", "echo 'test result: ok'");
    world.write_program("bin/git", "echo '+a new line'");
    let installed = Path::new(world.command("").get_program()).to_owned();
    world.write_program("bin/detent", &format!("exec '{}' \"$@\"", installed.display()));
    let path = format!("{}:{}", world.workspace.join("bin").display(), world.env["PATH"]);
    world.export("PATH", &path);

    let scripts = examples("README.md").into_iter().filter(|example| example.language == "sh");
    let script: String = scripts.map(|example| example.text.replace("cargo run --release --", "detent")).collect();
    Process::spawn(world.program("sh").args(["-ec", &script])).wait().exits(0).prints("168");
    assert_eq!(world.gateway.requests().len(), script.matches("detent run ").count());
}
