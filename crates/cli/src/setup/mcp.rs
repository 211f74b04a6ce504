//! The tools of MCP servers, and the secrets that those servers are given.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use detent_mcp::Offered;
use detent_ports::{Error, Host, Screen, Tool};

use super::Setup;
use crate::terminal::note;

impl Setup<'_> {
    /// Starts the servers and adds their tools. Returns what the names begin with that a left-out server would have.
    pub(super) async fn add_mcp_tools(
        &self,
        tools: &mut Vec<Arc<dyn Tool>>,
        screen: &Arc<dyn Screen>,
        started: SystemTime,
    ) -> Result<Vec<String>, Error> {
        if self.config.mcp.is_empty() {
            return Ok(Vec::new());
        }
        let offered = self.app.mcp.start(&self.config.mcp, &self.host, screen.clone(), started).await?;
        let Offered { tools: added, warnings, absent } = offered;
        warnings.iter().for_each(|warning| note(&format!("warning: {}", screen.mask(warning))));
        let mut names = added.iter().map(|tool| &tool.spec().name);
        if let Some(name) = names.find(|name| tools.iter().any(|tool| tool.spec().name == **name)) {
            return Err(Error::new(format!("two tools are named `{name}`")).hint("rename the MCP server"));
        }
        tools.extend(added);
        Ok(absent)
    }

    /// The host as the guard must see it: what servers are given becomes a variable, and its name joins `secrets`.
    pub(super) fn with_mcp_secrets(&self, secrets: &mut Vec<String>) -> Cow<'_, Host> {
        let mut host = Cow::Borrowed(&*self.host);
        for (mut name, value) in detent_mcp::secrets(self.config.mcp.values(), &self.host) {
            // Two servers may have different values under one name.
            while host.env.get(&name).is_some_and(|other| *other != value) {
                name.push('_');
            }
            host.to_mut().env.insert(name.clone(), value);
            secrets.push(name);
        }
        host
    }
}
