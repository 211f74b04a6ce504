//! The `Exec` port: commands, by way of the run's supervisor.

mod capture;
mod crew;
pub(crate) mod link;

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use detent_core::Reach;
use detent_core::approval::{Intent, Risk};
use detent_ports::{Captured, Command, Error, Exec, Exit, Finished, async_trait};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::unix::pipe::Sender;
use tokio::sync::Mutex;
use tokio::time::timeout;

use self::capture::Capture;
use self::crew::Crew;
use self::link::{Link, PATIENCE};
use crate::policy::Access;
use crate::settings::Ceiling;
use crate::tier::Tier;
use crate::wire::{self, Bounds, Job, Outcome, Plan};
use crate::{Run, environment};

pub struct Commands {
    run: Arc<Run>,
    /// A failure stays, so that no command runs on another tier than the one that it was judged by.
    crew: Mutex<Option<Result<Arc<Crew>, Error>>>,
}

impl Commands {
    pub fn new(run: Arc<Run>) -> Self {
        Self { run, crew: Mutex::default() }
    }

    /// Starts the supervisor on first use, and again if something has killed it.
    async fn crew(&self) -> Result<Arc<Crew>, Error> {
        let mut slot = self.crew.lock().await;
        let earlier_tier = match &*slot {
            Some(Ok(crew)) if crew.is_broken() => Some(crew.attained.tier),
            Some(settled) => return settled.clone(),
            None => None,
        };
        let run = Arc::clone(&self.run);
        let started = crate::blocking(move || start(run)).await.and_then(|crew| match earlier_tier {
            Some(tier) if tier != crew.attained.tier => {
                Err(Error::new(format!("the {tier} sandbox has ended and cannot be had again")).hint("resume the run"))
            }
            _ => Ok(Arc::new(crew)),
        });
        slot.insert(started).clone()
    }
}

fn start(run: Arc<Run>) -> Result<Crew, Error> {
    let policy = Arc::clone(run.policy()?);
    let plan = Plan {
        policy: (*policy).clone(),
        ceiling: if run.settings.external { Ceiling::None } else { run.settings.tier },
        newest_landlock: run.newest_landlock,
        heartbeat: run.session.heartbeat(),
    };
    let env = environment::for_commands(&run.scope.host.env, &run.settings, &policy.scratch);
    let (link, attained) = Link::start(&plan, &env)?;
    let is_in_the_way = |path: &&Path| path.starts_with(&policy.workspace) && path.exists();
    if let Some(private) = policy.paths(Access::Hidden).find(is_in_the_way).filter(|_| attained.tier == Tier::Basic) {
        let private = private.display();
        tracing::warn!("to hide {private}, the basic sandbox lets commands create nothing in the folders above it");
    }
    Ok(Crew::new(run, policy, link, attained))
}

#[async_trait]
impl Exec for Commands {
    async fn confinement(&self) -> Intent {
        let intent = |tier: Tier, reach, risk| Intent { reach, risk, sandbox: Some(tier.to_string()), ..Intent::READS };
        if self.run.settings.external {
            let unenforced = || Risk::Unconfined("an external sandbox cannot keep a command from writing".into());
            let risk = if self.run.is_read_only() { unenforced() } else { Risk::Confined };
            return intent(Tier::External, Reach::Outside, risk);
        }
        match self.crew().await.map(|crew| crew.attained.tier) {
            Ok(Tier::None) => {
                let why = "no sandbox confines commands here (`detent doctor` says why)";
                intent(Tier::None, Reach::Outside, Risk::Unconfined(why.into()))
            }
            Ok(tier) if self.run.settings.network => intent(tier, Reach::Outside, Risk::Confined),
            Ok(tier) => intent(tier, Reach::Inside, Risk::Confined),
            // Nothing will run, so there is nothing to ask: `run` returns the error.
            Err(_) => Intent { reach: Reach::Inside, risk: Risk::Confined, sandbox: None, ..Intent::READS },
        }
    }

    async fn takes_reading_calls(&self) -> bool {
        self.crew().await.is_ok_and(|crew| crew.attained.can_forbid_writing() && !crew.has_jobs())
    }

    async fn run(&self, command: Command) -> Result<Finished, Error> {
        let crew = self.crew().await?;
        let program = command.argv.first().cloned().ok_or_else(|| Error::new("the command is empty"))?;
        let finished = execute(&crew, command).await;
        let finished = finished.map_err(|error| Error::new(error).within(format!("cannot run `{program}`")))?;
        tracing::debug!(program, tier = %crew.attained.tier, exit = ?finished.exit, "ran");
        Ok(finished)
    }
}

async fn execute(crew: &Crew, command: Command) -> io::Result<Finished> {
    let (mut stdout, stdout_end) = Capture::new()?;
    let (mut stderr, stderr_end) = (!command.merge_streams).then(Capture::new).transpose()?.unzip();
    let (stdin_end, stdin) = (!command.stdin.is_empty()).then(io::pipe).transpose()?.unzip();
    let stdin = stdin.map(|pipe| Sender::from_owned_fd(OwnedFd::from(pipe))).transpose()?;

    let shift = crew.begin(match command.confined {
        true if command.read_only && crew.attained.can_forbid_writing() => Bounds::ReadOnly,
        true => Bounds::Policy,
        false => Bounds::Unconfined,
    })?;
    let mut ends = vec![stdout_end.as_fd(), stderr_end.as_ref().unwrap_or(&stdout_end).as_fd()];
    ends.extend(stdin_end.as_ref().map(AsFd::as_fd));
    wire::send(shift.keeper(), &Job { argv: command.argv, env: command.env }, &ends)?;
    drop((stdout_end, stderr_end, stdin_end));

    let streams = async {
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program need not read its input.
                let _ = stdin.write_all(&command.stdin).await;
            }
        };
        let fill_stderr = async {
            if let Some(stderr) = &mut stderr {
                stderr.fill().await;
            }
        };
        tokio::join!(feed, stdout.fill(), fill_stderr);
        std::future::pending().await
    };
    let (exit, keeper) = tokio::select! {
        ended = wait(shift.keeper(), command.timeout) => ended?,
        never = streams => never,
    };

    let (notes, left_jobs) = (shift.end(keeper == Keeper::Free), keeper == Keeper::LeftJobs);
    let mut finished = Finished {
        exit: exit.map_err(io::Error::other)?,
        stdout: stdout.finish(left_jobs),
        stderr: stderr.map(|stderr| stderr.finish(left_jobs)).unwrap_or_default(),
    };
    append(if command.merge_streams { &mut finished.stdout } else { &mut finished.stderr }, &notes);
    Ok(finished)
}

/// How a command leaves its keeper.
#[derive(PartialEq, Eq)]
enum Keeper {
    Free,
    LeftJobs,
    Spent,
}

/// How the program ended, or why that is not known.
async fn wait(keeper: &UnixStream, limit: Duration) -> io::Result<(Result<Exit, String>, Keeper)> {
    // SAFETY: the borrow keeps the descriptor open for as long as it is registered.
    let watched = unsafe { AsyncFd::register_with_interest(keeper.as_fd(), Interest::READABLE) }?;
    if timeout(limit, watched.readable()).await.is_err() {
        keeper.shutdown(Shutdown::Write)?;
        let _ = timeout(PATIENCE, watched.readable()).await;
        return Ok((Ok(Exit::TimedOut), Keeper::Spent));
    }
    Ok(match wire::receive(keeper) {
        Ok((Outcome::NotStarted(why), _)) => (Err(why), Keeper::Free),
        Ok((Outcome::Ended { wait_status, left_jobs }, _)) => {
            let status = ExitStatus::from_raw(wait_status);
            let exit = status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or(0)), Exit::Code);
            (Ok(exit), if left_jobs { Keeper::LeftJobs } else { Keeper::Free })
        }
        Err(_) => (Err("the process that watched over it was killed, so its outcome is unknown".into()), Keeper::Spent),
    })
}

fn append(stream: &mut Captured, notes: &[String]) {
    let end = if stream.dropped_bytes == 0 { &mut stream.head } else { &mut stream.tail };
    for note in notes {
        if end.last().is_some_and(|&last| last != b'\n') {
            end.push(b'\n');
        }
        end.extend_from_slice(format!("[sandbox: {note}]\n").as_bytes());
    }
}
