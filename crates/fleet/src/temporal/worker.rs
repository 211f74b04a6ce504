//! The Temporal worker. It has a thread of its own, so that no busy run delays a heartbeat.

use std::num::NonZeroU32;
use std::time::Duration;

use detent_ports::{Error, Host};
use temporalio_client::{Client, RetryOptions};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::{mpsc, oneshot};

use super::client::answered;
use super::server::{Server, root_cause};
use super::workflow::{Desk, DetentRun};
use crate::{Post, Settings};

/// The most time between heartbeats. Their answers are how a worker learns that a run is cancelled.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const PROBE_EVERY: Duration = Duration::from_secs(5);
const WORKFLOW_SLOTS: usize = 16;

/// Joins the fleet as a worker that holds at most `jobs` runs at once.
pub async fn enlist(settings: &Settings, host: &Host, jobs: NonZeroU32) -> Result<Post, Error> {
    let server = Server::new(settings, host)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
    let ((desk, assignments), (open, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
    let (ready, is_ready) = oneshot::channel();
    let thread = move || {
        runtime.block_on(async {
            let client = match server.connect(RetryOptions::default()).await {
                Ok(client) => client,
                Err(error) => return drop(ready.send(Err(error))),
            };
            drop(ready.send(Ok(())));
            if let Err(fault) = work(&server, client, Desk(desk.clone()), jobs, closed).await {
                drop(desk.send(Err(Error::new(root_cause(&*fault)).within(&server.label))));
            }
        });
    };
    std::thread::Builder::new().name("temporal".into()).spawn(thread).map_err(Error::new)?;
    is_ready.await.map_err(Error::new)??;
    Ok(Post { assignments, open: Some(open) })
}

async fn work(
    server: &Server,
    client: Client,
    desk: Desk,
    jobs: NonZeroU32,
    closed: oneshot::Receiver<()>,
) -> Result<(), Box<dyn std::error::Error>> {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(jobs.get() as usize))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build();
    let options = WorkerOptions::new(server.settings.queue.clone())
        .register_workflow::<DetentRun>()?
        .register_activities(desk)
        .tuner(tuner)
        // Histories are short, and a workflow that no worker keeps never waits for a dead one.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(LONGEST_SILENCE.min(server.settings.heartbeat.0 / 4))
        .build();
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, client, options)?;
    let shut_down = worker.shutdown_handle();
    let attend = async {
        tokio::select! {
            _ = closed => shut_down(),
            () = announce_outages(server) => {}
        }
        std::future::pending().await
    };
    tokio::select! {
        outcome = worker.run() => Ok(outcome?),
        never = attend => never,
    }
}

/// The library waits out an outage without a word, so the server is asked after now and then. It never returns.
async fn announce_outages(server: &Server) {
    let probe = async || -> Result<(), Error> {
        let workflow = server.connect(RetryOptions::no_retries()).await?.get_workflow_handle::<DetentRun>("probe");
        loop {
            tokio::time::sleep(PROBE_EVERY).await;
            server.patiently(|| async { answered(workflow.describe(Default::default()).await) }).await?;
        }
    };
    while let Err(error) = probe().await {
        tracing::warn!("{}; this worker waits on", error.message);
        tokio::time::sleep(PROBE_EVERY).await;
    }
}
