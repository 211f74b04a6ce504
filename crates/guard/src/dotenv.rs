//! Reads a workspace's `.env` files. They belong to other programs, so it passes over what it cannot read.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const LARGEST_FILE: u64 = 1_000_000;
const MOST_FILES: usize = 32;
const MOST_FOLDERS: usize = 100;

/// Files with these endings are committed, and hold placeholders.
const SAMPLES: &[&str] = &[".example", ".sample", ".template", ".dist"];

/// The names and values in `.env`, `.env.*` and `.envrc`, and in the `.env` of each folder at the top.
pub(crate) fn entries(workspace: &Path) -> Vec<(String, String)> {
    let is_wanted = |name: &str| {
        (name == ".env" || name == ".envrc" || name.starts_with(".env.")) && !SAMPLES.iter().any(|s| name.ends_with(s))
    };
    let (mut files, mut nested) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(workspace).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            nested.push(entry.path().join(".env"));
        } else if entry.file_name().to_str().is_some_and(is_wanted) {
            files.push(entry.path());
        }
    }
    files.sort();
    nested.sort();
    files.extend(nested.into_iter().take(MOST_FOLDERS));
    files.retain(|path| path.is_file());
    let read = |path: &PathBuf| {
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
        Some(parse(&encoding_rs::UTF_8.decode(&bytes).0))
    };
    files.iter().take(MOST_FILES).filter_map(read).flatten().collect()
}

/// Dialects disagree on escapes and comments, so a name comes once for each way to read its value.
pub(crate) fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut entries = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let from_line = std::mem::replace(&mut rest, next);
        let Some((name, value)) = assignment(line) else { continue };
        let readings = match quoted(&from_line[line.len() - value.len()..]) {
            // A quote that is never closed must not swallow the entries below it, so those are read as well.
            Some(inner) => [inner.to_owned(), unescape(inner)],
            None => {
                let value = value.trim_start_matches(['"', '\'']);
                let before_comment = value.split(" #").next().and_then(|value| value.split("\t#").next());
                [value, before_comment.unwrap_or(value)].map(|value| value.trim_end().to_owned())
            }
        };
        let distinct = if readings[0] == readings[1] { 1 } else { 2 };
        entries.extend(readings.into_iter().take(distinct).map(|value| (name.to_owned(), value)));
    }
    entries
}

/// The name, and the rest of the line. A key that was commented out may still be valid, so it counts.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once(['=', ':'])?;
    let name = name.trim_matches(|letter: char| letter == '#' || letter.is_whitespace());
    let name = name.strip_prefix("export ").map_or(name, str::trim_start);
    let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    let is_prose = line.trim_start().starts_with('#') && !line[..line.len() - value.len()].ends_with('=');
    let is_only_comment = value.starts_with([' ', '\t']) && value.trim_start().starts_with("# ");
    (is_name && !is_prose && !is_only_comment).then(|| (name, value.trim_start()))
}

/// What lies between an opening quote and its partner, which may be lines away.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| "\"'`".contains(*first))?;
    let inner = &text[1..];
    let mut escaped = false;
    let end = inner.find(|letter| {
        let closes = letter == quote && !escaped;
        escaped = letter == '\\' && !escaped && quote == '"';
        closes
    })?;
    let (value, after) = (&inner[..end], inner[end + 1..].trim_start_matches([' ', '\t', ';']));
    (!value.contains('\n') || after.is_empty() || after.starts_with(['\n', '#'])).then_some(value)
}

fn unescape(text: &str) -> String {
    let pieces = text.split(r"\\").map(|piece| piece.replace(r"\n", "\n").replace("\\\"", "\"").replace(r"\$", "$"));
    pieces.collect::<Vec<_>>().join("\\")
}
