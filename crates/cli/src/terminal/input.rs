//! The task, and the piped input that joins it.

use std::io::{IsTerminal, Read};
use std::time::{Duration, Instant};

use clap::Args;
use detent_ports::Error;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::note;

const SILENCE: Duration = Duration::from_secs(3);
const LARGEST: usize = 32_000_000;

#[derive(Debug, Args)]
pub(crate) struct Task {
    /// What the agent is to do. Piped input joins it, or stands in for it
    pub task: Option<String>,
    /// Wait for piped input, however long it stays silent
    #[arg(long, conflicts_with = "no_stdin")]
    pub stdin: bool,
    /// Never read piped input
    #[arg(long)]
    pub no_stdin: bool,
}

impl Task {
    /// No wait is longer than `patience`.
    pub fn read(self, patience: Duration) -> Result<String, Error> {
        let words = self.task.filter(|task| !task.trim().is_empty());
        let piped = match self.no_stdin || (!self.stdin && std::io::stdin().is_terminal()) {
            true => String::new(),
            false => piped(self.stdin || words.is_none(), patience)?,
        };
        match (words, piped.trim().is_empty()) {
            (Some(words), true) => Ok(words),
            (Some(words), false) => Ok(format!("{words}\n\n{piped}")),
            (None, false) => Ok(piped),
            (None, true) => Err(Error::new("there is no task").hint("give it as an argument, or pipe it in")),
        }
    }
}

/// Cron and CI often leave a pipe open that no one writes to. One that has begun to speak is read to its end,
/// since half an input would give a wrong answer.
fn piped(expected: bool, patience: Duration) -> Result<String, Error> {
    let (began, stdin) = (Instant::now(), std::io::stdin());
    let (mut bytes, mut chunk, mut told) = (Vec::new(), vec![0; 1 << 16], false);
    let failed =
        |fault: std::io::Error| Error::new(fault).within("piped input").hint("pass `--no-stdin` to go without");
    loop {
        let wait = if told { patience } else { SILENCE }.saturating_sub(began.elapsed());
        let timeout = Timespec::try_from(wait).map_err(Error::new)?;
        let ready =
            poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&timeout)).map_err(|fault| failed(fault.into()))?;
        if ready == 0 || wait.is_zero() {
            if told {
                return Err(failed(std::io::Error::other("it did not end within the run's time limit")));
            }
            if bytes.is_empty() && ready == 0 && !expected {
                note(
                    "note: stdin stayed silent for 3 seconds and was left; `--stdin` waits for it, `--no-stdin` skips it",
                );
                return Ok("[Standard input was open but stayed silent, so no piped input is included.]".into());
            }
            note("note: waiting for piped input to end");
            told = true;
            continue;
        }
        // A chunk is larger than the buffer of `Stdin`, so nothing stays behind where `poll` cannot see it.
        match stdin.lock().read(&mut chunk).map_err(failed)? {
            0 => return Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()),
            size if chunk[..size].contains(&0) => {
                return Err(Error::new("piped input is binary, or text in UTF-16").hint("pipe text in UTF-8"));
            }
            size => bytes.extend_from_slice(&chunk[..size]),
        }
        if bytes.len() > LARGEST {
            let error = Error::new(format!("piped input is larger than {} MB", LARGEST / 1_000_000));
            return Err(error.hint("put it in a file in the workspace, and name that in the task"));
        }
    }
}
