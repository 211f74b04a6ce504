//! A transcript in the Agent Trajectory Interchange Format, which refuses unknown keys outside `extra`.
//!
//! Sub-agents and nodes are `subagent_trajectories`, notices and failed requests are `system` steps, and the steps that
//! a fork copied have `is_copied_context`. An unknown cost is left out.

use detent_core::{Micros, Parent, Part, Summary, Usage};
use serde_json::{Value, json};

use crate::transcript::{Action, Entry, Step, Thread, Transcript, What};
use crate::wording::system_time;

const VERSION: &str = "ATIF-v1.8";

pub(crate) fn trajectory(transcript: &Transcript, summary: &Summary) -> Value {
    let none = Thread::default();
    let mut root = Writer { transcript, summary }.thread(0, transcript.threads.first().unwrap_or(&none));
    let Summary { usage, status, reason, detail, answer, output, cost, .. } = summary;
    root["final_metrics"] = present(json!({
        "total_prompt_tokens": usage.prompt_tokens(),
        "total_completion_tokens": usage.output_tokens,
        "total_cached_tokens": usage.cache_read_tokens,
        "total_cost_usd": cost.cost_micros.map(dollars),
        "total_steps": root["steps"].as_array().map(Vec::len),
        "extra": {"cost_source": cost.cost_source, "model_replies": summary.steps},
    }));
    root["extra"] =
        present(json!({"status": status, "reason": reason, "detail": detail, "answer": answer, "output": output}));
    root
}

struct Writer<'a> {
    transcript: &'a Transcript,
    summary: &'a Summary,
}

impl Writer<'_> {
    fn thread(&self, id: usize, thread: &Thread) -> Value {
        let (brief, system) = (&thread.brief, &thread.brief.opening.system);
        // A trajectory needs a step, so one with nothing else keeps even an empty system prompt.
        let opens = !system.is_empty() || thread.entries.is_empty();
        let opening = opens.then(|| json!({"source": "system", "message": system}));
        let mut steps: Vec<Value> =
            opening.into_iter().chain(thread.entries.iter().map(|entry| self.entry(entry))).collect();
        steps.iter_mut().zip(1..).for_each(|(step, id)| step["step_id"] = json!(id));

        let children = thread.entries.iter().flat_map(|entry| match &entry.what {
            What::Node(id) => vec![*id],
            What::Step(step) => step.calls.iter().filter_map(|action| action.thread).collect(),
            What::User(_) | What::Note(_) => Vec::new(),
        });
        let children = children.map(|id| self.thread(id, &self.transcript.threads[id]));
        let tools = brief.opening.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
        let mut trajectory = json!({
            "schema_version": VERSION,
            "session_id": self.summary.run,
            "trajectory_id": self.trajectory_id(id),
            "agent": present(json!({
                "name": brief.agent.as_deref().unwrap_or("detent"),
                "version": env!("CARGO_PKG_VERSION"),
                "model_name": brief.model.as_ref().map_or_else(|| self.summary.model.clone(), ToString::to_string),
                "tool_definitions": list(tools),
            })),
        });
        // These are moved in, where `json!` would copy them.
        (trajectory["steps"], trajectory["subagent_trajectories"]) = (steps.into(), list(children));
        present(trajectory)
    }

    fn entry(&self, entry: &Entry) -> Value {
        let mut step = match &entry.what {
            What::User(text) => json!({"source": "user", "message": text}),
            What::Note(note) => json!({"source": "system", "message": note.text, "extra": {"kind": note.label}}),
            What::Step(step) => self.step(step),
            What::Node(id) => {
                let Thread { brief, conclusion, .. } = &self.transcript.threads[*id];
                let node = if let Some(Parent::Node { node }) = &brief.parent { node } else { "" };
                let answer = conclusion.as_ref().map(|conclusion| &conclusion.answer);
                let result = present(json!({"content": answer, "subagent_trajectory_ref": self.reference(*id)}));
                json!({"source": "system", "message": format!("Node {node}"), "observation": {"results": [result]}})
            }
        };
        step["timestamp"] = humantime::format_rfc3339_millis(system_time(entry.at)).to_string().into();
        step["is_copied_context"] = (entry.seq < self.transcript.forked_at).then_some(true).into();
        present(step)
    }

    fn step(&self, step: &Step) -> Value {
        let thoughts = step.reply.parts.iter().filter_map(|part| match part {
            Part::Thought { text } => Some(text.as_str()),
            _ => None,
        });
        let thoughts = thoughts.collect::<Vec<_>>().join("\n\n");
        let calls = step.calls.iter().map(|Action { call, .. }| {
            let arguments = call.parse_arguments().ok();
            let unreadable = arguments.is_none().then(|| json!({"raw_arguments": call.arguments}));
            present(json!({
                "tool_call_id": call.id,
                "function_name": call.name,
                "arguments": arguments.unwrap_or_default(),
                "extra": unreadable,
            }))
        });
        let results = list(step.calls.iter().filter_map(|action| self.result(action)));
        let usage = step.bill.usage;
        json!({
            "source": "agent",
            "model_name": step.reply.origin.to_string(),
            "message": step.reply.text(),
            "reasoning_content": (!thoughts.is_empty()).then_some(thoughts),
            "tool_calls": list(calls),
            "observation": (!results.is_null()).then(|| json!({"results": results})),
            "metrics": present(json!({
                "prompt_tokens": usage.as_ref().map(Usage::prompt_tokens),
                "completion_tokens": usage.map(|usage| usage.output_tokens),
                "cached_tokens": usage.map(|usage| usage.cache_read_tokens),
                "cost_usd": step.bill.cost.cost_micros.map(dollars),
            })),
            "llm_call_count": 1,
            "extra": {"step": step.number, "stop": step.reply.stop},
        })
    }

    fn result(&self, Action { call, output, thread, .. }: &Action) -> Option<Value> {
        let result = output.as_ref().map(|output| &output.result);
        (result.is_some() || thread.is_some()).then(|| {
            present(json!({
                "source_call_id": call.id,
                "content": result.map(|result| &result.text),
                "subagent_trajectory_ref": thread.map(|id| self.reference(id)),
                "extra": result.filter(|result| result.is_error).map(|_| json!({"is_error": true})),
            }))
        })
    }

    fn trajectory_id(&self, thread: usize) -> String {
        format!("{}#{thread}", self.summary.run)
    }

    fn reference(&self, thread: usize) -> Value {
        json!([{"trajectory_id": self.trajectory_id(thread)}])
    }
}

fn dollars(amount: Micros) -> f64 {
    amount.0 as f64 / 1e6
}

/// An array, or null in place of an empty one.
fn list(items: impl Iterator<Item = Value>) -> Value {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()).into()
}

/// An object without its null fields.
fn present(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
