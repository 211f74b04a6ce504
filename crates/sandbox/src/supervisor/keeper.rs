//! Runs commands one at a time, and ends the whole tree of one when Detent hangs up.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::process::{self, Alarm};
use crate::wire::{self, Job, Outcome};

pub fn serve(socket: &UnixStream, workspace: &Path) -> io::Result<()> {
    process::adopt_orphans();
    let alarm = Alarm::on_child_exit()?;
    loop {
        // A waiting `recvmsg` would be woken for nothing when Detent takes the last answer.
        wire::ready([socket.as_fd()], None);
        let (job, streams) = wire::receive(socket)?;
        let leader = match spawn(&job, streams, workspace) {
            Ok(leader) => leader,
            Err(error) => {
                wire::send(socket, &Outcome::NotStarted(error.to_string()), &[])?;
                continue;
            }
        };
        let tree = Tree { leader, socket, alarm: &alarm };
        let Some((wait_status, left_jobs)) = tree.wait_until(|status, left| Some((status?, left))) else {
            return Ok(());
        };
        let reported = wire::send(socket, &Outcome::Ended { wait_status, left_jobs }, &[]);
        if left_jobs {
            // The next command gets another keeper, so that its timeout spares these jobs.
            tree.wait_until(|_, left| (!left).then_some(()));
            return Ok(());
        }
        reported?;
    }
}

fn spawn(job: &Job, streams: Vec<OwnedFd>, workspace: &Path) -> io::Result<Pid> {
    let (program, arguments) = job.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut streams = streams.into_iter().map(Stdio::from);
    let mut next = || streams.next().unwrap_or_else(Stdio::null);
    // With no `pre_exec`, this is one `posix_spawn`: no page table is copied.
    let child = Command::new(program)
        .args(arguments)
        .envs(job.env.iter().map(|(name, value)| (name, value)))
        .current_dir(workspace)
        .process_group(0)
        .stdout(next())
        .stderr(next())
        .stdin(next())
        .spawn()?;
    Ok(Pid::from_child(&child))
}

struct Tree<'a> {
    leader: Pid,
    socket: &'a UnixStream,
    alarm: &'a Alarm,
}

impl Tree<'_> {
    /// Asks `judge` after each exit, with the leader's status if it just ended and whether any process is left.
    /// If Detent hangs up first, the tree is killed.
    fn wait_until<T>(&self, judge: impl Fn(Option<i32>, bool) -> Option<T>) -> Option<T> {
        // Where orphans cannot be adopted, the process group is all that is known of the tree.
        let by_group = cfg!(not(target_os = "linux"));
        loop {
            let [hung_up, has_exit] = wire::ready([self.socket.as_fd(), self.alarm.as_fd()], None);
            if hung_up {
                if by_group {
                    let _ = kill_process_group(self.leader, Signal::KILL);
                }
                process::kill_descendants();
                return None;
            }
            if has_exit {
                self.alarm.reset();
                let (status, has_children) = process::reap(Some(self.leader));
                let any_left = has_children || (by_group && test_kill_process_group(self.leader).is_ok());
                if let Some(verdict) = judge(status, any_left) {
                    return Some(verdict);
                }
            }
        }
    }
}
