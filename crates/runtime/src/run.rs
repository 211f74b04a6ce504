//! A run that this process owns: new, taken up again, or forked.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use detent_core::machine::{Input, Machine, Resume, Said, Start};
use detent_core::{Ending, Event, Reason, RunId, State, Summary};
use detent_ports::{Blob, Decision, Error, Journal, JournalError, ToolContext, Writer};
use futures_util::FutureExt;
use futures_util::future::maybe_done;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use tracing::Instrument;

use crate::clock::Clock;
use crate::driver::{Driver, Unwritten};
use crate::models::Models;
use crate::recall::Results;
use crate::screening::Screener;
use crate::toolbox::Toolbox;
use crate::{Agent, Reader, Surroundings};

/// A run and the sole right to write it. Nothing is written until it is driven.
pub struct Run {
    writer: Box<dyn Writer>,
    /// Boxed, since each future that a run passes through keeps room for it.
    state: Box<State>,
    results: Results,
    nonce: String,
    started: SystemTime,
    beginning: Beginning,
}

enum Beginning {
    New,
    Resumed,
    /// The copy is written in the same transaction as the event that makes it a run of its own.
    Forked {
        from: RunId,
        copy: Box<Unwritten>,
    },
}

/// What the user brings to a run this time.
#[derive(Debug, Clone, Default)]
pub struct Cue {
    /// The task of a new run, or a follow-up. It must not be blank.
    pub message: Option<String>,
    /// A decision on the waiting call with this id.
    pub decision: Option<(String, Decision)>,
    /// Journaled for the front end, which finds it in [`State::launch`] when it resumes the run.
    pub launch: Value,
}

impl Cue {
    /// With these words, if any, and nothing else.
    pub fn saying(message: Option<String>) -> Self {
        Self { message, ..Self::default() }
    }
}

impl Run {
    /// A new run, under a name of its own if none is given.
    pub async fn create(journal: &Arc<dyn Journal>, name: Option<RunId>) -> Result<Self, JournalError> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|fault| Error::new(fault).within("no random numbers"))?;
        let nonce = format!("{:032x}", u128::from_le_bytes(random));
        let name = name.unwrap_or_else(|| nonce[..12].parse().expect("hex digits are a name"));
        let writer = journal.create(&name).await?;
        let results = Results::new(journal.clone(), name.clone());
        Ok(Self {
            writer,
            state: State::new(name).into(),
            results,
            nonce,
            started: SystemTime::now(),
            beginning: Beginning::New,
        })
    }

    /// An existing run, wherever it stopped.
    pub async fn acquire(journal: &Arc<dyn Journal>, name: &RunId) -> Result<Self, JournalError> {
        let writer = journal.acquire(name).await?;
        let (mut state, results) = (Box::new(State::new(name.clone())), Results::new(journal.clone(), name.clone()));
        let mut reader = Reader::new(&**journal, name);
        while let Some(event) = reader.fold_next(&mut state).await? {
            results.note(&event);
        }
        let started = UNIX_EPOCH + Duration::from_millis(state.started_at().0);
        Ok(Self { writer, nonce: state.nonce().into(), state, results, started, beginning: Beginning::Resumed })
    }

    /// A new run that has the first `steps` steps of another. The inner error is the nearest step that can be had:
    /// the last one, or the next at which no thread was in the middle of a call.
    pub async fn fork(
        journal: &Arc<dyn Journal>,
        from: &RunId,
        steps: u32,
        name: Option<RunId>,
    ) -> Result<Result<Self, u32>, JournalError> {
        let (mut fork, mut copy) = (Self::create(journal, name).await?, Box::<Unwritten>::default());
        let mut reader = Reader::new(&**journal, from);
        let mut whole = 0;
        while fork.state.resting_step().inspect(|&step| whole = step) != Some(steps) {
            let event = reader.fold_next(&mut fork.state).await?;
            let Some(event) = event.filter(|_| whole <= steps) else { return Ok(Err(whole)) };
            if let Some(name) = event.fact.output().and_then(|(_, output)| output.blob.as_ref()) {
                copy.blobs.extend(journal.blob(from, name).await?.map(|text| Blob { name: name.clone(), text }));
            }
            copy.output.events.push(Event { run: fork.state.run().clone(), ..event });
        }
        Ok(Ok(Self { beginning: Beginning::Forked { from: from.clone(), copy }, ..fork }))
    }

    /// The run as its journal has it.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The random value that only this run has. It is safe as a file name.
    pub fn nonce(&self) -> &str {
        &self.nonce
    }

    /// When it first started, whatever resumed it since.
    pub fn started(&self) -> SystemTime {
        self.started
    }

    /// Runs until the run ends or `interrupt` completes, and returns the result object. With an `interrupt` that is
    /// complete from the start, the cue is journaled and nothing more is done.
    pub async fn drive(
        self,
        agent: Arc<Agent>,
        surroundings: Surroundings,
        cue: Cue,
        interrupt: impl Future<Output = ()> + Send,
    ) -> Summary {
        let Self { writer, state, results, nonce, started, beginning } = self;
        let Surroundings { exec, workspace, approver, observer } = surroundings;
        let (clock, results) = (Clock::start(), Arc::new(results));
        let screener = Screener { screen: agent.screen.clone(), exec: exec.clone() };

        let Cue { message, decision, launch } = cue;
        let mut interrupt = pin!(maybe_done(interrupt));
        let message = match message {
            Some(text) => match screen(&screener, text, agent.limits.max_time_ms, interrupt.as_mut()).await {
                Ok(said) => Some(said),
                Err(ending) => return left_as_it_was(*state, &beginning, &ending),
            },
            None => None,
        };
        let (mut settings, root) = (agent.settings(), workspace.root().display().to_string());
        let mut unwritten = Unwritten::default();
        let first = match beginning {
            Beginning::New => {
                let (opening, task) =
                    (agent.opening.clone(), message.unwrap_or_else(|| Err("no task was given".into())));
                Input::Start(Box::new(Start { nonce, workspace: root, settings, launch, opening, task }))
            }
            Beginning::Resumed => {
                // A run of a batch stays under the batch's total, whoever takes it up.
                settings.pool = settings.pool.or_else(|| state.settings().pool.clone());
                Input::Resume(Box::new(Resume { workspace: root, settings, launch, fork: None, decision, message }))
            }
            Beginning::Forked { from, copy } => {
                let fork = Some((from, nonce));
                unwritten = *copy;
                Input::Resume(Box::new(Resume { workspace: root, settings, launch, fork, decision, message }))
            }
        };

        let context = ToolContext {
            exec,
            workspace,
            screen: agent.screen.clone(),
            recall: results.clone(),
            started,
            deadline: std::time::Instant::now(),
            key: String::new(),
            output_bytes: agent.tool_output_bytes,
        };
        let span = tracing::debug_span!("run", name = %state.run());
        let mut driver = Driver {
            machine: Machine::new(*state, agent.flow.clone()),
            writer,
            models: Models::new(agent.clone(), screener.clone(), observer.clone()),
            toolbox: Arc::new(Toolbox {
                agent,
                approver,
                screener,
                context,
                writers: Default::default(),
                asking: Default::default(),
            }),
            results,
            observer,
            clock,
            unwritten,
            running: FuturesUnordered::new(),
        };
        driver.drive(first, interrupt).instrument(span).await
    }
}

/// The message as the task's guardrails leave it, unless a signal or the time limit comes first.
async fn screen(
    screener: &Screener,
    text: String,
    max_time_ms: u64,
    mut interrupt: Pin<&mut impl Future<Output = ()>>,
) -> Result<Said, Ending> {
    let only_journals = interrupt.as_mut().now_or_never().is_some();
    let (reason, what) = tokio::select! {
        biased;
        said = screener.message(text) => return Ok(said),
        () = interrupt, if !only_journals => (Reason::Signal, "a signal arrived"),
        () = tokio::time::sleep(Duration::from_millis(max_time_ms)) => (Reason::MaxTime, "the time limit was reached"),
    };
    Err(Ending::because(reason, format!("{what} while a guardrail read the message, so it is not kept; give it again")))
}

/// The result of a go that wrote nothing. Words that no guardrail has passed cannot be journaled, and a run
/// without them would only stand in the way of another try.
fn left_as_it_was(state: State, beginning: &Beginning, ending: &Ending) -> Summary {
    let state = if matches!(beginning, Beginning::Resumed) { state } else { State::new(state.run().clone()) };
    Summary { answer: Some(String::new()), ..state.summary_with(Some(ending)) }
}
