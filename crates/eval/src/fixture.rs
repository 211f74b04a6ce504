//! The folder that a case starts from, and its copies.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use detent_ports::Error;
use walkdir::WalkDir;

const MOST_ENTRIES: usize = 200_000;
const MOST_BYTES: u64 = 4_000_000_000;

/// A folder that is known to be fit for copying. It is only ever read.
#[derive(Debug, Default)]
pub struct Fixture {
    /// With no link in its path.
    root: PathBuf,
    /// Each after its folder, from the root. The default fixture has none, and its copies are empty.
    entries: Vec<PathBuf>,
    hash: [u8; 32],
}

impl Fixture {
    /// Reads all of a folder, whose path has no link in it.
    pub fn survey(root: &Path) -> Result<Self, Error> {
        if root.join(".git").is_file() {
            let error = Error::new("it is a linked worktree or a submodule, whose copies would share one repository");
            return Err(error.hint("use a clone"));
        }
        let (mut entries, mut bytes, mut hasher) = (Vec::new(), 0, blake3::Hasher::new());
        for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
            let entry = entry.map_err(Error::new)?;
            let (path, found) = (entry.path(), entry.metadata().map_err(Error::new)?);
            bytes += found.len();
            if entries.len() == MOST_ENTRIES || bytes > MOST_BYTES {
                let most = format!("it has more than {MOST_ENTRIES} files or {} GB", MOST_BYTES / 1_000_000_000);
                return Err(Error::new(most).hint("leave build output out of it"));
            }
            let content = content_hash(path, &found).map_err(|fault| Error::new(fault).within(path.display()))?;
            let name = path.strip_prefix(root).expect("a walk stays under its root");
            hasher.update(name.as_os_str().as_bytes()).update(&[0]);
            hasher.update(&found.mode().to_le_bytes()).update(content.as_bytes());
            entries.push(name.into());
        }
        Ok(Self { root: root.into(), entries, hash: hasher.finalize().into() })
    }

    /// A hash of its names, modes, links and content.
    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    /// Fills an empty folder with the same files, links, modes and times of change.
    pub fn copy_into(&self, copy: &Path) -> Result<(), Error> {
        let blame = |name: &Path, fault| {
            Error::new(fault).within(format_args!("cannot copy {}", self.root.join(name).display()))
        };
        let mut folders = Vec::new();
        for name in &self.entries {
            let found = self.copy_entry(name, copy).map_err(|fault| blame(name, fault))?;
            folders.extend(found.is_dir().then(|| (name, found.permissions())));
        }
        // A folder may be read-only, so it gets its mode after all that is in it.
        let set_mode = |(name, mode): (&PathBuf, _)| {
            fs::set_permissions(copy.join(name), mode).map_err(|fault| blame(name, fault))
        };
        folders.into_iter().rev().try_for_each(set_mode)
    }

    fn copy_entry(&self, name: &Path, copy: &Path) -> io::Result<Metadata> {
        let (from, to) = (self.root.join(name), copy.join(name));
        let found = fs::symlink_metadata(&from)?;
        if found.is_dir() {
            fs::create_dir(to)?;
        } else if found.is_symlink() {
            // A link that names the fixture by its full path would lead back out of the copy.
            let target = fs::read_link(from)?;
            symlink(target.strip_prefix(&self.root).map_or_else(|_| target.clone(), |inner| copy.join(inner)), to)?;
        } else {
            fs::copy(from, &to)?;
            File::open(to)?.set_modified(found.modified()?)?;
        }
        Ok(found)
    }
}

fn content_hash(path: &Path, found: &Metadata) -> io::Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    if found.is_symlink() {
        hasher.update(fs::read_link(path)?.as_os_str().as_bytes());
    } else if found.is_file() {
        hasher.update_reader(File::open(path)?)?;
    } else if !found.is_dir() {
        return Err(io::Error::other("a pipe, socket or device cannot be copied"));
    }
    Ok(hasher.finalize())
}

/// Deletes a copy, read-only folders included. It follows no link, and a copy that is gone is no error.
pub fn remove_copy(copy: &Path) -> io::Result<()> {
    match fs::remove_dir_all(copy) {
        Err(fault) if fault.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(fault) if fault.kind() == io::ErrorKind::PermissionDenied => {
            let mut folders = vec![copy.to_owned()];
            while let Some(folder) = folders.pop() {
                if fs::symlink_metadata(&folder)?.is_dir() {
                    fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
                    folders.extend(fs::read_dir(folder)?.flatten().map(|entry| entry.path()));
                }
            }
            fs::remove_dir_all(copy)
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    fn scratch() -> (tempfile::TempDir, PathBuf, PathBuf) {
        let scratch = tempfile::tempdir().unwrap();
        let [root, copy] = ["root", "copy"].map(|name| scratch.path().canonicalize().unwrap().join(name));
        fs::create_dir_all(root.join("locked")).and_then(|()| fs::create_dir(&copy)).unwrap();
        fs::write(root.join("locked/run.sh"), "true").unwrap();
        (scratch, root, copy)
    }

    fn set_mode(path: PathBuf, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn a_copy_keeps_links_modes_and_times_and_goes_without_a_trace() {
        let ((_scratch, root, copy), old) = (scratch(), UNIX_EPOCH + Duration::from_secs(1000));
        File::open(root.join("locked/run.sh")).unwrap().set_modified(old).unwrap();
        set_mode(root.join("locked/run.sh"), 0o751);
        set_mode(root.join("locked"), 0o555);
        let links = [("dangling", "nowhere".into()), ("full", root.join("locked")), ("out", PathBuf::from("../root"))];
        links.iter().for_each(|(name, target)| symlink(target, root.join(name)).unwrap());
        let fixture = Fixture::survey(&root).unwrap();

        fixture.copy_into(&copy).unwrap();
        let found = ["locked", "locked/run.sh"].map(|name| fs::metadata(copy.join(name)).unwrap());
        assert_eq!(
            (found[0].mode() & 0o777, found[1].mode() & 0o777, found[1].modified().unwrap()),
            (0o555, 0o751, old)
        );
        let targets = links.map(|(name, _)| fs::read_link(copy.join(name)).unwrap());
        assert_eq!(targets, ["nowhere".into(), copy.join("locked"), "../root".into()]);

        remove_copy(&copy).and_then(|()| remove_copy(&copy)).unwrap();
        assert!(!copy.exists());
        assert_eq!(Fixture::survey(&root).unwrap().hash(), fixture.hash());
        remove_copy(&root).unwrap();
    }

    #[test]
    fn any_change_gives_another_hash() {
        let (_scratch, root, _) = scratch();
        let changes: [&dyn Fn(); 4] = [
            &|| (),
            &|| fs::write(root.join("locked/run.sh"), "false").unwrap(),
            &|| set_mode(root.join("locked/run.sh"), 0o711),
            &|| fs::rename(root.join("locked"), root.join("open")).unwrap(),
        ];
        let hash_after = |change: &&dyn Fn()| {
            change();
            *Fixture::survey(&root).unwrap().hash()
        };
        assert_eq!(changes.iter().map(hash_after).collect::<std::collections::HashSet<_>>().len(), 4);
    }

    #[test]
    fn what_cannot_be_copied_apart_is_refused() {
        let (_scratch, root, copy) = scratch();
        std::os::unix::net::UnixListener::bind(root.join("socket")).unwrap();
        assert!(Fixture::survey(&root).unwrap_err().message.ends_with("cannot be copied"));
        fs::write(copy.join(".git"), "gitdir: ../elsewhere").unwrap();
        assert!(Fixture::survey(&copy).unwrap_err().message.contains("linked worktree"));
    }
}
