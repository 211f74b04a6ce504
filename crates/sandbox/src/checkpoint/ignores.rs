//! What git ignores. `.gitignore` files count without a repository too.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::place;

const LARGEST_LIST: u64 = 1 << 20;

/// The rules that hold in one folder.
#[derive(Clone, Default)]
pub struct Rules {
    /// The weakest first.
    lists: Vec<Rc<Gitignore>>,
    folder_is_ignored: bool,
}

impl Rules {
    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let verdicts = self.lists.iter().rev().map(|list| list.matched(path, is_folder));
        self.folder_is_ignored || matches!({ verdicts }.find(|verdict| !verdict.is_none()), Some(Match::Ignore(_)))
    }

    fn add(&mut self, folder: &Path, file: &Path) {
        let Ok(content) = place::open(file).and_then(|file| place::read(file, LARGEST_LIST)) else { return };
        let mut list = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').lines() {
            // Git, too, passes over a pattern that it cannot read.
            let _ = list.add_line(None, line);
        }
        self.lists.extend(list.build().ok().filter(|list| !list.is_empty()).map(Rc::new));
    }
}

/// Reads the rules of a folder when they are first needed.
pub struct Ignores<'a> {
    workspace: &'a Path,
    /// The user's own list, for every repository.
    global: Option<&'a Path>,
    known: HashMap<PathBuf, Rules>,
}

impl<'a> Ignores<'a> {
    pub fn new(workspace: &'a Path, global: Option<&'a Path>) -> Self {
        Self { workspace, global, known: HashMap::new() }
    }

    pub fn of(&mut self, folder: &Path) -> Rules {
        if let Some(rules) = self.known.get(folder) {
            return rules.clone();
        }
        let has_git = |folder: &Path| folder.join(".git").exists();
        let is_below = folder != self.workspace && folder.starts_with(self.workspace);
        let outer = folder.parent().filter(|parent| is_below || parent.ancestors().any(has_git));
        let mut rules = outer.map(|parent| self.of(parent)).unwrap_or_default();
        // The workspace itself is watched even where a repository around it ignores it.
        rules.folder_is_ignored = is_below && rules.ignore(folder, true);
        if !rules.folder_is_ignored {
            if has_git(folder) {
                rules.lists.clear();
                if let Some(global) = self.global {
                    rules.add(folder, global);
                }
                rules.add(folder, &folder.join(".git/info/exclude"));
            }
            rules.add(folder, &folder.join(".gitignore"));
        }
        self.known.insert(folder.to_owned(), rules.clone());
        rules
    }
}
