//! Runs agents from a Rust program, with the command line's configuration, journal and budget.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use detent_core::{Ending, RunId, Summary};
use detent_ports::settings::Span;
use detent_ports::{Approver, Error, Factory, Observer, Registry, Tool, Unattended};
use detent_runtime::{Cue, Run};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::App;
use crate::failure::Failure;
use crate::session::{self, Flags, Front, Session, words};

/// An agent in your own program. Its runs are ordinary ones: `detent runs`, `show` and `undo` work on them.
///
/// It reads the user's configuration and variables as the command line does, but offers only the tools that it is
/// given. An `Err` means that nothing was sent; how a run ended is in its [`Summary`].
#[must_use]
pub struct Detent {
    registry: Registry,
    flags: Flags,
    enabled: Vec<String>,
    front: Front,
    /// The first setting that could not be used.
    fault: Option<Error>,
}

/// A tool that is given as a value has no settings.
#[derive(Deserialize, JsonSchema)]
struct NoSettings {}

impl Default for Detent {
    fn default() -> Self {
        Self::new(crate::registry())
    }
}

impl Detent {
    /// With these adapters. [`Detent::default`] has the built-in ones.
    pub fn new(registry: Registry) -> Self {
        let front = Front { approver: Arc::new(Unattended), observer: Arc::new(Unattended) };
        Self { registry, flags: Flags::default(), enabled: Vec::new(), front, fault: None }
    }

    /// Offers a tool of your own.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        let tool: Arc<dyn Tool> = Arc::new(tool);
        self.enabled.push(tool.spec().name.clone());
        self.registry.tools.push(Factory::new("library", move |NoSettings {}, _| Ok(vec![tool.clone()])));
        self
    }

    /// Offers the built-in and configured tools whose names fit a pattern, such as `read_file` or `*`.
    /// A program that runs commands or MCP servers calls [`enter`](crate::enter) first.
    pub fn enable(mut self, pattern: &str) -> Self {
        self.enabled.push(pattern.into());
        self
    }

    /// As `-m`.
    pub fn model(mut self, name: &str) -> Self {
        self.flags.model = Some(name.into());
        self
    }

    /// As `--config`.
    pub fn config(mut self, file: impl Into<PathBuf>) -> Self {
        self.flags.place.config = Some(file.into());
        self
    }

    /// As `-C`.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.flags.place.workspace = Some(folder.into());
        self
    }

    /// As `--max-cost`.
    pub fn max_cost(mut self, dollars: f64) -> Self {
        self.flags.run.max_cost = self.checked(dollars.try_into());
        self
    }

    /// As `--max-steps`.
    pub fn max_steps(mut self, steps: u32) -> Self {
        self.flags.run.max_steps =
            self.checked(steps.try_into().map_err(|_| Error::new("`max_steps` must be at least 1")));
        self
    }

    /// As `--max-time`.
    pub fn max_time(mut self, time: Duration) -> Self {
        self.flags.run.max_time = Some(Span(time));
        self
    }

    /// Decides the calls that ask. Without one, the run parks, and [`resume`](Self::resume) with one goes on.
    pub fn approver(mut self, approver: impl Approver + 'static) -> Self {
        self.front.approver = Arc::new(approver);
        self
    }

    /// Sees each event.
    pub fn observer(mut self, observer: impl Observer + 'static) -> Self {
        self.front.observer = Arc::new(observer);
        self
    }

    fn checked<T>(&mut self, setting: Result<T, Error>) -> Option<T> {
        setting.map_err(|fault| self.fault.get_or_insert(fault)).ok()
    }

    /// Starts a run and drives it to its end. Dropping the future leaves it as a crash would, to be resumed.
    pub async fn run(self, task: &str) -> Result<Summary, Error> {
        self.perform(Go::Start(None), Some(task)).await
    }

    /// Like [`run`](Self::run), under a name of your own. A name that is in use is an error.
    pub async fn run_as(self, name: &str, task: &str) -> Result<Summary, Error> {
        self.perform(Go::Start(Some(name.parse().map_err(Error::new)?)), Some(task)).await
    }

    /// Goes on with a run, with a follow-up if one is given.
    pub async fn resume(self, name: &str, message: Option<&str>) -> Result<Summary, Error> {
        self.perform(Go::Resume(name.parse().map_err(Error::new)?), message).await
    }

    async fn perform(self, go: Go, message: Option<&str>) -> Result<Summary, Error> {
        let Self { registry, flags, enabled, front, fault } = self;
        fault.map_or(Ok(()), Err)?;
        let message = message.map(words).transpose().map_err(|blank| Error::new(blank).within("the message"))?;
        let app = App::new(registry)?;
        let prepare = async |mut session: Session<'_>, run: Run, started| {
            session.setup.config.tools.enabled = Some(enabled);
            let agent = Arc::new(session.agent(started).await?);
            session.perform(run, agent, Cue::saying(message.clone()), front, std::future::pending()).await
        };
        let summary: Result<Summary, Failure> = async {
            Ok(match go {
                Go::Start(name) => {
                    let session = flags.session(&app)?;
                    let run = Run::create(&session.setup.journal()?, name).await?;
                    prepare(session, run, SystemTime::now()).await?
                }
                Go::Resume(name) => match session::acquire(&app, &flags.place, &name).await? {
                    run if message.is_none() && run.state().ending() == Some(&Ending::ANSWERED) => {
                        run.state().summary()
                    }
                    run => {
                        let (session, started) = (flags.session_after(&app, run.state())?, run.started());
                        prepare(session, run, started).await?
                    }
                },
            })
        }
        .await;
        app.finish().await;
        summary.map_err(|failure| failure.error)
    }
}

enum Go {
    Start(Option<RunId>),
    Resume(RunId),
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_bad_limit_is_an_error_and_the_future_can_be_spawned() {
        let run: Box<dyn Future<Output = _> + Send> = Box::new(Detent::default().max_cost(-1.0).run("Go."));
        assert!(Box::into_pin(run).now_or_never().unwrap().unwrap_err().message.contains("no amount of dollars"));
    }
}
