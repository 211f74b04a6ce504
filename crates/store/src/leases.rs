//! One writer per run: a lock on one byte of `journal.lock`.
//!
//! These are POSIX record locks. They belong to a process, so they die with it, no child inherits them, and one
//! descriptor carries any number. The price is that they never conflict within a process, and that closing any
//! descriptor of the file drops them all. So the whole process shares one table, and opens the file nowhere else.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use detent_core::RunId;

/// A folder's device and inode, which are the same by whatever path it is reached.
type FolderId = (u64, u64);

/// The lock files in which this process holds a lease.
static OPEN: Mutex<BTreeMap<FolderId, LockFile>> = Mutex::new(BTreeMap::new());

struct LockFile {
    file: File,
    held: HashSet<Slot>,
}

/// The offset of a run's byte: 62 bits of a hash of its name. The file itself stays empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Slot(pub(crate) i64);

impl Slot {
    pub(crate) fn of(run: &RunId) -> Self {
        let mut bytes = [0; 8];
        blake3::Hasher::new().update(run.as_str().as_bytes()).finalize_xof().fill(&mut bytes);
        Self((u64::from_le_bytes(bytes) >> 2).cast_signed())
    }
}

/// The leases of one journal.
pub(crate) struct Leases {
    path: Box<Path>,
    folder: FolderId,
}

impl Leases {
    pub(crate) fn beside(journal: &Path) -> io::Result<Self> {
        let folder = fs::metadata(journal.with_file_name("."))?;
        Ok(Self { path: journal.with_extension("lock").into(), folder: (folder.dev(), folder.ino()) })
    }

    /// `None` if the slot has a writer, in this process or another.
    pub(crate) fn take(&self, slot: Slot) -> io::Result<Option<Arc<Lease>>> {
        let mut open = table();
        let locks = match open.entry(self.folder) {
            Entry::Occupied(locks) => locks.into_mut(),
            Entry::Vacant(place) => {
                let file =
                    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(&self.path)?;
                place.insert(LockFile { file, held: HashSet::new() })
            }
        };
        if locks.held.contains(&slot) {
            return Ok(None);
        }
        let Err(error) = control(&locks.file, libc::F_SETLK, libc::F_WRLCK as _, slot) else {
            locks.held.insert(slot);
            return Ok(Some(Arc::new(Lease { folder: self.folder, slot })));
        };
        if locks.held.is_empty() {
            open.remove(&self.folder);
        }
        if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) { Ok(None) } else { Err(error) }
    }

    /// Whether the slot has a writer. It takes no lock, so it never gets in the way of one.
    pub(crate) fn is_taken(&self, slot: Slot) -> io::Result<bool> {
        let elsewhere = |file: &File| {
            control(file, libc::F_GETLK, libc::F_WRLCK as _, slot).map(|found| found != libc::F_UNLCK as libc::c_short)
        };
        // The table stays locked until the file is closed again.
        let open = table();
        match open.get(&self.folder) {
            Some(locks) => Ok(locks.held.contains(&slot) || elsewhere(&locks.file)?),
            None => match File::open(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
                file => elsewhere(&file?),
            },
        }
    }
}

/// The right to write one run, until it is dropped.
pub(crate) struct Lease {
    folder: FolderId,
    pub(crate) slot: Slot,
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Entry::Occupied(mut locks) = table().entry(self.folder) {
            // Should this fail, the lock still ends with the process.
            let _ = control(&locks.get().file, libc::F_SETLK, libc::F_UNLCK as _, self.slot);
            locks.get_mut().held.remove(&self.slot);
            if locks.get().held.is_empty() {
                locks.remove();
            }
        }
    }
}

fn table() -> MutexGuard<'static, BTreeMap<FolderId, LockFile>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets or tests the lock on one byte, without waiting. A test returns the kind of lock that it found.
fn control(file: &File, command: libc::c_int, kind: libc::c_short, slot: Slot) -> io::Result<libc::c_short> {
    // SAFETY: `flock` is plain integers, whose order and number differ between systems.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence, lock.l_start, lock.l_len) = (kind, libc::SEEK_SET as _, slot.0, 1);
    // SAFETY: the descriptor is open, and both commands take a pointer to a `flock`, which outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type),
    }
}
