//! Threads beyond the first: sub-agents and the nodes of a flow.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Demands, Opening, Origin, Reason, Text, ThreadId};

/// All that a thread starts with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    /// Its system prompt and tools. The core takes away each tool that its parent lacks.
    #[serde(flatten)]
    pub opening: Arc<Opening>,
    /// The name of its agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// A model that takes the place of the run's first one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Origin>,
    /// A sub-agent's step limit, if it is not the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<u32>,
    /// What its answer must meet. The first thread's demands are in the run's settings.
    #[serde(default, skip_serializing_if = "Demands::is_empty")]
    pub demands: Demands,
    /// Its task; never blank. The first thread gets its own as a message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Text>,
    /// What started it. The core fills this in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
}

/// What started a thread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Parent {
    /// A call, whose result the thread's end is.
    Call {
        /// The thread that called.
        thread: ThreadId,
        /// The call's id.
        call: String,
    },
    /// A visit to a node of the flow.
    Node {
        /// The node's name.
        node: String,
    },
}

/// How a thread other than the first ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Conclusion {
    /// Its answer or, if it stopped, why and its partial result.
    pub answer: Text,
    /// The answer's JSON, if a schema was demanded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// Why it stopped; null for an answer.
    pub reason: Option<Reason>,
}

/// A graph of agents. It must be a pure function, since a resumed run asks it again.
pub trait Flow: fmt::Debug + Send + Sync {
    /// The visit that follows the node `after`, or the first one; `None` ends the flow. `results` holds each node's
    /// latest result by its name: `{"answer", "output"}`, or a list of these for a node that ran once per item.
    /// An error names the node, and fails the run.
    fn next(&self, task: &str, results: &BTreeMap<String, Value>, after: Option<&str>)
    -> Result<Option<Visit>, String>;
}

/// One visit to a node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Visit {
    /// The node's name.
    pub node: String,
    /// Whether it runs once per item, so that its result is a list.
    pub each: bool,
    /// One thread for each, with its task. Exactly one unless `each` is set.
    pub briefs: Vec<Brief>,
}
