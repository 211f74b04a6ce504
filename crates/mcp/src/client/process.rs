//! A server's program, under its warden.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use detent_core::text::excerpt;
use detent_ports::Screen;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::launch::Program;
use super::{Presence, lock};
use crate::warden;

const KEPT_STDERR: usize = 16_384;
const LAST_LINES: usize = 12;
const LETTERS_A_LINE: usize = 300;
/// How long the warden has to notice a closed stdin, before a signal tells it. A write that the server never reads
/// keeps stdin open.
const NOTICE: Duration = Duration::from_secs(1);
/// How long an exit may lag behind the closed stream that announces it.
const LAG: Duration = Duration::from_millis(500);

/// Dropping it ends the program.
pub(super) struct Process {
    ended: watch::Receiver<Option<ExitStatus>>,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    wanted: watch::Sender<bool>,
}

impl Process {
    pub fn start(program: &Program, presence: Presence) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut command = Command::from(warden::command()?);
        command.args(&program.argv).env_clear().envs(&program.env).current_dir(&program.folder);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout), Some(log)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are pipes")
        };
        let ((report, ended), (wanted, is_wanted)) = (watch::channel(None), watch::channel(true));
        let stderr = Arc::<Mutex<VecDeque<u8>>>::default();
        let tail = stderr.clone();
        tokio::spawn(async move {
            let mut draining = tokio::spawn(drain(log, tail));
            let status = tend(child, is_wanted).await;
            let _ = timeout(LAG, &mut draining).await;
            draining.abort();
            report.send_replace(status.ok());
            drop(presence);
        });
        Ok((Self { ended, stderr, wanted }, stdout, stdin))
    }

    /// Ends the program, and waits until all of it is gone.
    pub async fn end(&self) {
        self.wanted.send_replace(false);
        self.status().await;
    }

    async fn status(&self) -> Option<ExitStatus> {
        *self.ended.clone().wait_for(Option::is_some).await.ok()?
    }

    /// How it exited, if it just has.
    pub async fn exit(&self) -> Option<String> {
        let status = timeout(2 * LAG, self.status()).await.ok()??;
        Some(status.code().map_or_else(|| "it was killed".into(), |code| format!("it exited with code {code}")))
    }

    /// The last lines of its stderr, as the end of a message.
    pub fn last_words(&self, screen: &dyn Screen) -> String {
        let bytes = Vec::from(lock(&self.stderr).clone());
        let text = String::from_utf8_lossy(&bytes);
        // A line whose start is lost may begin with half a secret, which no mask would match.
        let whole = if bytes.len() < KEPT_STDERR { &text } else { text.split_once('\n').unwrap_or_default().1 };
        let masked = screen.mask(whole);
        let lines: Vec<&str> = masked.lines().filter(|line| !line.trim().is_empty()).collect();
        let mut last = lines[lines.len().saturating_sub(LAST_LINES)..].to_vec();
        last.dedup();
        let quoted: String = last.iter().map(|line| format!("\n  | {}", excerpt(line, LETTERS_A_LINE))).collect();
        if quoted.is_empty() { quoted } else { format!("; its stderr ends:{quoted}") }
    }
}

async fn tend(mut warden: Child, mut is_wanted: watch::Receiver<bool>) -> io::Result<ExitStatus> {
    let overdue = async {
        drop(is_wanted.wait_for(|wanted| !wanted).await);
        sleep(NOTICE).await;
    };
    tokio::select! {
        status = warden.wait() => return status,
        () = overdue => {}
    }
    if let Some(id) = warden.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        kill_process(id, Signal::TERM)?;
    }
    warden.wait().await
}

/// A server whose stderr is not read stops when the pipe is full.
async fn drain(mut stderr: ChildStderr, tail: Arc<Mutex<VecDeque<u8>>>) {
    let mut buffer = vec![0; KEPT_STDERR];
    while let Ok(size @ 1..) = stderr.read(&mut buffer).await {
        let mut tail = lock(&tail);
        tail.extend(&buffer[..size]);
        let surplus = tail.len().saturating_sub(KEPT_STDERR);
        tail.drain(..surplus);
    }
}
