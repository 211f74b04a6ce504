//! The workspace as the latest checkpoint saw it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use rustix::fs::{AtFlags, fstat, statat};

use super::entry::{Entry, Stamp};
use crate::place;

const ENTRIES_PER_THREAD: usize = 4000;
const MOST_THREADS: usize = 8;

/// A path below the workspace and its new entry, or `None` if it is gone.
pub type Update = (OsString, Option<Entry>);

#[derive(Debug, Default)]
pub struct Index {
    /// By the folder's path below the workspace.
    pub listings: HashMap<PathBuf, Listing>,
}

#[derive(Debug, Default)]
pub struct Listing {
    /// While the folder has this stamp, it has these names.
    pub stamp: Option<Stamp>,
    pub entries: BTreeMap<OsString, Entry>,
}

impl Index {
    pub fn len(&self) -> usize {
        self.listings.values().map(|listing| listing.entries.len()).sum()
    }

    pub fn entries(&self) -> impl Iterator<Item = (PathBuf, &Entry)> {
        let listings = self.listings.iter();
        listings.flat_map(|(folder, listing)| listing.entries.iter().map(|(name, entry)| (folder.join(name), entry)))
    }

    pub fn apply(&mut self, (path, entry): Update) {
        let path = PathBuf::from(path);
        if entry.as_ref().is_some_and(Entry::is_folder) {
            self.listings.entry(path.clone()).or_default();
        } else {
            self.listings.remove(&path);
        }
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return };
        match entry {
            Some(entry) => self.listings.entry(folder.into()).or_default().entries.insert(name.into(), entry),
            None => self.listings.get_mut(folder).and_then(|listing| listing.entries.remove(name)),
        };
    }

    /// The folders in which something may have changed. It costs one `stat` an entry, and reads no folder.
    pub fn stale_folders(&self, workspace: &Path) -> Vec<PathBuf> {
        let stale = |share: &[(&PathBuf, &Listing)]| -> Vec<PathBuf> {
            let stale = share.iter().filter(|(folder, listing)| !listing.is_current(&workspace.join(folder)));
            stale.map(|(folder, _)| (*folder).clone()).collect()
        };
        let listings: Vec<_> = self.listings.iter().collect();
        let wanted = self.len() / ENTRIES_PER_THREAD;
        if wanted < 2 {
            return stale(&listings);
        }
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(wanted).min(MOST_THREADS);
        thread::scope(|scope| {
            let shares = listings.chunks(listings.len().div_ceil(threads));
            let workers: Vec<_> = shares.map(|share| scope.spawn(move || stale(share))).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("comparing stamps does not panic")).collect()
        })
    }
}

impl Listing {
    fn is_current(&self, path: &Path) -> bool {
        let Some((stamp, folder)) = self.stamp.and_then(|stamp| Some((stamp, place::open(path).ok()?))) else {
            return false;
        };
        let holds = |(name, entry): (&OsString, &Entry)| {
            statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|stat| entry.is_current(&stat))
        };
        fstat(&folder).is_ok_and(|stat| Stamp::of(&stat) == stamp) && self.entries.iter().all(holds)
    }
}
