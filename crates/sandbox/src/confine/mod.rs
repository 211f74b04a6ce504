//! Turns a policy into what each tier's kernel enforces.

#[cfg(target_os = "linux")]
mod fault;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;

use std::io;
use std::os::unix::net::UnixStream;

#[cfg(target_os = "linux")]
pub use self::{
    landlock::{forbid_writing, version as landlock_version},
    linux::start,
};
use crate::settings::Ceiling;
use crate::tier::Tier;
use crate::wire;

/// The tiers to try, best first.
pub fn tiers(ceiling: Ceiling) -> &'static [Tier] {
    match ceiling {
        Ceiling::Full if cfg!(target_os = "linux") => &[Tier::Full, Tier::Basic],
        Ceiling::Basic if cfg!(target_os = "linux") => &[Tier::Basic],
        Ceiling::Full | Ceiling::Basic => &[Tier::Seatbelt],
        Ceiling::None => &[],
    }
}

/// Tells the supervisor whether this process is confined, and goes on only if it is.
fn report(socket: &UnixStream, confined: io::Result<()>) -> io::Result<()> {
    wire::send(socket, &confined.as_ref().map_err(ToString::to_string), &[])?;
    confined
}

#[cfg(target_os = "macos")]
pub fn landlock_version() -> u32 {
    0
}

#[cfg(target_os = "macos")]
pub fn forbid_writing(_: &crate::policy::Policy) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Forks a child that confines itself, says on the returned socket whether it could, and runs `work`.
#[cfg(target_os = "macos")]
pub fn start(
    _: Tier,
    policy: &crate::policy::Policy,
    _: u32,
    work: impl FnOnce(&UnixStream) -> io::Result<()>,
) -> io::Result<UnixStream> {
    use crate::supervisor::process;
    let (near, far) = UnixStream::pair()?;
    let confined = |socket: &UnixStream| report(socket, seatbelt::apply(policy)).and_then(|()| work(socket));
    process::fork(process::plain_fork, far, confined).map(|_| near)
}
