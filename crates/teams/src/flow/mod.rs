//! Flows: graphs of agents, with cycles, conditions and parallel items.

mod check;
mod mermaid;
mod source;
mod templates;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use detent_core::{Brief, Demands, Flow, Opening, Visit};
use detent_ports::Error;
use detent_ports::settings::unknown;
use serde_json::Value;

pub use self::source::Source;
use self::templates::{Paths, Templates, Used, scope};
use crate::Roster;

/// A flow that has been checked whole.
#[derive(Debug)]
pub struct Graph {
    start: String,
    nodes: BTreeMap<String, Node>,
    templates: Templates,
    /// The run has a command of its own, which must have passed for the flow to end.
    must_verify: bool,
}

#[derive(Debug)]
struct Node {
    agent: Option<String>,
    task: Code,
    each: Option<Code>,
    next: Vec<Edge>,
    demands: Demands,
}

#[derive(Debug)]
struct Edge {
    when: Option<Code>,
    to: String,
}

/// A template or an expression.
#[derive(Debug)]
struct Code {
    source: String,
    paths: Paths,
}

/// A graph with agents in its nodes.
#[derive(Debug)]
struct Staffed {
    graph: Arc<Graph>,
    usual: Arc<Opening>,
    roster: Arc<Roster>,
}

impl Node {
    fn can_end(&self) -> bool {
        self.next.iter().all(|edge| edge.when.is_some())
    }
}

impl Graph {
    /// Whether any node runs a command to verify its answer.
    pub fn verifies(&self) -> bool {
        self.nodes.values().any(|node| node.demands.verify.is_some())
    }

    /// The flow as the core follows it. A node that names no agent opens with `usual`.
    pub fn staffed(self: Arc<Self>, usual: Arc<Opening>, roster: Arc<Roster>) -> Arc<dyn Flow> {
        Arc::new(Staffed { graph: self, usual, roster })
    }

    fn node(&self, name: &str) -> Result<&Node, Error> {
        self.nodes.get(name).ok_or_else(|| unknown("node", name, self.nodes.keys().map(String::as_str)))
    }

    fn after(&self, name: &str, task: &str, results: &BTreeMap<String, Value>) -> Result<Option<&String>, Error> {
        for Edge { when, to } in &self.node(name).map_err(|error| error.within("the flow has changed"))?.next {
            let holds = |when: &Code| self.templates.holds(&when.source, scope(&when.paths, task, results));
            if when.as_ref().map_or(Ok(true), holds).map_err(|error| at_node(name, "next", error))? {
                return Ok(Some(to));
            }
        }
        if self.must_verify && results.get(name).and_then(Value::as_array).is_some_and(Vec::is_empty) {
            let error = Error::new("it gave no items, so the flow would end without `--verify` having run");
            return Err(at_node(name, "each", error.hint("end the flow with a node that has no `each`")));
        }
        Ok(None)
    }
}

impl Staffed {
    fn visit(&self, name: &str, task: &str, results: &BTreeMap<String, Value>) -> Result<Visit, Error> {
        let (node, templates) = (self.graph.node(name)?, &self.graph.templates);
        let items = |each: &Code| templates.items(&each.source, scope(&each.paths, task, results));
        let items = node.each.as_ref().map(items).transpose().map_err(|error| at_node(name, "each", error))?;
        let agent = match &node.agent {
            Some(agent) => self.roster.brief(agent).map_err(|error| at_node(name, "agent", error))?.clone(),
            None => Brief { opening: self.usual.clone(), ..Brief::default() },
        };
        let agent = Brief { max_steps: None, demands: node.demands.clone(), ..agent };

        let (shared, mut used) = (scope(&node.task.paths, task, results), Used::default());
        let brief = |item| {
            let mut scope = shared.clone();
            scope.insert("item".into(), item);
            let task = templates.render(&node.task.source, scope, &mut used);
            Ok(Brief { task: Some(task.map_err(|error| at_node(name, "task", error))?.into()), ..agent.clone() })
        };
        let items = items.unwrap_or_else(|| vec![minijinja::Value::UNDEFINED]);
        let briefs = items.into_iter().map(brief).collect::<Result<_, Error>>()?;
        Ok(Visit { node: name.into(), each: node.each.is_some(), briefs })
    }
}

impl Flow for Staffed {
    fn next(
        &self,
        task: &str,
        results: &BTreeMap<String, Value>,
        after: Option<&str>,
    ) -> Result<Option<Visit>, String> {
        let next = after.map_or(Ok(Some(&self.graph.start)), |after| self.graph.after(after, task, results));
        let visit = next.and_then(|next| next.map(|name| self.visit(name, task, results)).transpose());
        visit.map_err(|error| error.to_string())
    }
}

fn at_node(node: &str, key: &str, error: Error) -> Error {
    error.within(format_args!("node `{node}`: `{key}`"))
}
