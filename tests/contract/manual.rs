//! The manual's examples work as they are written, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use detent_core::Schema;
use detent_tests::Process;
use detent_tests::manual::{anchors, examples, links, pages, root};

use crate::support::*;

/// The tables that mark a flow, a suite, a model's script and a Cargo manifest.
const OTHER_FORMATS: [&str; 4] = ["nodes", "cases", "reply", "package"];
/// Its configuration is for a binary with more adapters, and `cargo xtask outside` runs it.
const OUTSIDE_CONFIG: &str = "acme.toml";

/// The examples of every page that are in this language.
fn all_examples(language: &str) -> impl Iterator<Item = (PathBuf, String)> {
    let of_page = move |page: PathBuf| {
        let found = examples(&page).into_iter();
        let wanted =
            found.filter(move |example| example.language == language && example.file() != Some(OUTSIDE_CONFIG));
        wanted.map(move |example| (page.clone(), example.text))
    };
    pages().into_iter().flat_map(of_page)
}

/// The first example of a page that holds this text.
#[track_caller]
fn example(page: &str, text: &str) -> String {
    examples(page).into_iter().find(|example| example.text.contains(text)).expect("the example is gone").text
}

/// A reader's machine, with `detent` installed and stand-ins for their project's `cargo` and `git`.
fn readers_world() -> World {
    let mut world = World::default();
    world.gateway.respond(|_| done());
    world.write_program("bin/cargo", "echo 'test result: ok'");
    world.write_program("bin/git", "echo '+a new line'");
    let installed = Path::new(world.command("").get_program()).to_owned();
    world.write_program("bin/detent", &format!("exec '{}' \"$@\"", installed.display()));
    let path = format!("{}:{}", world.workspace.join("bin").display(), world.env["PATH"]);
    world.export("PATH", &path);
    world
}

fn shell(world: &World, script: &str) -> Outcome {
    Process::spawn(world.program("sh").args(["-ec", script])).wait()
}

#[test]
fn every_configuration_is_accepted() {
    let world = World::default();
    let schema = world.detent("config --schema").exits(0).json();
    let (mut checked, mut faults) = (0, Vec::new());
    for (page, text) in all_examples("toml") {
        let table: Value = toml::from_str(&text).unwrap_or_else(|fault| panic!("{page:?}: {fault}"));
        if OTHER_FORMATS.iter().any(|key| table.get(key).is_some()) {
            continue;
        }
        world.write("example.toml", &text);
        let outcome = world.detent("config --config example.toml");
        let refusal = (!outcome.status.success()).then_some(outcome.stderr);
        // `config` builds no adapter, so the schema checks the types of their settings.
        let fault = refusal.or(Schema::new(schema.clone()).faults(&table).unwrap());
        faults.extend(fault.map(|fault| format!("{}: {fault}", page.display())));
        checked += 1;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(checked >= 10, "only {checked} examples were found");
}

#[test]
fn every_command_line_is_understood() {
    let (world, mut checked) = (World::default(), 0);
    for (_, script) in all_examples("sh") {
        for line in script.lines().filter_map(|line| line.strip_prefix("detent ")) {
            let arguments = line.split(['>', '&', '#']).next().unwrap();
            // Help is given only if all before it parses.
            world.detent(&format!("{arguments} --help")).exits(0);
            checked += 1;
        }
    }
    assert!(checked >= 20, "only {checked} commands were found");
}

#[test]
fn the_readmes_commands_run() {
    let world = readers_world();
    let scripts = examples("README.md").into_iter().filter(|example| example.language == "sh");
    let script: String = scripts.map(|example| example.text.replace("cargo run --release --", "detent")).collect();
    shell(&world, &script).exits(0).prints("168");
    assert_eq!(world.gateway.requests().len(), script.matches("detent run ").count());
}

#[test]
fn the_first_run_can_be_followed() {
    let world = readers_world();
    shell(&world, &example("docs/quick-start.md", "detent estimate")).exits(0);
    assert_eq!(world.json("resume fix").answered()["steps"], 2);
}

#[test]
fn the_scripted_model_plays_its_script() {
    let world = World::default();
    world.write("fake.toml", example("docs/providers.md", r#"kind = "scripted""#));
    world.write("script.toml", example("docs/providers.md", "[[reply]]"));
    assert_eq!(world.json("run 'Double 21.' --config fake.toml").answered()["answer"], "It is 42.");
}

#[test]
fn the_flow_goes_round_until_the_review_passes() {
    let (world, page) = (World::default(), "docs/teams-and-flows.md");
    for (file, mark) in [("agents.toml", "[agents."), ("review.toml", "[nodes."), ("verdict.json", "properties")] {
        world.write(file, example(page, mark));
    }
    let replies = ["A draft.", r#"{"ok": false, "problem": "Too long."}"#, "A haiku.", r#"{"ok": true}"#];
    let result = world.run("--flow review.toml --config agents.toml", replies.map(Cue::say)).answered();
    assert_eq!(result["output"], json!({"ok": true}));
    assert_holds(world.gateway.requests()[2].task(), &["Fix this: Too long."]);
}

#[test]
fn the_batch_and_the_suite_run() {
    let (world, page) = (readers_world(), "docs/evaluation.md");
    for folder in ["checkouts/bug-12", "fixtures/parser"] {
        fs::create_dir_all(world.workspace.join(folder)).unwrap();
    }
    world.write("tasks.jsonl", example(page, "BUG-12"));
    shell(&world, &example(page, "detent batch")).exits(0);
    assert_eq!(world.lines("results.jsonl").len(), 2);

    world.write("suite.toml", example(page, "[[cases]]"));
    let report = world.json("eval suite.toml").exits(0).json();
    let passed = |case: usize| report["cases"][case]["models"][0]["passed"].as_u64();
    assert_eq!([passed(0), passed(1)], [Some(0), Some(3)], "this model never calculates, and the tests pass");
}

#[test]
fn every_relative_link_resolves() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages() {
        for link in links(&page).iter().filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let has_anchor = || anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor);
            if !(root().join(&target).exists() && has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
            checked += 1;
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    assert!(checked >= 30, "only {checked} links were found");
}

#[test]
fn the_readme_leads_to_every_page() {
    let linked = links("README.md");
    for page in pages().iter().filter(|page| page.starts_with("docs")) {
        assert!(linked.iter().any(|link| page == Path::new(link)), "{page:?} is not linked");
    }
}
