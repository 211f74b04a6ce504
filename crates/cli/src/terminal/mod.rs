//! The process's streams and signals. Results go to stdout, all else to stderr.

pub(crate) mod backstop;
pub(crate) mod clean;
pub(crate) mod figures;
pub(crate) mod input;
pub(crate) mod log;
pub(crate) mod messages;
pub(crate) mod narrate;
pub(crate) mod progress;
pub(crate) mod prompt;
pub(crate) mod signals;

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use clap::ValueEnum;
use serde::Serialize;

/// The forms of a command that prints data.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Form {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
}

/// Why something that was meant for stdout is lost, such as a full disk.
static LOST_OUTPUT: OnceLock<String> = OnceLock::new();

/// Writes in one piece, so that lines of processes that share a stream do not mix. A stream that fails is no
/// reason to abandon a run.
fn write(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}

/// The process's stdout. It remembers a write that failed, unless the reader has merely gone away, as `head` does.
pub(crate) struct Stdout;

impl Stdout {
    fn watched<T>(outcome: std::io::Result<T>) -> std::io::Result<T> {
        outcome.inspect_err(|fault| {
            if !matches!(fault.kind(), ErrorKind::BrokenPipe | ErrorKind::Interrupted) {
                LOST_OUTPUT.get_or_init(|| fault.to_string());
            }
        })
    }

    pub fn fault() -> Option<&'static str> {
        LOST_OUTPUT.get().map(String::as_str)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        Self::watched(std::io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Self::watched(std::io::stdout().flush())
    }
}

/// Lines on stdout.
pub(crate) fn say(text: &str) {
    write(Stdout, &[&clean::text(text), "\n"].concat());
}

/// Lines on stderr. `-q` leaves out those that start with `note:`.
pub(crate) fn note(text: &str) {
    if !(log::is_quiet() && text.starts_with("note:")) {
        write(std::io::stderr().lock(), &[&clean::text(text), "\n"].concat());
    }
}

/// One line of JSON on stdout.
pub(crate) fn say_json(value: &impl Serialize) {
    write(Stdout, &(json(value) + "\n"));
}

pub(crate) fn json(value: &impl Serialize) -> String {
    clean::json(serde_json::to_string(value).expect("Detent's own types have only string keys"))
}
