//! Answers a client's requests, whichever transport they came by.

use std::sync::Arc;
use std::time::Duration;

use detent_core::Status;
use detent_core::text::excerpt;
use detent_ports::settings::unknown;
use detent_ports::{Arguments, Error, parameters_of, parse_arguments};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::{Job, Listing, Order, Progress, Report, stopped};

const WAITING_LINES: usize = 256;
/// Clients give up on a call that has shown no progress for a minute or so, and one step can take longer.
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Call {
    /// The whole task. The agent sees nothing else of your conversation, and cannot ask back.
    task: String,
}

#[derive(Clone)]
pub(super) struct Handler {
    pub agents: Arc<Vec<Listing>>,
    pub orders: mpsc::Sender<Order>,
    pub stopping: watch::Sender<bool>,
}

impl Handler {
    async fn run(
        &self,
        agent: String,
        arguments: Arguments,
        context: RequestContext<RoleServer>,
    ) -> Result<Report, Error> {
        let Call { task } = parse_arguments(&arguments)?;
        if task.trim().is_empty() {
            return Err(Error::new("invalid arguments: `task` is blank"));
        }
        let (cancelled, stopping) = (context.ct.clone(), self.stopping.clone());
        let interrupt =
            Box::pin(async move { cancelled.run_until_cancelled(stopped(&stopping)).await.unwrap_or_default() });
        let ((lines, mut progress), (reporter, report)) = (mpsc::channel(WAITING_LINES), oneshot::channel());
        let gone = || Error::new("the server is stopping");
        self.orders
            .send((Job { agent, task, progress: Progress(lines), interrupt }, reporter))
            .await
            .map_err(|_| gone())?;

        if let Some(token) = context.meta.get_progress_token() {
            for count in 1u32.. {
                let line = timeout(HEARTBEAT, progress.recv()).await.unwrap_or_else(|_| Some("still running".into()));
                let Some(line) = line else { break };
                let notice = ProgressNotificationParam::new(token.clone(), count.into()).with_message(line);
                if context.peer.notify_progress(notice).await.is_err() {
                    break;
                }
            }
        }
        report.await.map_err(|_| gone())?
    }
}

fn tool(agent: &Listing) -> Tool {
    let schema = parameters_of::<Call>().as_object().cloned().unwrap_or_default();
    Tool::new(agent.name.clone(), agent.description.clone(), schema)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(crate::identity())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.agents.iter().find(|agent| agent.name == name).map(tool)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        match page.and_then(|page| page.cursor) {
            Some(_) => Err(ErrorData::invalid_params("the list has only one page", None)),
            None => Ok(ListToolsResult::with_all_items(self.agents.iter().map(tool).collect())),
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let names = || self.agents.iter().map(|agent| agent.name.as_str());
        if !names().any(|name| name == request.name) {
            return Err(ErrorData::invalid_params(
                unknown("tool", &excerpt(&request.name, 100), names()).to_string(),
                None,
            ));
        }
        let result = match self.run(request.name.into_owned(), request.arguments.unwrap_or_default(), context).await {
            Ok(Report { text, summary }) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.is_error = Some(summary.status != Status::Answered);
                result.structured_content = serde_json::to_value(summary).ok();
                result
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        Ok(result.into())
    }
}
