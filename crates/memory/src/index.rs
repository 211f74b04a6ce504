//! The memory's file. It is opened for one operation at a time, so an idle memory holds nothing.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use detent_ports::Error;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

/// Script `n` turns format `n` into format `n + 1`. A released script never changes.
const MIGRATIONS: &[&str] = &[include_str!("formats/1.sql")];
/// "Dtnm", which tells a memory from other SQLite files.
const APPLICATION_ID: i32 = 0x4474_6e6d;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub(crate) enum Failure {
    /// The memory works, and the request is at fault.
    Refused(Error),
    Foreign,
    Newer,
    Sqlite(rusqlite::Error),
    Io(io::Error),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Failure {
    pub(crate) fn explain(self, file: &Path) -> Error {
        const REBUILD: &str = "move it away, then add the files again with `detent memory add`";
        const CHECK: &str = "check that its folder is writable and that its disk has space";
        let (what, hint) = match self {
            Self::Refused(error) => return error,
            Self::Foreign => ("is another program's database".into(), REBUILD),
            Self::Newer => ("is from a newer release of Detent".into(), "upgrade Detent"),
            Self::Sqlite(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    (format!("is damaged ({error})"), REBUILD)
                }
                Some(ErrorCode::DatabaseBusy) => ("is kept busy by another process".into(), "try again later"),
                _ => (format!("cannot be used ({error})"), CHECK),
            },
            Self::Io(error) => (format!("cannot be used ({error})"), CHECK),
        };
        Error::new(format!("the memory {} {what}", file.display())).hint(hint)
    }
}

/// Opens the file. One that does not exist is created if `create` says so, and otherwise stood in for by an
/// empty memory that is never saved.
pub(crate) fn open(file: &Path, create: bool) -> Result<Connection> {
    let exists = file.try_exists()?;
    if create && !exists {
        create_private(file)?;
    }
    let index = match create || exists {
        true => Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?,
        false => Connection::open_in_memory()?,
    };
    index.busy_timeout(Duration::from_secs(30))?;
    // Without spilling, a writer keeps readers out only while it commits.
    index.execute_batch("PRAGMA foreign_keys = ON; PRAGMA cache_spill = OFF")?;
    if !missing_scripts(&index)?.is_empty() {
        index.execute_batch("PRAGMA auto_vacuum = FULL")?;
        let migration = begin(&index)?;
        // Another process may have done it while this one waited.
        missing_scripts(&index)?.iter().try_for_each(|script| index.execute_batch(script))?;
        index.pragma_update(None, "application_id", APPLICATION_ID)?;
        index.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        migration.commit()?;
    }
    Ok(index)
}

/// Starts a transaction that will write.
pub(crate) fn begin(index: &Connection) -> Result<Transaction<'_>> {
    Ok(Transaction::new_unchecked(index, TransactionBehavior::Immediate)?)
}

fn missing_scripts(index: &Connection) -> Result<&'static [&'static str]> {
    let header = "SELECT * FROM pragma_application_id, pragma_user_version, (SELECT count(*) FROM sqlite_schema)";
    match index.query_row(header, [], |row| <(i32, i32, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(MIGRATIONS),
        (APPLICATION_ID, format, _) => MIGRATIONS.get(format as usize..).ok_or(Failure::Newer),
        _ => Err(Failure::Foreign),
    }
}

/// The file is closed before it gets its name: closing it afterwards would drop other threads' locks on it.
fn create_private(file: &Path) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let placed = tempfile::NamedTempFile::new_in(folder)?.into_temp_path().persist_noclobber(file);
    placed.or_else(|lost| if lost.error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(lost.error) })
}
