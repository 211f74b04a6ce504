//! The work that every harness is given.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const MODEL: &str = "claude-sonnet-5";
pub const TASK: &str = "Use the tools until there is nothing left to do.";
pub const ANSWER: &str = "finished";
pub const OUTPUT_LIMIT: u64 = 1024;
/// Each tool, its description and its one parameter.
pub const TOOLS: [[&str; 3]; 2] = [["lookup", "Reads a page.", "key"], ["run_shell", "Runs a command.", "command"]];

/// What a peer finds in `job.json` in its folder.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub url: String,
    pub shell: String,
    pub max_steps: usize,
    pub conversations: usize,
    pub pages: BTreeMap<String, String>,
}

/// A call to either tool.
#[derive(Deserialize)]
pub struct Input {
    key: Option<String>,
    command: Option<String>,
}

pub fn parameters(name: &str) -> Value {
    json!({"type": "object", "required": [name], "properties": {name: {"type": "string"}}})
}

impl Job {
    /// Runs `converse` once per conversation, on the kind of runtime that is quicker for that many, and prints each answer.
    pub fn perform<F: Future<Output = String> + Send + 'static, C: Fn() -> F>(prepare: impl FnOnce(&'static Job) -> C) {
        let job: &Job = Box::leak(serde_json::from_slice(&std::fs::read("../job.json").unwrap()).unwrap());
        let mut runtime = match job.conversations {
            1 => tokio::runtime::Builder::new_current_thread(),
            _ => tokio::runtime::Builder::new_multi_thread(),
        };
        runtime.enable_all().build().unwrap().block_on(async {
            let converse = prepare(job);
            let all = tokio::task::JoinSet::from_iter((0..job.conversations).map(|_| converse()));
            println!("{}", all.join_all().await.join("\n"));
        });
    }

    pub async fn call(&self, input: Input) -> String {
        let Some(command) = input.command else { return self.pages[&input.key.unwrap()].clone() };
        let output = tokio::process::Command::new(&self.shell).arg("-c").arg(command).output().await.unwrap();
        String::from_utf8(output.stdout).unwrap()
    }
}
