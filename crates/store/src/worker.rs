//! The thread that uses the connection. It takes all that is waiting at once, so appends share a commit.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use detent_core::Shortfall;
use tokio::sync::oneshot;

use crate::append::{self, Append};
use crate::database::{self, Database};
use crate::failure::{Failure, Result};

/// Bounds how long one commit keeps other processes waiting.
const LARGEST_GROUP: usize = 256;

pub(crate) type Reply<T> = oneshot::Sender<Result<T>>;

pub(crate) enum Job {
    Append(Box<Append>, Reply<Option<Shortfall>>),
    Call(Box<dyn FnOnce(&mut Store) + Send>),
}

/// The journal's file, opened at its first use.
pub(crate) struct Store {
    file: PathBuf,
    database: Option<Database>,
}

impl Store {
    /// `None` while there is no journal.
    pub(crate) fn existing(&mut self) -> Result<Option<&Database>> {
        if self.database.is_none() {
            self.database = Database::open(&self.file)?;
        }
        Ok(self.database.as_ref())
    }

    pub(crate) fn created(&mut self) -> Result<&Database> {
        if self.existing()?.is_none() {
            database::create(&self.file)?;
        }
        self.existing()?.ok_or_else(|| Failure::Denied("it is a link to nowhere".into()))
    }
}

pub(crate) struct Worker {
    // Fields drop in order: the queue closes, and then the thread can end.
    store: Arc<Mutex<Store>>,
    jobs: Sender<Job>,
    _thread: Joined,
}

/// Waits for the connection to close, which folds the log into the file. Exiting without that loses nothing.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

impl Worker {
    pub(crate) fn start(file: &Path) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let store = Arc::new(Mutex::new(Store { file: std::path::absolute(file)?, database: None }));
        let shared = store.clone();
        let thread = thread::Builder::new().name("journal".into()).spawn(move || serve(&shared, &queue))?;
        Ok(Self { store, jobs, _thread: Joined(Some(thread)) })
    }

    /// Writes on the caller's thread, which costs less than waking this one. `None` if that would mean waiting.
    pub(crate) fn append_here(&self, append: &Append) -> Option<Result<Option<Shortfall>>> {
        let mut store = self.store.try_lock().ok()?;
        let database = store.database.as_mut()?;
        let outcomes = database.without_waiting(|database| append::commit(database, std::slice::from_ref(append)));
        outcomes
            .map_or_else(|failure| Some(Err(failure)), |mut one| one.pop())
            .filter(|outcome| !matches!(outcome, Err(Failure::Busy)))
    }

    pub(crate) async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        // A job that is not delivered drops its reply, which is noticed below.
        let _ = self.jobs.send(job(reply));
        answer.await.unwrap_or_else(|_| Err(Failure::Other("its thread has ended".into())))
    }
}

fn serve(store: &Mutex<Store>, queue: &Receiver<Job>) {
    while let Ok(first) = queue.recv() {
        let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut appends, mut replies, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for job in std::iter::once(first).chain(queue.try_iter()).take(LARGEST_GROUP) {
            match job {
                Job::Append(append, reply) => {
                    appends.push(*append);
                    replies.push(reply);
                }
                Job::Call(call) => calls.push(call),
            }
        }
        // A writer exists only once the journal is open.
        if let Some(database) = &store.database
            && !appends.is_empty()
        {
            let outcomes = append::commit(database, &appends);
            // Their leases go first, so that a writer that is dropped on its reply frees the run at once.
            drop(appends);
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = reply.send(outcome);
            }
        }
        for call in calls {
            call(&mut store);
        }
    }
}
