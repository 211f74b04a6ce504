//! What a checkpoint knows of one path. These types are the stored format: a change to them needs a new version.

use std::ffi::OsString;
use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{FileType, Stat};
use serde::{Deserialize, Serialize};

use super::{LARGEST_FILE, MOST_BYTES, MOST_ENTRIES};
use crate::place;

const SECOND: i64 = 1_000_000_000;

/// What `stat` says of a file. Times are in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified: i64,
    /// The kernel sets it on every change, and no program can set it back.
    pub changed: i64,
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn of(stat: &Stat) -> Self {
        let nanos = |seconds: i64, rest: i64| seconds.saturating_mul(SECOND).saturating_add(rest);
        Self {
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            modified: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    /// Whether any change after `now` is sure to give another stamp. File times move in ticks, or in whole seconds.
    pub fn is_settled(self, now: i64) -> bool {
        let tick = if self.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        now.saturating_sub(self.changed) > tick
    }
}

pub fn nanos(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

pub type Hash = [u8; 16];

pub fn hash(bytes: &[u8]) -> Hash {
    std::array::from_fn({
        let whole = blake3::hash(bytes);
        move |index| whole.as_bytes()[index]
    })
}

/// Where a file's content is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub pack: u64,
    pub offset: u64,
    pub length: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    /// A folder whose contents are watched.
    Folder {
        mode: u32,
    },
    /// It has no extent if it was looked at only to be compared.
    File {
        mode: u32,
        hash: Hash,
        extent: Option<Extent>,
    },
    Link(OsString),
    Unsaved(Reason),
}

/// Why undo leaves a path alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// It is no longer as the run left it.
    ChangedSince,
    /// Git ignores it.
    Ignored,
    /// It is too large to save.
    Oversized,
    /// It holds a secret.
    Secret,
    /// It could not be read.
    Unreadable,
    /// It is a pipe, socket or device.
    Special,
    /// It is a `.git`.
    Repository,
    /// The checkpoint had stored all that it may.
    NoRoom,
    /// The workspace has more entries than are watched.
    TooMany,
    /// It changed after the run was last known to be alive.
    AfterCrash,
    /// It changed between two calls while a background job ran.
    Background,
    /// It is the only copy of something that was not saved.
    Moved,
    /// It is a folder that holds other files now.
    NotEmpty,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChangedSince => f.write_str("changed since the run wrote it"),
            Self::Ignored => f.write_str("not saved: ignored by git"),
            Self::Oversized => write!(f, "not saved: oversized, above {} MB", LARGEST_FILE / 1_000_000),
            Self::Secret => f.write_str("not saved: it holds a secret"),
            Self::Unreadable => f.write_str("not saved: it could not be read"),
            Self::Special => f.write_str("not saved: not a regular file"),
            Self::Repository => f.write_str("not saved: git's own data"),
            Self::NoRoom => write!(f, "not saved: a checkpoint stores at most {} MB", MOST_BYTES / 1_000_000),
            Self::TooMany => write!(f, "not saved: at most {MOST_ENTRIES} files and folders are watched"),
            Self::AfterCrash => f.write_str("changed since the run was cut off"),
            Self::Background => f.write_str("changed between steps, by you or by a background job"),
            Self::Moved => f.write_str("the only copy of something that was not saved"),
            Self::NotEmpty => f.write_str("it holds other files now"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub state: State,
    pub stamp: Stamp,
    /// Whether an equal stamp proves an equal state.
    pub settled: bool,
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        matches!(self.state, State::Folder { .. })
    }

    pub fn unsaved(&self) -> Option<Reason> {
        if let State::Unsaved(reason) = self.state { Some(reason) } else { None }
    }

    /// Whether `stat` shows that the entry still holds. What is inside a folder is not its concern.
    pub fn is_current(&self, stat: &Stat) -> bool {
        match self.state {
            State::Folder { mode } => place::kind(stat) == FileType::Directory && place::permissions(stat) == mode,
            State::Unsaved(Reason::Repository) => self.stamp.inode == Stamp::of(stat).inode,
            _ => self.settled && self.stamp == Stamp::of(stat),
        }
    }
}

/// Whether two entries, or their absence, are the same to a user.
pub fn alike(one: Option<&Entry>, other: Option<&Entry>) -> bool {
    let Some((one, other)) = one.zip(other) else { return one.is_none() && other.is_none() };
    match (&one.state, &other.state) {
        (State::File { mode, hash, .. }, State::File { mode: other_mode, hash: other_hash, .. }) => {
            (mode, hash) == (other_mode, other_hash)
        }
        (State::Unsaved(Reason::Repository), _) | (_, State::Unsaved(Reason::Repository)) => {
            one.stamp.inode == other.stamp.inode
        }
        (State::Unsaved(Reason::Special), State::Unsaved(Reason::Special)) => true,
        (State::Unsaved(_), _) | (_, State::Unsaved(_)) => one.stamp == other.stamp,
        (one, other) => one == other,
    }
}

/// What became of one path in one step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub step: u32,
    /// Below the workspace.
    pub path: OsString,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// Why it must not be taken back, even if both sides are saved.
    pub doubt: Option<Reason>,
}
