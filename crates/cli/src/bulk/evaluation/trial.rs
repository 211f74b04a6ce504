//! One run of one case on one model: taking it as far as it goes, then checking what it did.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use detent_core::text::ends;
use detent_core::{RunId, Summary, Text, millis};
use detent_eval::{Case, Fixture, Outcome, Record, Standing, Trial};
use detent_ports::{Batch, Blob, Command, Exit, Finished};
use detent_runtime::{Cue, Reader, Run};
use serde_json::json;

use super::scratch::Scratch;
use super::{Entrant, Evaluation, judge};
use crate::bulk::batch::standing;
use crate::bulk::crew::{Crew, Go};
use crate::bulk::names::Name;
use crate::bulk::shift::{Lane, met_total_cap};
use crate::bulk::total;
use crate::failure::Failure;
use crate::session::Session;
use crate::terminal::{narrate, note};

/// The run's blob that holds how its `command` failed, or nothing if it succeeded. The workspace does not last.
const COMMAND_RESULT: &str = "expected-command";
const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
/// How much of an answer or of a command's output a report keeps.
const KEPT_BYTES: usize = 2000;

pub(super) struct Attempt<'e, 'a> {
    evaluation: &'e Evaluation<'a>,
    entrant: &'e Entrant<'a>,
    case: &'e Case,
    fixture: &'e Arc<Fixture>,
    repeat: u32,
    name: Name,
    run: RunId,
    scratch: Scratch,
}

/// A run as its journal has it.
struct Past {
    summary: Summary,
    record: Record,
    standing: Standing,
    command_result: Option<Text>,
}

impl<'e, 'a> Attempt<'e, 'a> {
    pub fn new(evaluation: &'e Evaluation<'a>, entrant: &'e Entrant<'a>, case: usize, repeat: u32) -> Self {
        let (case, fixture) = (&evaluation.suite.cases[case], &evaluation.fixtures[case]);
        let name = entrant.stem(&evaluation.name, case, fixture).part(&repeat.to_string());
        let (run, scratch) = (name.run(), Scratch::of(evaluation.app, &name.run()));
        Self { evaluation, entrant, case, fixture, repeat, name, run, scratch }
    }

    pub async fn trial(&self, lane: &Lane) -> Trial {
        let mut trial = Trial::unbegun(self.repeat);
        (trial.outcome, trial.reasons) = match self.decide(lane, &mut trial).await {
            Ok(decided) => decided,
            Err(failure) => (Outcome::Error, vec![failure.error.to_string()]),
        };
        trial
    }

    /// The outcome and its reasons. The figures go into `trial` as they become known.
    async fn decide(&self, lane: &Lane, trial: &mut Trial) -> Result<(Outcome, Vec<String>), Failure> {
        let (mut past, mut driven) = (self.read().await?, Ok(()));
        if lane.is_open() && past.as_ref().is_none_or(|past| past.standing.can_go_on() || self.must_start_over(past)) {
            driven = self.advance(past, lane).await;
            past = self.read().await?;
        }
        if let Some(Past { summary, record, .. }) = &past {
            (trial.run, trial.answer) = (Some(self.run.clone()), summary.answer.as_deref().map(shorten));
            (trial.steps, trial.time_ms, trial.cost_micros) =
                (summary.steps, millis(record.time()), summary.cost_micros());
        }
        if let (Some(past), Some(command)) =
            (past.as_mut().filter(|past| self.awaits_command(past)), &self.case.expect.command)
            && self.scratch.exists()
        {
            past.command_result = self.run_command(command, lane).await?;
        }
        if !past.as_ref().is_some_and(|past| self.needs_workspace(past)) {
            self.scratch.remove().await.unwrap_or_else(|error| note(&format!("note: {error}")));
        }
        driven?;

        let Some(past) = past else { return Ok((Outcome::Unfinished, std::mem::take(&mut trial.reasons))) };
        if past.standing != Standing::Answered {
            return Ok((past.standing.outcome(), vec![ending(&past.summary)]));
        }
        if self.awaits_command(&past) {
            return Ok((Outcome::Unfinished, vec!["its `command` has not run".into()]));
        }
        let mut misses = self.case.expect.misses(&past.summary, &past.record);
        misses.extend(past.command_result.as_deref().filter(|failure| !failure.is_empty()).map(Into::into));
        match &self.case.expect.judge {
            _ if !misses.is_empty() => Ok((Outcome::Failed, misses)),
            Some(criterion) => self.judge(criterion, &past.summary, lane, trial).await,
            None => Ok((Outcome::Passed, misses)),
        }
    }

    fn awaits_command(&self, past: &Past) -> bool {
        past.standing == Standing::Answered && self.case.expect.command.is_some() && past.command_result.is_none()
    }

    /// Whether a fresh copy could not stand in for the run's own in what is left to do.
    fn needs_workspace(&self, past: &Past) -> bool {
        self.awaits_command(past) || (past.standing.can_go_on() && past.record.ran_any())
    }

    async fn read(&self) -> Result<Option<Past>, Failure> {
        let journal = &*self.evaluation.journal;
        let Some(summary) = standing(journal, self.run.clone()).await? else { return Ok(None) };
        let (mut reader, mut record) = (Reader::new(journal, &self.run), Record::default());
        while let Some(event) = reader.next().await? {
            record.note(&event);
        }
        let (standing, command_result) =
            (record.standing(&summary, met_total_cap(&summary)), journal.blob(&self.run, COMMAND_RESULT).await?);
        Ok(Some(Past { summary, record, standing, command_result }))
    }

    /// It could only go on with no time, or without the files that it had written.
    fn must_start_over(&self, past: &Past) -> bool {
        past.standing == Standing::Stalled || (self.needs_workspace(past) && !self.scratch.exists())
    }

    /// Starts the run, or goes on with it.
    async fn advance(&self, mut past: Option<Past>, lane: &Lane) -> Result<(), Failure> {
        let journal = &self.evaluation.journal;
        if past.take_if(|past| self.must_start_over(past)).is_some() {
            journal.remove(std::slice::from_ref(&self.run)).await?;
        }
        let keeps_workspace = past.as_ref().is_some_and(|past| self.needs_workspace(past));
        let (run, task) = match past {
            Some(_) => (Run::acquire(journal, &self.run).await?, None),
            None => (Run::create(journal, Some(self.run.clone())).await?, Some(self.case.task.clone())),
        };
        if !keeps_workspace {
            self.scratch.fill(self.fixture.clone()).await?;
        }
        // A guardrail's program in a fresh copy is as the user wrote it.
        let started = if keeps_workspace { run.started() } else { SystemTime::now() };
        let crew = Crew::new(self.session(), self.entrant.chain.clone(), self.evaluation.pool.clone(), started).await?;
        if lane.is_open() {
            let launch = json!({total::KEY: self.evaluation.total.map(|dollars| dollars.0)});
            lane.drive(Go { crew: Rc::new(crew), run, cue: Cue { launch, ..Cue::saying(task) } }, None).await?;
        }
        Ok(())
    }

    /// The configuration is that of where the command was given, whatever the fixture holds.
    fn session(&self) -> Session<'a> {
        let mut session = self.entrant.session.clone();
        Arc::make_mut(&mut session.setup.host).workspace = self.scratch.path().into();
        session
    }

    /// Runs the expected command in the sandbox and journals its result. `None` if a signal came first.
    async fn run_command(&self, script: &str, lane: &Lane) -> Result<Option<Text>, Failure> {
        let (journal, session) = (&self.evaluation.journal, self.session());
        let mut writer = journal.acquire(&self.run).await?;
        let state = detent_runtime::load(&**journal, &self.run).await?;
        let screen = session.setup.screen(SystemTime::now())?;
        let (exec, _) = session.setup.sandbox(state.nonce(), screen.clone())?;
        let argv = ["sh", "-c", script].map(Into::into).into();
        let command = Command {
            argv,
            env: Vec::new(),
            stdin: Vec::new(),
            timeout: COMMAND_TIMEOUT,
            confined: true,
            read_only: false,
            merge_streams: true,
        };
        let Finished { exit, stdout, .. } = tokio::select! {
            biased;
            () = lane.interrupted() => return Ok(None),
            finished = exec.run(command) => finished?,
        };
        let failure = match exit {
            Exit::Code(0) => None,
            Exit::Code(code) => Some(format!("exited with {code}")),
            Exit::Signal(signal) => Some(format!("was ended by signal {signal}")),
            Exit::TimedOut => Some(format!("ran for more than {}", humantime::format_duration(COMMAND_TIMEOUT))),
        };
        let described = failure.map(|how| {
            let output = [stdout.head, stdout.tail].concat();
            format!("the command {how}\n{}", shorten(&screen.mask(&String::from_utf8_lossy(&output))))
        });
        let text: Text = described.unwrap_or_default().trim_end().into();
        let blobs = vec![Blob { name: COMMAND_RESULT.into(), text: text.clone() }];
        let (events, settlements) = Default::default();
        writer.append(Batch { events, blobs, settlements, claim: None, summary: state.summary(), sync: true }).await?;
        Ok(Some(text))
    }

    async fn judge(
        &self,
        criterion: &str,
        answered: &Summary,
        lane: &Lane,
        trial: &mut Trial,
    ) -> Result<(Outcome, Vec<String>), Failure> {
        let judge = self.evaluation.judge.as_ref().expect("a suite with a criterion has a judge");
        let question =
            detent_eval::judge::question(&self.case.task, criterion, answered.answer.as_deref().unwrap_or_default());
        let hash = blake3::hash([&judge.label(), "\n", &question].concat().as_bytes());
        let name = self.name.part(&Name::hashed("judge", hash).to_string()).run();
        let Some(summary) = judge.ask(&self.evaluation.journal, name, &question, lane).await? else {
            return Ok((Outcome::Unfinished, vec!["it has not been judged".into()]));
        };
        (trial.judge_run, trial.judge_cost_micros) = (Some(summary.run.clone()), summary.cost_micros());
        Ok(match (judge::verdict(&summary), Record::default().standing(&summary, met_total_cap(&summary))) {
            (Some(verdict), _) if verdict.passed => (Outcome::Passed, Vec::new()),
            (Some(verdict), _) => (Outcome::Failed, vec![format!("the judge failed it: {}", verdict.reason)]),
            // A judge's fault says nothing of the model that it judges.
            (None, Standing::Answered) => {
                (Outcome::Error, vec!["the judge gave no verdict; try another with `--judge`".into()])
            }
            (None, Standing::Unsolved) => (Outcome::Error, vec![format!("the judge: {}", ending(&summary))]),
            (None, other) => (other.outcome(), vec![format!("the judge: {}", ending(&summary))]),
        })
    }
}

fn ending(summary: &Summary) -> String {
    narrate::verdict(summary.status, summary.reason, summary.detail.as_deref())
}

fn shorten(text: &str) -> String {
    match ends(text, KEPT_BYTES) {
        (whole, "") => whole.into(),
        (head, tail) => format!("{head}\n[…]\n{tail}"),
    }
}
