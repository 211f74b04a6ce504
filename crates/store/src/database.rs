//! The file: creating it, checking that it is ours and whole, bringing its format up to date, and transactions.

use std::cell::{Cell, RefCell};
use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{CachedStatement, Connection, MAIN_DB, OpenFlags, Params};

use crate::commit;
use crate::failure::{Failure, Result};
use crate::leases::Leases;

/// Script `n` turns format `n` into format `n + 1`; format 0 is an empty file. A released script never changes.
pub(crate) const MIGRATIONS: &[&str] = &[include_str!("formats/1.sql")];
/// "Dtnj", which tells a journal from other SQLite files.
const APPLICATION_ID: u32 = 0x4474_6e6a;
/// An append changes a few bytes on each of several pages, and the log takes each page whole. Smaller pages than
/// these would cost more in copying the log back, which goes page by page.
const PAGE_BYTES: u64 = 2048;

/// An open journal.
pub(crate) struct Database {
    connection: Connection,
    file: PathBuf,
    format: u32,
    commits: RefCell<commit::Kept>,
    pub(crate) leases: Leases,
}

impl Database {
    /// `None` if there is no such file.
    pub(crate) fn open(file: &Path) -> Result<Option<Self>> {
        Self::open_with(file, MIGRATIONS)
    }

    pub(crate) fn open_with(file: &Path, migrations: &[&str]) -> Result<Option<Self>> {
        let length = match fs::metadata(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            found => found?.len(),
        };
        // SQLite would take an empty file for a new database, and delete the log beside it.
        if length < 512 {
            return Err(cut_short());
        }
        let mut connection = connect(file)?;
        // Even reading it would leave read-only files beside it, which would still refuse writes once it was mended.
        if connection.is_readonly(MAIN_DB)? {
            return Err(Failure::Denied("it is read-only".into()));
        }
        connection.busy_handler(Some(wait_for_turn))?;
        connection.set_prepared_statement_cache_capacity(32);
        let format = migrations.len() as u32;
        let database =
            Self { connection, file: file.into(), format, commits: RefCell::default(), leases: Leases::beside(file)? };
        database.prepare(length, migrations).inspect_err(|_| database.leave_untouched())?;
        Ok(Some(database))
    }

    fn prepare(&self, length: u64, migrations: &[&str]) -> Result<()> {
        if self.header("PRAGMA application_id")? != APPLICATION_ID {
            return Err(Failure::Foreign);
        }
        let found = self.known_format()?;
        // SQLite notices missing pages, but fills a partial one with zeros.
        if !length.is_multiple_of(PAGE_BYTES) && !self.has_log() {
            return Err(cut_short());
        }
        // A backup may come back in another mode, and the `commit` module needs a log that stays open.
        let mode: String = self.connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
        if mode != "wal" {
            return Err(Failure::Other("it cannot keep a write-ahead log".into()));
        }
        // That module also relies on `FULL`, and leaves out the syncs that no one asked for.
        // `fullfsync` is for macOS, whose plain fsync leaves data in the drive's cache.
        self.script(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -512;
             PRAGMA wal_autocheckpoint = 2000; PRAGMA journal_size_limit = 8388608",
        )?;
        if found < self.format {
            // Another process may have done it while this one waited for its turn.
            self.write(true, || migrate(&self.connection, self.known_format()?, migrations))?;
        }
        Ok(())
    }

    fn header(&self, pragma: &str) -> Result<u32> {
        Ok(self.statement(pragma)?.query_row([], |row| row.get::<_, i32>(0))?.cast_unsigned())
    }

    fn known_format(&self) -> Result<u32> {
        let found = self.header("PRAGMA user_version")?;
        if found > self.format { Err(Failure::Newer(found)) } else { Ok(found) }
    }

    fn has_log(&self) -> bool {
        let mut log = self.file.clone().into_os_string();
        log.push("-wal");
        fs::metadata(log).is_ok_and(|log| log.len() > 0)
    }

    /// Keeps closing from moving the log into a file that this release must not change.
    fn leave_untouched(&self) {
        // It fails only for an option that SQLite does not know.
        let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, self.has_log());
    }

    pub(crate) fn statement(&self, sql: &str) -> Result<CachedStatement<'_>> {
        Ok(self.connection.prepare_cached(sql)?)
    }

    /// Runs a statement, and says how many rows it changed.
    pub(crate) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        Ok(self.statement(sql)?.execute(parameters)?)
    }

    pub(crate) fn script(&self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    pub(crate) fn last_row(&self) -> i64 {
        self.connection.last_insert_rowid()
    }

    /// Runs `work` on one snapshot. It waits for no writer.
    pub(crate) fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction("BEGIN", work, || self.execute("COMMIT", []))
    }

    /// Runs `work` while no other process can write. With `sync`, a commit that changes anything syncs the log,
    /// and with it every earlier commit.
    pub(crate) fn write<T>(&self, sync: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let commit = || self.execute("COMMIT", []);
        let gathered = || commit::gathering(&self.connection, &mut self.commits.borrow_mut(), sync, commit);
        self.transaction("BEGIN IMMEDIATE", work, gathered)
    }

    fn transaction<T>(
        &self,
        begin: &str,
        work: impl FnOnce() -> Result<T>,
        commit: impl FnOnce() -> Result<usize>,
    ) -> Result<T> {
        let attempt = || {
            self.execute(begin, [])?;
            // A newer release may have migrated the file since it was opened.
            self.known_format()?;
            let value = work()?;
            commit()?;
            Ok(value)
        };
        attempt().inspect_err(|failure| {
            // After some errors SQLite has rolled back already, and this fails.
            let _ = self.script("ROLLBACK");
            if matches!(failure, Failure::Damaged(_) | Failure::Unreadable(_) | Failure::Newer(_)) {
                self.leave_untouched();
            }
        })
    }
}

/// Makes an empty journal, unless another process is quicker. It is built under another name and then moved into
/// place, so no process ever sees half of one, and a file that is not whole is known to be damaged.
pub(crate) fn create(file: &Path) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    let new_folders = folder.ancestors().take_while(|folder| !folder.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    for parent in folder.ancestors().skip(1).take(new_folders) {
        File::open(parent)?.sync_all()?;
    }

    // Its mode is 0600, which SQLite passes on to the log and the shared memory.
    let draft = tempfile::Builder::new().prefix("journal.new-").tempfile_in(folder)?;
    let connection = connect(draft.path())?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF;
         PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;
         BEGIN; PRAGMA application_id = {APPLICATION_ID}"
    ))?;
    migrate(&connection, 0, MIGRATIONS)?;
    connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
    drop(connection);
    draft.as_file().sync_all()?;
    // It is closed first: closing it later would drop the locks of a thread that had opened it meanwhile.
    match draft.into_temp_path().persist_noclobber(file) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error.into()),
        _ => Ok(()),
    }
}

fn connect(file: &Path) -> Result<Connection> {
    Ok(Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?)
}

fn migrate(connection: &Connection, from: u32, migrations: &[&str]) -> Result<()> {
    for script in &migrations[from as usize..] {
        connection.execute_batch(script)?;
    }
    Ok(connection.pragma_update(None, "user_version", migrations.len() as u32)?)
}

fn cut_short() -> Failure {
    Failure::Damaged("it is cut short".into())
}

thread_local! {
    static MAY_WAIT: Cell<bool> = const { Cell::new(false) };
}

/// Lets this thread wait for another process's turn to end. On any other, that is [`Failure::Busy`] at once.
pub(crate) fn allow_waiting() {
    MAY_WAIT.set(true);
}

/// Waits for about a minute in all. SQLite's own handler soon sleeps 100 ms at a time, through a thousand commits.
fn wait_for_turn(tries: i32) -> bool {
    let waits = MAY_WAIT.get() && tries < 9_400;
    if waits {
        std::thread::sleep(Duration::from_micros(100 << tries.clamp(0, 6)));
    }
    waits
}
