//! `detent estimate`

use std::time::{Duration, SystemTime};

use clap::Args;
use detent_core::{Estimate, FORMAT, Micros, Turn};
use serde::Serialize;

use crate::app::App;
use crate::failure::{Exit, SUCCESS};
use crate::session::Flags;
use crate::terminal::input::Task;
use crate::terminal::progress::Output;
use crate::terminal::{note, say, say_json};

#[derive(Debug, Args)]
pub(crate) struct EstimateTask {
    #[command(flatten)]
    task: Task,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "estimate")]
struct Printed {
    v: u32,
    model: String,
    /// Otherwise `input_tokens` is an upper bound.
    counted: bool,
    #[serde(flatten)]
    estimate: Estimate,
}

impl EstimateTask {
    pub async fn execute(self, app: &App) -> Exit {
        let output = self.flags.output;
        let session = self.flags.session(app)?;
        let task = self.task.read(Duration::from_millis(session.limits().max_time_ms))?;
        let agent = session.agent(SystemTime::now()).await?;

        // Counting sends the task to the provider, so it passes the same guardrails as in a run.
        let (exec, _) = session.setup.sandbox("estimate", agent.screen.clone())?;
        let screened = agent.screen.check(detent_ports::Stage::Task, task.clone(), &*exec).await;
        let passed = if let detent_ports::Screened::Pass(task) = screened { Some(task) } else { None };
        let first = &agent.models[0];
        let mut conversation = first.provider.open(&first.model(), &agent.opening);
        conversation.push(&Turn::User(passed.as_deref().unwrap_or(&task).into()));
        let count = match passed {
            Some(_) => conversation.count_tokens().await.map_err(|fault| fault.message),
            None => Err("a guardrail withholds the task".into()),
        };
        let count = count.inspect_err(|why| note(&format!("note: the tokens were not counted: {why}"))).ok().flatten();

        let tokens = count.unwrap_or_else(|| conversation.prepare().size);
        let delegates = agent.tools.iter().any(|tool| tool.spec().name == "delegate");
        let estimate = Estimate::new(&agent.settings(), tokens, agent.tool_output_bytes as u64, delegates);
        let printed =
            Printed { v: FORMAT, model: first.profile.origin.to_string(), counted: count.is_some(), estimate };
        match output {
            Output::Text => say(&printed.text(agent.limits.max_cost)),
            Output::Json | Output::Jsonl => say_json(&printed),
        }
        Ok(SUCCESS)
    }
}

impl Printed {
    fn text(&self, cap: Micros) -> String {
        let Estimate { input_tokens, max_steps, flat_micros, ceiling_micros, suggested_daily_micros } = self.estimate;
        let [flat, ceiling, daily] = [flat_micros, ceiling_micros, suggested_daily_micros]
            .map(|amount| amount.map_or("unknown".into(), |amount| amount.to_string()));
        let counted = if self.counted { "as the provider counts them" } else { "at most; the provider gave no count" };
        let capped = if ceiling_micros == Some(cap) {
            "the cost limit"
        } else {
            "full output and a full-size result at every step"
        };
        format!(
            "model        {}\n\
             input        {input_tokens} tokens ({counted})\n\
             flat         {flat} (that input, {max_steps} times)\n\
             ceiling      {ceiling} ({capped})\n\
             daily limit  {daily} (suggested for the gateway's key)",
            self.model
        )
    }
}
