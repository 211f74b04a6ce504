//! The files in `docs/reference` that are made from the code.

mod schema;

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use detent_core::{Event, Summary};
use detent_ports::settings::schema_of;
use serde_json::Value;

use crate::cargo;
use crate::program::output;

const NOTICE: &str = "<!-- `cargo xtask codegen` makes this page from the code. Do not edit it. -->";

/// Writes the files, or with `check` fails if any is out of date.
pub fn run(check: bool) -> Result<()> {
    cargo::build_all()?;
    let binary = std::env::current_exe()?.with_file_name("detent");
    let config = ask(&binary, &["config", "--schema"])?;
    let files = [
        ("cli.md", commands(&binary)?),
        ("settings.md", settings(&serde_json::from_str(&config)?)),
        ("events.md", events()),
        ("config.schema.json", config),
    ];
    let folder = cargo::root().join("docs/reference");
    for (name, content) in files {
        let path = folder.join(name);
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&content) {
            ensure!(!check, "docs/reference/{name} is out of date; run `cargo xtask codegen`");
            std::fs::create_dir_all(&folder)?;
            std::fs::write(path, content)?;
        }
    }
    Ok(())
}

fn ask(binary: &Path, arguments: &[&str]) -> Result<String> {
    output(Command::new(binary).args(arguments).env_clear().env("DETENT_HOME", "unused"))
}

/// Each command's own help, found by walking the lists of subcommands.
fn commands(binary: &Path) -> Result<String> {
    let (mut page, mut paths) = (format!("{NOTICE}\n# Commands\n"), vec![Vec::<String>::new()]);
    while let Some(path) = paths.pop() {
        let words = || path.iter().map(String::as_str);
        let help = ask(binary, &Vec::from_iter(words().chain(["-h"])))?;
        let title = Vec::from_iter(["detent"].into_iter().chain(words())).join(" ");
        let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
        write!(page, "\n## {title}\n\n```text\n{}\n```\n", lines.join("\n"))?;
        let listed = lines.iter().skip_while(|line| **line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names: Vec<&str> = listed.filter_map(|line| line.split_whitespace().next()).collect();
        paths.extend(
            names
                .iter()
                .rev()
                .filter(|name| **name != "help")
                .map(|name| words().chain([*name]).map(Into::into).collect()),
        );
    }
    Ok(page)
}

fn settings(config: &Value) -> String {
    let intro = "[Configuration](../configuration.md) says where these go. \
        [config.schema.json](config.schema.json) has the same for editors.";
    format!("{NOTICE}\n# Settings\n\n{intro}\n{}", schema::tables(config))
}

fn events() -> String {
    let intro = "`--output jsonl` prints each event and then the result object, and `show --format json` prints a run's \
        events. Money is in micro-dollars, prices in micro-dollars per million tokens, and moments in milliseconds \
        since the Unix epoch. A later release may add fields and types of event.";
    let (result, event) = (schema_of::<Summary>(), schema_of::<Event>());
    let mut page = format!("{NOTICE}\n# Events and the result object\n\n{intro}\n");
    page +=
        &format!("\n## The result object\n\n{}\n## Every event\n\n{}", schema::fields(&result), schema::fields(&event));
    for kind in event["oneOf"].as_array().into_iter().flatten() {
        let name = kind["properties"]["type"]["const"].as_str().unwrap_or_default();
        page += &format!("\n## `{name}`\n\n{}\n\n{}", schema::description(kind), schema::fields(kind));
    }
    page
}
