//! A person at a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::Command;
use std::ptr::null_mut;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::{FdFlags, fcntl_setfd};

use crate::{Process, wait_until};

/// A pseudo-terminal, from the side of the person who reads and types.
pub struct Terminal {
    person: File,
    program: OwnedFd,
    screen: Vec<u8>,
}

impl Default for Terminal {
    fn default() -> Self {
        let mut ends = [-1; 2];
        let [person, program] = &mut ends;
        // SAFETY: both pointers are valid for a write, and the others may be null.
        assert_eq!(unsafe { libc::openpty(person, program, null_mut(), null_mut(), null_mut()) }, 0);
        // SAFETY: `openpty` has just opened both descriptors, and nothing else owns them.
        let [person, program] = ends.map(|end| unsafe { OwnedFd::from_raw_fd(end) });
        [&person, &program].into_iter().try_for_each(|end| fcntl_setfd(end, FdFlags::CLOEXEC)).unwrap();
        fcntl_setfl(&person, OFlags::NONBLOCK).unwrap();
        Self { person: person.into(), program, screen: Vec::new() }
    }
}

impl Terminal {
    /// Starts a command with all three of its streams on this terminal.
    pub fn spawn(&self, mut command: Command) -> Process {
        let end = || self.program.try_clone().unwrap();
        Process::spawn_with(&mut command, |command| _ = command.stdin(end()).stdout(end()).stderr(end()))
    }

    /// Waits until this text appears, and returns all that was shown since the last call.
    #[track_caller]
    pub fn read_until(&mut self, text: &str) -> String {
        wait_until(&format!("the terminal shows `{text}`"), || {
            // This ends in an error once there is nothing more to read, and keeps what came before.
            self.person.read_to_end(&mut self.screen).ok();
            String::from_utf8_lossy(&self.screen).contains(text)
        });
        String::from_utf8_lossy(&std::mem::take(&mut self.screen)).into()
    }

    /// Types a line.
    pub fn enter(&mut self, line: &str) {
        writeln!(self.person, "{line}").unwrap();
    }
}
