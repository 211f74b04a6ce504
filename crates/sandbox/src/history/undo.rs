//! Puts files back. It keeps no state, so it can be repeated, or run again after it was cut off.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use detent_ports::Error;

use super::{History, Reason, histories};
use crate::checkpoint::entry::{Change, Entry, Stamp, State, alike};
use crate::checkpoint::{Store, pack, scan};
use crate::place::Place;
use crate::scratch;

/// What [`undo`] did. Paths are below the workspace, or absolute if the run had several.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Undone {
    /// What has its earlier content or mode again.
    pub restored: Vec<PathBuf>,
    /// What the run had created.
    pub removed: Vec<PathBuf>,
    /// What the run changed and is not as it was before. One that the user edited between two steps can be in
    /// `restored` too: it went back to the user's version.
    pub left: Vec<(PathBuf, Cause)>,
    /// Folders beyond the limit of what is watched. Whether the run changed anything deep in them is not known.
    pub unwatched: Vec<PathBuf>,
}

/// Why a path was not put back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// It was left alone on purpose.
    Spared(Reason),
    /// The attempt failed.
    Failed(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spared(reason) => reason.fmt(f),
            Self::Failed(error) => write!(f, "cannot be put back: {error}"),
        }
    }
}

/// Takes back what a run changed after its first `keep` steps. No process may be running the run.
pub fn undo(data: &Path, run: &str, keep: u32) -> Result<Undone, Error> {
    let store = Store::new(data, run)?;
    let mut undone = Undone::default();
    for history in histories(&store, scratch::await_vacancy)? {
        if !history.workspace.is_dir() {
            let gone = Error::new(format!("the run's workspace {} is gone", history.workspace.display()));
            return Err(gone.hint("move it back there first"));
        }
        let jobs = plan(&history, keep, &mut undone);
        carry_out(jobs, &store, &mut undone);
        undone.unwatched.extend(history.unwatched);
    }
    undone.left.sort_by(|one, other| one.0.cmp(&other.0));
    undone.unwatched.sort();
    Ok(undone)
}

struct Job {
    path: PathBuf,
    shown: PathBuf,
    present: Option<Entry>,
    wanted: Option<Entry>,
    outcome: io::Result<()>,
}

fn plan(history: &History, keep: u32, undone: &mut Undone) -> Vec<Job> {
    let mut jobs = Vec::new();
    for (relative, changes) in &history.changes {
        let changes: Vec<&Change> = changes.iter().filter(|change| change.step > keep).collect();
        if changes.is_empty() {
            continue;
        }
        let (path, shown) = (history.workspace.join(relative), history.prefix.join(relative));
        let present = match inspect(&path) {
            Ok(present) => present,
            Err(error) => {
                undone.left.push((shown, Cause::Failed(error.to_string())));
                continue;
            }
        };
        let (wanted, obstacle) = rewind(present.as_ref(), &changes);
        undone.left.extend(obstacle.map(|reason| (shown.clone(), Cause::Spared(reason))));
        if !alike(present.as_ref(), wanted) {
            jobs.push(Job { path, shown, wanted: wanted.cloned(), present, outcome: Ok(()) });
        }
    }
    jobs
}

/// The earliest state that the run's own changes lead back to, and why that is not the one before them all.
fn rewind<'a>(present: Option<&'a Entry>, changes: &[&'a Change]) -> (Option<&'a Entry>, Option<Reason>) {
    let unsaved = |entry: Option<&Entry>| entry.and_then(Entry::unsaved);
    let (mut reached, mut restorable, mut obstacle, mut has_moved) = (present, present, None, false);
    for change in changes.iter().rev() {
        let (before, after) = (change.before.as_ref(), change.after.as_ref());
        // What is not saved is never overwritten, but an earlier state of that kind can be passed through.
        let refusal = change.doubt.or(unsaved(after).filter(|_| !has_moved));
        obstacle = obstacle.or(refusal).or(unsaved(before));
        if refusal.is_none() && alike(after, reached) {
            (reached, has_moved) = (before, true);
            restorable = if unsaved(before).is_none() { before } else { restorable };
        }
    }
    let is_complete = changes.first().is_none_or(|first| alike(first.before.as_ref(), restorable));
    (restorable, (!is_complete).then(|| obstacle.unwrap_or(Reason::ChangedSince)))
}

/// What is at a path now. Behind a file or link that has taken the place of a folder, nothing is.
fn inspect(path: &Path) -> io::Result<Option<Entry>> {
    let place = match Place::of(path) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP)) => {
            return Ok(None);
        }
        place => place?,
    };
    let Some(stat) = place.stat()? else { return Ok(None) };
    Ok(Some(Entry {
        state: scan::look(&place, &stat, &mut scan::compare_only)?,
        stamp: Stamp::of(&stat),
        settled: false,
    }))
}

/// The jobs are in path order: a folder comes before its contents.
fn carry_out(mut jobs: Vec<Job>, store: &Store, undone: &mut Undone) {
    let folder_mode = |entry: &Option<Entry>| match entry.as_ref()?.state {
        State::Folder { mode } => Some(mode),
        _ => None,
    };
    for job in &jobs {
        if let Some(mode) = folder_mode(&job.present).filter(|mode| mode & 0o700 != 0o700) {
            let _ = Place::of(&job.path).and_then(|place| place.set_folder_mode(mode | 0o700));
        }
    }
    for job in jobs.iter_mut().rev() {
        let changes_kind = folder_mode(&job.present).is_some() != folder_mode(&job.wanted).is_some();
        if job.present.is_some() && (job.wanted.is_none() || changes_kind) {
            job.outcome = Place::of(&job.path).and_then(|place| place.remove());
        }
    }
    for job in jobs.iter_mut().filter(|job| job.outcome.is_ok()) {
        let Some(wanted) = &job.wanted else { continue };
        job.outcome = Place::made_for(&job.path).and_then(|place| match &wanted.state {
            State::Folder { .. } if place.stat()?.is_some() => Ok(()),
            State::Folder { mode } => place.make_folder().and_then(|()| place.set_folder_mode(mode | 0o700)),
            State::Link(target) => place.put_link(target),
            State::File { mode, .. } => place.put_file(&pack::read(&store.folder, wanted)?, Some(*mode)),
            State::Unsaved(reason) => Err(io::Error::other(reason.to_string())),
        });
    }
    for job in jobs.iter_mut().rev().filter(|job| job.outcome.is_ok()) {
        if let Some(mode) = folder_mode(&job.wanted) {
            job.outcome = Place::of(&job.path).and_then(|place| place.set_folder_mode(mode));
        }
    }

    let explained: HashSet<PathBuf> =
        undone.left.iter().flat_map(|left| left.0.ancestors().skip(1)).map(Path::to_owned).collect();
    for Job { shown, wanted, outcome, .. } in jobs {
        match outcome {
            Ok(()) if wanted.is_some() => undone.restored.push(shown),
            Ok(()) => undone.removed.push(shown),
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
                if wanted.is_some() || !explained.contains(&shown) {
                    undone.left.push((shown, Cause::Spared(Reason::NotEmpty)));
                }
            }
            Err(error) => undone.left.push((shown, Cause::Failed(error.to_string()))),
        }
    }
}
