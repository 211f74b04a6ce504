//! All that a tool needs around it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use detent_core::Text;
use detent_ports::{Error, Recall, Tool, ToolContext, ToolOutput};
use serde_json::Value;

use super::{FakeExec, FolderWorkspace, OpenScreen};

/// A [`ToolContext`] of fakes in a temporary folder.
pub struct Scene {
    /// The context. Any of its fields can be replaced.
    pub context: ToolContext,
    /// The context's `exec`, to see what was run.
    pub exec: Arc<FakeExec>,
}

impl Scene {
    /// A scene whose commands `exec` answers.
    pub fn with_exec(exec: FakeExec) -> Self {
        let exec = Arc::new(exec);
        let context = ToolContext {
            exec: exec.clone(),
            workspace: Arc::new(FolderWorkspace::default()),
            screen: Arc::new(OpenScreen),
            recall: Arc::new(MapRecall::default()),
            started: SystemTime::now(),
            deadline: Instant::now() + Duration::from_secs(3600),
            key: "call-key-1".into(),
            output_bytes: 24_000,
        };
        Self { context, exec }
    }

    /// Adds a file to the workspace.
    #[must_use]
    pub fn with_file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.context.workspace.write(Path::new(path), content.as_ref()).expect("a file in the workspace");
        self
    }

    /// Sets the earlier results that can be recalled, by call id.
    #[must_use]
    pub fn with_results(mut self, results: &[(&str, &str)]) -> Self {
        self.context.recall = Arc::new(MapRecall(results.iter().map(|&(id, text)| (id.into(), text.into())).collect()));
        self
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        self.context.workspace.root()
    }

    /// A workspace file's text.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root().join(path)).expect("a text file in the workspace")
    }

    /// Reviews a call and then runs it, as the runtime does.
    pub async fn call(&self, tool: &dyn Tool, arguments: Value) -> Result<ToolOutput, Error> {
        let arguments = arguments.as_object().expect("arguments are a JSON object");
        tool.review(arguments, &self.reviewing()).await?;
        tool.call(arguments, &self.context).await
    }

    /// The context as a review gets it: without a key.
    pub fn reviewing(&self) -> ToolContext {
        ToolContext { key: String::new(), ..self.context.clone() }
    }
}

impl Default for Scene {
    fn default() -> Self {
        Self::with_exec(FakeExec::default())
    }
}

/// A [`Recall`] of results by call id.
#[derive(Default)]
struct MapRecall(BTreeMap<String, Text>);

#[async_trait]
impl Recall for MapRecall {
    async fn result(&self, call: &str) -> Result<Option<Text>, Error> {
        Ok(self.0.get(call).cloned())
    }
}
