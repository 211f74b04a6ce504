//! The binary while it runs, and what it left behind.

use std::fs::{self, File};
use std::process::{Child, ChildStdin, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use detent_testkit::gateway::PATIENCE;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Polls for something that another process brings about, and fails if it does not come.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// A running binary. Dropping it kills it.
pub struct Process {
    child: Child,
    /// Its output goes to files, which never fill up and which no stray child keeps open.
    streams: TempDir,
}

impl Process {
    /// Starts a command and captures its output.
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with(command, |_| {})
    }

    /// Like [`spawn`](Self::spawn), but `redirect` may send a stream elsewhere.
    pub fn spawn_with(command: &mut Command, redirect: impl FnOnce(&mut Command)) -> Self {
        let streams = TempDir::new().unwrap();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| File::create(streams.path().join(name)).unwrap());
        redirect(command.stdout(stdout).stderr(stderr));
        Self { child: command.spawn().unwrap(), streams }
    }

    /// Its input, if that is a pipe.
    pub fn stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("a piped input")
    }

    /// Sends a signal.
    pub fn send(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends a signal and waits for the end.
    #[track_caller]
    pub fn signal(self, signal: Signal) -> Outcome {
        self.send(signal);
        self.wait()
    }

    /// Sends SIGKILL and waits for the end.
    #[track_caller]
    pub fn kill(self) -> Outcome {
        self.signal(Signal::KILL)
    }

    /// Waits for the end. A panic fails the test, whatever else it expects.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        wait_until("detent ends", || self.child.try_wait().unwrap().is_some());
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.stream(name));
        let outcome = Outcome { status: self.child.wait().unwrap(), stdout, stderr };
        assert!(!outcome.stderr.contains("panicked at"), "{outcome}");
        outcome
    }

    fn stream(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.streams.path().join(name)).unwrap_or_default()).into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            eprintln!("killing detent, which had said:\n{}", self.stream("stderr"));
            self.child.kill().and_then(|()| self.child.wait()).ok();
        }
    }
}

/// How the binary ended. Each check shows all of it when it fails.
#[derive(Debug)]
pub struct Outcome {
    /// Its exit status.
    pub status: ExitStatus,
    /// Its stdout.
    pub stdout: String,
    /// Its stderr.
    pub stderr: String,
}

impl Outcome {
    /// Checks the exit code.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.status.code(), Some(code), "{self}");
        self
    }

    /// Checks that stderr holds this text.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "stderr lacks `{text}`\n{self}");
        self
    }

    /// Checks that stdout holds this text.
    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "stdout lacks `{text}`\n{self}");
        self
    }

    /// Checks for exit 2 with nothing on stdout.
    #[track_caller]
    pub fn is_refused(&self) -> &Self {
        assert!(self.stdout.is_empty(), "a refusal prints nothing\n{self}");
        self.exits(2)
    }

    /// All of stdout, as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|fault| panic!("stdout is no JSON: {fault}\n{self}"))
    }

    /// Each finished line of stdout, as JSON.
    pub fn json_lines(&self) -> Vec<Value> {
        let lines = self.stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap_or_else(|fault| panic!("{fault}: {line}"))).collect()
    }

    /// Checks for an answer and exit 0, and returns the result object.
    #[track_caller]
    pub fn answered(&self) -> Value {
        self.result("answered", None, 0)
    }

    /// Checks for this reason, with the status and exit code that go with it, and returns the result object.
    #[track_caller]
    pub fn ends(&self, reason: &str) -> Value {
        let (status, code) = match reason {
            "max_steps" | "max_cost" | "max_time" | "loop" | "guardrail" => ("stopped", 3),
            "approval" | "quota" | "unavailable" => ("parked", 4),
            _ => ("failed", 1),
        };
        self.result(status, Some(reason), code)
    }

    #[track_caller]
    fn result(&self, status: &str, reason: Option<&str>, code: i32) -> Value {
        let result = self.json_lines().pop().unwrap_or_default();
        assert_eq!((result["status"].as_str(), result["reason"].as_str()), (Some(status), reason), "{self}");
        self.exits(code);
        result
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n--- stdout\n{:.4000}\n--- stderr\n{:.4000}", self.status, self.stdout, self.stderr)
    }
}
