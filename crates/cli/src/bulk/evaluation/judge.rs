//! A model's verdict on an answer. It is a run like any other: journaled, resumable, and under the total cap.

use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use detent_core::{Opening, Pool, RunId, Status, Summary};
use detent_eval::judge::{REMINDER, SYSTEM, Verdict};
use detent_ports::{Error, Journal};
use detent_runtime::{Agent, Binding, Cue, Run};

use crate::app::App;
use crate::bulk::batch::standing;
use crate::bulk::crew::{Crew, Go};
use crate::bulk::shift::Lane;
use crate::config::{Config, Tools};
use crate::failure::Failure;
use crate::session::{Flags, Place};

/// A judge that has replied this often without a verdict is not reminded again.
const MOST_REPLIES: u32 = 2;

pub(super) struct Judge<'a>(Rc<Crew<'a>>);

pub(super) fn verdict(summary: &Summary) -> Option<Verdict> {
    Verdict::read(summary.answer.as_deref().filter(|_| summary.status == Status::Answered)?)
}

impl<'a> Judge<'a> {
    /// It has no tools, and none of the instructions or guardrails of the agent that it judges.
    pub async fn new(app: &'a App, place: &Place, model: String, capped: bool, pool: Pool) -> Result<Self, Error> {
        let mut session = super::alone(app, &Flags { model: Some(model), place: place.clone(), ..Flags::default() })?;
        let chain = session.chain(capped)?.into_iter().map(|model| Binding { provider: model.plain.clone(), ..model });
        let Config { providers, limits, retry, .. } = std::mem::take(&mut session.setup.config);
        let tools = Tools { enabled: Some(Vec::new()), ..Tools::default() };
        session.setup.config = Config { providers, limits, retry, tools, ..Config::default() };
        let agent = session.agent_with(chain.collect(), SystemTime::now()).await?;
        let opening = Arc::new(Opening { system: SYSTEM.into(), tools: Vec::new() });
        let agent = Arc::new(Agent { opening, pool: Some(pool), ..agent });
        Ok(Self(Rc::new(Crew { session, agent })))
    }

    pub fn label(&self) -> String {
        self.0.agent.models[0].profile.origin.to_string()
    }

    /// Takes the judging as far as it can go. `None` if it never began and may not now.
    pub async fn ask(
        &self,
        journal: &Arc<dyn Journal>,
        name: RunId,
        question: &str,
        lane: &Lane,
    ) -> Result<Option<Summary>, Failure> {
        let (mut latest, mut has_tried) = (standing(&**journal, name.clone()).await?, false);
        while lane.is_open() {
            let (run, message) = match &latest {
                None => (Run::create(journal, Some(name.clone())).await?, Some(question)),
                Some(summary) if summary.status != Status::Answered && !has_tried => {
                    (Run::acquire(journal, &name).await?, None)
                }
                Some(summary)
                    if summary.status == Status::Answered
                        && summary.steps < MOST_REPLIES
                        && verdict(summary).is_none() =>
                {
                    (Run::acquire(journal, &name).await?, Some(REMINDER))
                }
                Some(_) => break,
            };
            let go = Go { crew: self.0.clone(), run, cue: Cue::saying(message.map(Into::into)) };
            (latest, has_tried) = (Some(lane.drive(go, None).await?), true);
        }
        Ok(latest)
    }
}
