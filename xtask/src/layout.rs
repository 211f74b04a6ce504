//! Writes `crates/cli/layout.ld`, by watching a release build do usual work.
//!
//! The kernel maps a program in large pieces. While the functions that a run needs lie scattered, every run has most of
//! the binary in memory. A list that has grown stale costs some of that saving, and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use detent_testkit::gateway::{Cue, Format};
use detent_tests::{TASK, World};
use serde_json::json;

use crate::cargo;
use crate::program::output;

const HEADING: &str = "/* Written by `cargo xtask layout`: the functions that usual runs execute. */";
/// A model from the catalogue, and results that fill the journal's log and get trimmed.
const LONG_RUN: &str = r#"
model = "gw/claude-sonnet-5"
providers.gw.models.claude-sonnet-5 = { context_window = 100000, price = { input = 0.1, output = 0.1 } }
limits = { max_repeats = 1000, max_cost = 1000 }
context = { strategy = "auto", tool_output_bytes = 24000 }
tools.lookup.entries = { shed = "PAGE" }
"#;

pub fn run() -> Result<()> {
    cargo::run(&["rustc", "--release", "--package", "detent-cli", "--bin", "detent", "--", "-Cstrip=none"])?;
    let binary = cargo::target()?.join("release/detent");
    let (mut every_run, mut others) = (BTreeSet::new(), BTreeSet::new());
    for (format, stream) in Format::ALL.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let mut world = World::default();
        world.provider("gw", format, stream);
        let named = world.write("long.toml", LONG_RUN.replace("PAGE", &r#"It is \"red\".\n"#.repeat(1500)));
        let looks = std::iter::repeat_n(Cue::call("lookup", json!({"key": "shed"})), 160);
        world.gateway.script(looks.chain([Cue::say("Done.")]));
        let flags = ["--config", &named.to_string_lossy(), "-C", ".", "--max-steps", "200", "--output", "json"];
        every_run.extend(executed(&world, &binary, &[&["run", TASK], &flags[..]].concat())?);

        world.gateway.script(steps_with_files());
        others.extend(executed(&world, &binary, &["run", TASK])?);
        world.write("tasks.jsonl", format!("{}\n{}\n", json!({"id": 1, "task": TASK}), json!({"id": 2, "task": TASK})));
        world.gateway.script([Cue::say("Done."), Cue::say("Done.")]);
        others.extend(executed(&world, &binary, &["batch", "tasks.jsonl", "-j", "2"])?);
    }
    let symbols = output(Command::new("nm").args(["--defined-only", "--format=just-symbols"]).arg(&binary))?;
    let script = script(&[&every_run, &(&others - &every_run)], &Vec::from_iter(symbols.lines()));
    ensure!(script.contains("detent_runtime"), "Valgrind named none of Detent's functions");
    Ok(fs::write(cargo::root().join("crates/cli/layout.ld"), script)?)
}

/// Places each group of functions after the one before. A function is named by a pattern that outlasts a change of
/// dependencies. Where that fits others too, as with generic ones, it is named exactly and its pattern comes last.
fn script(groups: &[&BTreeSet<String>], symbols: &[&str]) -> String {
    let mut fits = BTreeMap::<String, usize>::new();
    symbols.iter().for_each(|symbol| *fits.entry(pattern(symbol)).or_default() += 1);
    let (mut lists, mut fallbacks) = (Vec::new(), BTreeSet::new());
    for group in groups {
        let name = |symbol: &String| match fits.get(&pattern(symbol))? {
            1 => Some(pattern(symbol)),
            _ => {
                fallbacks.insert(pattern(symbol));
                Some(symbol.clone())
            }
        };
        lists.push(BTreeSet::from_iter(group.iter().filter_map(name)));
    }
    let sections = |names: &BTreeSet<String>| {
        format!("*(\n{})\n", String::from_iter(names.iter().map(|name| format!(".text.{name}\n"))))
    };
    // Some are in sections of other names. A wildcard that early in each pattern would slow the linker badly.
    let rare = "*(.text .text.unlikely.* .text.startup*)\n".to_owned();
    let all = String::from_iter([rare].into_iter().chain(lists.iter().chain([&fallbacks]).map(sections)));
    format!("{HEADING}\nSECTIONS {{ .text.usual : {{\n{all}}} }} INSERT BEFORE .text;\n")
}

fn steps_with_files() -> [Cue; 7] {
    [
        Cue::say("First, a look.").and_call("list_files", json!({})),
        Cue::call("write_file", json!({"path": "notes.txt", "content": "a rake"})),
        Cue::call("edit_file", json!({"path": "notes.txt", "old": "rake", "new": "spade"})),
        Cue::call("read_file", json!({"path": "notes.txt"})),
        Cue::shell("cat notes.txt | wc -c"),
        Cue::shell("touch notes.txt"),
        Cue::say("Done."),
    ]
}

/// The symbol of each function that this command runs.
fn executed(world: &World, binary: &Path, arguments: &[&str]) -> Result<Vec<String>> {
    let profile = world.elsewhere.join("profile");
    let mut valgrind = world.program("valgrind");
    valgrind.args(["--quiet", "--tool=callgrind", "--demangle=no", "--separate-recs=1"]);
    output(valgrind.arg(format!("--callgrind-out-file={}", profile.display())).arg(binary).args(arguments))?;
    let function = |line: &str| Some(line.trim_start_matches('c').strip_prefix("fn=(")?.split_once(") ")?.1.into());
    Ok(fs::read_to_string(profile)?.lines().filter_map(function).collect())
}

/// Leaves out what changes from build to build: Rust's closing hash, and the suffixes of C's optimiser.
fn pattern(symbol: &str) -> String {
    let stem = match symbol.starts_with("_ZN") {
        true => symbol.rfind("17h").map(|hash| &symbol[..hash + "17h".len()]),
        false => symbol.split_once('.').map(|(stem, _)| stem),
    };
    stem.map_or_else(|| symbol.into(), |stem| format!("{stem}*"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_with_namesakes_is_named_exactly() {
        let symbols = ["_ZN3one17h01E", "_ZN4sort17h02E", "_ZN4sort17h03E", "walk.part.0", "unused"];
        let groups = [["_ZN4sort17h03E", "in_a_library"], ["_ZN3one17h01E", "walk.part.0"]];
        let groups = groups.map(|group| BTreeSet::from(group.map(String::from)));
        let script = script(&groups.each_ref(), &symbols);
        let listed = Vec::from_iter(script.lines().filter_map(|line| line.strip_prefix(".text.")));
        assert_eq!(listed, ["_ZN4sort17h03E", "_ZN3one17h*", "walk*", "_ZN4sort17h*"]);
    }
}
