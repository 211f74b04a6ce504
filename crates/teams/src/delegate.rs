//! `delegate`: hands a task to a named agent.

use std::sync::Arc;

use detent_core::approval::{Intent, Risk, Subject};
use detent_core::{Brief, Conclusion, Reach, ToolSpec};
use detent_ports::{Arguments, Error, Tool, ToolContext, ToolOutput, async_trait, parameters_of, parse_arguments};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Agents, Roster};

/// The tool that starts a sub-agent. It only writes the brief: the core runs the thread.
pub struct Delegate {
    spec: ToolSpec,
    roster: Arc<Roster>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Order {
    agent: String,
    task: String,
}

impl Delegate {
    /// The tool's name.
    pub const NAME: &str = "delegate";

    /// How a model sees it, if there is anyone to delegate to. Briefs hold this, so it comes before the roster.
    pub fn describe(agents: &Agents) -> Option<ToolSpec> {
        if agents.is_empty() {
            return None;
        }
        let mut description = "Hands a task to an agent and returns its answer. It sees the task and nothing else of \
            this conversation. Neighbouring calls run side by side."
            .to_owned();
        for (name, role) in agents.iter().filter(|(_, role)| !role.description.trim().is_empty()) {
            description += &format!("\n{name}: {}", role.description.trim());
        }
        let mut parameters = parameters_of::<Order>();
        parameters["properties"]["agent"]["enum"] = agents.keys().map(String::as_str).collect();
        Some(ToolSpec { name: Self::NAME.into(), description, parameters })
    }

    /// The tool, with the `spec` that [`describe`](Self::describe) gave.
    pub fn new(spec: ToolSpec, roster: Arc<Roster>) -> Self {
        Self { spec, roster }
    }
}

#[async_trait]
impl Tool for Delegate {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn review(&self, arguments: &Arguments, context: &ToolContext) -> Result<Intent, Error> {
        let Order { agent, task } = parse_arguments(arguments)?;
        let brief = match (self.roster.brief(agent.trim()), task.trim().is_empty()) {
            (Ok(brief), false) => brief.clone(),
            (Ok(_), true) => return Err(Error::new("`task` is blank")),
            (Err(error), true) => return Err(Error::new(format!("`task` is blank; {error}"))),
            (Err(error), false) => return Err(error),
        };
        // A JSON escape may have hidden a secret from the mask on the reply.
        let brief = Brief { task: Some(context.screen.mask(&task).into()), ..brief };
        // Each call of the sub-agent is judged by itself, so delegating is safe even in a read-only run.
        Ok(Intent { reach: Reach::Inside, risk: Risk::Confined, delegates: Some(Box::new(brief)), ..Intent::READS })
    }

    fn subjects(&self, arguments: &Arguments) -> Vec<Subject> {
        let named = |order: Order| Subject::plain(vec![order.agent.trim().into()]);
        parse_arguments(arguments).map(named).into_iter().collect()
    }

    async fn preview(&self, arguments: &Arguments, _: &ToolContext) -> Option<String> {
        parse_arguments(arguments).ok().map(|Order { agent, task }| format!("{agent}: {task}"))
    }

    async fn call(&self, arguments: &Arguments, _: &ToolContext) -> Result<ToolOutput, Error> {
        let Conclusion { answer, reason, .. } = parse_arguments(arguments)?;
        Ok(ToolOutput { is_error: reason.is_some(), ..answer.to_string().into() })
    }
}
