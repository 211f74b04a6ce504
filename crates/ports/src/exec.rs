//! The port to commands.

use std::time::Duration;

use async_trait::async_trait;
use detent_core::approval::Intent;

use crate::Error;

/// Runs one run's programs. Dropping it ends every process that it started.
#[async_trait]
pub trait Exec: Send + Sync {
    /// What running a confined command means here: its tier, its reach, and whether anything contains it.
    async fn confinement(&self) -> Intent;

    /// Whether no file could change while a confined command ran with [`Command::read_only`] now: that is enforced,
    /// and no background job is left.
    async fn takes_reading_calls(&self) -> bool {
        false
    }

    /// Runs a program in the workspace, with no terminal, and returns when it exits, whatever it left in
    /// the background. A timeout, or dropping the future, ends the program and all that it started.
    async fn run(&self, command: Command) -> Result<Finished, Error>;
}

/// A program to run.
#[derive(Debug, Clone)]
pub struct Command {
    /// The program and its arguments. No shell reads them.
    pub argv: Vec<String>,
    /// Variables beyond the allow-list.
    pub env: Vec<(String, String)>,
    /// Its input; empty means none.
    pub stdin: Vec<u8>,
    /// How long it may take.
    pub timeout: Duration,
    /// `false` runs it outside the sandbox.
    pub confined: bool,
    /// Where that can be enforced, it writes no file outside its `TMPDIR`.
    pub read_only: bool,
    /// Whether stderr joins stdout, in the order written.
    pub merge_streams: bool,
}

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// By itself, with this status.
    Code(i32),
    /// By this signal.
    Signal(i32),
    /// By its timeout.
    TimedOut,
}

/// A program's end and its output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finished {
    /// How it ended.
    pub exit: Exit,
    /// Its stdout.
    pub stdout: Captured,
    /// Its stderr, unless the streams were merged.
    pub stderr: Captured,
}

/// A stream, of which at most [`Captured::LARGEST`] bytes are kept.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Captured {
    /// Its start: all of it, if nothing was dropped.
    pub head: Vec<u8>,
    /// How many bytes are missing between head and tail.
    pub dropped_bytes: u64,
    /// Its end, if something was dropped.
    pub tail: Vec<u8>,
}

impl Captured {
    /// The most that is kept of one stream.
    pub const LARGEST: usize = 30_000_000;
}
