//! `.mcp.json`, the list of servers that a workspace shares with other programs, as a layer of the configuration.

use std::path::{Path, PathBuf};

use config::{Map, ValueKind};
use detent_ports::Error;
use serde_json::Value;

use super::layers::{WorkspaceFile, read_if_present};
use super::trust::{self, MCP_FILE};
use crate::app::App;
use crate::terminal::note;

/// The workspace's file and its text, if it counts. One that is not trusted stops nothing, whatever is wrong with it.
pub(super) fn trusted(
    app: &App,
    workspace: &Path,
    own: WorkspaceFile,
    named: Option<&Path>,
) -> Option<(PathBuf, String)> {
    let file = workspace.join(MCP_FILE);
    let is_named = || named.is_some_and(|named| named.canonicalize().ok() == file.canonicalize().ok());
    if own == WorkspaceFile::Ignored || !file.is_file() || is_named() {
        return None;
    }
    let text = read_if_present(&file).ok().flatten().filter(|text| trust::is_trusted(&app.data, &file, text));
    if text.is_none() && own == WorkspaceFile::Required {
        note(&format!(
            "note: {} is not trusted, or has changed since it was, so its servers are left out; \
             read it and run `detent trust` there",
            file.display()
        ));
    }
    Some((file, text?))
}

pub(super) fn parse(path: &Path, text: &str) -> Result<Map<String, config::Value>, Error> {
    let origin = path.display().to_string();
    let servers = detent_mcp::tables_in_json(text).map_err(|error| error.within(&origin))?;
    Ok(Map::from([("mcp".into(), from(&origin, servers.into()))]))
}

/// The same value, each part of which knows the file that it came from.
fn from(origin: &String, value: Value) -> config::Value {
    let kind = match value {
        Value::Null => ValueKind::Nil,
        Value::Bool(switch) => switch.into(),
        Value::Number(number) => number.as_f64().into(),
        Value::String(text) => text.into(),
        Value::Array(items) => ValueKind::Array(items.into_iter().map(|item| from(origin, item)).collect()),
        Value::Object(table) => {
            ValueKind::Table(table.into_iter().map(|(key, value)| (key, from(origin, value))).collect())
        }
    };
    config::Value::new(Some(origin), kind)
}
