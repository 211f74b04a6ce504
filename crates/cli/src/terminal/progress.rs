//! Shows a run as it happens, and its result.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clap::ValueEnum;
use detent_core::{Event, Fact, Status, Summary, ThreadId};
use detent_ports::{Observer, Screen};

use super::narrate::{self, Detail};
use super::{clean, note, say, say_json, write};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Output {
    /// The answer alone
    #[default]
    Text,
    /// The result object
    Json,
    /// Each event, then the result object
    Jsonl,
}

pub(crate) struct Progress {
    output: Output,
    live: Option<Live>,
}

/// A reply's words, shown on a terminal as they arrive.
struct Live {
    on_stdout: bool,
    screen: Arc<dyn Screen>,
    words: Mutex<Words>,
}

#[derive(Default)]
struct Words {
    /// A word that may yet turn out to be a secret.
    unfinished: String,
    shown: String,
    /// What was shown of the latest reply.
    previous: String,
}

impl Progress {
    /// With a screen to mask them, words are streamed to whichever stream is a terminal.
    pub fn new(output: Output, screen: Option<Arc<dyn Screen>>) -> Self {
        let on_stdout = output == Output::Text && std::io::stdout().is_terminal();
        let screen = screen.filter(|_| on_stdout || std::io::stderr().is_terminal());
        Self { output, live: screen.map(|screen| Live { on_stdout, screen, words: Mutex::default() }) }
    }

    pub fn finish(&self, summary: &Summary) {
        let answer = summary.answer.as_deref().unwrap_or_default();
        let already_shown = self.live.as_ref().is_some_and(|live| {
            live.end_reply();
            live.on_stdout && summary.status == Status::Answered && live.words().previous.trim() == answer.trim()
        });
        match self.output {
            Output::Text if already_shown || answer.is_empty() => {}
            Output::Text => say(answer),
            Output::Json | Output::Jsonl => say_json(summary),
        }
        note(&narrate::ending(summary));
    }
}

impl Observer for Progress {
    fn event(&self, event: &Event) {
        let ends_reply = matches!(event.fact, Fact::ReplyReceived { .. } | Fact::RequestFailed { .. });
        let streamed = ends_reply && event.thread == ThreadId::ROOT && self.live.as_ref().is_some_and(Live::end_reply);
        if self.output == Output::Jsonl {
            say_json(event);
        }
        if let Some(lines) = narrate::event(event, if streamed { Detail::AfterStreaming } else { Detail::Brief }) {
            note(&lines);
        }
    }

    fn wants_text(&self) -> bool {
        self.live.is_some()
    }

    fn text(&self, thread: ThreadId, piece: &str) {
        let Some(live) = self.live.as_ref().filter(|_| thread == ThreadId::ROOT) else { return };
        let mut words = live.words();
        // Secrets are made of visible ASCII, so none spans any other character.
        let rest = piece.len() - piece.bytes().rev().take_while(u8::is_ascii_graphic).count();
        words.unfinished.push_str(&piece[..rest]);
        if rest > 0 {
            live.flush(&mut words);
        }
        words.unfinished.push_str(&piece[rest..]);
    }
}

impl Live {
    fn words(&self) -> MutexGuard<'_, Words> {
        self.words.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn flush(&self, words: &mut Words) {
        let piece = std::mem::take(&mut words.unfinished);
        let piece = self.screen.mask(&piece);
        match self.on_stdout {
            true => write(std::io::stdout(), &clean::text(&piece)),
            false => write(std::io::stderr(), &clean::text(&piece)),
        }
        words.shown.push_str(&piece);
    }

    /// Ends the line, and says whether any words were shown.
    fn end_reply(&self) -> bool {
        let mut words = self.words();
        if words.shown.is_empty() && words.unfinished.is_empty() {
            return false;
        }
        if !words.unfinished.is_empty() || !words.shown.ends_with('\n') {
            words.unfinished.push('\n');
        }
        self.flush(&mut words);
        words.previous = std::mem::take(&mut words.shown);
        true
    }
}
