//! Shows a run as it happens, and its result.

use std::io::IsTerminal;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use clap::ValueEnum;
use detent_core::{Event, Fact, Status, Summary, ThreadId};
use detent_ports::{Observer, Screen};

use super::narrate::{self, Detail};
use super::signals::Signals;
use super::{clean, log, say, say_json, write};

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
    in_chat: bool,
    /// The first event to be told of.
    since: u64,
}

/// Colour only repeats what the words say.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Tone {
    Plain,
    Faint,
    Trouble,
}

/// Lines on stderr, in colour if that is a terminal that has it and `NO_COLOR` does not say otherwise.
pub(crate) fn tell(tone: Tone, text: &str) {
    static COLOUR: LazyLock<bool> = LazyLock::new(|| {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let is_able = variable("TERM").is_some_and(|terminal| terminal != "dumb");
        is_able && variable("NO_COLOR").is_none() && std::io::stderr().is_terminal()
    });
    let (on, off) = match tone {
        Tone::Faint if *COLOUR => ("\x1b[2m", "\x1b[0m"),
        Tone::Trouble if *COLOUR => ("\x1b[33m", "\x1b[0m"),
        _ => ("", ""),
    };
    write(std::io::stderr().lock(), &format!("{on}{}{off}\n", clean::text(text)));
}

/// A reply's words, shown on a terminal as they arrive.
struct Live {
    on_stdout: bool,
    screen: Arc<dyn Screen>,
    words: Mutex<Words>,
}

#[derive(Default)]
struct Words {
    /// Words that may yet turn out to be a secret.
    unfinished: String,
    shown: String,
    /// What was shown of the latest reply.
    previous: String,
}

impl Progress {
    /// With a screen to mask them, words are streamed to whichever stream is a terminal.
    pub fn new(output: Output, screen: Option<Arc<dyn Screen>>) -> Self {
        let on_stdout = output == Output::Text && std::io::stdout().is_terminal();
        let screen = screen.filter(|_| !log::is_quiet() && (on_stdout || std::io::stderr().is_terminal()));
        Self {
            output,
            live: screen.map(|screen| Live { on_stdout, screen, words: Mutex::default() }),
            in_chat: false,
            since: 0,
        }
    }

    /// Leaves out what a chat says in its own way, and partial results, which the person has just watched.
    pub fn in_chat(self) -> Self {
        Self { in_chat: true, ..self }
    }

    /// Tells nothing of the events before this one, such as those that a fork copies.
    pub fn since(self, seq: u64) -> Self {
        Self { since: seq, ..self }
    }

    /// Waits for a signal, and then ends the line on which the terminal has echoed `^C`.
    pub async fn interruption(&self, signals: &mut Signals) {
        signals.next().await;
        if self.live.as_ref().is_some_and(|live| !live.end_reply()) {
            tell(Tone::Plain, "");
        }
    }

    /// The result, then how the run ended.
    pub fn finish(&self, summary: &Summary) {
        self.result(summary);
        tell(if summary.status == Status::Answered { Tone::Plain } else { Tone::Trouble }, &narrate::ending(summary));
    }

    pub fn result(&self, summary: &Summary) {
        let is_wanted = !self.in_chat || summary.status == Status::Answered;
        let answer = summary.answer.as_deref().filter(|_| is_wanted).unwrap_or_default();
        let already_shown = self.live.as_ref().is_some_and(|live| {
            live.end_reply();
            live.on_stdout && summary.status == Status::Answered && live.words().previous.trim() == answer.trim()
        });
        match self.output {
            Output::Text if already_shown || answer.is_empty() => {}
            Output::Text => say(answer),
            Output::Json | Output::Jsonl => say_json(summary),
        }
    }

    /// How an event's lines are shown, if they are.
    fn tone(&self, event: &Event) -> Option<Tone> {
        let is_chat = self.in_chat && event.thread == ThreadId::ROOT;
        match &event.fact {
            _ if log::is_quiet() || event.seq < self.since => None,
            Fact::RunStarted { .. } | Fact::RunResumed { .. } if is_chat => None,
            Fact::ReplyReceived { reply, withheld: None, .. } if is_chat && reply.calls().next().is_none() => None,
            Fact::RequestFailed { .. } | Fact::HoldClosed { .. } => Some(Tone::Trouble),
            fact => Some(match fact.output() {
                Some((_, output)) if output.result.is_error => Tone::Trouble,
                None if !self.in_chat => Tone::Plain,
                _ => Tone::Faint,
            }),
        }
    }
}

impl Observer for Progress {
    fn event(&self, event: &Event) {
        let ends_reply = matches!(event.fact, Fact::ReplyReceived { .. } | Fact::RequestFailed { .. });
        let streamed = ends_reply && event.thread == ThreadId::ROOT && self.live.as_ref().is_some_and(Live::end_reply);
        if self.output == Output::Jsonl {
            say_json(event);
        }
        if let Some(tone) = self.tone(event)
            && let Some(lines) = narrate::event(event, if streamed { Detail::AfterStreaming } else { Detail::Brief })
        {
            tell(tone, &lines);
        }
    }

    fn wants_text(&self) -> bool {
        self.live.is_some()
    }

    fn text(&self, thread: ThreadId, piece: &str) {
        let Some(live) = self.live.as_ref().filter(|_| thread == ThreadId::ROOT) else { return };
        let mut words = live.words();
        // Words are shown whole. A secret can span several.
        let rest = piece.len() - piece.bytes().rev().take_while(u8::is_ascii_graphic).count();
        words.unfinished.push_str(&piece[..rest]);
        if rest > 0 && !live.screen.may_end_inside_secret(&words.unfinished) {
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
