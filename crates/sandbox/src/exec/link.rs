//! Detent's end of a supervisor.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::Duration;

use detent_ports::Error;

use crate::tier::Attained;
use crate::wire::{self, Bounds, Order, Plan};
use crate::{ENTERED, supervisor};

/// How long a supervisor or keeper may take over one message, or over clearing up.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// A running supervisor. Dropping it ends every process of the run.
pub struct Link {
    child: Child,
    control: UnixStream,
    lamp: (PipeReader, PipeWriter),
}

impl Link {
    /// Starts a supervisor and waits for its sandbox. Its environment becomes that of every command.
    pub fn start(plan: &Plan, env: &BTreeMap<String, OsString>) -> Result<(Self, Attained), Error> {
        if !ENTERED.load(Ordering::Relaxed) {
            return Err(Error::new("this program cannot start a sandbox")
                .hint("call `detent_cli::enter()` on the first line of its `main`"));
        }
        let start = || {
            let ((control, far), lamp) = (socket_pair()?, io::pipe()?);
            let child = Command::new(own_binary()?)
                .arg0(supervisor::NAME)
                .env_clear()
                .envs(env)
                .stdin(OwnedFd::from(far))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            let link = Self { child, control, lamp };
            wire::send(&link.control, plan, &[link.lamp.0.as_fd()])?;
            let (attained, _) = wire::receive::<Result<Attained, String>>(&link.control)?;
            Ok((link, attained.map_err(io::Error::other)?))
        };
        start().map_err(|error: io::Error| Error::new(error).within("cannot start the sandbox"))
    }

    pub fn order(&self, order: &Order) -> io::Result<()> {
        wire::send(&self.control, order, &[])
    }

    /// Lights the [`wire::Lamp`] or puts it out, in turn.
    pub fn switch_lamp(&mut self, on: bool) -> io::Result<()> {
        if on { self.lamp.1.write_all(&[1]) } else { self.lamp.0.read_exact(&mut [0]) }
    }

    /// The socket of a new keeper.
    pub fn keeper(&self, bounds: Bounds) -> io::Result<UnixStream> {
        let (near, far) = socket_pair()?;
        wire::send(&self.control, &Order::Keeper(bounds), &[far.as_fd()])?;
        Ok(near)
    }

    pub fn is_broken(&self) -> bool {
        wire::has_hung_up(&self.control)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.control.shutdown(Shutdown::Write);
        // Its end closes as it exits. One that is stuck, on a dead disk say, is left to finish by itself.
        let waited = io::copy(&mut &self.control, &mut io::sink());
        if !waited.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            let _ = self.child.wait();
        }
    }
}

fn socket_pair() -> io::Result<(UnixStream, UnixStream)> {
    let (near, far) = UnixStream::pair()?;
    near.set_read_timeout(Some(PATIENCE))?;
    near.set_write_timeout(Some(PATIENCE))?;
    Ok((near, far))
}

fn own_binary() -> io::Result<PathBuf> {
    // This is still the running binary after an upgrade, or a command, has replaced its file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
