//! `detent worker`

use std::num::NonZeroU32;
use std::time::Duration;

use clap::Args;
use detent_fleet::Post;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::app::App;
use crate::bulk::fleet::note_a_private_store;
use crate::bulk::fleet::turn::Hand;
use crate::bulk::pace::within_open_files;
use crate::failure::{Exit, SUCCESS};
use crate::session::{Flags, Place};
use crate::terminal::figures::count;
use crate::terminal::note;
use crate::terminal::signals::Signals;

/// How long a drained worker waits for the server to hear its last reports. The journal has them anyway.
const FAREWELL: Duration = Duration::from_secs(5);

#[derive(Debug, Args)]
pub(crate) struct Work {
    /// The most runs at once
    #[arg(short, long, value_name = "N", default_value = "4")]
    jobs: NonZeroU32,
    #[command(flatten)]
    place: Place,
}

impl Work {
    pub async fn execute(self, app: &App) -> Exit {
        let setup = self.place.setup(app)?;
        let (settings, journal) = (&setup.config.fleet, setup.journal()?);
        // A worker with a wrong journal would only put off what it is given.
        journal.runs(&detent_ports::RunFilter { limit: Some(0), ..Default::default() }).await?;
        let jobs = NonZeroU32::new(within_open_files(self.jobs.get().into()) as u32).unwrap_or(NonZeroU32::MIN);
        let post = detent_fleet::enlist(settings, &setup.host, jobs).await?;
        note_a_private_store(&setup);
        let signals = Signals::listen()?;
        note(&format!("working on the queue `{}`, {} at once", settings.queue, count(jobs.get(), "run")));
        // Each run has a workspace of its own.
        let flags = Flags { place: Place { workspace: None, ..self.place }, ..Flags::default() };
        serve(post, &Hand::new(app, flags, journal), signals, settings.drain.0).await
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Working,
    /// Runs may go on until then.
    Draining(Instant),
    /// Runs are interrupted, and the server is waited for until then.
    Leaving(Instant),
}

async fn serve(mut post: Post, hand: &Hand<'_>, mut signals: Signals, drain: Duration) -> Exit {
    let (mut turns, leave) = (FuturesUnordered::new(), watch::Sender::new(false));
    let (mut stage, mut exit, mut is_posted) = (Stage::Working, Ok(SUCCESS), true);
    while is_posted || !turns.is_empty() {
        let deadline = match stage {
            Stage::Draining(until) | Stage::Leaving(until) => Some(until),
            Stage::Working => None,
        };
        let is_last_wait = matches!(stage, Stage::Leaving(_));
        let move_on = tokio::select! {
            Some(()) = tokio::task::coop::unconstrained(turns.next()) => false,
            next = post.next(), if is_posted => {
                is_posted = next.is_some();
                match next {
                    Some(Ok(assignment)) => {
                        let mut leave = leave.subscribe();
                        turns.push(hand.take(assignment, async move { drop(leave.wait_for(|&now| now).await) }));
                    }
                    Some(Err(error)) => exit = Err(error.into()),
                    None => {}
                }
                false
            }
            () = signals.next() => true,
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => true,
        };
        if move_on && is_last_wait {
            break;
        } else if move_on && stage == Stage::Working {
            note(&format!("draining: {} may go on for {drain:?}", count(turns.len() as u64, "run")));
            post.close();
            stage = Stage::Draining(Instant::now() + drain);
        } else if move_on || (matches!(stage, Stage::Draining(_)) && turns.is_empty()) {
            leave.send_replace(true);
            stage = Stage::Leaving(Instant::now() + FAREWELL);
        }
    }
    exit
}
