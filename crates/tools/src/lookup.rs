//! `lookup`: the user's own table of facts.

mod file;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use detent_core::approval::Intent;
use detent_ports::{Error, Factory, Tool, ToolContext, ToolOutput, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::builtin::Builtin;

const MOST_SUGGESTIONS: usize = 5;
/// A miss compares this many characters of at most this many keys, since it runs on the runtime's thread.
const COMPARED_CHARACTERS: usize = 60;
const MOST_COMPARED: usize = 20_000;

/// The `lookup` tool. It is offered once it has entries or a file.
#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// Keys and their values. These win over the file's. Default: none.
    #[serde(default)]
    entries: BTreeMap<String, Value>,
    /// A `.toml` or `.json` table, or a `.csv` or `.tsv` file of two columns, of at most 32 MB. Default: none.
    file: Option<PathBuf>,
}

/// Builds `lookup` from `[tools.lookup]`.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("lookup", |Settings { entries, file }, host| {
        if entries.is_empty() && file.is_none() {
            return Ok(Vec::new());
        }
        let from_file = file.map(|path| {
            file::read(&path, &host.workspace).and_then(table).map_err(|error| error.within(path.display()))
        });
        let mut all = from_file.transpose()?.unwrap_or_default();
        all.append(&mut table(entries)?);
        if all.is_empty() {
            return Err(Error::new("its `file` has no entries"));
        }
        Ok(vec![Lookup(all).offer()])
    })
}

fn table(entries: impl IntoIterator<Item = (String, Value)>) -> Result<BTreeMap<String, String>, Error> {
    let mut table = BTreeMap::new();
    for (key, value) in entries {
        let value = match value {
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(Error::new(format!("the value of `{key}` is no text or number")).hint("put it in quotes")),
        };
        match table.entry(fold(&key)) {
            Entry::Vacant(free) => drop(free.insert(value)),
            Entry::Occupied(taken) if *taken.get() == value => {}
            Entry::Occupied(_) => {
                return Err(Error::new(format!("`{key}` has two values")).hint("letter case and spaces do not count"));
            }
        }
    }
    Ok(table)
}

/// Through upper case, so that `ß` meets `SS`, and composed, since macOS may write `é` as two characters.
fn fold(key: &str) -> String {
    let key = key.split_whitespace().collect::<Vec<_>>().join(" ").to_uppercase().to_lowercase();
    icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(&key).into_owned()
}

struct Lookup(BTreeMap<String, String>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    key: String,
}

#[async_trait]
impl Builtin for Lookup {
    type Arguments = Arguments;
    const NAME: &str = "lookup";
    const DESCRIPTION: &str = "Looks up a fact by its key.";

    async fn review(&self, _: Self::Arguments, _: &ToolContext) -> Result<Intent, Error> {
        Ok(Intent { pure: true, ..Intent::READS })
    }

    async fn call(&self, Arguments { key }: Arguments, _: &ToolContext) -> Result<ToolOutput, Error> {
        let key = fold(&key);
        let found = self.0.get(&key).or_else(|| self.0.get(key.trim_matches(['"', '\'', '`', '?', ' '])));
        found.map(|value| value.clone().into()).ok_or_else(|| self.miss(&key))
    }
}

impl Lookup {
    fn miss(&self, key: &str) -> Error {
        let start = |text: &str| text.chars().take(COMPARED_CHARACTERS).collect::<String>();
        let key = start(key);
        let before = self.0.range(..key.clone()).rev().take(MOST_COMPARED / 2);
        let around = before.chain(self.0.range(key.clone()..).take(MOST_COMPARED / 2));
        let mut near: Vec<_> = around.map(|(known, _)| (strsim::sorensen_dice(&key, &start(known)), known)).collect();
        near.sort_by(|one, other| other.0.total_cmp(&one.0).then(one.1.cmp(other.1)));
        let near: Vec<&str> = near.iter().take(MOST_SUGGESTIONS).map(|(_, known)| known.as_str()).collect();
        Error::new(format!("no entry for `{key}`")).hint(format!("the nearest keys are `{}`", near.join("`, `")))
    }
}
