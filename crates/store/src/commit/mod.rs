//! A commit that reaches the log in one write, and waits for the disk only if asked to.
//!
//! SQLite makes two system calls for each page that it logs, and they cost more than all the rest of an append. So
//! for the length of one `COMMIT` the log's file has methods that gather what is written. The connection runs with
//! `synchronous = FULL`, under which SQLite syncs a commit's pages before it lets anyone see them. That is where they
//! are written out, and where a failure still fails the commit. A write that a crash cuts off fails
//! the log's checksums.

mod gathered;

use std::ffi::{c_int, c_void};

use rusqlite::Connection;
use rusqlite::ffi::{self, SQLITE_OK, sqlite3_file, sqlite3_io_methods};

use self::gathered::Gathered;

const EVERY_FILE: &str = "every file has this method";
const ROOM_BYTES: usize = 120 << 10;

/// What a connection keeps from one commit to the next, only to spare work.
#[derive(Default)]
pub(crate) struct Kept {
    gathered: Gathered,
    known_length: usize,
}

/// The file's methods point at this, which is how they find it.
#[repr(C)]
struct Shim<'a> {
    methods: sqlite3_io_methods,
    real: &'a sqlite3_io_methods,
    kept: &'a mut Kept,
    durable: bool,
}

/// Gives the file its own methods back.
struct Restore<'a>(*mut sqlite3_file, &'a sqlite3_io_methods);

impl Drop for Restore<'_> {
    fn drop(&mut self) {
        // SAFETY: a commit does not close the log.
        unsafe { (*self.0).pMethods = self.1 };
    }
}

/// Runs `commit`, which must be a `COMMIT` of this connection, in WAL mode.
pub(crate) fn gathering<T>(connection: &Connection, kept: &mut Kept, durable: bool, commit: impl FnOnce() -> T) -> T {
    let mut log: *mut sqlite3_file = std::ptr::null_mut();
    // SAFETY: this control stores a pointer to the log's file, which stays open while a transaction does.
    let real = unsafe {
        let place = (&raw mut log).cast();
        ffi::sqlite3_file_control(connection.handle(), std::ptr::null(), ffi::SQLITE_FCNTL_JOURNAL_POINTER, place);
        log.as_ref().and_then(|log| log.pMethods.as_ref())
    };
    let Some(real) = real else { return commit() };
    kept.gathered.clear();
    let methods = sqlite3_io_methods { xRead: Some(read), xWrite: Some(write), xSync: Some(sync), ..*real };
    let mut shim = Shim { methods, real, kept, durable };
    let _restore = Restore(log, real);
    // SAFETY: only this thread uses the connection, and the real methods are back before the shim is gone.
    unsafe { (*log).pMethods = (&raw mut shim).cast() };
    commit()
}

impl Shim<'_> {
    /// # Safety
    /// SQLite is calling one of the methods below on `file`.
    unsafe fn of<'a>(file: *mut sqlite3_file) -> &'a mut Self {
        // SAFETY: the methods are the first field of a shim, and SQLite makes one call at a time.
        unsafe { &mut *(*file).pMethods.cast_mut().cast() }
    }

    fn flush(&mut self, file: *mut sqlite3_file) -> Result<(), c_int> {
        let write = self.real.xWrite.expect(EVERY_FILE);
        self.kept.gathered.drain(|offset, bytes| {
            // SAFETY: the method is the file's own, and the bytes are live.
            let status = unsafe { write(file, bytes.as_ptr().cast(), bytes.len() as c_int, offset as i64) };
            if status == SQLITE_OK { Ok(()) } else { Err(status) }
        })
    }

    /// Where a commit has lengthened the file, adds zeros after it, which are no valid pages. The next commits then
    /// overwrite, so their syncs have no blocks to allot and no new length to store. If this fails, they cost more.
    fn make_room(&mut self, file: *mut sqlite3_file, end: usize) {
        // Asking for the length has a price too: the kernel then stores a new time at the next write.
        if end <= self.kept.known_length {
            return;
        }
        let (write, mut length) = (self.real.xWrite.expect(EVERY_FILE), 0);
        // SAFETY: the methods are the file's own, and the pointers are to live values.
        unsafe {
            if self.real.xFileSize.expect(EVERY_FILE)(file, &raw mut length) == SQLITE_OK && length as usize == end {
                let zeros = vec![0_u8; ROOM_BYTES];
                write(file, zeros.as_ptr().cast(), ROOM_BYTES as c_int, length);
                length += ROOM_BYTES as i64;
            }
        }
        self.kept.known_length = length as usize;
    }
}

unsafe extern "C" fn write(file: *mut sqlite3_file, data: *const c_void, length: c_int, offset: i64) -> c_int {
    // SAFETY: SQLite passes its file, and `length` bytes.
    let (shim, data) = unsafe { (Shim::of(file), std::slice::from_raw_parts(data.cast(), length as usize)) };
    let room = if shim.kept.gathered.admits(offset as usize, data.len()) { Ok(()) } else { shim.flush(file) };
    room.map(|()| shim.kept.gathered.add(offset as usize, data)).err().unwrap_or(SQLITE_OK)
}

unsafe extern "C" fn read(file: *mut sqlite3_file, data: *mut c_void, length: c_int, offset: i64) -> c_int {
    // SAFETY: the call is passed on as SQLite made it.
    unsafe {
        let shim = Shim::of(file);
        shim.flush(file).err().unwrap_or_else(|| shim.real.xRead.expect(EVERY_FILE)(file, data, length, offset))
    }
}

unsafe extern "C" fn sync(file: *mut sqlite3_file, flags: c_int) -> c_int {
    // SAFETY: SQLite passes its file.
    let shim = unsafe { Shim::of(file) };
    // The file's integrity rests on the other syncs: of the log's header, at its start, and before a checkpoint.
    let commit = shim.kept.gathered.span().filter(|span| span.start > 0);
    match (shim.flush(file), commit) {
        (Err(status), _) => return status,
        (Ok(()), Some(_)) if !shim.durable => return SQLITE_OK,
        (Ok(()), Some(span)) => shim.make_room(file, span.end),
        (Ok(()), None) => {}
    }
    // SAFETY: the call is passed on as SQLite made it.
    unsafe { shim.real.xSync.expect(EVERY_FILE)(file, flags) }
}
