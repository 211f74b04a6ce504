//! The walk behind `list_files` and `search_files`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use detent_ports::{Error, Workspace};
use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::blocking::Stop;

const LONGEST_GLOB: usize = 1000;
const LARGEST_IGNORE_FILE: u64 = 1_000_000;

/// The files under one path that git would not ignore and that may be read.
pub(super) struct Walk {
    pub workspace: Arc<dyn Workspace>,
    pub start: PathBuf,
    glob: Option<GlobMatcher>,
}

impl Walk {
    pub fn new(workspace: Arc<dyn Workspace>, path: Option<&str>, glob: Option<&str>) -> Result<Self, Error> {
        let start = workspace.resolve(Path::new(path.filter(|path| !path.is_empty()).unwrap_or(".")))?;
        let glob = glob.map(str::trim).filter(|glob| !glob.is_empty()).map(matcher).transpose()?;
        Ok(Self { workspace, start, glob })
    }

    /// Shows every entry but folders to a visitor, in no order. Each thread makes a visitor of its own.
    pub fn run<V: FnMut(&DirEntry) + Send>(&self, stop: &Stop, new_visitor: impl Fn() -> V) {
        // Within a repository, ignore files count up to its top. Elsewhere they count up from a subfolder only,
        // so that a `.gitignore` in the home folder cannot hide a whole workspace.
        let in_repository = self.start.ancestors().any(|folder| folder.join(".git").exists());
        let workspace = self.workspace.clone();
        let is_wanted = move |entry: &DirEntry| {
            entry.file_name() != ".git"
                && workspace.is_readable(entry.path())
                && (!is_folder(entry) || has_sound_rules(entry.path()))
        };
        let follows_rules = self.start.ancestors().all(has_sound_rules);
        let mut builder = WalkBuilder::new(&self.start);
        builder.standard_filters(false).git_ignore(follows_rules).git_exclude(follows_rules);
        builder.require_git(in_repository).parents(in_repository || self.start != self.workspace.root());
        builder.filter_entry(is_wanted).build_parallel().run(|| {
            let mut visit = new_visitor();
            Box::new(move |entry| {
                if let Some(entry) = entry.ok().filter(|entry| !is_folder(entry) && self.fits_glob(entry.path())) {
                    visit(&entry);
                }
                if stop.is_set() { WalkState::Quit } else { WalkState::Continue }
            })
        });
    }

    /// Models write a glob from the start of the walk or from the workspace's root, so either will do.
    fn fits_glob(&self, path: &Path) -> bool {
        let Some(glob) = &self.glob else { return true };
        let relative =
            [self.start.as_path(), self.workspace.root()].map(|base| path.strip_prefix(base).unwrap_or(path));
        relative.iter().any(|path| glob.is_match(path)) || (glob.glob().glob().starts_with('/') && glob.is_match(path))
    }

    /// A path as results name it, on one line.
    pub fn name(&self, path: &Path) -> String {
        super::shown(path, self.workspace.root()).replace('\n', "\\n")
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// The walker would wait for ever on a `.gitignore` that is a pipe, and read a device without end.
fn has_sound_rules(folder: &Path) -> bool {
    let rules = folder.join(".gitignore").metadata();
    rules.ok().is_none_or(|rules| rules.is_dir() || (rules.is_file() && rules.len() <= LARGEST_IGNORE_FILE))
}

/// As in `.gitignore`, a glob with no slash fits a name at any depth.
fn matcher(glob: &str) -> Result<GlobMatcher, Error> {
    if glob.len() > LONGEST_GLOB || glob.matches('{').count() > 20 {
        return Err(Error::new("`glob` is too long or has too many alternatives"));
    }
    let anywhere = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let below = if glob.ends_with('/') { "**" } else { "" };
    let whole = format!("{anywhere}{}{below}", glob.trim_start_matches("./"));
    let built = GlobBuilder::new(&whole).literal_separator(true).empty_alternates(true).build();
    Ok(built.map_err(|fault| Error::new(format!("`glob` is invalid: {}", fault.kind())))?.compile_matcher())
}
