//! Forking, reaping and killing, for the supervisor and its descendants. Each of them has a single thread.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};

/// Runs `work` in a child that `split` makes, and that keeps no descriptor but `socket`.
pub fn fork(
    split: impl FnOnce() -> libc::pid_t,
    socket: UnixStream,
    work: impl FnOnce(&UnixStream) -> io::Result<()>,
) -> io::Result<libc::pid_t> {
    match split() {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // Stdin is the supervisor's line to Detent. Its number stays taken, or a job's stream could land on it.
            // SAFETY: this child never returns to the code that owns descriptor 0.
            unsafe { libc::dup2(1, 0) };
            close_all_but(socket.as_raw_fd());
            exit(work(&socket))
        }
        child => Ok(child),
    }
}

pub fn plain_fork() -> libc::pid_t {
    // SAFETY: the process has one thread, so the child inherits no held lock.
    unsafe { libc::fork() }
}

pub fn exit(outcome: io::Result<()>) -> ! {
    // SAFETY: it ends the process, and runs none of the exit handlers that belong to the host program.
    unsafe { libc::_exit(outcome.is_err().into()) }
}

/// Leaves Detent's terminal and whatever descriptors Detent itself inherited.
pub fn detach() {
    extern "C" fn carry_on(_: libc::c_int) {}
    let _ = rustix::process::setsid();
    close_all_but(0);
    adopt_orphans();
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"detent-sandbox");
    // A signal meant for Detent must not stop the clearing up. Unlike ignoring it, a handler does not pass to commands.
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGPIPE] {
        handle(signal, carry_on as *const () as _);
    }
    handle(libc::SIGCHLD, libc::SIG_DFL);
}

/// Becomes readable when a child exits.
pub struct Alarm(UnixStream);

impl Alarm {
    pub fn on_child_exit() -> io::Result<Self> {
        static BELL: AtomicI32 = AtomicI32::new(-1);
        extern "C" fn ring(_: libc::c_int) {
            // SAFETY: `write` may be called from a handler, and the descriptor stays open.
            unsafe { libc::write(BELL.load(Ordering::Relaxed), c"!".as_ptr().cast(), 1) };
        }
        let (bell, alarm) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        BELL.store(bell.into_raw_fd(), Ordering::Relaxed);
        handle(libc::SIGCHLD, ring as *const () as _);
        Ok(Self(alarm))
    }

    /// Call it only when the alarm is readable.
    pub fn reset(&self) {
        let _ = rustix::io::read(&self.0, &mut [0; 64]);
    }
}

impl AsFd for Alarm {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn handle(signal: libc::c_int, handler: libc::sighandler_t) {
    // SAFETY: every handler passed here is safe to run at any moment.
    unsafe { libc::signal(signal, handler) };
}

/// Makes this process the parent of each descendant that loses its own, where the system can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Reaps the children that have exited. Returns the status of `wanted` if it is one, and whether any child is left.
pub fn reap(wanted: Option<Pid>) -> (Option<i32>, bool) {
    let mut status = None;
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((child, ended))) if Some(child) == wanted => status = Some(ended.as_raw()),
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return (status, true),
            Err(_) => return (status, false),
        }
    }
}

/// Kills generation after generation: the children of each killed child are adopted, and so found in the next round.
/// An unreaped child's id cannot be reused, so no other process is ever hit.
#[cfg(target_os = "linux")]
pub fn kill_descendants() {
    use rustix::process::{Signal, kill_process, waitpid};
    while reap(None).1 {
        let mut killed = children();
        killed.retain(|&child| kill_process(child, Signal::KILL).is_ok());
        if killed.is_empty() {
            // What is left runs as another user, as after `sudo`.
            return;
        }
        for child in killed {
            let _ = waitpid(Some(child), WaitOptions::empty());
        }
    }
}

/// Each keeper kills its process group by itself, as its own socket closes.
#[cfg(not(target_os = "linux"))]
pub fn kill_descendants() {}

#[cfg(target_os = "linux")]
fn children() -> Vec<Pid> {
    use std::fs;
    let parse = |id: &str| Pid::from_raw(id.parse().ok()?);
    if let Ok(listed) = fs::read_to_string("/proc/thread-self/children") {
        return listed.split_whitespace().filter_map(parse).collect();
    }
    // Not every kernel is built with that list.
    let own_child = |entry: fs::DirEntry| {
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let parent = parse(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?)?;
        parse(entry.file_name().to_str()?).filter(|_| parent == rustix::process::getpid())
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(own_child).collect()
}

/// Closes every descriptor above the standard three, except `kept`.
fn close_all_but(kept: RawFd) {
    let listing = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let entries = std::fs::read_dir(listing).into_iter().flatten().flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2 && descriptor != kept) {
        // SAFETY: whatever owns these is never used or dropped again in this process.
        unsafe { libc::close(descriptor) };
    }
}
