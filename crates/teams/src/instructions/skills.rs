//! Agent Skills: the model is shown what each is for, and reads the one that it needs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use detent_core::text::excerpt;

use super::front_matter::FrontMatter;
use super::{is_absent, left_out, read_markdown};

const FOLDER: &str = ".agents/skills";
const MOST_SKILLS: usize = 100;
const MOST_ENTRIES: usize = 1000;
const LARGEST_FRONT_MATTER: usize = 16_000;
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;

/// The paragraph that lists them. The workspace's skill takes the place of the user's with the same name.
pub(super) fn list(workspace: &Path, heeded: bool, home: Option<&Path>, notes: &mut Vec<String>) -> String {
    let own = heeded.then(|| (workspace.join(FOLDER), Some(workspace)));
    // The user's own links may lead anywhere, unless a run could have made them.
    let users = home
        .filter(|&home| home != workspace)
        .map(|home| (home.join(FOLDER), home.starts_with(workspace).then_some(workspace)));
    let mut lines = BTreeMap::new();
    for (folder, bounds) in own.into_iter().chain(users) {
        for path in files(&folder, notes) {
            if lines.len() == MOST_SKILLS {
                notes.push(left_out(&path, format_args!("{MOST_SKILLS} skills are listed, and none after them")));
                break;
            }
            match read(&path, bounds) {
                Ok(Some((name, description))) => {
                    let line = format!("\n- {name} ({}): {description}", path.display());
                    lines.entry(name).or_insert(line);
                }
                Ok(None) => {}
                Err(why) => notes.push(left_out(&path, why)),
            }
        }
    }
    if lines.is_empty() {
        return String::new();
    }
    let preface = "Skills: when one fits the task, read its file first. Paths in it start at its folder.";
    lines.into_values().fold(preface.to_owned(), |paragraph, line| paragraph + &line)
}

/// Where each skill's file would be, in the order of their folders' names.
fn files(folder: &Path, notes: &mut Vec<String>) -> Vec<PathBuf> {
    let entries =
        folder.read_dir().inspect_err(|fault| notes.extend((!is_absent(fault)).then(|| left_out(folder, fault))));
    let entries = entries.into_iter().flatten().flatten().take(MOST_ENTRIES + 1);
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path().join("SKILL.md")).collect();
    if paths.len() > MOST_ENTRIES {
        notes.push(left_out(folder, format_args!("it has more than {MOST_ENTRIES} entries")));
        paths.clear();
    }
    paths.sort();
    paths
}

/// A skill's name and description.
fn read(path: &Path, bounds: Option<&Path>) -> Result<Option<(String, String)>, String> {
    let Some(start) = read_markdown(path, bounds, LARGEST_FRONT_MATTER).map_err(|fault| fault.to_string())? else {
        return Ok(None);
    };
    let fields = FrontMatter::of(&start.text).ok_or("it does not start with front matter between two `---` lines")?;
    let description = fields.get("description").ok_or("its front matter has no `description`")?;
    let folder = || Some(path.parent()?.file_name()?.to_str()?.to_owned());
    let name = fields.get("name").or_else(folder).unwrap_or_default();
    if name.is_empty() || name.chars().count() > LONGEST_NAME {
        return Err(format!("its `name` must have 1 to {LONGEST_NAME} characters"));
    }
    Ok(Some((name, excerpt(&description, LONGEST_DESCRIPTION))))
}
