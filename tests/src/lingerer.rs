//! A command that stays, and shows whether it is still there.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use rustix::fs::{Mode, OFlags};

use crate::{World, wait_until};

/// Watches [`Lingerer::COMMAND`] through a named pipe in the workspace, which the command holds open while it
/// lives. That works across PID namespaces, where a process id would mean nothing.
pub struct Lingerer {
    pipe: File,
}

impl Lingerer {
    /// A shell command that outlasts a test's patience.
    pub const COMMAND: &str = "sleep 100 3> lingerer";

    /// Makes the pipe.
    pub fn new(world: &World) -> Self {
        let path = world.workspace.join("lingerer");
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Self { pipe: rustix::fs::open(&path, flags, Mode::empty()).unwrap().into() }
    }

    /// A read would block while the pipe has a writer, and meets the end when it has none.
    fn is_alive(&self) -> bool {
        (&self.pipe).read(&mut [0]).is_err()
    }

    /// Waits until the command runs.
    #[track_caller]
    pub fn wait_for_start(&self) {
        wait_until("the command runs", || self.is_alive());
    }

    /// Waits until the command is gone.
    #[track_caller]
    pub fn wait_for_end(&self) {
        wait_until("the command is gone", || !self.is_alive());
    }
}
