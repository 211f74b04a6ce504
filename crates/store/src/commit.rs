//! A commit that reaches the log in one write, and waits for the disk only if asked to.
//!
//! SQLite makes two system calls for each page that it logs, and they cost more than all the rest of an append. So
//! for the length of one `COMMIT` the log's file has methods that gather what is written. The connection runs with
//! `synchronous = FULL`, under which SQLite syncs a commit's pages before it lets anyone see them. That is where they
//! are written out, and where a failure still fails the commit.

use std::ffi::{c_int, c_void};

use rusqlite::Connection;
use rusqlite::ffi::{self, SQLITE_OK, sqlite3_file, sqlite3_io_methods};

/// SQLite's own file takes less than 128 KiB at once.
const MOST_GATHERED: usize = 100 << 10;

/// The file's methods point at this, which is how they find it.
#[repr(C)]
struct Gatherer<'a> {
    methods: sqlite3_io_methods,
    real: &'a sqlite3_io_methods,
    bytes: &'a mut Vec<u8>,
    /// Where in the file they go.
    offset: i64,
    durable: bool,
}

/// Runs `commit`, which must be a `COMMIT` of this connection. `buffer` is kept to spare an allocation.
pub(crate) fn gathering<T>(
    connection: &Connection,
    buffer: &mut Vec<u8>,
    durable: bool,
    commit: impl FnOnce() -> T,
) -> T {
    let mut log: *mut sqlite3_file = std::ptr::null_mut();
    // SAFETY: this control stores a pointer to the log's file, which stays open while a transaction does.
    let real = unsafe {
        let place = (&raw mut log).cast();
        ffi::sqlite3_file_control(connection.handle(), std::ptr::null(), ffi::SQLITE_FCNTL_JOURNAL_POINTER, place);
        log.as_ref().and_then(|log| log.pMethods.as_ref())
    };
    let Some(real) = real else { return commit() };
    buffer.clear();
    let methods = sqlite3_io_methods { xRead: Some(read), xWrite: Some(write), xSync: Some(sync), ..*real };
    let mut gatherer = Gatherer { methods, real, bytes: buffer, offset: 0, durable };

    struct Restore<'a>(*mut sqlite3_file, &'a sqlite3_io_methods);
    impl Drop for Restore<'_> {
        fn drop(&mut self) {
            // SAFETY: a commit does not close the log.
            unsafe { (*self.0).pMethods = self.1 };
        }
    }
    let _restore = Restore(log, real);
    // SAFETY: only this thread uses the connection, and the real methods are back before the gatherer is gone.
    unsafe { (*log).pMethods = (&raw mut gatherer).cast() };
    commit()
}

impl Gatherer<'_> {
    /// # Safety
    /// SQLite is calling one of the methods below on `file`.
    unsafe fn of<'a>(file: *mut sqlite3_file) -> &'a mut Self {
        // SAFETY: the methods are the first field of a gatherer, and SQLite makes one call at a time.
        unsafe { &mut *(*file).pMethods.cast_mut().cast() }
    }

    /// Where the write would lengthen the file, adds zeros, which are no valid pages. The next commits then
    /// overwrite, which costs less, and their syncs have no new length to store.
    fn make_room(&mut self, file: *mut sqlite3_file) {
        let mut length = 0;
        // SAFETY: the method is the file's own, and `length` is live.
        let status = unsafe { self.real.xFileSize.expect("every file has it")(file, &raw mut length) };
        if status == SQLITE_OK && length < self.offset + self.bytes.len() as i64 {
            self.bytes.resize(MOST_GATHERED, 0);
        }
    }

    /// Writes what is gathered, and goes on with `then` unless that fails.
    fn flush(&mut self, file: *mut sqlite3_file, then: impl FnOnce(&mut Self) -> c_int) -> c_int {
        let (write, length) = (self.real.xWrite.expect("every file has it"), self.bytes.len() as c_int);
        // SAFETY: the method is the file's own, and the bytes are live.
        let status = if length == 0 {
            SQLITE_OK
        } else {
            unsafe { write(file, self.bytes.as_ptr().cast(), length, self.offset) }
        };
        self.bytes.clear();
        if status == SQLITE_OK { then(self) } else { status }
    }
}

unsafe extern "C" fn write(file: *mut sqlite3_file, data: *const c_void, length: c_int, offset: i64) -> c_int {
    // SAFETY: SQLite passes its file, and `length` bytes.
    let (gatherer, data) = unsafe { (Gatherer::of(file), std::slice::from_raw_parts(data.cast(), length as usize)) };
    let follows = offset == gatherer.offset + gatherer.bytes.len() as i64;
    let mut status = SQLITE_OK;
    if gatherer.bytes.is_empty() || !follows || gatherer.bytes.len() + data.len() > MOST_GATHERED {
        status = gatherer.flush(file, |_| SQLITE_OK);
        gatherer.offset = offset;
    }
    if status == SQLITE_OK {
        gatherer.bytes.extend_from_slice(data);
    }
    status
}

unsafe extern "C" fn read(file: *mut sqlite3_file, data: *mut c_void, length: c_int, offset: i64) -> c_int {
    // SAFETY: the call is passed on as SQLite made it.
    unsafe {
        Gatherer::of(file).flush(file, |this| this.real.xRead.expect("every file has it")(file, data, length, offset))
    }
}

unsafe extern "C" fn sync(file: *mut sqlite3_file, flags: c_int) -> c_int {
    // SAFETY: SQLite passes its file.
    let gatherer = unsafe { Gatherer::of(file) };
    // The file's integrity rests on the other syncs: of the log's header, at its start, and before a checkpoint.
    let is_commit = !gatherer.bytes.is_empty() && gatherer.offset > 0;
    if is_commit {
        gatherer.make_room(file);
    }
    gatherer.flush(file, |this| match is_commit && !this.durable {
        true => SQLITE_OK,
        // SAFETY: the call is passed on as SQLite made it.
        false => unsafe { this.real.xSync.expect("every file has it")(file, flags) },
    })
}
