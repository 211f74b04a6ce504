//! The process between Detent and a server on stdio, which sees to it that nothing of the server is left.
//!
//! A warden is this binary run again. It hands its three streams to the server and reads none of them. When the other
//! end of stdin closes, which it does however Detent ends, the server gets time to leave, then SIGTERM, then SIGKILL.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;

/// The `argv[0]` that makes this binary a warden.
const NAME: &str = "detent-mcp-warden";
const AFTER_END_OF_INPUT: Duration = Duration::from_millis(500);
const AFTER_SIGTERM: Duration = Duration::from_secs(1);
/// What a shell exits with when it cannot start a program.
const NOT_STARTED: i32 = 127;

/// Whether this binary is known to act as a warden when it is run again.
static ENTERED: AtomicBool = AtomicBool::new(false);

/// Call this at the start of `main`. A server's warden is the same binary run again, and there the call never returns.
pub fn enter() {
    let mut argv = std::env::args_os();
    if argv.next().is_some_and(|name| name == NAME) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let ended =
            runtime.as_ref().map_err(|fault| fault.kind().into()).and_then(|runtime| runtime.block_on(keep(argv)));
        std::process::exit(ended.unwrap_or_else(|fault| {
            eprintln!("{fault}");
            NOT_STARTED
        }));
    }
    ENTERED.store(true, Ordering::Relaxed);
}

/// A warden, to which the server's program and arguments are to be added.
pub(crate) fn command() -> io::Result<Command> {
    if !ENTERED.load(Ordering::Relaxed) {
        return Err(io::Error::other("this program's `main` must call `detent_mcp::enter`"));
    }
    // The link still leads to this binary once an upgrade has replaced its file.
    let mut command =
        Command::new(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? });
    command.arg0(NAME);
    Ok(command)
}

/// Returns the server's exit code, as a shell would give it.
async fn keep(mut argv: impl Iterator<Item = OsString>) -> io::Result<i32> {
    // Away from the terminal, so that Ctrl-C reaches Detent alone, and no server can ask or write there.
    process::setsid()?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let (mut exits, mut terminate) = (signal(SignalKind::child())?, signal(SignalKind::terminate())?);

    let program = argv.next().unwrap_or_default();
    let started = Command::new(&program).args(argv).process_group(0).spawn();
    let not_started = |fault| io::Error::other(format!("cannot run `{}`: {fault}", program.display()));
    let server = Pid::from_child(&started.map_err(not_started)?);

    let mut status = tokio::select! {
        status = exit_of(server, &mut exits) => Some(status),
        _ = tokio::task::spawn_blocking(wait_for_hang_up) => timeout(AFTER_END_OF_INPUT, exit_of(server, &mut exits)).await.ok(),
        _ = terminate.recv() => None,
    };
    if status.is_none() && process::kill_process_group(server, process::Signal::TERM).is_ok() {
        status = timeout(AFTER_SIGTERM, exit_of(server, &mut exits)).await.ok();
    }
    let _ = process::kill_process_group(server, process::Signal::KILL);
    kill_orphans();
    let code = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    Ok(code.unwrap_or(128 + process::Signal::KILL.as_raw()))
}

fn wait_for_hang_up() {
    let stdin = io::stdin();
    while poll(&mut [PollFd::new(&stdin, PollFlags::HUP)], None) == Err(Errno::INTR) {}
}

/// Meanwhile it reaps the orphans that this process has adopted.
async fn exit_of(server: Pid, exits: &mut Signal) -> ExitStatus {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some((child, status))) if child == server => return ExitStatus::from_raw(status.as_raw()),
            Ok(Some(_)) => {}
            Ok(None) | Err(_) => drop(exits.recv().await),
        }
    }
}

/// Ends what left the server's process group. On Linux each orphan becomes this process's child, as do its own
/// children once it is killed. Other systems keep no such list.
fn kill_orphans() {
    let list = format!("/proc/self/task/{}/children", std::process::id());
    let kill = |id: &str| {
        let child = Pid::from_raw(id.parse().ok()?)?;
        process::kill_process(child, process::Signal::KILL)
            .and_then(|()| process::waitpid(Some(child), WaitOptions::empty()))
            .ok()
    };
    while std::fs::read_to_string(&list).is_ok_and(|ids| ids.split_whitespace().filter_map(kill).count() > 0) {}
}
