//! The port to tools.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use async_trait::async_trait;
use detent_core::approval::{Intent, Subject};
use detent_core::{Bill, Text, ToolSpec};

use crate::{Arguments, Error, Exec, Screen, Workspace};

/// Something that a model can call. The runtime masks and cuts what it returns, and journals every call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// How the model sees it.
    fn spec(&self) -> &ToolSpec;

    /// Why it cannot work here, such as a missing key. A run that enables the tool is then refused before it starts.
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Checks the arguments and says what the call would do, without doing it. An error names every faulty argument.
    async fn review(&self, arguments: &Arguments, context: &ToolContext) -> Result<Intent, Error>;

    /// The parts of the call that rules such as `run_shell(git push)` are matched against.
    /// It is asked only when such a rule exists for this tool.
    fn subjects(&self, _arguments: &Arguments) -> Vec<Subject> {
        Vec::new()
    }

    /// What a person should see before approving, such as the command or a diff. `None` shows the arguments.
    async fn preview(&self, _arguments: &Arguments, _context: &ToolContext) -> Option<String> {
        None
    }

    /// Runs a reviewed call. An error is a result that the model reads. Dropping the future must end the work.
    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error>;
}

/// What a call may use.
#[derive(Clone)]
pub struct ToolContext {
    /// Commands, in the sandbox.
    pub exec: Arc<dyn Exec>,
    /// Files, under the sandbox's policy.
    pub workspace: Arc<dyn Workspace>,
    /// Masks secrets. A tool that cuts text itself masks it first.
    pub screen: Arc<dyn Screen>,
    /// Earlier results of this run.
    pub recall: Arc<dyn Recall>,
    /// When the run first started, whatever resumed it since.
    pub started: SystemTime,
    /// When the run's time is up.
    pub deadline: Instant,
    /// Unique to this call, to pass on as an idempotency key. It is empty during a review.
    pub key: String,
    /// Output beyond this many bytes is cut, so a tool that pages should keep a page below it.
    pub output_bytes: usize,
}

/// What a call returns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolOutput {
    /// The text, of at most [`ToolOutput::LARGEST`] bytes. A cut keeps its head and tail.
    pub text: String,
    /// Bytes that the tool had to leave out of the middle of `text`, beyond any that a cut removes.
    pub dropped_bytes: u64,
    /// Whether the call failed.
    pub is_error: bool,
    /// The call waits on purpose, so repeating it is no loop.
    pub polling: bool,
    /// The call was cut short, and may or may not have had its effect.
    pub outcome_unknown: bool,
    /// What it paid a model, if its review announced a spend.
    pub bill: Option<Bill>,
}

impl ToolOutput {
    /// The most that is kept of one call's output.
    pub const LARGEST: usize = 32_000_000;
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// The journal's copy of a run's results.
#[async_trait]
pub trait Recall: Send + Sync {
    /// All that was kept of the result of the call with this id.
    async fn result(&self, call: &str) -> Result<Option<Text>, Error>;
}
