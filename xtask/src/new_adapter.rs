//! Starts an adapter: a crate that works and passes its port's suite.
//!
//! The templates are also modules of this crate's tests, so they are compiled, linted and put through the suites.

use std::fs;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::cargo;

#[cfg(test)]
#[path = "../templates/journal.rs"]
mod journal;
#[cfg(test)]
#[path = "../templates/provider.rs"]
mod provider;
#[cfg(test)]
#[path = "../templates/tool.rs"]
mod tool;

const MANIFEST: &str = include_str!("../templates/manifest.toml");
/// A new journal starts as a copy of the test kit's, which is the plainest one that passes the suite.
const MEMORY_JOURNAL: &str = include_str!("../../crates/testkit/src/fakes/journal.rs");
const MEMORY_JOURNAL_IMPORT: &str = "use detent_testkit::fakes::MemoryJournal;\n";
/// The libraries that a template may use.
const LIBRARIES: [&str; 7] =
    ["async-trait", "blake3", "detent-core", "detent-ports", "schemars", "serde", "serde_json"];

/// A port that the registry knows.
#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Port {
    /// A source of models.
    Provider,
    /// Something that a model can call.
    Tool,
    /// A store for runs.
    Journal,
}

/// Writes `crates/NAME` and says how to register it.
pub fn create(port: Port, name: &str) -> Result<()> {
    let plain = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    let fits = name.len() <= 40 && name.starts_with(char::is_alphabetic) && name.split('-').all(plain);
    ensure!(fits, "`{name}` is no name for an adapter; use up to 40 lower-case letters, digits and hyphens");
    let folder = cargo::root().join("crates").join(name);
    ensure!(!folder.exists(), "crates/{name} exists already; choose another name");

    fs::create_dir_all(folder.join("src"))?;
    for (path, text) in files(port, name) {
        fs::write(folder.join(path), text).with_context(|| format!("cannot write crates/{name}/{path}"))?;
    }
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        std::os::unix::fs::symlink(format!("../../{licence}"), folder.join(licence))?;
    }
    if let Err(fault) = cargo::run(&["fmt", "--package", &format!("detent-{name}")]) {
        eprintln!("the crate is left unformatted: {fault}");
    }
    let method = format!("{port:?}").to_lowercase();
    println!("Made crates/{name}.");
    println!("  Test it:      cargo test -p detent-{name}");
    println!("  Link it:      cargo add -p detent-cli --path crates/{name}");
    println!("  Register it, in `registry()` of crates/cli:  .{method}(detent_{}::factory())", name.replace('-', "_"));
    Ok(())
}

/// Each file's path in the crate, and its text.
pub fn files(port: Port, name: &str) -> Vec<(&'static str, String)> {
    let mut files = match port {
        Port::Provider => vec![("src/lib.rs", include_str!("../templates/provider.rs").into())],
        Port::Tool => vec![("src/lib.rs", include_str!("../templates/tool.rs").into())],
        Port::Journal => {
            let template = include_str!("../templates/journal.rs").replace(MEMORY_JOURNAL_IMPORT, "");
            let lib = template.replacen("\n/// ", "\nmod memory;\npub use memory::MemoryJournal;\n\n/// ", 1);
            vec![("src/lib.rs", lib), ("src/memory.rs", without_tests(MEMORY_JOURNAL).to_owned())]
        }
    };
    let is_used = |library: &&str| {
        let path = format!("use {}::", library.replace('-', "_"));
        files.iter().any(|(_, text)| text.contains(&path))
    };
    let lines: Vec<String> =
        LIBRARIES.into_iter().filter(is_used).map(|name| format!("{name}.workspace = true")).collect();
    files.push(("Cargo.toml", MANIFEST.replace("# libraries", &lines.join("\n"))));
    let named = |text: String| text.replace("my-adapter", name).replace("my_adapter", &name.replace('-', "_"));
    files.into_iter().map(|(path, text)| (path, named(text))).collect()
}

fn without_tests(source: &str) -> &str {
    source.split_once("\n#[cfg(test)]").map_or(source, |(code, _)| code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_crate_lists_the_libraries_that_it_imports() {
        for &port in Port::value_variants() {
            let files = files(port, "acme-two");
            let manifest: toml::Table = files.last().unwrap().1.parse().unwrap();
            assert_eq!(manifest["package"]["name"].as_str(), Some("detent-acme-two"));
            let listed = manifest["dependencies"].as_table().unwrap().keys().map(|name| name.replace('-', "_"));
            let known: Vec<String> = listed.chain(["std".into()]).collect();
            let imports = files.iter().flat_map(|(_, text)| text.lines()).filter_map(|line| line.strip_prefix("use "));
            for library in imports.filter_map(|path| path.split("::").next()) {
                assert!(known.iter().any(|name| name == library), "a new {port:?} imports {library}");
            }
        }
    }

    #[test]
    fn a_bad_or_taken_name_writes_nothing() {
        for name in ["", "../up", "Upper", "two--hyphens", "9lives", "core"] {
            assert!(create(Port::Tool, name).is_err(), "{name}");
        }
    }
}
