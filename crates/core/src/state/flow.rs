//! How far a run is through its flow.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Conclusion, Text, ThreadId};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct FlowState {
    /// The user's latest message. Each one takes the flow from its start.
    pub task: Text,
    pub results: BTreeMap<String, Value>,
    /// The node that was visited last.
    pub after: Option<String>,
    /// Its answer, and its output if it has one.
    pub latest: (String, Option<Value>),
    pub visit: Option<OpenVisit>,
    /// Visits in a row that had no item, and so took no step.
    pub empty_visits: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct OpenVisit {
    pub node: String,
    /// `None` for a node that runs once.
    items: Option<usize>,
    /// The threads that have started, in the order of their items.
    pub threads: BTreeMap<ThreadId, Option<Conclusion>>,
    pub ended: usize,
}

impl OpenVisit {
    pub fn size(&self) -> usize {
        self.items.unwrap_or(1)
    }
}

impl FlowState {
    pub fn hear(&mut self, task: &Text) {
        (self.task, self.after) = (task.clone(), None);
    }

    pub fn enter(&mut self, node: &str, items: Option<usize>) {
        self.empty_visits = if items == Some(0) { self.empty_visits + 1 } else { 0 };
        self.visit = Some(OpenVisit { node: node.into(), items, threads: BTreeMap::new(), ended: 0 });
        self.collect();
    }

    pub fn thread_ended(&mut self, thread: ThreadId, conclusion: &Conclusion) -> Option<()> {
        let visit = self.visit.as_mut()?;
        *visit.threads.get_mut(&thread)? = Some(conclusion.clone());
        visit.ended += 1;
        self.collect();
        Some(())
    }

    fn collect(&mut self) {
        let Some(visit) = self.visit.take_if(|visit| visit.ended == visit.size()) else { return };
        let all: Vec<Conclusion> = visit.threads.into_values().flatten().collect();
        let as_one = |mut values: Vec<Value>| if visit.items.is_some() { values.into() } else { values.swap_remove(0) };
        let outputs: Option<Vec<Value>> = all.iter().map(|one| one.output.clone()).collect();
        self.latest = (all.iter().map(|one| &*one.answer).collect::<Vec<_>>().join("\n\n"), outputs.map(as_one));
        let result = as_one(all.into_iter().map(|one| json!({"answer": one.answer, "output": one.output})).collect());
        self.results.insert(visit.node.clone(), result);
        self.after = Some(visit.node);
    }
}
