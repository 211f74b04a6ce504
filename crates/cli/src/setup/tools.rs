//! The tools that settings name: which ones they choose, and whether they exist.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use detent_core::ToolSpec;
use detent_core::approval::{Policy, matches};
use detent_ports::settings::unknown;
use detent_ports::{Error, Tool};

use super::Setup;

pub(super) type ToolsOnOffer = Vec<Arc<dyn Tool>>;

/// An approval rule that names no tool here, and so does nothing.
pub(crate) struct IdleRule {
    pub error: Error,
    /// How a run announces it. It says nothing of an `allow` rule, without which a call only asks.
    pub label: Option<&'static str>,
}

impl Setup<'_> {
    /// Refuses a `deny` or `ask` rule that names no tool, unless it may be meant for another project's.
    /// `tools` are all that there are, enabled or not.
    pub(super) fn idle_rules(&self, tools: &ToolsOnOffer, absent: &[String]) -> Result<Vec<IdleRule>, Error> {
        let Policy { allow, ask, deny, .. } = &self.config.approval;
        let specs = Vec::from_iter(tools.iter().map(|tool| tool.spec()));
        let mut idle = Vec::new();
        for (list, rules) in [("deny", deny), ("ask", ask), ("allow", allow)] {
            for (index, rule) in rules.iter().enumerate() {
                if known(&specs).any(|name| rule.names(name)) || is_absent(rule.tool(), absent) {
                    continue;
                }
                let place = ["approval", list, &format!("[{index}]")];
                let error = unknown("tool", rule.tool(), known(&specs)).within(format_args!("`{rule}` does nothing"));
                let error = self.locate(error, &place);
                let is_users =
                    self.layers.origin(&place.map(Into::into)).map(Path::new) == Some(&self.app.user_config());
                // Servers come and go, and so do their tools.
                let is_servers = rule.tool().contains("__");
                let may_fit_elsewhere = is_users || is_servers || rule.tool().contains('*') || !self.heeds_workspace;
                let label = match list {
                    "allow" => None,
                    // No tool that a project can add has words to match.
                    _ if !may_fit_elsewhere || !rule.words().is_empty() => return Err(error),
                    _ if is_servers => Some("note"),
                    _ => Some("warning"),
                };
                idle.push(IdleRule { error, label });
            }
        }
        Ok(idle)
    }
}

/// The names of the tools that `patterns` choose. `absent` is what the tools of left-out MCP servers would begin with.
pub(super) fn chosen(
    tools: &[&ToolSpec],
    patterns: Option<&[String]>,
    absent: &[String],
) -> Result<BTreeSet<String>, Error> {
    let names = || tools.iter().map(|tool| tool.name.as_str());
    let Some(patterns) = patterns else { return Ok(names().map(Into::into).collect()) };
    let is_known = |pattern: &str| pattern.contains('*') || known(tools).any(|name| name == pattern);
    if let Some(pattern) = patterns.iter().find(|pattern| !is_known(pattern) && !is_absent(pattern, absent)) {
        return Err(unknown("tool", pattern, names()));
    }
    let is_named = |name: &str| patterns.iter().any(|pattern| matches(pattern, name));
    // What is cut or trimmed must stay within reach, and only `calc` never has that much to say.
    let needs_recall = names().any(|name| name != "calc" && is_named(name));
    Ok(names().filter(|&name| is_named(name) || (needs_recall && name == "recall")).map(Into::into).collect())
}

/// `lookup` and `delegate` are tools even while they have no entries or agents to offer.
fn known<'a>(tools: &[&'a ToolSpec]) -> impl Iterator<Item = &'a str> {
    tools.iter().map(|tool| tool.name.as_str()).chain(["lookup", "delegate"])
}

fn is_absent(pattern: &str, absent: &[String]) -> bool {
    absent.iter().any(|prefix| pattern.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)))
}
