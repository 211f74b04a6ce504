//! The files that make the user's own `git` run a program: settings, hooks, and the pointers that lead to them.

mod config;
mod guard;
mod item;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use self::guard::{Found, Guard, Watch};
use crate::place;

/// Their names in a git folder.
const CONTROLS: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
const LARGEST_CONTROL: u64 = 1 << 20;
/// How many folders are looked at for one repository's worktrees and submodules.
const MOST_FOLDERS: usize = 2000;

/// Whether a path is, or lies in, a control of any repository.
pub fn is_control(path: &Path) -> bool {
    let mut inside = path.iter().skip_while(|part| !part.eq_ignore_ascii_case(".git")).peekable();
    inside.peek().is_some()
        && (path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
            || inside.any(|part| CONTROLS.iter().any(|control| part.eq_ignore_ascii_case(control))))
}

/// The existing controls of the repository at `dot_git`, links aside.
pub fn controls(dot_git: &Path) -> Vec<PathBuf> {
    let pointer = dot_git.is_file().then(|| dot_git.to_owned());
    // Sealing the controls of other worktrees would keep `git worktree remove` from working.
    let own = git_folder(dot_git);
    let is_sealed = |folder: &PathBuf| Some(folder) == own.as_ref() || !folder.join("commondir").exists();
    let in_folders =
        folders(dot_git).into_iter().filter(is_sealed).flat_map(|folder| CONTROLS.map(|name| folder.join(name)));
    in_folders.chain(pointer).filter(|path| path.symlink_metadata().is_ok_and(|found| !found.is_symlink())).collect()
}

/// The folder elsewhere that a commit in this linked worktree or submodule writes to. Anyone can write a `.git` file,
/// so it counts only if that folder points back.
pub fn linked_store(worktree: &Path) -> Option<PathBuf> {
    let dot_git = worktree.join(".git");
    let own = follow(&dot_git, "gitdir:")?;
    match follow(&own.join("commondir"), "") {
        Some(common) => {
            (own.parent()? == common.join("worktrees") && follow(&own.join("gitdir"), "")? == dot_git).then_some(common)
        }
        None => {
            let named = config::value(&own.join("config"), "worktree")?;
            (fs::canonicalize(own.join(named)).ok()? == worktree).then_some(own)
        }
    }
}

/// Where the repository at or above `dot_git` has hooks outside its git folder: in the folder that `core.hooksPath`
/// names, and at the end of links.
pub fn hooks_elsewhere(dot_git: &Path, env: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let repository = dot_git.ancestors().skip(1).find_map(|top| Some((top, git_folder(&top.join(".git"))?)));
    let Some((worktree, own)) = repository else { return Vec::new() };
    let common = follow(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
    let mut files = [own.join("config.worktree"), common.join("config")].into_iter().chain(global_settings(env));
    let named = files.find_map(|file| config::value(&file, "hookspath")).filter(|named| !named.is_empty());
    let named = named.map(|named| match (named.strip_prefix("~/"), env.get("HOME")) {
        (Some(rest), Some(home)) => Path::new(home).join(rest),
        _ => worktree.join(named),
    });

    let folder = named.clone().unwrap_or_else(|| common.join("hooks"));
    let hooks = fs::read_dir(&folder).into_iter().flatten().flatten().take(MOST_FOLDERS);
    let links = hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink())).map(|hook| hook.path());
    let targets = links.chain(Some(folder).filter(|folder| folder.is_symlink())).flat_map(|link| place::locate(&link));
    // The hooks in husky's `_` run the scripts beside that folder.
    let scripts = named.as_ref().filter(|named| named.ends_with("_")).and_then(|named| named.parent());
    targets.chain(scripts.map(Into::into)).chain(named.clone()).collect()
}

/// The user's own list of what git ignores in every repository.
pub fn global_ignores(env: &BTreeMap<String, String>) -> Option<PathBuf> {
    let home = Path::new(env.get("HOME")?);
    let named = global_settings(env).find_map(|file| config::value(&file, "excludesfile"));
    let named = named.map(|named| home.join(named.strip_prefix("~/").unwrap_or(&named)));
    fs::canonicalize(named.or_else(|| Some(global_folder(env)?.join("ignore")))?).ok()
}

/// The files of the user's settings for every repository, the stronger first.
fn global_settings(env: &BTreeMap<String, String>) -> impl Iterator<Item = PathBuf> {
    let in_home = env.get("HOME").map(|home| Path::new(home).join(".gitconfig"));
    in_home.into_iter().chain(global_folder(env).map(|folder| folder.join("config")))
}

fn global_folder(env: &BTreeMap<String, String>) -> Option<PathBuf> {
    let usual = || Some(Path::new(env.get("HOME")?).join(".config"));
    Some(env.get("XDG_CONFIG_HOME").map(PathBuf::from).or_else(usual)?.join("git"))
}

/// Every git folder that `dot_git` leads to: its own, the common one, and those of its worktrees and submodules.
fn folders(dot_git: &Path) -> BTreeSet<PathBuf> {
    let subfolders = |parent: &Path| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten().take(MOST_FOLDERS);
        entries.filter_map(|entry| fs::canonicalize(entry.path()).ok()).filter(|path| path.is_dir()).collect::<Vec<_>>()
    };
    let mut found = BTreeSet::new();
    let mut waiting: Vec<(PathBuf, bool)> = git_folder(dot_git).map(|own| (own, true)).into_iter().collect();
    for _ in 0..MOST_FOLDERS {
        let Some((folder, is_certain)) = waiting.pop() else { break };
        if !is_certain && !folder.join("HEAD").exists() {
            // A submodule's name can have slashes in it.
            waiting.extend(subfolders(&folder).into_iter().map(|inner| (inner, false)));
        } else if found.insert(folder.clone()) {
            let nested = ["worktrees", "modules"].into_iter().flat_map(|kind| subfolders(&folder.join(kind)));
            waiting.extend(nested.map(|inner| (inner, false)));
            waiting.extend(follow(&folder.join("commondir"), "").map(|common| (common, true)));
        }
    }
    found
}

fn git_folder(dot_git: &Path) -> Option<PathBuf> {
    if fs::metadata(dot_git).ok()?.is_dir() { fs::canonicalize(dot_git).ok() } else { follow(dot_git, "gitdir:") }
}

/// Where the path that a file holds after `prefix` leads.
fn follow(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    let content = read(pointer)?;
    let line = content.strip_prefix(prefix.as_bytes())?;
    let line = if prefix.is_empty() { line } else { line.strip_prefix(b" ")? };
    // As git reads it: without the line ends that close the file, and up to a NUL.
    let end = line.iter().rposition(|byte| !b"\r\n".contains(byte))?;
    let target = line[..=end].split(|&byte| byte == 0).next()?;
    fs::canonicalize(pointer.parent()?.join(OsStr::from_bytes(target))).ok()
}

/// A small regular file, wherever links lead.
fn read(path: &Path) -> Option<Vec<u8>> {
    let real = fs::canonicalize(Some(path).filter(|path| path.is_file())?).ok()?;
    place::open(&real).and_then(|file| place::read(file, LARGEST_CONTROL)).ok()
}
