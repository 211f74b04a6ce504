//! Brings an index up to date with the disk, and says what differed.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Access, AtFlags, FileType, Stat, accessat, fstat};

use super::LARGEST_FILE;
use super::entry::{self, Change, Entry, Reason, Stamp, State, alike};
use super::ignores::Ignores;
use super::index::{Index, Listing, Update};
use super::log::Survey;
use crate::place::{self, Place};

/// An ignored folder with more entries than this is watched only as a whole.
const SMALL_FOLDER: usize = 100;

/// Decides what becomes of a file's content, given with its mode.
pub type Keep<'a> = dyn FnMut(&[u8], u32) -> io::Result<State> + 'a;

#[derive(Default)]
pub struct Findings {
    pub updates: Vec<Update>,
    /// Their step is not filled in.
    pub changes: Vec<Change>,
    /// Each `.git` that was come across, with whether it is new.
    pub repositories: Vec<(PathBuf, bool)>,
}

pub fn scan(index: &mut Index, survey: &Survey, keep: &mut Keep<'_>) -> io::Result<Findings> {
    let workspace = Path::new(&survey.workspace);
    index.listings.entry(PathBuf::new()).or_default();
    let mut scan = Scan {
        workspace,
        hidden: &survey.hidden,
        ignores: Ignores::new(workspace, survey.global_ignores.as_deref().map(Path::new)),
        now: entry::nanos(SystemTime::now()),
        room: survey.most_entries.saturating_sub(index.len()),
        waiting: VecDeque::new(),
        found: Findings::default(),
        keep,
    };
    scan.read_folders(index, index.stale_folders(workspace))?;
    // Other rules can make unchanged files worth saving.
    let is_rules = |change: &&Change| change.before.is_some() && Path::new(&change.path).ends_with(".gitignore");
    let ruled: Vec<&Path> =
        scan.found.changes.iter().filter(is_rules).flat_map(|c| Path::new(&c.path).parent()).collect();
    let affected =
        index.listings.keys().filter(|folder| ruled.iter().any(|top| folder.starts_with(top))).cloned().collect();
    scan.read_folders(index, affected)?;
    mark_moves(&mut scan.found.changes);
    Ok(scan.found)
}

/// What a file or link is now. A file is read, and handed to `keep`.
pub fn look(place: &Place<'_, impl AsFd>, stat: &Stat, keep: &mut Keep<'_>) -> io::Result<State> {
    let unreadable = State::Unsaved(Reason::Unreadable);
    Ok(match place::kind(stat) {
        FileType::Directory => State::Folder { mode: place::permissions(stat) },
        FileType::Symlink => place.link_target().map_or(unreadable, State::Link),
        FileType::RegularFile => match place.open().and_then(|file| place::read(file, LARGEST_FILE)) {
            Ok(content) => keep(&content, place::permissions(stat))?,
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => State::Unsaved(Reason::Oversized),
            Err(_) => unreadable,
        },
        _ => State::Unsaved(Reason::Special),
    })
}

/// A [`Keep`] that stores nothing.
pub fn compare_only(content: &[u8], mode: u32) -> io::Result<State> {
    Ok(State::File { mode, hash: entry::hash(content), extent: None })
}

struct Scan<'a, 'k> {
    workspace: &'a Path,
    hidden: &'a BTreeSet<OsString>,
    ignores: Ignores<'a>,
    now: i64,
    /// How many more entries may be watched.
    room: usize,
    /// Folders to read, each with whether its contents were out of sight so far, and so are not new.
    waiting: VecDeque<(PathBuf, bool)>,
    found: Findings,
    keep: &'a mut Keep<'k>,
}

impl Scan<'_, '_> {
    /// Breadth first, so that a limit cuts off what lies deepest.
    fn read_folders(&mut self, index: &mut Index, mut folders: Vec<PathBuf>) -> io::Result<()> {
        folders.sort_unstable();
        self.waiting.extend(folders.into_iter().map(|folder| (folder, false)));
        while let Some((folder, was_unseen)) = self.waiting.pop_front() {
            // Without a listing it has gone with its parent.
            let Some(mut listing) = index.listings.remove(&folder) else { continue };
            self.read_folder(index, &folder, &mut listing, was_unseen)?;
            index.listings.insert(folder, listing);
        }
        Ok(())
    }

    fn read_folder(
        &mut self,
        index: &mut Index,
        folder: &Path,
        listing: &mut Listing,
        was_unseen: bool,
    ) -> io::Result<()> {
        let absolute: PathBuf = self.workspace.join(folder).components().collect();
        let read = |open: File| Ok((Stamp::of(&fstat(&open)?), place::names(&open)?, open));
        let (stamp, names, open) = match place::open(&absolute).and_then(read) {
            Ok(read) => read,
            Err(error) if absolute == self.workspace => return Err(error),
            // It changed during this scan, and its parent will show that in the next.
            Err(_) => return Ok(()),
        };
        listing.stamp = stamp.is_settled(self.now).then_some(stamp);

        for name in names.into_iter().chain(listing.entries.keys().cloned()).collect::<BTreeSet<_>>() {
            let (path, place) = (folder.join(&name), Place { folder: &open, name: &name });
            let Ok(stat) = place.stat() else { continue };
            let is_hidden = self.hidden.contains(path.as_os_str());
            let old = listing.entries.remove(&name);
            let new = match stat.filter(|_| !is_hidden) {
                Some(stat) => Some(self.visit(&place, &absolute, &stat, old.as_ref())?),
                None => None,
            };
            if name == ".git" && new.is_some() {
                self.found.repositories.push((absolute.join(&name), old.is_none() && !was_unseen));
            }
            match (old.as_ref().is_some_and(Entry::is_folder), new.as_ref().is_some_and(Entry::is_folder)) {
                (false, true) => {
                    index.listings.insert(path.clone(), Listing::default());
                    let was_closed = old.as_ref().and_then(Entry::unsaved).is_some();
                    self.waiting.push_back((path.clone(), was_unseen || was_closed));
                }
                (true, false) => {
                    let still_there = stat.is_some_and(|stat| place::kind(&stat) == FileType::Directory);
                    self.drop_folder(index, &path, still_there);
                }
                _ => {}
            }
            self.report(path, old, new.as_ref(), was_unseen || is_hidden);
            listing.entries.extend(new.map(|entry| (name, entry)));
        }
        Ok(())
    }

    fn visit(
        &mut self,
        place: &Place<'_, &File>,
        folder: &Path,
        stat: &Stat,
        old: Option<&Entry>,
    ) -> io::Result<Entry> {
        let was_ignored = old.and_then(Entry::unsaved) == Some(Reason::Ignored);
        let current = old.filter(|old| old.is_current(stat));
        if let Some(current) = current.filter(|_| !was_ignored) {
            return Ok(current.clone());
        }
        let path = folder.join(place.name);
        let is_ignored = self.ignores.of(folder).ignore(&path, place::kind(stat) == FileType::Directory);
        let state = if place.name == ".git" {
            State::Unsaved(Reason::Repository)
        } else if place::kind(stat) == FileType::Directory {
            let is_watched = old.is_some_and(Entry::is_folder);
            let stays_closed = is_ignored && !is_watched && (was_ignored || !is_small(&path));
            let refusal = if stays_closed { Some(Reason::Ignored) } else { self.admit(place, is_watched) };
            refusal.map_or(State::Folder { mode: place::permissions(stat) }, State::Unsaved)
        } else if is_ignored {
            State::Unsaved(Reason::Ignored)
        } else {
            look(place, stat, self.keep)?
        };
        let stamp = Stamp::of(stat);
        Ok(Entry { state, stamp, settled: stamp.is_settled(self.now) })
    }

    /// Makes room for a folder's entries, or says why they cannot be watched.
    fn admit(&mut self, place: &Place<'_, &File>, has_room: bool) -> Option<Reason> {
        let can_enter = accessat(place.folder, place.name, Access::EXEC_OK, AtFlags::empty()).is_ok();
        let Some(names) = place.open().and_then(place::names).ok().filter(|_| can_enter) else {
            return Some(Reason::Unreadable);
        };
        match self.room.checked_sub(if has_room { 0 } else { names.len() }) {
            Some(left) => self.room = left,
            None => return Some(Reason::TooMany),
        }
        None
    }

    fn drop_folder(&mut self, index: &mut Index, folder: &Path, quietly: bool) {
        for (name, old) in index.listings.remove(folder).unwrap_or_default().entries {
            let path = folder.join(name);
            if old.is_folder() {
                self.drop_folder(index, &path, quietly);
            }
            self.report(path, Some(old), None, quietly);
        }
    }

    fn report(&mut self, path: PathBuf, before: Option<Entry>, after: Option<&Entry>, quietly: bool) {
        if before.as_ref() == after {
            return;
        }
        let path = path.into_os_string();
        if !quietly && !alike(before.as_ref(), after) {
            self.found.changes.push(Change { step: 0, path: path.clone(), before, after: after.cloned(), doubt: None });
        }
        self.found.updates.push((path, after.cloned()));
    }
}

fn is_small(folder: &Path) -> bool {
    let mut waiting = vec![folder.to_owned()];
    let mut count = 0;
    while let Some(folder) = waiting.pop().filter(|_| count <= SMALL_FOLDER) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(SMALL_FOLDER + 1) {
            count += 1;
            waiting.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then(|| entry.path()));
        }
    }
    count <= SMALL_FOLDER
}

/// After `mv ignored.db kept.db` the second looks new, and undoing that would delete the only copy.
fn mark_moves(changes: &mut [Change]) {
    // Inode numbers are reused at once, but a move also keeps the time of a file.
    let mark = |entry: &Entry| (entry.stamp.inode, entry.stamp.modified);
    let olds = changes.iter().flat_map(|change| &change.before);
    let lost: HashSet<_> = olds.filter(|old| old.unsaved().is_some()).map(mark).collect();
    let has_moved = |change: &&Change| change.after.as_ref().is_some_and(|new| lost.contains(&mark(new)));
    let moved: HashSet<PathBuf> = changes.iter().filter(has_moved).map(|change| (&change.path).into()).collect();
    if moved.is_empty() {
        return;
    }
    for change in changes.iter_mut().filter(|change| change.after.as_ref().is_some_and(|new| new.unsaved().is_none())) {
        if Path::new(&change.path).ancestors().any(|path| moved.contains(path)) {
            change.doubt = Some(Reason::Moved);
        }
    }
}
