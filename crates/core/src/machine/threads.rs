//! Starts threads: a sub-agent for a call, and the nodes of a flow.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Machine;
use crate::{Brief, Call, Ending, Fact, Flow, Parent, Reason, ThreadId};

const DEEPEST: u32 = 3;
const ITEMS_AT_ONCE: usize = 16;
const MOST_EMPTY_VISITS: u32 = 100;

impl Machine {
    pub(super) fn delegate(&mut self, caller: ThreadId, call: &Call, mut brief: Brief) {
        if self.state.thread(caller).depth + 1 >= DEEPEST {
            keep_tools(&mut brief, |name| name != call.name);
        }
        self.spawn(caller, Parent::Call { thread: caller, call: call.id.clone() }, brief);
    }

    fn spawn(&mut self, owner: ThreadId, parent: Parent, mut brief: Brief) {
        let rights = self.state.thread(owner).brief.opening.tools.iter().map(|tool| tool.name.as_str());
        let rights = BTreeSet::from_iter(rights);
        keep_tools(&mut brief, |name| rights.contains(name));
        let instruction = brief.demands.instruction();
        self.open_thread(Brief { parent: Some(parent), ..brief }, instruction);
    }

    pub(super) fn open_thread(&mut self, mut brief: Brief, instruction: Option<String>) {
        if let Some(instruction) = instruction {
            let system = &mut Arc::make_mut(&mut brief.opening).system;
            *system = format!("{system}\n\n{instruction}").trim_start().into();
        }
        self.emit(ThreadId(self.state.threads.len() as u32), Fact::ThreadStarted(Arc::new(brief)));
    }

    /// In a flow, the first thread asks no model: it only goes from node to node.
    pub(super) fn advance_flow(&mut self, flow: &dyn Flow) {
        if let Err(fault) = self.try_advance_flow(flow) {
            self.close(Ending::because(Reason::Flow, fault));
        }
    }

    fn try_advance_flow(&mut self, flow: &dyn Flow) -> Result<(), String> {
        let state = &self.state.flow;
        let next = || flow.next(&state.task, &state.results, state.after.as_deref());
        let Some(open) = &state.visit else {
            let Some(visit) = next()? else {
                self.close(Ending::ANSWERED);
                return Ok(());
            };
            if visit.briefs.is_empty() && state.empty_visits >= MOST_EMPTY_VISITS {
                return Err(format!("node `{}`: the flow goes round with nothing to do", visit.node));
            }
            let items = visit.each.then_some(visit.briefs.len());
            self.emit(ThreadId::ROOT, Fact::NodeEntered { node: visit.node, items });
            self.visit = visit.briefs;
            return Ok(());
        };
        let (node, started) = (open.node.clone(), open.threads.len());
        if started < open.size() && started - open.ended < ITEMS_AT_ONCE {
            if self.visit.len() != open.size() {
                let again = next()?.filter(|visit| visit.node == node && visit.briefs.len() == open.size());
                self.visit = again.ok_or_else(|| format!("node `{node}`: the flow has changed since it began"))?.briefs;
            }
            let brief = std::mem::take(&mut self.visit[started]);
            self.spawn(ThreadId::ROOT, Parent::Node { node }, brief);
        }
        Ok(())
    }
}

/// Threads share an opening until one of them must do without a tool.
fn keep_tools(brief: &mut Brief, is_kept: impl Fn(&str) -> bool) {
    if !brief.opening.tools.iter().all(|tool| is_kept(&tool.name)) {
        Arc::make_mut(&mut brief.opening).tools.retain(|tool| is_kept(&tool.name));
    }
}
