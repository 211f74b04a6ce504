//! Asks the person at the terminal about a call.

use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, Read};
use std::os::fd::AsFd;

use detent_ports::{Approver, Decision, Question, async_trait};

use super::{clean, write};

const LONGEST_ANSWER: u64 = 4096;

pub(crate) struct Prompt;

#[async_trait]
impl Approver for Prompt {
    async fn decide(&self, Question { call, why, preview }: Question) -> Option<Decision> {
        let keyboard = keyboard()?;
        let preview: String = preview.lines().map(|line| format!("  | {line}\n")).collect();
        let question = format!("\n{} asks, because {why}:\n{preview}", call.name);
        write(std::io::stderr(), &clean::text(&question));
        tokio::task::spawn_blocking(move || answer(keyboard)).await.ok()?
    }
}

/// The terminal, if someone can see the question and this process may read the answer.
fn keyboard() -> Option<File> {
    let stdin = std::io::stdin();
    let keyboard = match (std::io::stderr().is_terminal(), stdin.is_terminal()) {
        (false, _) => return None,
        (true, true) => File::from(stdin.as_fd().try_clone_to_owned().ok()?),
        (true, false) => File::open("/dev/tty").ok()?,
    };
    // A background job that reads its terminal is stopped, and would wait for ever.
    let in_background = rustix::termios::tcgetpgrp(&keyboard).is_ok_and(|group| group != rustix::process::getpgrp());
    (!in_background).then_some(keyboard)
}

fn answer(keyboard: File) -> Option<Decision> {
    let mut keyboard = BufReader::new(keyboard);
    loop {
        write(std::io::stderr(), "Run it? [y]es, [n]o and a reason if you like, or [p]ark: ");
        let mut line = String::new();
        (&mut keyboard).take(LONGEST_ANSWER).read_line(&mut line).ok().filter(|&size| size > 0)?;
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
