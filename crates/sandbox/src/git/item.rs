//! One control of a repository: reading it, and putting it back.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use super::{CONTROLS, LARGEST_CONTROL};
use crate::place::{self, Place};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    File {
        content: Vec<u8>,
        mode: u32,
    },
    Link(OsString),
    Folder,
    /// Too large, unreadable or special. It is known only by when it last changed.
    Other(i64, i64),
}

/// The controls of one git folder and its hooks, by their paths in it.
pub type Items = BTreeMap<OsString, Item>;

/// Tells a file or folder from one that took its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity(u64, Option<SystemTime>);

impl Identity {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|found| Self(found.ino(), found.created().ok()))
    }
}

impl Item {
    pub fn at(path: &Path) -> Option<Self> {
        let found = rustix::fs::lstat(path).ok()?;
        let item = match place::kind(&found) {
            FileType::Directory => Some(Self::Folder),
            FileType::Symlink => path.read_link().ok().map(|target| Self::Link(target.into())),
            _ => {
                let content = place::open(path).and_then(|file| place::read(file, LARGEST_CONTROL));
                content.ok().map(|content| Self::File { content, mode: place::permissions(&found) })
            }
        };
        Some(item.unwrap_or(Self::Other(found.st_ctime as _, found.st_ctime_nsec as _)))
    }

    pub fn put(&self, path: &Path) -> io::Result<()> {
        let place = Place::made_for(path)?;
        match self {
            Self::File { content, mode } => place.put_file(content, Some(*mode)),
            Self::Link(target) => place.put_link(target),
            Self::Folder => place.make_folder(),
            Self::Other(..) => Err(io::Error::other("it was too large to keep")),
        }
    }
}

pub fn items_of(folder: &Path) -> Items {
    CONTROLS.into_iter().flat_map(|name| control(folder, name.as_ref())).collect()
}

/// What is at a path outside a git folder, as [`control`] gives it.
pub fn items_at(path: &Path) -> Items {
    path.parent().zip(path.file_name()).map(|(folder, name)| control(folder, name)).unwrap_or_default()
}

/// One control, with its contents if it is a folder.
pub fn control(folder: &Path, name: &OsStr) -> Items {
    let item = |name: OsString| Item::at(&folder.join(&name)).map(|item| (name, item));
    let mut items: Items = item(name.into()).into_iter().collect();
    if items.get(name) == Some(&Item::Folder) {
        let hooks = place::open(&folder.join(name)).and_then(place::names).unwrap_or_default();
        items.extend(hooks.into_iter().filter_map(|hook| item(Path::new(name).join(hook).into())));
    }
    items
}

/// Moves what is at `path` into `folder`, under a name that git does not read. It may be the user's, so it is kept.
pub fn set_aside(path: &Path, folder: &Path) -> io::Result<()> {
    let place = Place::of(path)?;
    let name = place.name.to_string_lossy();
    let aside = folder.join(format!("rejected-{:.100}-{:08x}", name.trim_start_matches('.'), fastrand::u32(..)));
    place.move_to(&Place::of(&aside)?)
}

/// Gives a folder back to its owner, since a command could protect its change by making the folder read-only.
pub fn unlock(folder: &Path) {
    if let Ok(found) = folder.symlink_metadata()
        && found.is_dir()
        && found.mode() & 0o700 != 0o700
    {
        let _ = Place::of(folder).and_then(|place| place.set_folder_mode(found.mode() & 0o7777 | 0o700));
    }
}
