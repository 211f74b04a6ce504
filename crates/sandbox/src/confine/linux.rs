//! The full and basic tiers.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{DumpableBehavior, getegid, geteuid, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_no_new_privs};

use super::fault::at;
use super::{landlock, mounts, report, seccomp};
use crate::policy::{Access, Policy};
use crate::supervisor::process;
use crate::tier::{Tier, landlock_version};
use crate::wire;

/// Forks a child that confines itself, says on the returned socket whether it could, and runs `work`.
pub fn start(
    tier: Tier,
    policy: &Policy,
    landlock: u32,
    work: impl FnOnce(&UnixStream) -> io::Result<()>,
) -> io::Result<UnixStream> {
    let (near, far) = UnixStream::pair()?;
    if tier == Tier::Basic {
        if landlock < landlock_version::TRUNCATION {
            return Err(io::Error::other("it needs Landlock as of Linux 6.2"));
        }
        let confined =
            |socket: &UnixStream| report(socket, restrict(tier, policy, landlock)).and_then(|()| work(socket));
        return process::fork(process::plain_fork, far, confined).map(|_| near);
    }

    let mut policy = policy.clone();
    // Only what exists can be covered, and most credential stores do not.
    policy.rules.retain(|path, access| *access != Access::Hidden || path.exists());
    if landlock < landlock_version::SOCKETS {
        // A read-only mount does not stop a connection, so the sockets that are open now get covered.
        for socket in host_sockets() {
            policy.rules.entry(socket).or_insert(Access::Hidden);
        }
    }
    let confined = |socket: &UnixStream| {
        let ((), _) = wire::receive(socket)?;
        report(socket, isolate(&policy).and_then(|()| restrict(tier, &policy, landlock))).and_then(|()| work(socket))
    };
    let child = process::fork(|| fork_into_namespaces(policy.network), far, confined).map_err(at("namespaces"))?;
    // Mapping the ids from outside lets root keep its access to the files of other users.
    map_ids(child).map_err(at("user namespace"))?;
    wire::send(&near, &(), &[])?;
    Ok(near)
}

fn fork_into_namespaces(network: bool) -> libc::pid_t {
    let always = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
    let flags = always | if network { 0 } else { libc::CLONE_NEWNET } | libc::SIGCHLD;
    // SAFETY: with no new stack and no shared memory this is `fork`, in a process that has one thread.
    unsafe { libc::syscall(libc::SYS_clone, libc::c_long::from(flags), 0_usize, 0_usize, 0_usize, 0_usize) as _ }
}

/// Gives every id its own number in the child's namespace, or just this user's where no more is allowed.
fn map_ids(child: libc::pid_t) -> io::Result<()> {
    let write = |file: &str, text: &str| {
        fs::OpenOptions::new().write(true).open(format!("/proc/{child}/{file}"))?.write_all(text.as_bytes())
    };
    let map_all = |file: &str| {
        let own = fs::read_to_string(format!("/proc/self/{file}"))?;
        let ranges = own.lines().filter_map(|line| line.split_whitespace().next().zip(line.split_whitespace().last()));
        write(file, &ranges.map(|(first, count)| format!("{first} {first} {count}\n")).collect::<String>())
    };
    write("setgroups", "deny")?;
    for (file, id) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        if !geteuid().is_root() || map_all(file).is_err() {
            write(file, &format!("{id} {id} 1"))?;
        }
    }
    Ok(())
}

fn isolate(policy: &Policy) -> io::Result<()> {
    mounts::arrange(policy)?;
    if policy.network { Ok(()) } else { raise_loopback().map_err(at("loopback")) }
}

fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeroes is a valid `ifreq`, and it outlives the call.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Gives up, for good, all that commands must not have.
fn restrict(tier: Tier, policy: &Policy, landlock: u32) -> io::Result<()> {
    // From here on no `exec` gains a capability, not even for root.
    set_no_new_privs(true)?;
    if landlock >= landlock_version::TRUNCATION {
        landlock::apply(tier, policy, landlock).map_err(at("Landlock"))?;
    }
    // Root goes on working in a checkout that another user owns. Only the full tier's mounts can contain `chown`.
    let kept = match tier {
        _ if !geteuid().is_root() => CapabilitySet::empty(),
        Tier::Full => CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN,
        _ => CapabilitySet::DAC_OVERRIDE,
    } & capabilities(None)?.permitted;
    set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() })?;
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    seccomp::apply(tier, policy.network, landlock).map_err(at("seccomp"))
}

/// The Unix sockets that are bound to a path.
fn host_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let bound: BTreeSet<&str> = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
    let is_socket = |path: &PathBuf| fs::metadata(path).is_ok_and(|found| found.file_type().is_socket());
    bound.into_iter().filter_map(|path| fs::canonicalize(path).ok()).filter(is_socket).collect()
}
