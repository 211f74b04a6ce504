//! The process's streams and signals. Results go to stdout, all else to stderr.

pub(crate) mod clean;
pub(crate) mod figures;
pub(crate) mod input;
pub(crate) mod log;
pub(crate) mod messages;
pub(crate) mod narrate;
pub(crate) mod progress;
pub(crate) mod prompt;
pub(crate) mod signals;

use std::io::Write;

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

/// Writes in one piece, so that lines of processes that share a stream do not mix. A reader that has gone away,
/// as `head` does, is no reason to abandon a run.
fn write(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}

/// Lines on stdout.
pub(crate) fn say(text: &str) {
    write(std::io::stdout().lock(), &(clean::text(text) + "\n"));
}

/// Lines on stderr. `-q` leaves out those that start with `note:`.
pub(crate) fn note(text: &str) {
    if !(log::is_quiet() && text.starts_with("note:")) {
        write(std::io::stderr().lock(), &(clean::text(text) + "\n"));
    }
}

/// One line of JSON on stdout.
pub(crate) fn say_json(value: &impl Serialize) {
    write(std::io::stdout().lock(), &(json(value) + "\n"));
}

pub(crate) fn json(value: &impl Serialize) -> String {
    clean::json(serde_json::to_string(value).expect("Detent's own types have only string keys"))
}
