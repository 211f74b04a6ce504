//! Asks the person at the terminal about a call.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Read};
use std::time::Duration;

use detent_ports::{Approver, Decision, Question, async_trait};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{QueueSelector, tcflush, ttyname};

use super::{clean, write};

const LONGEST_ANSWER: usize = 4096;
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub(crate) struct Prompt;

#[async_trait]
impl Approver for Prompt {
    async fn decide(&self, Question { call, why, preview }: Question) -> Option<Decision> {
        let keyboard = keyboard()?;
        let preview: String = preview.lines().map(|line| format!("  | {line}\n")).collect();
        let question = format!("\n{} asks, because {why}:\n{preview}", call.name);
        // What was typed before the question could be seen is no answer to it.
        tcflush(&keyboard, QueueSelector::IFlush).ok()?;
        write(std::io::stderr(), &clean::text(&question));
        answer(&keyboard).await
    }
}

/// The terminal, if someone can see the question and this process may read the answer.
fn keyboard() -> Option<File> {
    std::io::stderr().is_terminal().then_some(())?;
    // It is opened anew, since the shell shares stdin and would be left with reads that do not wait.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let open = |path: &std::ffi::CStr| rustix::fs::open(path, flags, Mode::empty());
    let own = ttyname(std::io::stdin(), Vec::new()).and_then(|path| open(&path));
    let keyboard = File::from(own.or_else(|_| open(c"/dev/tty")).ok()?);
    // A background job that reads its terminal is stopped, and would wait for ever.
    let in_background = rustix::termios::tcgetpgrp(&keyboard).is_ok_and(|group| group != rustix::process::getpgrp());
    (!in_background).then_some(keyboard)
}

/// A thread that waits in `read` could not be cancelled, and would take the next line that is typed.
/// Nor can macOS wait on `/dev/tty` with `poll` or `kqueue`. So this looks again and again.
async fn line(mut keyboard: &File) -> Option<String> {
    let mut line = vec![0; LONGEST_ANSWER];
    loop {
        match keyboard.read(&mut line) {
            Ok(size) => return (size > 0).then(|| String::from_utf8_lossy(&line[..size]).into()),
            Err(fault) if fault.kind() == ErrorKind::WouldBlock => tokio::time::sleep(LOOK_EVERY).await,
            Err(_) => return None,
        }
    }
}

async fn answer(keyboard: &File) -> Option<Decision> {
    loop {
        write(std::io::stderr(), "Run it? [y]es, [n]o and a reason if you like, or [p]ark: ");
        let line = line(keyboard).await?;
        let (word, reason) = line.trim().split_once([' ', ',']).unwrap_or((line.trim(), ""));
        let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        match word.to_lowercase().as_str() {
            "y" | "yes" if reason.is_none() => return Some(Decision { approved: true, reason }),
            "n" | "no" => return Some(Decision { approved: false, reason }),
            "p" | "park" => return None,
            _ => {}
        }
    }
}
