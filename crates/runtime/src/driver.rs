//! The loop around the core: write its events, carry out its effects, report what happened.

use std::pin::Pin;
use std::sync::Arc;

use detent_core::machine::{Action, Effect, EffectId, Input, Machine, Outcome, Output};
use detent_core::{Ending, Reason, Shortfall, Summary, Timestamp};
use detent_ports::{Batch, Blob, BoxFuture, Claim, JournalError, Observer, Writer};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tracing::Instrument;

use crate::clock::Clock;
use crate::models::Models;
use crate::recall::Results;
use crate::toolbox::Toolbox;

/// An effect's outcome, and any output too large for its event.
type Done = (EffectId, Outcome, Option<Blob>);

pub(crate) struct Driver {
    pub machine: Machine,
    pub writer: Box<dyn Writer>,
    pub models: Models,
    pub toolbox: Arc<Toolbox>,
    pub results: Arc<Results>,
    pub observer: Arc<dyn Observer>,
    pub clock: Clock,
    pub unwritten: Unwritten,
    pub running: FuturesUnordered<BoxFuture<'static, Done>>,
}

/// What the next transaction will hold, and the effects that wait for it.
#[derive(Default)]
pub(crate) struct Unwritten {
    pub output: Output,
    pub blobs: Vec<Blob>,
}

impl Driver {
    /// Runs until the run ends. If the journal fails, nothing more is done, and the run can be resumed from it.
    pub async fn drive(&mut self, first: Input, interrupt: Pin<&mut (dyn Future<Output = ()> + Send)>) -> Summary {
        match self.turn(first, interrupt).await {
            Ok(summary) => summary,
            Err(fault) => self.stop(&Ending::because(Reason::Store, fault.to_string())).await,
        }
    }

    async fn turn(
        &mut self,
        mut input: Input,
        mut interrupt: Pin<&mut (dyn Future<Output = ()> + Send)>,
    ) -> Result<Summary, JournalError> {
        loop {
            let output = self.machine.handle(self.clock.now(), input);
            let wake = self.take(output);
            if let Some(ending) = self.machine.state().ending().cloned() {
                let summary = self.stop(&ending).await;
                self.write(summary.clone(), true).await?;
                return Ok(summary);
            }
            // What is ready is taken in first, so that a step needs as few transactions as can be.
            input = if self.unwritten.output.claim.is_some() {
                Input::Claimed(self.commit().await?)
            } else if interrupt.as_mut().now_or_never().is_some() {
                Input::Interrupt
            } else if let Some(Some(done)) = self.running.next().now_or_never() {
                self.done(done)
            } else {
                self.commit().await?;
                tokio::select! {
                    biased;
                    () = &mut interrupt => Input::Interrupt,
                    Some(done) = self.running.next() => self.done(done),
                    () = tokio::time::sleep_until(self.clock.instant(wake)) => Input::Tick,
                }
            };
        }
    }

    /// Starts the effects that the world cannot see, and keeps the rest for the next transaction.
    fn take(&mut self, output: Output) -> Timestamp {
        let (acting, unseen): (Vec<_>, Vec<_>) = output.effects.into_iter().partition(|effect| effect.action.acts());
        let unwritten = &mut self.unwritten.output;
        unwritten.events.extend(output.events);
        unwritten.settlements.extend(output.settlements);
        unwritten.effects.extend(acting);
        unwritten.claim = output.claim;
        unseen.into_iter().for_each(|effect| self.start(effect));
        output.wake
    }

    fn done(&mut self, (id, outcome, blob): Done) -> Input {
        self.unwritten.blobs.extend(blob);
        Input::Done(id, outcome)
    }

    /// Writes ahead, then starts the effects that waited.
    async fn commit(&mut self) -> Result<Option<Shortfall>, JournalError> {
        let effects = std::mem::take(&mut self.unwritten.output.effects);
        let mut refusal = None;
        let sync = effects.iter().any(|effect| effect.action.has_side_effects());
        if sync || !self.unwritten.output.events.is_empty() || self.unwritten.output.claim.is_some() {
            refusal = self.write(self.machine.state().summary(), sync).await?;
        }
        effects.into_iter().for_each(|effect| self.start(effect));
        Ok(refusal)
    }

    async fn write(&mut self, summary: Summary, sync: bool) -> Result<Option<Shortfall>, JournalError> {
        let Unwritten { output: Output { events, settlements, claim, .. }, blobs } =
            std::mem::take(&mut self.unwritten);
        let (written, claimed) = (events.clone(), claim.as_ref().map(|(event, _)| event.clone()));
        let claim = claim.map(|(event, hold)| Claim { event, hold });
        let refusal = self.writer.append(Batch { events, blobs, settlements, claim, summary, sync }).await?;
        tracing::trace!(events = written.len(), sync, ?refusal, "journaled");
        for event in written.iter().chain(claimed.iter().filter(|_| refusal.is_none())) {
            self.results.note(event);
            self.observer.event(event);
        }
        Ok(refusal)
    }

    fn start(&mut self, Effect { id, thread, action }: Effect) {
        let (state, tools) = (self.machine.state(), self.toolbox.clone());
        let deadline = self.clock.instant(state.deadline()).into_std();
        let bare = move |outcome| (id, outcome, None);
        let work = match action {
            Action::Prepare(prompt) => std::future::ready(bare(self.models.prepare(state, thread, &prompt))).boxed(),
            Action::Count(prompt) => self.models.count(state, thread, &prompt).map(bare).boxed(),
            Action::Send { prompt, key, max_output_tokens } => {
                let span = tracing::debug_span!("request", model = %prompt.model, key, max_output_tokens);
                self.models.send(state, thread, &prompt, key, max_output_tokens).map(bare).instrument(span).boxed()
            }
            Action::Review(call) => {
                let tool = tools.find(state, thread, &call.name);
                async move { bare(Outcome::Reviewed(tools.review(tool, &call, deadline).await)) }.boxed()
            }
            Action::Ask { call, arguments, why } => {
                async move { bare(Outcome::Decided(tools.ask(call, &arguments, why, deadline).await)) }.boxed()
            }
            Action::Run { call, arguments, key, reach, step, .. } => {
                let span = tracing::debug_span!("call", tool = call.name, id = call.id, step);
                let run = async move {
                    let (outcome, blob) = tools.run(&call, &arguments, key, reach, step, deadline).await;
                    (id, outcome, blob)
                };
                run.instrument(span).boxed()
            }
        };
        self.running.push(work);
    }

    /// Cancels all that is under way, and returns the result object.
    async fn stop(&mut self, ending: &Ending) -> Summary {
        self.running.clear();
        self.toolbox.end_writing(usize::MAX).await;
        self.toolbox.screener.partial_result(self.machine.state().summary_with(Some(ending))).await
    }
}
