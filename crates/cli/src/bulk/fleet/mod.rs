//! A batch on many machines. Its runs are begun in the journal here, and workers resume them by name.

pub(crate) mod dispatch;
pub(crate) mod turn;

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use detent_core::{Fact, Pool, Reason, RunId};
use detent_fleet::{Fleet, Order};
use detent_ports::{Error, Journal, JournalError, Unattended};
use detent_runtime::{Agent, Cue, Run};

use super::crew::{Crew, Go};
use crate::config::schema::DEFAULT_STORE;
use crate::failure::{Exit, SUCCESS};
use crate::session::Session;
use crate::setup::Setup;
use crate::terminal::note;

pub(crate) async fn connect(setup: &Setup<'_>) -> Result<Box<dyn Fleet>, Error> {
    let fleet = detent_fleet::connect(&setup.config.fleet, &setup.host).await?;
    note_a_private_store(setup);
    Ok(fleet)
}

/// Workers on one machine can share SQLite, so this is no error.
pub(crate) fn note_a_private_store(setup: &Setup) {
    if setup.config.store.get("kind").is_none_or(|kind| kind == DEFAULT_STORE) {
        tracing::warn!("other machines cannot see this journal; set `kind = \"postgres\"` in [store]");
    }
}

/// Journals the run's task or decision, its flags and its limits, and leaves all else to a worker.
pub(crate) async fn hand_over(fleet: &dyn Fleet, go: Go<'_>) -> Result<(), Error> {
    let order = order(go.run.state().run(), &go.crew.session.setup.host.workspace);
    // An earlier workflow is replaced while the run is held here, so that no worker is cut off in mid-call.
    let is_new = go.cue.message.is_some();
    if !is_new {
        fleet.submit(order.clone()).await?;
    }
    let summary = go.perform(Arc::new(Unattended), std::future::ready(())).await?;
    if summary.reason == Some(Reason::Store) || !summary.has_begun() {
        return Err(Error::new(summary.detail.unwrap_or_default()));
    }
    if is_new { fleet.submit(order).await } else { Ok(()) }
}

/// Gives a batch's run back to the fleet with a decision, under the cap that it had.
pub(crate) async fn hand_back(session: Session<'_>, run: Run, agent: Agent, cue: Cue) -> Exit {
    let (name, fleet) = (run.state().run().clone(), connect(&session.setup).await?);
    let agent = Arc::new(Agent { pool: Some(pool_of(&*session.setup.journal()?, &run).await??), ..agent });
    hand_over(&*fleet, Go { crew: Rc::new(Crew { session, agent }), run, cue }).await?;
    note(&format!("{name}: decided; a worker goes on with it"));
    Ok(SUCCESS)
}

/// The batch's cap. A run that was resumed by hand has left it, and comes back under the one that it began with.
async fn pool_of(journal: &dyn Journal, run: &Run) -> Result<Result<Pool, Error>, JournalError> {
    if let Some(pool) = &run.state().settings().pool {
        return Ok(Ok(pool.clone()));
    }
    let first = match journal.events(run.state().run(), 0, 1).await?.pop().map(|event| event.fact) {
        Some(Fact::RunStarted { settings, .. }) => settings.pool.clone(),
        _ => None,
    };
    Ok(first.ok_or_else(|| Error::new("the run belongs to no batch").hint("go on with it without `--fleet`")))
}

fn order(run: &RunId, workspace: &Path) -> Order {
    Order { run: run.clone(), has_files: has_files(workspace).unwrap_or(false) }
}

fn has_files(folder: &Path) -> std::io::Result<bool> {
    Ok(folder.read_dir()?.next().is_some())
}
