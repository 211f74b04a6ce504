//! A flow as its author wrote it.

use std::collections::BTreeMap;
use std::path::Path;

use detent_ports::Error;
use detent_ports::settings::{self, BadSetting, check_keys, schema_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::at_node;
use crate::parse_schema;

/// A run journals its flow each time it starts or resumes.
const LARGEST_FLOW: usize = 1_000_000;

/// A flow's file and the schemas that it names: all that a run must keep to go on without them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub(super) text: String,
    pub(super) schemas: BTreeMap<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct File {
    pub start: String,
    pub nodes: BTreeMap<String, NodeTable>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct NodeTable {
    pub agent: Option<String>,
    pub task: String,
    #[serde(default)]
    pub next: Vec<Edge>,
    pub output_schema: Option<String>,
    pub each: Option<String>,
    pub verify: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(expecting = "a table like { when = \"...\", to = \"NODE\" }")]
pub(super) struct Edge {
    pub when: Option<String>,
    pub to: String,
}

impl Source {
    /// Reads the flow at `path`, and its schemas from beside it. `read` gives a file's text, or an error that names it.
    pub fn read(path: &Path, read: impl Fn(&Path) -> Result<String, Error>) -> Result<Self, Error> {
        let mut source = Self { text: read(path)?.replace("\r\n", "\n"), schemas: BTreeMap::new() };
        let mut size = source.text.len();
        for (name, node) in source.parse().map_err(|error| error.within(path.display()))?.nodes {
            let Some(file) = node.output_schema.filter(|file| !source.schemas.contains_key(file)) else { continue };
            let beside = path.parent().unwrap_or(path).join(&file);
            let schema = read(&beside).and_then(|text| {
                size += text.len();
                check_size(size)?;
                parse_schema(&text).map_err(|error| error.within(&file))
            });
            let schema = schema.map_err(|error| at_node(&name, "output_schema", error).within(path.display()))?;
            source.schemas.insert(file, schema);
        }
        Ok(source)
    }

    /// Its text, then that of each schema.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        [self.text.clone()].into_iter().chain(self.schemas.values().map(Value::to_string))
    }

    pub(super) fn parse(&self) -> Result<File, Error> {
        check_size(self.text.len())?;
        let mut table: Value = toml::from_str(&self.text).map_err(|fault| Error::new(fault.to_string().trim_end()))?;
        let nodes = table.get_mut("nodes").and_then(Value::as_object_mut).into_iter().flatten();
        for next in nodes.filter_map(|(_, node)| node.get_mut("next")) {
            match next {
                Value::String(to) => *next = json!([{"to": to}]),
                Value::Object(edge) => *next = json!([edge]),
                _ => {}
            }
        }
        check_keys(&table, &[&schema_of::<File>()]).and_then(|()| settings::read(table)).map_err(locate)
    }
}

fn check_size(bytes: usize) -> Result<(), Error> {
    let too_large = || Error::new(format!("a flow and its schemas may take {} MB in all", LARGEST_FLOW / 1_000_000));
    (bytes <= LARGEST_FLOW).then_some(()).ok_or_else(too_large)
}

fn locate(BadSetting { path, error }: BadSetting) -> Error {
    // An edge's place is left out, since `next` may have been written without a list.
    let dotted = |keys: &[String]| Vec::from_iter(keys.iter().filter(|key| !key.starts_with('[')).cloned()).join(".");
    match path.as_slice() {
        [] => error,
        [nodes, node] if nodes == "nodes" => error.within(format_args!("node `{node}`")),
        [nodes, node, keys @ ..] if nodes == "nodes" => at_node(node, &dotted(keys), error),
        [key, ..] => error.within(format_args!("`{key}`")),
    }
}
