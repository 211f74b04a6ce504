//! Merges the sources of configuration, and remembers where each value came from.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use config::{ConfigError, FileFormat, Format, Source, ValueKind};
use detent_ports::Error;
use detent_ports::settings::BadSetting;

use super::trust::{self, MCP_FILE, WORKSPACE_FILE};
use super::{mcp_file, variables};
use crate::app::App;
use crate::terminal::note;

const LARGEST_FILE: u64 = 32_000_000;
/// Lists that restrain a run. A later layer adds to them, so that no project lifts what the user has ruled out.
const RESTRAINTS: [&str; 3] = ["approval.ask", "approval.deny", "guardrails"];

/// What to do about the workspace's own file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WorkspaceFile {
    /// An untrusted one is an error.
    Required,
    /// An untrusted one is left out with a note, for commands that only look.
    IfTrusted,
    Ignored,
}

/// The merged configuration, before it has types.
#[derive(Clone)]
pub(crate) struct Layers {
    merged: config::Value,
    /// The files that counted, the weakest first.
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
struct Parsed(config::Map<String, config::Value>);

impl Source for Parsed {
    fn clone_into_box(&self) -> Box<dyn Source + Send + Sync> {
        Box::new(self.clone())
    }

    fn collect(&self) -> Result<config::Map<String, config::Value>, ConfigError> {
        Ok(self.0.clone())
    }
}

impl Layers {
    /// Later wins: the user's file, the workspace's, the one that was named, the variables.
    pub fn load(app: &App, workspace: &Path, own: WorkspaceFile, named: Option<&Path>) -> Result<Self, Error> {
        let mut texts = Vec::from_iter(read_if_present(&app.user_config())?.map(|text| (app.user_config(), text)));
        texts.extend(trusted_servers(app, workspace, own, named));
        let own_file = workspace.join(WORKSPACE_FILE);
        let is_named = named.is_some_and(|named| named.canonicalize().ok() == own_file.canonicalize().ok());
        if own != WorkspaceFile::Ignored
            && !is_named
            && let Some(text) = read_if_present(&own_file)?
        {
            let untrusted = Error::new(format!("{} is not trusted, or has changed since it was", own_file.display()));
            match own {
                _ if trust::is_trusted(&app.data, &own_file, &text) => texts.push((own_file, text)),
                WorkspaceFile::Required => {
                    return Err(untrusted.hint("read it and run `detent trust` there, or pass `--no-workspace-config`"));
                }
                _ => note(&format!("note: {untrusted}, so it is left out")),
            }
        }
        if let Some(named) = named {
            texts.push((named.into(), read(named)?));
        }

        let mut layers = texts.iter().map(|(path, text)| parse(path, text)).collect::<Result<Vec<_>, _>>()?;
        layers.push(variables::layer(&app.env));
        let sums = RESTRAINTS.into_iter().filter_map(|key| Some((key.into(), sum(&layers, key)?))).collect();
        let sources = layers.into_iter().chain([sums]).map(Parsed);
        let merged = sources.fold(config::Config::builder(), |builder, source| builder.add_source(source));
        let merged = merged.build().map_err(Error::new)?.cache;
        Ok(Self { merged, files: texts.into_iter().map(|(path, _)| path).collect() })
    }

    pub fn to_json(&self) -> Result<serde_json::Value, Error> {
        // JSON has no such number, and would read it as a setting that was left out.
        if let Some(path) = not_finite(&self.merged) {
            return Err(self.locate(BadSetting { path, error: Error::new("it must be a finite number") }));
        }
        self.merged.clone().try_deserialize().map_err(Error::new)
    }

    /// Where the value at these keys, or the nearest one above it, was set.
    pub fn origin(&self, path: &[String]) -> Option<&str> {
        let mut origin = None;
        let deepest = path.iter().try_fold(&self.merged, |value, key| {
            let inner = match &value.kind {
                ValueKind::Table(table) => table.get(key)?,
                ValueKind::Array(items) => items.get(key.trim_matches(['[', ']']).parse::<usize>().ok()?)?,
                _ => return None,
            };
            origin = any_origin(inner).or(origin);
            Some(inner)
        });
        deepest.and_then(any_origin).or(origin)
    }

    /// Names a bad setting and its place.
    pub fn locate(&self, BadSetting { path, error }: BadSetting) -> Error {
        let origin = self.origin(&path);
        let error = if path.is_empty() { error } else { error.within(format_args!("`{}`", dotted(&path))) };
        match origin {
            Some(origin) if Path::new(origin).is_absolute() => error.within(origin),
            Some(_) => error.within("a DETENT_ variable (tables are joined by `__`, as in DETENT_LIMITS__MAX_STEPS)"),
            None => error,
        }
    }
}

/// The workspace's `.mcp.json` and its text, if it counts. An untrusted one stops nothing, however faulty.
fn trusted_servers(app: &App, workspace: &Path, own: WorkspaceFile, named: Option<&Path>) -> Option<(PathBuf, String)> {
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

/// The lists at a dotted key as one, if several layers have one. A value that is no list stays, to be refused.
fn sum(layers: &[config::Map<String, config::Value>], key: &str) -> Option<config::Value> {
    let values = layers.iter().filter_map(|layer| {
        let in_table = || {
            let (table, name) = key.split_once('.')?;
            if let ValueKind::Table(table) = &layer.get(table)?.kind { table.get(name) } else { None }
        };
        layer.get(key).or_else(in_table)
    });
    let values = Some(Vec::from_iter(values)).filter(|values| values.len() > 1)?;
    let mut items = Vec::new();
    for &value in &values {
        let ValueKind::Array(own) = &value.kind else { return Some(value.clone()) };
        items.extend_from_slice(own);
    }
    let origins = Vec::from_iter(values.iter().filter_map(|value| value.origin())).join(", then ");
    Some(config::Value::new(Some(&origins), ValueKind::Array(items)))
}

fn not_finite(value: &config::Value) -> Option<Vec<String>> {
    let under = |key: &dyn ToString, inner| not_finite(inner).map(|path| [vec![key.to_string()], path].concat());
    match &value.kind {
        ValueKind::Float(number) if !number.is_finite() => Some(Vec::new()),
        ValueKind::Table(table) => table.iter().find_map(|(key, inner)| under(key, inner)),
        ValueKind::Array(items) => {
            items.iter().enumerate().find_map(|(index, inner)| under(&format_args!("[{index}]"), inner))
        }
        _ => None,
    }
}

/// A table that merging made has no origin of its own.
fn any_origin(value: &config::Value) -> Option<&str> {
    value.origin().or_else(|| match &value.kind {
        ValueKind::Table(table) => table.values().filter_map(any_origin).min(),
        _ => None,
    })
}

/// Keys as TOML writes them.
pub(crate) fn dotted(path: &[String]) -> String {
    let key = |key: &String| match key.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-[]".contains(letter)) {
        true => key.clone(),
        false => format!("{key:?}"),
    };
    path.iter().map(key).collect::<Vec<_>>().join(".").replace(".[", "[")
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<config::Map<String, config::Value>, Error> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return mcp_file::parse(path, text);
    }
    let place = path.display().to_string();
    FileFormat::Toml.parse(Some(&place), text).map_err(|fault| {
        // The parser quotes the faulty line, which may hold a key.
        let is_quote = |line: &&str| {
            line.trim_start_matches(|letter: char| letter == ' ' || letter.is_ascii_digit()).starts_with('|')
        };
        Error::new(Vec::from_iter(fault.to_string().lines().filter(|line| !is_quote(line))).join(": ")).within(place)
    })
}

/// A text file that the user wrote.
pub(crate) fn read(path: &Path) -> Result<String, Error> {
    read_if_present(path)?.ok_or_else(|| Error::new(format!("{} does not exist", path.display())))
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<String>, Error> {
    let mut text = String::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_string(&mut text));
    let error = match read {
        Ok(size) if size as u64 <= LARGEST_FILE => return Ok(Some(text.trim_start_matches('\u{feff}').into())),
        Ok(_) => Error::new(format!("it is larger than {} MB", LARGEST_FILE / 1_000_000)),
        Err(fault) if matches!(fault.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(fault) if fault.kind() == ErrorKind::InvalidData => Error::new("it is not UTF-8").hint("save it as UTF-8"),
        Err(fault) => Error::new(fault),
    };
    Err(error.within(path.display()))
}
