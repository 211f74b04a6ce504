//! The workflow, which gives a run turns until it is done, and the activity, which passes a turn to the program.

use std::sync::Arc;
use std::time::Duration;

use detent_ports::Error;
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityCancellationType, ActivityOptions, WorkflowContext, WorkflowResult};
use tokio::sync::{mpsc, oneshot, watch};

use super::server::identity;
use crate::schedule::{Next, Schedule};
use crate::{Assignment, End, Order, Turn};

/// After so many turns a workflow starts afresh, which keeps its history short.
const TURNS_PER_HISTORY: usize = 50;
/// How many workers may fall silent over one turn. The run itself may be what kills them.
const MOST_ATTEMPTS: u32 = 20;
/// Temporal wants a limit. A run has its own, and heartbeats find a dead worker.
const LONGEST_TURN: Duration = Duration::from_secs(365 * 86_400);
/// The library sends fewer: see [`worker`](super::worker).
const BEAT: Duration = Duration::from_millis(250);

/// All that Temporal is given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub(super) order: Order,
    pub(super) heartbeat: Duration,
    pub(super) schedule: Schedule,
}

#[workflow]
#[derive(Default)]
pub struct DetentRun;

#[workflow_methods]
impl DetentRun {
    #[run]
    pub async fn run(ctx: &mut WorkflowContext<Self>, plan: Plan) -> WorkflowResult<End> {
        let mut plan = plan;
        for _ in 0..TURNS_PER_HISTORY {
            let input = (plan.order.clone(), plan.schedule.is_undecided());
            let next = match ctx.execute_activity(Desk::turn, input, options(plan.heartbeat)).await {
                Ok((turn, worker)) => plan.schedule.after(turn, worker),
                Err(_) => Next::Never(End::Lost),
            };
            let is_cancelled = || ctx.cancellation_token().is_cancelled();
            match next {
                Next::Never(end) if end == End::Ended || !is_cancelled() => return Ok(end),
                Next::After(wait) if !wait.is_zero() && !is_cancelled() => _ = ctx.timer(wait).await,
                _ => {}
            }
            if is_cancelled() {
                return Ok(End::Cancelled);
            }
        }
        ctx.continue_as_new(plan, Default::default()).map(|never| match never {})
    }
}

fn options(heartbeat: Duration) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST_TURN)
        .heartbeat_timeout(heartbeat)
        .retry_policy(RetryPolicy::builder().maximum_interval(heartbeat).maximum_attempts(MOST_ATTEMPTS).build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        // The worker that happens to run the workflow may be the one that has just refused the run.
        .do_not_eagerly_execute(true)
        .build()
}

pub struct Desk(pub(super) mpsc::UnboundedSender<Result<Assignment, Error>>);

#[activities]
impl Desk {
    /// The turn's outcome, and the worker's name.
    #[activity]
    pub async fn turn(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: (Order, bool),
    ) -> Result<(Turn, String), ActivityError> {
        let ((order, was_undecided), (withdraw, withdrawn)) = (input, watch::channel(false));
        let (report, mut reported) = oneshot::channel();
        // If the program has gone, the assignment is dropped, and that is seen below.
        drop(self.0.send(Ok(Assignment { order, was_undecided, withdrawn, report })));
        loop {
            tokio::select! {
                turn = &mut reported => return Ok((turn.unwrap_or(Turn::Interrupted), identity())),
                () = tokio::time::sleep(BEAT) => ctx.record_heartbeat(()).await?,
            }
            withdraw.send_replace(ctx.is_cancelled());
        }
    }
}
