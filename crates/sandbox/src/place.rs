//! File operations that follow no link, so a command cannot redirect them between a check and its use.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self as sys, AtFlags, FileType, Gid, Mode, OFlags, Stat, Uid};
use rustix::io::Errno;

const LONGEST_PATH: usize = 4096;
const MOST_LINKS: u32 = 40;

/// Opening never waits on a pipe and never takes a terminal.
const READING: OFlags =
    OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

#[cfg(target_os = "linux")]
const PASSING: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
#[cfg(not(target_os = "linux"))]
const PASSING: OFlags = READING.union(OFlags::DIRECTORY);

/// Where a path leads once every link is followed, even if its last parts do not exist yet.
pub fn locate(path: &Path) -> io::Result<PathBuf> {
    fn follow(path: &Path, links_left: &mut u32) -> io::Result<PathBuf> {
        let mut missing = Vec::new();
        let mut existing = path;
        let mut real = loop {
            match (fs::canonicalize(existing), existing.parent(), existing.file_name()) {
                (Err(error), Some(parent), Some(name)) if error.kind() == io::ErrorKind::NotFound => {
                    missing.push(name);
                    existing = parent;
                }
                (found, ..) => break found?,
            }
        };
        while let Some(name) = missing.pop() {
            if let Ok(target) = fs::read_link(real.join(name)) {
                *links_left = links_left.checked_sub(1).ok_or(Errno::LOOP)?;
                real = follow(&real.join(target), links_left)?;
            } else {
                real.push(name);
            }
        }
        Ok(real)
    }
    if path.as_os_str().len() > LONGEST_PATH {
        return Err(Errno::NAMETOOLONG.into());
    }
    follow(path, &mut { MOST_LINKS })
}

/// Where a path leads if it exists. Asking that first spares an absent one the dearer look-up.
pub fn real(path: PathBuf) -> PathBuf {
    if path.exists() { fs::canonicalize(&path).unwrap_or(path) } else { path }
}

/// Opens an absolute path that has no link in it, for reading.
pub fn open(path: &Path) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    match sys::openat2(sys::CWD, path, READING, Mode::empty(), sys::ResolveFlags::NO_SYMLINKS) {
        // An old kernel, or a container that filters the call.
        Err(Errno::NOSYS | Errno::PERM) => {}
        opened => return Ok(opened?.into()),
    }
    match path.parent() {
        Some(_) => Place::of(path)?.open(),
        None => File::open(path),
    }
}

/// The content of a regular file of at most `limit` bytes.
pub fn read(file: File, limit: u64) -> io::Result<Vec<u8>> {
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut content = Vec::with_capacity(found.len().min(limit) as usize + 1);
    if found.len() > limit || file.take(limit + 1).read_to_end(&mut content)? as u64 > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(content)
}

/// The names in an open folder.
pub fn names(folder: impl AsFd) -> io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in sys::Dir::read_from(folder)? {
        let name = entry?.file_name().to_bytes().to_vec();
        if name != b"." && name != b".." {
            names.push(OsString::from_vec(name));
        }
    }
    Ok(names)
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// The permission bits, without set-user-id and set-group-id.
#[allow(clippy::useless_conversion, reason = "the field is narrower on macOS")]
pub fn permissions(stat: &Stat) -> u32 {
    u32::from(stat.st_mode) & 0o1777
}

/// A name in a folder that is held open.
pub struct Place<'a, Folder = OwnedFd> {
    pub folder: Folder,
    pub name: &'a OsStr,
}

impl<'a> Place<'a> {
    /// The place of an absolute path with no link above its last part.
    pub fn of(path: &'a Path) -> io::Result<Self> {
        Self::reach(path, false)
    }

    /// The same, creating the folders on the way.
    pub fn made_for(path: &'a Path) -> io::Result<Self> {
        Self::reach(path, true)
    }

    fn reach(path: &'a Path, create: bool) -> io::Result<Self> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
        let mut folder = sys::open("/", PASSING, Mode::empty())?;
        for part in parent.iter().skip(1) {
            let enter = || sys::openat(&folder, part, PASSING, Mode::empty());
            folder = match enter() {
                Err(Errno::NOENT) if create => match sys::mkdirat(&folder, part, Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => enter()?,
                    Err(error) => return Err(error.into()),
                },
                entered => entered?,
            };
        }
        Ok(Self { folder, name })
    }
}

impl<Folder: AsFd> Place<'_, Folder> {
    /// What is there, if anything.
    pub fn stat(&self) -> io::Result<Option<Stat>> {
        match sys::statat(&self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    pub fn open(&self) -> io::Result<File> {
        Ok(sys::openat(&self.folder, self.name, READING, Mode::empty())?.into())
    }

    pub fn link_target(&self) -> io::Result<OsString> {
        Ok(OsString::from_vec(sys::readlinkat(&self.folder, self.name, Vec::new())?.into_bytes()))
    }

    /// Puts a file there in one move. Without a `mode` it gets that of the file it replaces, or the usual one.
    pub fn put_file(&self, content: &[u8], mode: Option<u32>) -> io::Result<()> {
        let old = self.stat()?.filter(|old| kind(old) == FileType::RegularFile);
        let mode = mode.or(old.as_ref().map(permissions));
        self.put(|temporary| {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let first_mode = Mode::from_raw_mode(if mode.is_some() { 0o600 } else { 0o666 });
            let mut file = File::from(sys::openat(&self.folder, temporary, flags, first_mode)?);
            file.write_all(content)?;
            if let Some(old) = old {
                // Only root can give a file away; anyone else ends up owning what they rewrite, as with any editor.
                let _ = sys::fchown(&file, Some(Uid::from_raw(old.st_uid)), Some(Gid::from_raw(old.st_gid)));
                // A power cut must not leave an empty file in place of the old one.
                file.sync_data()?;
            }
            mode.map_or(Ok(()), |mode| Ok(sys::fchmod(&file, Mode::from_raw_mode(mode as _))?))
        })
    }

    /// Puts a symbolic link there in one move.
    pub fn put_link(&self, target: &OsStr) -> io::Result<()> {
        self.put(|temporary| Ok(sys::symlinkat(target, &self.folder, temporary)?))
    }

    fn put(&self, create: impl FnOnce(&str) -> io::Result<()>) -> io::Result<()> {
        let temporary = format!(".detent-{:016x}.tmp", fastrand::u64(..));
        let rename = |()| Ok(sys::renameat(&self.folder, &temporary, &self.folder, self.name)?);
        create(&temporary).and_then(rename).inspect_err(|_| {
            let _ = sys::unlinkat(&self.folder, &temporary, AtFlags::empty());
        })
    }

    pub fn make_folder(&self) -> io::Result<()> {
        Ok(sys::mkdirat(&self.folder, self.name, Mode::from_raw_mode(0o777))?)
    }

    /// Removes a file, a link or an empty folder.
    pub fn remove(&self) -> io::Result<()> {
        let is_folder = self.stat()?.is_some_and(|found| kind(&found) == FileType::Directory);
        Ok(sys::unlinkat(&self.folder, self.name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })?)
    }

    pub fn move_to(&self, other: &Place<'_, impl AsFd>) -> io::Result<()> {
        Ok(sys::renameat(&self.folder, self.name, &other.folder, other.name)?)
    }

    /// Sets the mode of a folder, even of one that its owner cannot open.
    pub fn set_folder_mode(&self, mode: u32) -> io::Result<()> {
        let folder = sys::openat(&self.folder, self.name, PASSING, Mode::empty())?;
        let mode = Mode::from_raw_mode(mode as _);
        if cfg!(target_os = "linux") {
            Ok(sys::chmod(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&folder)), mode)?)
        } else {
            Ok(sys::fchmod(folder, mode)?)
        }
    }
}
