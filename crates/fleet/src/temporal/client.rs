//! Starting, awaiting and cancelling workflows.

use std::time::Duration;

use detent_core::RunId;
use detent_ports::{Error, Host, async_trait};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError};
use temporalio_client::{Client, RetryOptions, WorkflowHandle, WorkflowIdConflictPolicy, WorkflowStartOptions};

use super::server::{Server, Trouble};
use super::workflow::{DetentRun, Plan};
use crate::schedule::Schedule;
use crate::{End, Fleet, Order, Settings};

/// Connects to the server, to hand it runs.
pub async fn connect(settings: &Settings, host: &Host) -> Result<Box<dyn Fleet>, Error> {
    let server = Server::new(settings, host)?;
    Ok(Box::new(Temporal { client: server.connect(RetryOptions::no_retries()).await?, server }))
}

struct Temporal {
    server: Server,
    client: Client,
}

impl Temporal {
    fn id(&self, run: &RunId) -> String {
        format!("{}/{run}", self.server.settings.queue)
    }

    fn workflow(&self, run: &RunId) -> WorkflowHandle<Client, DetentRun> {
        self.client.get_workflow_handle(self.id(run))
    }

    /// A finished workflow's id is used again on purpose: the journal is what keeps work from being repeated.
    async fn start(&self, order: Order, if_running: WorkflowIdConflictPolicy) -> Result<(), Error> {
        let (settings, id) = (&self.server.settings, self.id(&order.run));
        let schedule = Schedule::new(settings.retry.0, settings.give_up.0);
        let plan = Plan { order, heartbeat: settings.heartbeat.0, schedule };
        let attempt = || async {
            let options = WorkflowStartOptions::new(settings.queue.clone(), id.clone()).id_conflict_policy(if_running);
            match self.client.start_workflow(DetentRun::run, plan.clone(), options.build()).await {
                Ok(_) => Ok(()),
                Err(WorkflowStartError::Rpc(status)) => Err(status.into()),
                Err(other) => Err(Trouble::lasting(other)),
            }
        };
        self.server.patiently(attempt).await
    }
}

#[async_trait]
impl Fleet for Temporal {
    async fn submit(&self, order: Order) -> Result<(), Error> {
        self.start(order, WorkflowIdConflictPolicy::TerminateExisting).await
    }

    async fn adopt(&self, order: Order) -> Result<(), Error> {
        self.start(order, WorkflowIdConflictPolicy::UseExisting).await
    }

    async fn end(&self, run: &RunId, within: Duration) -> Result<Option<End>, Error> {
        use WorkflowGetResultError::*;
        let result = || async {
            match self.workflow(run).get_result(Default::default()).await {
                // `submit` may have put another in its place, and then a second look finds that one.
                Err(Terminated { .. }) => self.workflow(run).get_result(Default::default()).await,
                other => other,
            }
        };
        let attempt = || async {
            let Ok(result) = tokio::time::timeout(within, result()).await else { return Ok(None) };
            match result {
                Ok(end) => Ok(Some(end)),
                Err(Cancelled { .. } | Terminated { .. }) => Ok(Some(End::Cancelled)),
                Err(Failed(_) | TimedOut | NotFound(_)) => Ok(Some(End::Lost)),
                Err(Rpc(status)) => Err(status.into()),
                Err(other) => Err(Trouble::lasting(other)),
            }
        };
        self.server.patiently(attempt).await
    }

    async fn cancel(&self, run: &RunId) -> Result<(), Error> {
        self.server.patiently(|| async { answered(self.workflow(run).cancel(Default::default()).await) }).await
    }
}

/// Whether the server answered. That it has no such workflow is an answer too.
pub(super) fn answered<T>(outcome: Result<T, WorkflowInteractionError>) -> Result<(), Trouble> {
    match outcome {
        Ok(_) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
        Err(WorkflowInteractionError::Rpc(status)) => Err(status.into()),
        Err(other) => Err(Trouble::lasting(other)),
    }
}
