//! Names what a run changed in folders that were too large to watch. Looking once, afterwards, for files whose time
//! falls within a call costs the steps nothing.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, lstat};

use crate::checkpoint::MOST_ENTRIES;
use crate::checkpoint::entry::{Change, Entry, Reason, Stamp, State};
use crate::checkpoint::index::Index;
use crate::place;

/// With more changes than this in one step, the folder is named instead.
const MOST_NAMED: usize = 10;
/// How far a file's time can lag the clock, in nanoseconds.
const TICK: i64 = 10_000_000;

/// The changes beyond those that are `known`.
pub fn changes(workspace: &Path, index: &Index, calls: &[(u32, Range<i64>)], known: &[Change]) -> Vec<Change> {
    let named: HashSet<(&Path, u32)> = known.iter().map(|change| (change.path.as_ref(), change.step)).collect();
    let mut room = MOST_ENTRIES;
    let mut changes = Vec::new();
    for (folder, entry) in index.entries() {
        let Some(reason @ (Reason::Ignored | Reason::TooMany)) = entry.unsaved() else { continue };
        for (step, mut found) in touched(workspace, &folder, calls, &mut room) {
            if found.len() > MOST_NAMED {
                found = vec![(folder.clone(), entry.stamp)];
            }
            for (path, stamp) in found.into_iter().filter(|_| !named.contains(&(&*folder, step))) {
                let after = Some(Entry { state: State::Unsaved(reason), stamp, settled: true });
                changes.push(Change { step, path: path.into(), before: None, after, doubt: None });
            }
        }
    }
    changes
}

/// By step, what changed below `top` while a call ran.
fn touched(
    workspace: &Path,
    top: &Path,
    calls: &[(u32, Range<i64>)],
    room: &mut usize,
) -> BTreeMap<u32, Vec<(PathBuf, Stamp)>> {
    let step_at = |time: i64| {
        let (step, span) = calls.get(calls.partition_point(|(_, span)| span.end < time))?;
        (span.start - TICK <= time).then_some(*step)
    };
    let mut found: BTreeMap<u32, Vec<(PathBuf, Stamp)>> = BTreeMap::new();
    let mut waiting = vec![top.to_owned()];
    while let Some(path) = waiting.pop() {
        let Ok(stat) = lstat(workspace.join(&path)) else { continue };
        if place::kind(&stat) == FileType::Directory {
            let entries = fs::read_dir(workspace.join(&path)).into_iter().flatten().flatten().take(*room);
            let waited = waiting.len();
            waiting.extend(entries.map(|entry| path.join(entry.file_name())));
            *room -= waiting.len() - waited;
        }
        let stamp = Stamp::of(&stat);
        if let Some(step) = step_at(stamp.changed).filter(|_| path != top) {
            found.entry(step).or_default().push((path, stamp));
        }
    }
    found
}
