//! Puts back the controls that a tier could not seal, and disarms those of repositories that the run has made.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::item::{self, Identity, Item, Items};
use super::{config, folders};
use crate::checkpoint::MOST_ENTRIES;
use crate::place::Place;
use crate::policy::{Access, Policy, SYSTEM_FILES};

/// A guard, and whether a command or a background job may be running.
#[derive(Default)]
pub struct Watch {
    pub guard: Guard,
    pub armed: bool,
    /// A background job has lived since the last checkpoint.
    pub had_jobs: bool,
}

/// A `.git` that a checkpoint came across.
pub struct Found {
    pub dot_git: PathBuf,
    pub made_by_run: bool,
}

/// Paths are `OsString`s, which serialize whatever their bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guard {
    /// Each `.git` to look at, with whether the run made it.
    watched: BTreeMap<OsString, bool>,
    /// The user's `.git` entries, as they were when no command ran.
    anchors: BTreeMap<OsString, (Identity, Item)>,
    /// Likewise the git folders that those lead to.
    kept: BTreeMap<OsString, (Identity, Items)>,
    /// Likewise what the policy guards and no seal holds.
    guarded: BTreeMap<OsString, Items>,
    /// Controls that no command can change for as long as they are these very files.
    sealed: BTreeMap<OsString, Identity>,
}

impl Guard {
    /// Called for each new sandbox, with whether it enforces the policy's read-only paths.
    pub fn start(&mut self, policy: &Policy, seals: bool) {
        let read_only = policy.paths(Access::Read).filter(|&path| seals && path != SYSTEM_FILES);
        self.sealed = read_only.filter_map(|path| Some((path.into(), Identity::of(path)?))).collect();
        for dot_git in policy.repositories() {
            self.watched.entry(dot_git.into()).or_insert(false);
        }
    }

    pub fn notice(&mut self, policy: &Policy, found: Vec<Found>) {
        for Found { dot_git, made_by_run } in found {
            if self.watched.contains_key(dot_git.as_os_str()) {
                continue;
            }
            if made_by_run {
                let unknown =
                    folders(&dot_git).into_iter().filter(|folder| !self.kept.contains_key(folder.as_os_str()));
                self.mend_folders(policy, unknown.collect(), &mut Vec::new());
            }
            let was_moved = self.anchors.values().any(|anchor| Some(anchor.0) == Identity::of(&dot_git));
            if !made_by_run || was_moved {
                self.adopt(policy, &dot_git);
            }
            self.watched.insert(dot_git.into(), made_by_run && !was_moved);
        }
    }

    /// Takes the repositories as they are for the user's wish. No command may be running.
    pub fn remember(&mut self, policy: &Policy) {
        self.sealed.retain(|path, identity| Identity::of(path.as_ref()) == Some(*identity));
        self.anchors.clear();
        self.kept.clear();
        let unsealed = policy.guarded.iter().filter(|path| !self.sealed.contains_key(path.as_os_str()));
        self.guarded = unsealed.map(|path| (path.into(), item::items_at(path))).collect();
        for (dot_git, made_by_run) in self.watched.clone() {
            if !made_by_run {
                self.adopt(policy, dot_git.as_ref());
            }
        }
    }

    fn adopt(&mut self, policy: &Policy, dot_git: &Path) {
        let Some(anchor) = Identity::of(dot_git).zip(Item::at(dot_git)) else { return };
        self.anchors.insert(dot_git.into(), anchor);
        for folder in folders(dot_git).into_iter().filter(|folder| policy.access(folder) == Access::Write) {
            if let Some(identity) = Identity::of(&folder) {
                self.kept.entry(folder.clone().into()).or_insert_with(|| (identity, item::items_of(&folder)));
            }
        }
    }

    /// Undoes what commands have done to any control, and says what that was.
    pub fn mend(&mut self, policy: &Policy) -> Vec<String> {
        let mut notes = Vec::new();
        self.trust_seals();
        for (dot_git, (identity, item)) in &self.anchors {
            note(&mut notes, policy, dot_git.as_ref(), mend_anchor(dot_git.as_ref(), *identity, item));
        }
        // First, because their pointers decide where the search below leads.
        let known: BTreeSet<PathBuf> = self.kept.keys().map(PathBuf::from).collect();
        self.mend_folders(policy, known.clone(), &mut notes);

        let mut others = BTreeSet::new();
        for (dot_git, made_by_run) in &mut self.watched {
            if Identity::of(dot_git.as_ref()).is_some() {
                item::unlock(dot_git.as_ref());
                *made_by_run |= !self.anchors.contains_key(dot_git);
                others.extend(folders(dot_git.as_ref()));
            }
        }
        self.mend_folders(policy, &others - &known, &mut notes);
        for (path, wanted) in self.guarded.iter().map(|(path, wanted)| (Path::new(path), wanted)) {
            item::unlock(path);
            if let Some(folder) = path.parent() {
                restore(policy, folder, &item::items_at(path), wanted, &mut notes);
            }
        }
        notes
    }

    /// Mends with no checkpoint to come, so it looks by itself for repositories that are newer than `since`.
    pub fn mend_after_crash(&mut self, policy: &Policy, since: SystemTime) {
        // File times lag the clock by up to a tick.
        let is_new = |born: SystemTime| born + Duration::from_millis(10) >= since;
        let mut waiting = VecDeque::from([policy.workspace.clone()]);
        let mut seen = 0;
        while let Some(folder) = waiting.pop_front().filter(|_| seen < MOST_ENTRIES) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                seen += 1;
                if entry.file_name() == ".git" {
                    if entry.metadata().and_then(|found| found.created()).is_ok_and(is_new) {
                        self.watched.entry(entry.path().into()).or_insert(true);
                    }
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    waiting.extend(Some(entry.path()).filter(|inner| policy.access(inner) == Access::Write));
                }
            }
        }
        self.mend(policy);
    }

    /// A change to a sealed control is the user's. If they replaced the file, the seal went with it.
    fn trust_seals(&mut self) {
        for path in self.sealed.keys().map(Path::new) {
            if let Some(anchor) = self.anchors.get_mut(path.as_os_str()) {
                *anchor = Identity::of(path).zip(Item::at(path)).unwrap_or_else(|| anchor.clone());
            }
            let Some((folder, name)) = path.parent().zip(path.file_name()) else { continue };
            if let Some((_, items)) = self.kept.get_mut(folder.as_os_str()) {
                items.retain(|inner, _| !Path::new(inner).starts_with(name));
                items.extend(item::control(folder, name));
            }
        }
        self.sealed.retain(|path, identity| Identity::of(path.as_ref()) == Some(*identity));
    }

    fn mend_folders(&self, policy: &Policy, folders: BTreeSet<PathBuf>, notes: &mut Vec<String>) {
        for folder in folders.into_iter().filter(|folder| policy.access(folder) == Access::Write) {
            let Some(identity) = Identity::of(&folder) else { continue };
            item::unlock(&folder);
            item::unlock(&folder.join("hooks"));
            let present = item::items_of(&folder);
            let moved = || self.kept.values().find(|kept| kept.0 == identity);
            let wanted = self
                .kept
                .get(folder.as_os_str())
                .or_else(moved)
                .map_or_else(|| disarmed(&present), |kept| kept.1.clone());
            restore(policy, &folder, &present, &wanted, notes);
        }
    }
}

fn restore(policy: &Policy, folder: &Path, present: &Items, wanted: &Items, notes: &mut Vec<String>) {
    for name in present.keys().chain(wanted.keys()).collect::<BTreeSet<_>>() {
        if present.get(name) != wanted.get(name) {
            let path = folder.join(name);
            note(notes, policy, &path, replace(&path, wanted.get(name), folder).map(|()| true));
        }
    }
}

/// What may stay in a git folder that is not the user's.
fn disarmed(items: &Items) -> Items {
    let harmless = |name: &OsStr, item: &Item| match (name.to_str()?, item) {
        ("config" | "config.worktree", Item::File { content, mode }) => {
            Some(Item::File { content: config::harmless(&String::from_utf8_lossy(content)).into(), mode: *mode })
        }
        ("commondir", Item::File { .. }) | ("hooks", Item::Folder) => Some(item.clone()),
        (hook, _) => hook.ends_with(".sample").then(|| item.clone()),
    };
    items.iter().filter_map(|(name, item)| Some((name.clone(), harmless(name, item)?))).collect()
}

/// Whether anything had to be done.
fn mend_anchor(dot_git: &Path, identity: Identity, wanted: &Item) -> io::Result<bool> {
    let Some(worktree) = dot_git.parent().filter(|worktree| worktree.is_dir()) else { return Ok(false) };
    let present = Item::at(dot_git);
    if *wanted != Item::Folder {
        let has_changed = present.as_ref() != Some(wanted);
        return if has_changed { replace(dot_git, Some(wanted), worktree).map(|()| true) } else { Ok(false) };
    }
    if Identity::of(dot_git) == Some(identity) {
        return Ok(false);
    }
    let siblings = fs::read_dir(worktree)?.flatten().map(|entry| entry.path());
    match { siblings }.find(|sibling| Identity::of(sibling) == Some(identity)) {
        Some(renamed) => {
            replace(dot_git, None, worktree)?;
            Place::of(&renamed)?.move_to(&Place::of(dot_git)?).map(|()| true)
        }
        // A folder in its place gets the old controls. Anything else could point anywhere.
        None if matches!(present, None | Some(Item::Folder)) => Ok(false),
        None => replace(dot_git, None, worktree).map(|()| true),
    }
}

fn replace(path: &Path, wanted: Option<&Item>, aside: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        item::set_aside(path, aside)?;
    }
    wanted.map_or(Ok(()), |item| item.put(path))
}

fn note(notes: &mut Vec<String>, policy: &Policy, path: &Path, mended: io::Result<bool>) {
    let path = path.strip_prefix(&policy.workspace).unwrap_or(path).display();
    match mended {
        Ok(false) => {}
        Ok(true) => notes
            .push(format!("the change to {path} was taken back: a run may not set up git or a shell to run programs")),
        Err(error) => {
            tracing::warn!("a command changed {path}, and it cannot be put back: {error}");
            notes.push(format!("{path} was changed and cannot be put back ({error}); tell the user"));
        }
    }
}
