//! What can go wrong, and how each case is put to the user.

use std::io;
use std::path::Path;

use detent_ports::{Error, JournalError};
use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, Clone)]
pub(crate) enum Failure {
    /// The store works, and says no.
    Refused(JournalError),
    Damaged(String),
    /// An event or summary that is not the JSON that this release knows.
    Unreadable(String),
    Foreign,
    Newer(u32),
    Full,
    Denied(String),
    Busy,
    Other(String),
}

impl Failure {
    pub(crate) fn explain(self, file: &Path) -> JournalError {
        const SET_ASIDE: &str = "it was left as it is: restore a backup, or move it away to start an empty journal";
        let (what, hint) = match self {
            Self::Refused(refusal) => return refusal,
            Self::Damaged(cause) => (format!("is damaged ({cause})"), SET_ASIDE),
            Self::Unreadable(cause) => (
                format!("has a record that is damaged or from a newer release ({cause})"),
                "it was left as it is: upgrade Detent, or restore a backup",
            ),
            Self::Foreign => ("is another program's database".into(), SET_ASIDE),
            Self::Newer(format) => (
                format!("has format {format}, from a newer release of Detent"),
                "it was left as it is: upgrade Detent, or set DETENT_HOME to another folder",
            ),
            Self::Full => ("cannot grow: the disk is full".into(), "free some space, then try again"),
            Self::Denied(cause) => (
                format!("cannot be opened for writing ({cause})"),
                "make it and its folder writable, or set DETENT_HOME to a folder that is",
            ),
            Self::Busy => (
                "has been kept busy by another process for a minute".into(),
                "end or continue the process that has it open, then try again",
            ),
            Self::Other(cause) => (
                format!("cannot be used ({cause})"),
                "check that its disk is local, works and has free space, then try again",
            ),
        };
        Error::new(format!("the journal {} {what}", file.display())).hint(hint).into()
    }
}

impl From<JournalError> for Failure {
    fn from(refusal: JournalError) -> Self {
        Self::Refused(refusal)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            // Without a code, it is a value of the wrong type or a missing row.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => Self::Damaged(error.to_string()),
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(_) if error.sqlite_extended_error_code() == Some(SQLITE_IOERR_SHMSIZE) => Self::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                Self::Denied(error.to_string())
            }
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(_) => Self::Other(error.to_string()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{
            AlreadyExists, NotADirectory, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull,
        };
        match error.kind() {
            StorageFull | QuotaExceeded => Self::Full,
            PermissionDenied | ReadOnlyFilesystem | NotADirectory | AlreadyExists => Self::Denied(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
