//! What a run did to its workspace: showing it, taking it back and forgetting it. These functions block.

mod diff;
mod undo;
mod unwatched;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use detent_ports::Error;

pub use self::diff::{FileDiff, diff};
pub use self::undo::{Cause, Undone, undo};
use crate::checkpoint::Store;
use crate::checkpoint::entry::Change;
pub use crate::checkpoint::entry::Reason;
use crate::checkpoint::log::Log;
use crate::checkpoint::scan;

/// Removes a run's checkpoints and its `TMPDIR`. Contents that another run shares stay for that run.
pub fn forget(data: &Path, run: &str) -> Result<(), Error> {
    let store = Store::new(data, run)?;
    for path in logs(&store)? {
        // A log that cannot be read goes all the same.
        if let Some(scratch) = Log::read(&path).ok().map(|log| PathBuf::from(log.survey.scratch))
            && scratch.ends_with(run)
        {
            let _ = fs::remove_dir_all(scratch);
        }
        let offer = store.latest.join(path.file_name().unwrap_or_default());
        if offer.read_link().is_ok_and(|target| target.ends_with(run)) {
            let _ = fs::remove_file(offer);
        }
    }
    match fs::remove_dir_all(&store.folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unusable(&store.folder, &error)),
        _ => Ok(()),
    }
}

/// What a run did to one workspace. It has several only if it was resumed elsewhere.
struct History {
    workspace: PathBuf,
    /// What to put before a path when it is shown.
    prefix: PathBuf,
    /// By path below the workspace, oldest first.
    changes: BTreeMap<PathBuf, Vec<Change>>,
    /// Folders beyond the limit of what is watched.
    unwatched: Vec<PathBuf>,
}

/// `settle` is given the `TMPDIR` of a run that is in mid-call, before its files are looked at.
fn histories(store: &Store, settle: fn(&Path)) -> Result<Vec<History>, Error> {
    let paths = logs(store)?;
    let mut histories = Vec::new();
    for path in &paths {
        let log = Log::read(path).map_err(|error| unusable(path, &error))?;
        let Log { survey, index: Some(mut index), mut changes, open, calls, .. } = log else { continue };
        let workspace = PathBuf::from(&survey.workspace);
        if let Some(call) = open {
            settle(survey.scratch.as_ref());
            let found = scan::scan(&mut index, &survey, &mut scan::compare_only);
            let mut unrecorded = found.map_err(|error| Error::new(error).within(workspace.display()))?.changes;
            store.attribute_to_open_call(&mut unrecorded, call);
            changes.extend(unrecorded);
        }
        changes.extend(unwatched::changes(&workspace, &index, &calls, &changes));
        let prefix = if paths.len() > 1 { workspace.clone() } else { PathBuf::new() };
        let beyond = index.entries().filter(|(_, entry)| entry.unsaved() == Some(Reason::TooMany));
        let unwatched = beyond.map(|(path, _)| prefix.join(path)).collect();
        let mut history = History { workspace, prefix, changes: BTreeMap::new(), unwatched };
        for change in changes {
            history.changes.entry((&change.path).into()).or_default().push(change);
        }
        histories.push(history);
    }
    Ok(histories)
}

fn logs(store: &Store) -> Result<Vec<PathBuf>, Error> {
    let entries = match fs::read_dir(&store.folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| unusable(&store.folder, &error))?,
    };
    let mut logs: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    logs.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
    logs.sort();
    Ok(logs)
}

fn unusable(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot use the checkpoints in {}: {error}", path.display()))
}
