//! A run's `TMPDIR`. It keeps its path and its files across resumes.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use detent_ports::Error;
use rustix::process::geteuid;

use crate::environment::CACHE_FOLDER;

/// How long to wait for the supervisor of a killed process to finish clearing up.
const HANDOVER: Duration = Duration::from_secs(5);

/// Creates a folder, and those above it, for this user alone.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// The run's folder, inside one that is made sure to be this user's alone.
pub fn path(env: &BTreeMap<String, String>, run: &str) -> Result<PathBuf, Error> {
    let base = env.get("TMPDIR").map(Path::new).filter(|base| base.is_absolute()).unwrap_or("/tmp".as_ref());
    let user = geteuid().as_raw();
    let prepare = || {
        let parent = fs::canonicalize(base)?.join(format!("detent-{user}"));
        create_private(&parent)?;
        let found = fs::symlink_metadata(&parent)?;
        if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
            return Err(io::Error::other(format!("others control {}", parent.display())));
        }
        Ok(parent.join(run))
    };
    prepare().map_err(|error: io::Error| {
        Error::new(format!("cannot make a temporary folder in {}: {error}", base.display()))
            .hint("set `TMPDIR` to a folder that you can write")
    })
}

/// Creates the folder and locks it, once the run's previous supervisor has let go.
pub fn occupy(folder: &Path) -> io::Result<File> {
    await_vacancy(folder);
    create_private(folder)?;
    let lock = File::open(folder)?;
    // Some file systems have no locks.
    let _ = lock.try_lock();
    Ok(lock)
}

/// Waits for the supervisor of a killed process, which may still be ending its commands.
pub fn await_vacancy(folder: &Path) {
    let deadline = Instant::now() + HANDOVER;
    let is_occupied = |lock: File| matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
    while File::open(folder).is_ok_and(is_occupied) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Removes the caches, and the folder too unless a resumed run may want what is in it.
pub fn vacate(folder: &Path) {
    let _ = fs::remove_dir_all(folder.join(CACHE_FOLDER));
    let _ = fs::remove_dir(folder);
}
