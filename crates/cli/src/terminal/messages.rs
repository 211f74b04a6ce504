//! The messages of a chat: typed with line editing and history, or piped in, one a line.

use std::io::{BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};

use detent_ports::{Error, Screen};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use super::{note, write};

const PROMPT: &str = "> ";
const HISTORY_LINES: usize = 1000;
const LONGEST_IN_HISTORY: usize = 10_000;
const LONGEST_LINE: usize = 32_000_000;
const END_BRACKETED_PASTE: &str = "\x1b[?2004l\n";

pub(crate) enum Messages {
    Typed(Box<Keyboard>),
    Piped,
}

pub(crate) struct Keyboard {
    /// It is away, on a thread of its own, while a line is being typed.
    editor: Option<DefaultEditor>,
    history: PathBuf,
    mode: Termios,
}

impl Messages {
    /// `data` is the folder of the history file, which no run can read.
    pub fn open(data: &Path) -> Result<Self, Error> {
        let Ok(mode) = tcgetattr(std::io::stdin()) else { return Ok(Self::Piped) };
        // With the answers sent to a file, the prompt must still reach the person.
        let behavior = if std::io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
        let config = Config::builder().behavior(behavior).history_ignore_space(true).max_history_size(HISTORY_LINES);
        let mut editor = config.and_then(|config| DefaultEditor::with_config(config.build())).map_err(unreadable)?;
        let history = data.join("chat-history");
        let _ = editor.load_history(&history).inspect_err(|error| tracing::debug!(%error, "no chat history was read"));
        Ok(Self::Typed(Box::new(Keyboard { editor: Some(editor), history, mode })))
    }

    pub fn are_typed(&self) -> bool {
        matches!(self, Self::Typed(_))
    }

    /// `None` at the end of the input. Once this has been cancelled, there are no more.
    pub async fn next(&mut self, screen: &dyn Screen) -> Result<Option<String>, Error> {
        match self {
            Self::Typed(keyboard) => keyboard.next(screen).await,
            Self::Piped => tokio::task::spawn_blocking(piped_line).await.map_err(unreadable)?,
        }
    }
}

impl Keyboard {
    async fn next(&mut self, screen: &dyn Screen) -> Result<Option<String>, Error> {
        let Some(mut editor) = self.editor.take() else { return Ok(None) };
        let typing = tokio::task::spawn_blocking(move || (typed_line(&mut editor), editor));
        let (line, editor) = typing.await.map_err(unreadable)?;
        let editor = self.editor.insert(editor);
        if let Ok(Some(line)) = &line
            && line.len() <= LONGEST_IN_HISTORY
        {
            // The editor creates the file for its owner alone.
            let kept = editor.add_history_entry(screen.mask(line)).and_then(|_| editor.append_history(&self.history));
            let _ = kept.inspect_err(|error| tracing::debug!(%error, "the chat history was not written"));
        }
        line
    }
}

impl Drop for Keyboard {
    /// The editor cannot put the terminal back if the process ends while it reads.
    fn drop(&mut self) {
        if self.editor.is_none() {
            let _ = tcsetattr(std::io::stdin(), OptionalActions::Now, &self.mode);
            write(std::io::stderr(), if std::io::stderr().is_terminal() { END_BRACKETED_PASTE } else { "" });
        }
    }
}

fn typed_line(editor: &mut DefaultEditor) -> Result<Option<String>, Error> {
    loop {
        match editor.readline(PROMPT) {
            Ok(line) => return Ok(Some(line)),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => note("(Ctrl-D leaves)"),
            Err(fault) => return Err(unreadable(fault)),
        }
    }
}

fn piped_line() -> Result<Option<String>, Error> {
    let mut line = Vec::new();
    match std::io::stdin().lock().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line).map_err(unreadable)? {
        0 => Ok(None),
        size if size > LONGEST_LINE => {
            Err(unreadable(format!("a line is longer than {} MB", LONGEST_LINE / 1_000_000)))
        }
        _ if line.contains(&0) => Err(unreadable("it is binary, or text in UTF-16").hint("pipe text in UTF-8")),
        _ => Ok(Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').into())),
    }
}

fn unreadable(fault: impl std::fmt::Display) -> Error {
    Error::new(fault).within("the chat's input")
}
