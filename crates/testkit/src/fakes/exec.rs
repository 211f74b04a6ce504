//! An [`Exec`] that starts no process.

use std::sync::Mutex;

use async_trait::async_trait;
use detent_core::Reach;
use detent_core::approval::{Intent, Risk};
use detent_ports::{Captured, Command, Error, Exec, Exit, Finished};

type Script = dyn Fn(&Command) -> Result<Finished, Error> + Send + Sync;

/// Answers each command from a script, and remembers it. By default every command succeeds in silence.
pub struct FakeExec {
    script: Box<Script>,
    commands: Mutex<Vec<Command>>,
}

impl FakeExec {
    /// Answers with `script`, and claims a full sandbox.
    pub fn new(script: impl Fn(&Command) -> Result<Finished, Error> + Send + Sync + 'static) -> Self {
        Self { script: Box::new(script), commands: Mutex::default() }
    }

    /// Answers every command alike.
    pub fn always(exit: Exit, stdout: &str, stderr: &str) -> Self {
        let captured = |text: &str| Captured { head: text.into(), ..Captured::default() };
        let finished = Finished { exit, stdout: captured(stdout), stderr: captured(stderr) };
        Self::new(move |_| Ok(finished.clone()))
    }

    /// Every command so far.
    pub fn commands(&self) -> Vec<Command> {
        self.commands.lock().unwrap().clone()
    }
}

impl Default for FakeExec {
    fn default() -> Self {
        Self::always(Exit::Code(0), "", "")
    }
}

#[async_trait]
impl Exec for FakeExec {
    async fn confinement(&self) -> Intent {
        Intent { reach: Reach::Inside, risk: Risk::Confined, sandbox: Some("fake".into()), ..Intent::READS }
    }

    async fn takes_reading_calls(&self) -> bool {
        true
    }

    async fn run(&self, command: Command) -> Result<Finished, Error> {
        let finished = (self.script)(&command);
        self.commands.lock().unwrap().push(command);
        finished
    }
}
