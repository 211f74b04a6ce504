//! Who uses the connection. A job that is alone runs on its caller's thread, which costs less than waking another.
//! All others go to one thread, which takes all that is waiting at once, so that appends share a commit.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

use detent_core::Shortfall;
use tokio::sync::oneshot;

use crate::append::{self, Append};
use crate::database::{self, Database};
use crate::failure::{Failure, Result};

/// Bounds how long one commit keeps other processes waiting.
const LARGEST_GROUP: usize = 128;

type Reply<T> = oneshot::Sender<Result<T>>;

enum Job {
    /// The append goes back with its outcome: memory is freed most cheaply by the thread that took it.
    Append(Box<Append>, Reply<(Result<Option<Shortfall>>, Box<Append>)>),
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
            self.database = Database::open(&std::path::absolute(&self.file)?)?;
        }
        Ok(self.database.as_ref())
    }

    pub(crate) fn created(&mut self) -> Result<&Database> {
        if self.existing()?.is_none() {
            database::create(&std::path::absolute(&self.file)?)?;
        }
        self.existing()?.ok_or_else(|| Failure::Denied("it is a link to nowhere".into()))
    }

    fn commit(&self, group: &[&Append]) -> Vec<Result<Option<Shortfall>>> {
        append::commit(self.database.as_ref().expect("a writer exists only once the journal is open"), group)
    }
}

pub(crate) struct Worker {
    store: Arc<Mutex<Store>>,
    // Its fields drop in order: the queue closes, and then the thread can end.
    thread: OnceLock<Result<(Sender<Job>, Joined)>>,
}

/// Lets the connection close, which folds the log into the file. Exiting without that loses nothing.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

impl Worker {
    pub(crate) fn new(file: &Path) -> Self {
        Self { store: Arc::new(Mutex::new(Store { file: file.into(), database: None })), thread: OnceLock::new() }
    }

    /// Does `work` on this thread. `None` if that would mean waiting, for the other thread or another process.
    pub(crate) fn here<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Option<Result<T>> {
        Some(work(&mut *self.store.try_lock().ok()?)).filter(|outcome| !matches!(outcome, Err(Failure::Busy)))
    }

    pub(crate) async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.ask(|reply| Job::Call(Box::new(|store| drop(reply.send(work(store)))))).await
    }

    /// A run that is alone has no one to share a commit with, and no other run to hold up.
    pub(crate) async fn append(&self, append: Append, is_alone: bool) -> Result<Option<Shortfall>> {
        if !is_alone {
            // The runs that are ready now hand theirs in together.
            tokio::task::yield_now().await;
        } else if let Some(outcome) = self.here(|store| store.commit(&[&append]).remove(0)) {
            return outcome;
        }
        self.ask(|reply| Job::Append(Box::new(append), reply)).await?.0
    }

    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let start = || {
            let ((jobs, queue), store) = (mpsc::channel(), self.store.clone());
            let thread = thread::Builder::new().name("journal".into()).spawn(move || serve(&store, &queue))?;
            Ok((jobs, Joined(Some(thread))))
        };
        let ((jobs, _), (reply, answer)) =
            (self.thread.get_or_init(start).as_ref().map_err(Clone::clone)?, oneshot::channel());
        // A job that is not delivered drops its reply, which is noticed below.
        let _ = jobs.send(job(reply));
        answer.await.unwrap_or_else(|_| Err(Failure::Other("its thread has ended".into())))
    }
}

fn serve(store: &Mutex<Store>, queue: &Receiver<Job>) {
    database::allow_waiting();
    while let Ok(first) = queue.recv() {
        let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut appends, mut replies, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for job in std::iter::once(first).chain(queue.try_iter()).take(LARGEST_GROUP) {
            match job {
                Job::Append(append, reply) => {
                    appends.push(append);
                    replies.push(reply);
                }
                Job::Call(call) => calls.push(call),
            }
        }
        if !appends.is_empty() {
            let outcomes = store.commit(&Vec::from_iter(appends.iter().map(Box::as_ref)));
            for (reply, answer) in replies.into_iter().zip(outcomes.into_iter().zip(appends)) {
                let _ = reply.send(Ok(answer));
            }
        }
        for call in calls {
            call(&mut store);
        }
    }
}
