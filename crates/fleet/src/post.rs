//! A worker's side: runs arrive here, on whatever thread the program drives them.

use detent_ports::Error;
use tokio::sync::{mpsc, oneshot, watch};

use crate::{Order, Turn};

/// A worker's place in the fleet.
pub struct Post {
    pub(crate) assignments: mpsc::UnboundedReceiver<Result<Assignment, Error>>,
    pub(crate) open: Option<oneshot::Sender<()>>,
}

impl Post {
    /// The next run. `None` once the post is closed and every turn has been reported.
    pub async fn next(&mut self) -> Option<Result<Assignment, Error>> {
        self.assignments.recv().await
    }

    /// Asks for no more runs.
    pub fn close(&mut self) {
        self.open.take();
    }
}

/// One turn at a run. Heartbeats are sent for as long as this lives.
pub struct Assignment {
    /// The run.
    pub order: Order,
    /// Its last turn was [`Turn::Undecided`]. While the journal says the same, there is no need to take the run.
    pub was_undecided: bool,
    pub(crate) withdrawn: watch::Receiver<bool>,
    pub(crate) report: oneshot::Sender<Turn>,
}

impl Assignment {
    /// Completes once the run is cancelled, or is no longer this worker's.
    pub fn withdrawn(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut withdrawn = self.withdrawn.clone();
        async move { drop(withdrawn.wait_for(|&withdrawn| withdrawn).await) }
    }

    /// Says how the turn went.
    pub fn report(self, turn: Turn) {
        // If no one listens any more, the run is assigned again and the journal tells the same.
        let _ = self.report.send(turn);
    }
}
