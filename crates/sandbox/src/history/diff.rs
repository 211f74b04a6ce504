//! A run's changes as unified diffs, in the form that `git apply` reads.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use detent_ports::Error;
use similar::TextDiff;

use super::histories;
use crate::checkpoint::entry::{Change, Entry, State, alike};
use crate::checkpoint::{Store, pack};

/// After this long on one file, the diff is made coarser instead of shortest.
const EFFORT: Duration = Duration::from_secs(2);

/// What a run did to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    /// Below the workspace, or absolute if the run had several.
    pub path: PathBuf,
    /// The unified diff, or why there is none. It can hold control characters.
    pub patch: Result<String, String>,
}

/// The changes of a run, by path. A file that the user edited between two steps has one diff for each side of that.
pub fn diff(data: &Path, run: &str) -> Result<Vec<FileDiff>, Error> {
    let store = Store::new(data, run)?;
    let mut diffs = Vec::new();
    for history in histories(&store, |_| {})? {
        for (path, changes) in &history.changes {
            let path = history.prefix.join(path);
            let follows = |one: &Change, next: &Change| {
                one.doubt == next.doubt && alike(one.after.as_ref(), next.before.as_ref())
            };
            for stretch in changes.chunk_by(follows) {
                let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
                let [old, new] =
                    [&first.before, &last.after].map(|side| side.as_ref().filter(|side| !side.is_folder()));
                if !alike(old, new) {
                    let patch = last.doubt.map_or_else(|| patch(&store, &path, old, new), |why| Err(why.to_string()));
                    diffs.push(FileDiff { path: path.clone(), patch });
                }
            }
        }
    }
    Ok(diffs)
}

struct Side {
    /// As git writes it.
    mode: &'static str,
    text: String,
}

fn side(store: &Store, entry: &Entry) -> Result<Side, String> {
    let (mode, bytes) = match &entry.state {
        State::Unsaved(reason) => return Err(reason.to_string()),
        State::Link(target) => ("120000", target.as_bytes().to_vec()),
        State::File { extent: None, .. } => return Err("changed by a call that has not ended".into()),
        State::File { mode, .. } | State::Folder { mode } => {
            let bytes = pack::read(&store.folder, entry).map_err(|error| error.to_string())?;
            (if mode & 0o100 == 0 { "100644" } else { "100755" }, bytes)
        }
    };
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.map(|text| Side { mode, text }).ok_or_else(|| "binary, or not UTF-8".into())
}

fn patch(store: &Store, path: &Path, old: Option<&Entry>, new: Option<&Entry>) -> Result<String, String> {
    let [old, new] = [old, new].map(|entry| entry.map(|entry| side(store, entry)).transpose());
    let (old, new) = (old?, new?);
    let [old_name, new_name] = ["a", "b"].map(|top| name(top, path));
    let mut patch = format!("diff --git {old_name} {new_name}\n");
    let heading = patch.len();
    let _ = match (&old, &new) {
        (None, Some(new)) => writeln!(patch, "new file mode {}", new.mode),
        (Some(old), None) => writeln!(patch, "deleted file mode {}", old.mode),
        (Some(old), Some(new)) if old.mode != new.mode => {
            writeln!(patch, "old mode {}\nnew mode {}", old.mode, new.mode)
        }
        _ => Ok(()),
    };
    let [(old_name, old_lines), (new_name, new_lines)] = [(&old_name, &old), (&new_name, &new)].map(|(name, side)| {
        side.as_ref()
            .map_or(("/dev/null", Vec::new()), |side| (name, side.text.split_inclusive('\n').collect::<Vec<_>>()))
    });
    // Split here, because git ends a line only at a line feed and `similar` also at a carriage return.
    let lines = TextDiff::configure().timeout(EFFORT).newline_terminated(true).diff_slices(&old_lines, &new_lines);
    let _ = write!(patch, "{}", lines.unified_diff().header(old_name, new_name));
    if patch.len() == heading { Err("only its permissions changed".into()) } else { Ok(patch) }
}

/// Quoted as git does it, where it must be.
fn name(top: &str, path: &Path) -> String {
    let bytes = [top.as_bytes(), b"/", path.strip_prefix("/").unwrap_or(path).as_os_str().as_bytes()].concat();
    let is_plain = |letter: char| !letter.is_control() && !"\"\\".contains(letter);
    match std::str::from_utf8(&bytes) {
        Ok(text) if text.chars().all(is_plain) => text.to_owned(),
        _ => {
            let escape = |&byte: &u8| match char::from(byte) {
                letter if byte.is_ascii() && is_plain(letter) => letter.to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
        }
    }
}
