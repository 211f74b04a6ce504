//! The messages between Detent, its supervisor and the keepers. Both ends are the same binary, so none has a version.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::Guard;
use crate::policy::Policy;
use crate::settings::Ceiling;

const LARGEST_MESSAGE: usize = 64 << 20;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(3));

/// The first message to a supervisor, with its [`Lamp`] attached. It answers with a `Result<Attained, String>`.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub policy: Policy,
    pub ceiling: Ceiling,
    /// Lets tests stand in for an older kernel.
    pub newest_landlock: u32,
    /// A file whose time says until when this process's commands could have changed files.
    pub heartbeat: PathBuf,
}

/// Every later message to a supervisor.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Start a keeper on the attached socket.
    Keeper(Bounds),
    /// How the repositories are to be mended, should Detent die while the [`Lamp`] is lit.
    Guard(Guard),
}

/// What a keeper's commands may do.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bounds {
    Unconfined,
    Policy,
    /// What the policy allows, less writing anywhere but in `TMPDIR`.
    ReadOnly,
}

/// Lit while a command or a background job may be running. It is a byte that waits in a pipe, so the supervisor can
/// look at it, even after Detent's death, and is not woken when it changes.
pub struct Lamp(pub OwnedFd);

impl Lamp {
    pub fn is_lit(&self) -> bool {
        rustix::io::ioctl_fionread(&self.0).is_ok_and(|waiting| waiting > 0)
    }
}

/// A program for a keeper, with its stdout, its stderr and perhaps its stdin attached.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
}

/// A keeper's answer.
#[derive(Serialize, Deserialize)]
pub enum Outcome {
    NotStarted(String),
    Ended { wait_status: i32, left_jobs: bool },
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize, attached: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = frame.len() - 4;
    if length > LARGEST_MESSAGE {
        return Err(io::ErrorKind::ArgumentListTooLong.into());
    }
    frame[..4].copy_from_slice(&(length as u32).to_le_bytes());
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !attached.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(attached));
    }
    let slices = [IoSlice::new(&frame)];
    let sent = retry_on_intr(|| rustix::net::sendmsg(socket, &slices, &mut control, SendFlags::empty()))?;
    socket.write_all(&frame[sent..])
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut header = [0; 4];
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut slices = [IoSliceMut::new(&mut header)];
    let received = retry_on_intr(|| rustix::net::recvmsg(socket, &mut slices, &mut control, RecvFlags::empty()))?;
    let mut attached = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(descriptors) = message {
            attached.extend(descriptors);
        }
    }
    attached.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    socket.read_exact(&mut header[received.bytes..])?;
    let length = u32::from_le_bytes(header) as usize;
    if length > LARGEST_MESSAGE {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; length];
    socket.read_exact(&mut body)?;
    Ok((postcard::from_bytes(&body).map_err(io::Error::other)?, attached))
}

/// Waits until one of these can be read or is closed, or for so many seconds, and says which. A signal ends the wait.
pub fn ready<const N: usize>(sources: [BorrowedFd<'_>; N], seconds: Option<i64>) -> [bool; N] {
    let mut polled = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
    let _ = poll(&mut polled, seconds.map(|tv_sec| Timespec { tv_sec, tv_nsec: 0 }).as_ref());
    polled.map(|source| !source.revents().is_empty())
}

/// Whether a peer that has nothing to say has gone.
pub fn has_hung_up(socket: &UnixStream) -> bool {
    ready([socket.as_fd()], Some(0)) == [true]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn a_job_arrives_whole_with_its_descriptors(argv: Vec<String>, count in 0..=3_usize) {
            let (near, far) = UnixStream::pair().unwrap();
            send(&near, &Job { argv: argv.clone(), env: Vec::new() }, &vec![near.as_fd(); count]).unwrap();
            let (job, attached) = receive::<Job>(&far).unwrap();
            prop_assert_eq!((job.argv, attached.len()), (argv, count));
        }

        #[test]
        fn a_message_that_breaks_off_is_an_error(length in 65_u32.., body in prop::collection::vec(any::<u8>(), 0..64)) {
            let (mut near, far) = UnixStream::pair().unwrap();
            near.write_all(&[&length.to_le_bytes()[..], &body].concat()).unwrap();
            drop(near);
            prop_assert!(receive::<Outcome>(&far).is_err());
        }
    }
}
