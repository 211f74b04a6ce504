//! Reads the entries of `lookup` from a file.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use detent_ports::Error;
use serde_json::Value;

const LARGEST: u64 = 32_000_000;

type Entries = Vec<(String, Value)>;

pub(super) fn read(path: &Path, workspace: &Path) -> Result<Entries, Error> {
    let named = workspace.join(path);
    let real = named.canonicalize().map_err(Error::new)?;
    // This read is outside the sandbox, and a run can replace a file of the workspace with a link.
    let is_inside = named.starts_with(workspace) && !path.components().any(|step| step.as_os_str() == "..");
    if is_inside && !workspace.canonicalize().is_ok_and(|workspace| real.starts_with(workspace)) {
        return Err(Error::new("it is a link that leads out of the workspace").hint("name its target instead"));
    }
    if !fs::metadata(&real).is_ok_and(|metadata| metadata.is_file() && metadata.len() <= LARGEST) {
        return Err(Error::new("it must be a regular file of at most 32 MB"));
    }
    let bytes = fs::read(&real).map_err(Error::new)?;
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    if is_garbled {
        return Err(Error::new("it is not UTF-8").hint("save it as UTF-8"));
    }
    let table: BTreeMap<String, Value> = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("toml") => toml::from_str(&text).map_err(Error::new)?,
        Some("json") => serde_json::from_str(&text).map_err(Error::new)?,
        Some("csv" | "tsv") => return columns(&text),
        _ => return Err(Error::new("its format is unknown").hint("end its name in .toml, .json, .csv or .tsv")),
    };
    Ok(table.into_iter().collect())
}

/// Spreadsheets part columns with a tab, a semicolon or a comma. Values hold commas most often, so that comes last.
fn columns(text: &str) -> Result<Entries, Error> {
    let mut furthest = 0;
    for delimiter in *b"\t;," {
        match pairs(text, delimiter) {
            Ok(entries) if entries.first().is_some_and(is_swapped_header) => {
                return Err(Error::new("its header puts the value first").hint("put the key in the first column"));
            }
            Ok(entries) => return Ok(entries),
            Err(line) => furthest = furthest.max(line),
        }
    }
    let error = Error::new(format!("line {furthest} is not a key and a value"));
    Err(error.hint("keep two columns, and quote a value that holds the separator"))
}

fn is_swapped_header((first, second): &(String, Value)) -> bool {
    first.eq_ignore_ascii_case("value") && second.as_str().is_some_and(|second| second.eq_ignore_ascii_case("key"))
}

/// The rows, or the line of the first that is no pair.
fn pairs(text: &str, delimiter: u8) -> Result<Entries, u64> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut entries = Vec::new();
    for row in reader.from_reader(text.as_bytes()).into_records() {
        let row = row.map_err(|fault| fault.position().map_or(0, csv::Position::line))?;
        match row.iter().collect::<Vec<_>>().as_slice() {
            cells if cells.iter().all(|cell| cell.is_empty()) => {}
            [key, value, rest @ ..] if !key.is_empty() && rest.iter().all(|cell| cell.is_empty()) => {
                entries.push(((*key).to_owned(), (*value).into()));
            }
            _ => return Err(row.position().map_or(0, csv::Position::line)),
        }
    }
    Ok(entries)
}
