//! Why a command did not do its job, and the exit codes.

use detent_core::{Fault, Status};
use detent_ports::{Error, JournalError};

use crate::terminal::note;

pub(crate) const SUCCESS: u8 = 0;
pub(crate) const FAILED: u8 = 1;
/// Bad arguments or configuration, or a run that cannot be had. Nothing was sent.
const REFUSED: u8 = 2;

/// A command's exit code, or why it has none of its own.
pub(crate) type Exit = Result<u8, Failure>;

#[derive(Debug)]
pub(crate) struct Failure {
    code: u8,
    pub error: Error,
}

impl Failure {
    /// The command was sound, and something that it relies on failed.
    pub fn failed(error: Error) -> Self {
        Self { code: FAILED, error }
    }

    pub fn report(self) -> u8 {
        note(&format!("error: {}", self.error.message));
        self.error.hint.iter().for_each(|hint| note(&format!("  hint: {hint}")));
        self.code
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { code: REFUSED, error }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::failed(Error::new(fault))
    }
}

impl From<JournalError> for Failure {
    fn from(fault: JournalError) -> Self {
        let hint = match &fault {
            JournalError::Store(error) => return error.clone().into(),
            JournalError::Exists(run) => format!("choose another `--id`, or go on with `detent resume {run}`"),
            JournalError::NotFound(_) => "`detent runs` lists them".into(),
            JournalError::Held(run) | JournalError::Conflict(run) => {
                format!("wait for it to end; `detent show {run}` shows how far it is")
            }
        };
        Error::new(fault).hint(hint).into()
    }
}

/// `signal` is the number of the one that arrived, if any did.
pub(crate) fn exit_code(status: Status, signal: u8) -> u8 {
    match status {
        Status::Answered => SUCCESS,
        Status::Failed | Status::Running | Status::Crashed => FAILED,
        Status::Stopped => 3,
        Status::Parked => 4,
        Status::Interrupted => 128 + signal,
    }
}
