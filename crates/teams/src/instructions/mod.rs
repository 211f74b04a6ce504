//! What a workspace and the home folder add to the system prompt: `AGENTS.md` and the list of skills.

mod front_matter;
mod skills;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// For all `AGENTS.md` files together. Every step pays for them.
const MOST_BYTES: usize = 64_000;

/// Paragraphs for the system prompt. Each is empty if there is nothing to say.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Instructions {
    /// The `AGENTS.md` files, the outermost first.
    pub documents: String,
    /// The skills' names, descriptions and paths. They are of use only to an agent that can read files.
    pub skills: String,
    /// What was left out and why, for the user.
    pub notes: Vec<String>,
}

impl Instructions {
    /// `workspace` has no link in its path. Unless it is `heeded`, only the skills in `home` count.
    pub fn gather(workspace: &Path, heeded: bool, home: Option<&Path>) -> Self {
        let mut notes = Vec::new();
        let documents = if heeded { documents(workspace, &mut notes) } else { String::new() };
        Self { documents, skills: skills::list(workspace, heeded, home, &mut notes), notes }
    }
}

fn documents(workspace: &Path, notes: &mut Vec<String>) -> String {
    let root = workspace.ancestors().position(|folder| folder.join(".git").symlink_metadata().is_ok());
    let (mut found, mut room) = (Vec::new(), MOST_BYTES);
    // The nearest file counts most, so it is the last to be cut.
    for folder in workspace.ancestors().take(root.unwrap_or(0) + 1) {
        let path = folder.join("AGENTS.md");
        match read_markdown(&path, Some(folder), room) {
            Ok(Some(Start { mut text, is_whole })) => {
                room = room.saturating_sub(text.len());
                if !is_whole {
                    let limit = MOST_BYTES / 1000;
                    notes.push(format!("{} is cut, since instructions may take {limit} KB in all", path.display()));
                    text += "\n[The rest is in the file.]";
                }
                if !text.trim().is_empty() {
                    found.push(format!("Instructions in {}:\n{}", path.display(), text.trim()));
                }
            }
            Ok(None) => {}
            Err(fault) => notes.push(left_out(&path, fault)),
        }
    }
    if found.len() > 1 {
        found.push("Where these instructions disagree, the later ones count.".into());
    }
    found.reverse();
    found.join("\n\n")
}

fn left_out(path: &Path, why: impl std::fmt::Display) -> String {
    format!("{} is left out: {why}", path.display())
}

/// The start of a file.
struct Start {
    text: String,
    is_whole: bool,
}

/// Reads up to `limit` bytes, if there is such a file. A link must lead to Markdown inside `bounds`, so that a stranger's
/// repository cannot put a credential into the prompt.
fn read_markdown(path: &Path, bounds: Option<&Path>, limit: usize) -> io::Result<Option<Start>> {
    let found = match path.metadata() {
        Err(fault) if is_absent(&fault) => return Ok(None),
        found => found?,
    };
    let real = path.canonicalize()?;
    if let Some(bounds) = bounds.filter(|bounds| !real.starts_with(bounds)) {
        return Err(io::Error::other(format!("a link leads out of {}", bounds.display())));
    }
    if !found.is_file() || !real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
        return Err(io::Error::other("it is not a Markdown file"));
    }
    let mut bytes = Vec::new();
    File::open(real)?.take(limit as u64).read_to_end(&mut bytes)?;
    if bytes.contains(&0) {
        return Err(io::Error::other("it is not UTF-8 text"));
    }
    let mut text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let is_whole = found.len() <= limit as u64;
    if !is_whole {
        // No mask would know half a secret.
        text.truncate(text.rfind(char::is_whitespace).unwrap_or(0));
    }
    Ok(Some(Start { text, is_whole }))
}

fn is_absent(fault: &io::Error) -> bool {
    matches!(fault.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
