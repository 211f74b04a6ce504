//! `detent chat`: an ordinary run, resumed with each message.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::SystemTime;

use clap::Args;
use detent_core::text::excerpt;
use detent_core::{Cost, Ending, Limits, Reason, RunId, State, Status, Summary, millis};
use detent_ports::{Decision, Error, Journal};
use detent_runtime::{Agent, Cue, Run};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::app::App;
use crate::config::money::Dollars;
use crate::failure::{Exit, Failure, SUCCESS, exit_code};
use crate::session::{Flags, Front, Session};
use crate::terminal::figures::{self, count};
use crate::terminal::messages::Messages;
use crate::terminal::progress::{Progress, Tone, tell};
use crate::terminal::signals::Signals;
use crate::terminal::{log, narrate, note, prompt};

const HELP: &str = "\
/continue       go on with a turn that stopped
/max-cost USD   set the cost limit of the whole chat
/quit           leave, as Ctrl-D does
Ctrl-C stops a turn. A paste of several lines is one message; Ctrl-V Ctrl-J starts a new line.";
const SUPERSEDED: &str = "They sent a new message instead.";
/// The key under which the run keeps its [`Allowance`].
const ALLOWANCE: &str = "per_turn";
const SIGTERM: u8 = rustix::process::Signal::TERM.as_raw() as u8;

#[derive(Debug, Args)]
#[command(
    mut_arg("max_steps", |flag| flag.help("The most model replies in one turn")),
    mut_arg("max_time", |flag| flag.help("The most time in one turn, such as 90s or 2h")),
)]
pub(crate) struct StartChat {
    /// A run to take up, whether or not it began as a chat
    run: Option<RunId>,
    /// A name for the run; one that is in use is an error [default: a random one]
    #[arg(long, value_name = "NAME", conflicts_with = "run")]
    id: Option<RunId>,
    #[command(flatten)]
    flags: Flags,
}

/// The steps and the time that each turn gets afresh. They are there to stop a turn that runs away, and would
/// otherwise end every long conversation. Money is not renewed: its limit holds for the whole chat.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Allowance {
    steps: u32,
    time_ms: u64,
}

#[derive(Debug, PartialEq)]
enum Line<'a> {
    Blank,
    Message(&'a str),
    Continue,
    MaxCost(&'a str),
    Quit,
    Help,
}

struct Chat<'a> {
    app: &'a App,
    flags: Flags,
    session: Session<'a>,
    agent: Arc<Agent>,
    journal: Arc<dyn Journal>,
    name: RunId,
    /// A new run, until its first message. After that the run is held only during a turn, so that `undo` can have it.
    unstarted: Option<Run>,
    allowance: Allowance,
}

impl StartChat {
    pub async fn execute(self, app: &App) -> Exit {
        let (mut chat, past) = Chat::open(app, self).await?;
        let mut messages = Messages::open(&app.data)?;
        if messages.are_typed() && !log::is_quiet() {
            chat.greet(past);
        }
        let code = chat.converse(&mut messages).await;
        let is_typed = messages.are_typed();
        drop(messages);
        if is_typed && chat.unstarted.is_none() {
            note(&format!("to go on: detent chat {}", chat.name));
        }
        code
    }
}

impl<'a> Chat<'a> {
    /// The chat, and how its run stands if it has a past.
    async fn open(app: &'a App, StartChat { run, id, flags }: StartChat) -> Result<(Self, Option<Summary>), Failure> {
        let past = match &run {
            Some(name) => Some(crate::session::acquire(app, &flags.place, name).await?),
            None => None,
        };
        let (session, agent) = equip(app, flags.clone(), past.as_ref()).await?;
        let journal = if past.is_some() { flags.place.journal(app)? } else { session.setup.journal()? };
        let usual = past.as_ref().map_or(session.limits(), |_| session.setup.config.limits.over(Limits::default()));
        let kept = past.as_ref().and_then(|run| Allowance::deserialize(run.state().launch().get(ALLOWANCE)?).ok());
        let kept = kept.unwrap_or(Allowance { steps: usual.max_steps, time_ms: usual.max_time_ms });
        let allowance = Allowance {
            steps: flags.run.max_steps.map_or(kept.steps, NonZeroU32::get),
            time_ms: flags.run.max_time.map_or(kept.time_ms, |span| millis(span.0)),
        };
        let (name, unstarted) = match run {
            Some(name) => (name, None),
            None => Run::create(&journal, id).await.map(|run| (run.state().run().clone(), Some(run)))?,
        };
        let chat = Self { app, flags, session, agent, journal, name, unstarted, allowance };
        Ok((chat, past.map(|run| run.state().summary())))
    }

    fn greet(&self, past: Option<Summary>) {
        let model = self.agent.models.first().map(|model| model.profile.origin.to_string()).unwrap_or_default();
        let limit = self.agent.limits.max_cost;
        tell(Tone::Faint, &format!("chat {} · {model} · up to {limit} · /help lists the commands", self.name));
        let Some(past) = past else { return };
        tell(Tone::Faint, &format!("so far: {} · {}", count(past.steps, "step"), figures::cost(past.cost)));
        match past.status {
            Status::Answered => note(&excerpt(past.answer.as_deref().unwrap_or_default(), 400)),
            _ => note(&self.advice(&past)),
        }
    }

    /// A person may go on after any turn. Piped lines end at the first that gets no answer, with its exit code.
    async fn converse(&mut self, messages: &mut Messages) -> Exit {
        let is_typed = messages.are_typed();
        let mut signals = Signals::listen()?;
        loop {
            // At the prompt the editor deals with Ctrl-C.
            let ending_signal = async {
                signals.next().await;
                while is_typed && signals.last() != SIGTERM {
                    signals.next().await;
                }
                signals.last()
            };
            let line = tokio::select! {
                biased;
                signal = ending_signal => return Ok(exit_code(Status::Interrupted, signal)),
                line = messages.next(&*self.agent.screen) => line?,
            };
            let turn = match line.as_deref().map_or(Line::Quit, Line::parse) {
                Line::Quit => return Ok(SUCCESS),
                Line::Blank => continue,
                Line::Help => Ok(None).inspect(|_| note(HELP)),
                Line::Message(words) => self.turn(Some(words), &mut signals).await,
                Line::Continue => self.turn(None, &mut signals).await,
                Line::MaxCost(amount) => self.set_max_cost(amount).await.map(|()| None),
            };
            match turn {
                Ok(Some(summary)) if summary.status != Status::Answered => {
                    if !is_typed || signals.last() == SIGTERM {
                        note(&narrate::ending(&summary));
                        return Ok(exit_code(summary.status, signals.last()));
                    }
                    tell(Tone::Trouble, &self.advice(&summary));
                }
                Ok(_) => {}
                Err(failure) if is_typed => _ = failure.report(),
                Err(failure) => return Err(failure),
            }
        }
    }

    /// `None` if there was nothing to go on with.
    async fn turn(&mut self, message: Option<&str>, signals: &mut Signals) -> Result<Option<Summary>, Failure> {
        let run = match self.unstarted.take_if(|_| message.is_some()) {
            Some(run) => Some(run),
            None if self.unstarted.is_some() => None,
            None => Some(Run::acquire(&self.journal, &self.name).await?),
        };
        let Some(run) = run.filter(|run| message.is_some() || run.state().ending() != Some(&Ending::ANSWERED)) else {
            note("there is nothing to go on with");
            return Ok(None);
        };
        let before = run.state().summary();
        self.allowance.grant(run.state(), &mut Arc::make_mut(&mut self.agent).limits);
        // Whoever writes on instead of deciding does not want the call.
        let waiting = run.state().waiting().next().filter(|_| message.is_some());
        let decision = waiting
            .map(|(_, call, _)| (call.id.clone(), Decision { approved: false, reason: Some(SUPERSEDED.into()) }));
        let cue = Cue { message: message.map(Into::into), decision, launch: json!({ALLOWANCE: self.allowance}) };

        let progress = Arc::new(Progress::new(self.flags.output, Some(self.agent.screen.clone())).in_chat());
        let front = Front { approver: Arc::new(prompt::Prompt), observer: progress.clone() };
        let summary = self.session.perform(run, self.agent.clone(), cue, front, progress.interruption(signals)).await?;
        if !summary.has_begun() {
            self.unstarted = Some(Run::create(&self.journal, Some(self.name.clone())).await?);
        }
        progress.result(&summary);
        if !log::is_quiet() {
            tell(Tone::Faint, &self.totals(&before, &summary));
        }
        Ok(Some(summary))
    }

    /// The session is set up anew, since a limit that the user sets is refused for a model with no price.
    async fn set_max_cost(&mut self, amount: &str) -> Result<(), Failure> {
        let mut flags = self.flags.clone();
        flags.run.max_cost = Some(amount.parse::<Dollars>()?);
        let past = match self.unstarted {
            Some(_) => None,
            None => Some(Run::acquire(&self.journal, &self.name).await?),
        };
        (self.session, self.agent) = equip(self.app, flags.clone(), past.as_ref()).await?;
        self.flags = flags;
        note(&format!("from the next turn on, the whole chat may cost {}", self.agent.limits.max_cost));
        Ok(())
    }

    fn totals(&self, before: &Summary, after: &Summary) -> String {
        let turn = after.cost_micros().zip(before.cost_micros()).map(|(after, before)| after - before);
        let turn = turn.map(|turn| figures::cost(Cost { cost_micros: Some(turn), ..after.cost }));
        let (whole, limit) = (figures::cost(after.cost), self.agent.limits.max_cost);
        let cost = turn.map_or_else(|| whole.clone(), |turn| format!("{turn} · in all {whole} of {limit}"));
        let figures = [self.name.to_string(), count(after.steps - before.steps, "step"), cost];
        figures.into_iter().chain(after.balance_micros.map(figures::balance)).collect::<Vec<_>>().join(" · ")
    }

    /// Why the turn has no answer, and how to go on from the prompt.
    fn advice(&self, summary: &Summary) -> String {
        let verdict = narrate::verdict(summary.status, summary.reason, summary.detail.as_deref());
        match summary.reason {
            Some(Reason::MaxSteps) => {
                format!("stopped after {}; /continue gives it as many again", count(self.allowance.steps, "step"))
            }
            Some(Reason::MaxTime) => "stopped at the turn's time limit; /continue gives it as long again".into(),
            Some(Reason::MaxCost) => format!("{verdict}\n/max-cost USD raises the limit, and then /continue goes on"),
            Some(Reason::Approval) => format!("{verdict}\n/continue asks again; a new message denies the call"),
            Some(Reason::Signal) | None => "interrupted; write on, or /continue".into(),
            Some(_) => format!("{verdict}\nwrite on, or /continue to try again"),
        }
    }
}

async fn equip<'a>(app: &'a App, flags: Flags, past: Option<&Run>) -> Result<(Session<'a>, Arc<Agent>), Error> {
    let mut session = match past {
        Some(run) => flags.session_after(app, run.state())?,
        None => flags.session(app)?,
    };
    session.setup.attended = true;
    let agent = session.agent(past.map_or_else(SystemTime::now, Run::started)).await?;
    Ok((session, Arc::new(agent)))
}

impl Allowance {
    /// Sets the limits, which count the whole run, to what it has used and this much more.
    fn grant(self, state: &State, limits: &mut Limits) {
        let used = state.summary();
        let used_ms = state.settings().limits.max_time_ms - millis(state.deadline().since(used.updated_at));
        limits.max_steps = state.shared_steps().saturating_add(self.steps);
        limits.max_time_ms = used_ms.saturating_add(self.time_ms);
    }
}

impl<'a> Line<'a> {
    /// A line that merely starts with a path is a message. A lone `/word` is taken for a command, even a mistyped one.
    fn parse(line: &'a str) -> Self {
        let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let is_command = |name: &str| name.chars().all(|letter| letter.is_ascii_alphabetic() || "-?".contains(letter));
        match (word.to_ascii_lowercase().as_str(), rest.trim()) {
            ("", _) => Self::Blank,
            ("/continue", "") => Self::Continue,
            ("/quit" | "/exit", "") => Self::Quit,
            ("/max-cost", amount) if !amount.is_empty() => Self::MaxCost(amount),
            (word, "") if word.strip_prefix('/').is_some_and(is_command) => Self::Help,
            _ => Self::Message(line.trim_end()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Line;

    #[test]
    fn a_command_is_told_from_a_message() {
        let lines = [" \r\n", "/Continue\r\n", "/max-cost  2", "/hlep", "/etc/hosts", "/tmp is full"];
        let messages = [Line::Message("/etc/hosts"), Line::Message("/tmp is full")];
        let expected = [Line::Blank, Line::Continue, Line::MaxCost("2"), Line::Help].into_iter().chain(messages);
        assert_eq!(Vec::from(lines.map(Line::parse)), Vec::from_iter(expected));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_line_that_starts_with_no_slash_is_sent_as_it_is(line in "[ \t]{0,2}[a-zя][ -~\n]{0,30}") {
            prop_assert_eq!(Line::parse(&line), Line::Message(line.trim_end()));
        }
    }
}
