//! What every call goes through, whatever its tool: checks before, a checkpoint around, masking and cutting after.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use detent_core::approval::{Ruling, Subject};
use detent_core::machine::{Objection, Outcome, Review};
use detent_core::text::{cut, ends, excerpt};
use detent_core::{Call, CallOutput, Reach, State, ThreadId, ToolResult};
use detent_ports::settings::unknown;
use detent_ports::{Approver, Arguments, Blob, Decision, Error, Question, Stage, Tool, ToolContext, ToolOutput};
use futures_util::FutureExt;
use tokio::sync::Mutex;

use crate::Agent;
use crate::screening::Screener;

/// An error may quote what the model wrote, and is read before any cut.
const LONGEST_REFUSAL: usize = 4000;
const CRASHED: &str = "the tool crashed, and may have done part of its work";

pub(crate) struct Toolbox {
    pub agent: Arc<Agent>,
    pub approver: Arc<dyn Approver>,
    pub screener: Screener,
    /// Each call gets a copy, with its own deadline and key.
    pub context: ToolContext,
    /// How many calls may be writing now, and the step of the first. Calls that overlap share one checkpoint.
    pub writers: Mutex<Option<(usize, u32)>>,
    /// A person is asked one thing at a time.
    pub asking: Mutex<()>,
}

impl Toolbox {
    fn tool(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.agent.tools.iter().chain(&self.agent.own_tools).find(|tool| tool.spec().name == name)
    }

    /// A thread can call only what it was offered when it opened.
    pub fn find(&self, state: &State, thread: ThreadId, name: &str) -> Result<Arc<dyn Tool>, Error> {
        let offered = || state.conversation(thread).into_iter().flat_map(|(brief, _)| &brief.opening.tools);
        if !offered().any(|spec| spec.name == name) {
            return Err(unknown("tool", &excerpt(name, 100), offered().map(|spec| spec.name.as_str())));
        }
        self.tool(name).cloned().ok_or_else(|| Error::new(format!("the tool `{name}` is no longer configured")))
    }

    pub async fn review(&self, tool: Result<Arc<dyn Tool>, Error>, call: &Call, deadline: Instant) -> Review {
        self.try_review(tool, call, deadline).await.unwrap_or_else(|mut objection| {
            self.screener.mask(&mut objection.reason);
            objection.reason.truncate(objection.reason.floor_char_boundary(LONGEST_REFUSAL));
            Review::Refused(objection)
        })
    }

    async fn try_review(
        &self,
        tool: Result<Arc<dyn Tool>, Error>,
        call: &Call,
        deadline: Instant,
    ) -> Result<Review, Objection> {
        let refuse = |reason: String| Objection { reason, stops: false };
        let tool = tool.map_err(|error| refuse(error.to_string()))?;
        let not_json = |fault| refuse(format!("the arguments must be one JSON object: {fault}"));
        let mut arguments = call.parse_arguments().map_err(not_json)?;
        self.screener.call(&call.name, &mut arguments).await?;
        let context = ToolContext { deadline, ..self.context.clone() };
        let intent = shielded(tool.review(&arguments, &context), || Err(Error::new(CRASHED))).await;
        let intent = intent.map_err(|error| refuse(error.to_string()))?;
        let subjects =
            || catch_unwind(AssertUnwindSafe(|| tool.subjects(&arguments))).unwrap_or_else(|_| vec![Subject::Unparsed]);
        let asks = match self.agent.policy.judge(&call.name, &intent.risk, subjects) {
            Ruling::Run => None,
            Ruling::Ask(why) => Some(why),
            Ruling::Deny(why) => return Err(refuse(format!("This call was not run: {why}."))),
        };
        Ok(Review::Valid { arguments: Arc::new(arguments), intent, asks })
    }

    pub async fn ask(&self, call: Call, arguments: &Arguments, why: String, deadline: Instant) -> Option<Decision> {
        let (tool, context) = (self.tool(&call.name)?, ToolContext { deadline, ..self.context.clone() });
        let preview = shielded(async { tool.preview(arguments, &context).await }, || None).await;
        let mut preview = preview.unwrap_or_else(|| format!("{:#}", serde_json::Value::Object(arguments.clone())));
        self.screener.mask(&mut preview);
        let _turn = self.asking.lock().await;
        self.approver.decide(Question { call, why, preview }).await
    }

    pub async fn run(
        &self,
        call: &Call,
        arguments: &Arguments,
        key: String,
        reach: Reach,
        step: u32,
        deadline: Instant,
    ) -> (Outcome, Option<Blob>) {
        let context = ToolContext { key, deadline, ..self.context.clone() };
        let ran = async {
            let tool = self.tool(&call.name).ok_or_else(|| Error::new(format!("there is no tool `{}`", call.name)))?;
            let crashed = || Ok(ToolOutput { is_error: true, outcome_unknown: true, ..String::from(CRASHED).into() });
            let work = shielded(async { tool.call(arguments, &context).await }, crashed);
            if reach == Reach::Reads {
                return work.await;
            }
            self.begin_writing(step).await.map_err(|error| error.within("the call was not run"))?;
            let output = work.await;
            self.end_writing(1).await;
            output
        };
        let failure = |error: Error| ToolOutput { text: error.to_string(), is_error: true, ..ToolOutput::default() };
        self.present(&call.id, ran.await.unwrap_or_else(failure)).await
    }

    async fn begin_writing(&self, step: u32) -> Result<(), Error> {
        let mut writers = self.writers.lock().await;
        if writers.is_none() {
            self.context.workspace.before_change(step).await?;
        }
        writers.get_or_insert((0, step)).0 += 1;
        Ok(())
    }

    /// Once the last writing call has ended or been cancelled, records what they changed.
    pub async fn end_writing(&self, ended: usize) {
        let mut writers = self.writers.lock().await;
        let Some((count, step)) = writers.as_mut() else { return };
        *count = count.saturating_sub(ended);
        if *count == 0 {
            if let Err(error) = self.context.workspace.after_change(*step).await {
                tracing::warn!(%error, step, "a step's changes were not recorded");
            }
            *writers = None;
        }
    }

    /// Masks an output, and only then cuts it, so that no part of a secret is left at the edge.
    async fn present(&self, call: &str, output: ToolOutput) -> (Outcome, Option<Blob>) {
        let ToolOutput { text, dropped_bytes, mut is_error, polling, outcome_unknown, bill } = output;
        let mut stop = None;
        let text = self.screener.check(Stage::ToolResult, text).await.unwrap_or_else(|objection| {
            is_error = true;
            stop = objection.stops.then(|| objection.reason.clone());
            objection.reason
        });
        let (text, blob) = if text.len() > self.context.output_bytes {
            let (head, tail) = ends(&text, ToolOutput::LARGEST);
            let kept = [head, tail].concat();
            let dropped = dropped_bytes + (text.len() - kept.len()) as u64;
            drop(text);
            let name = blake3::hash(kept.as_bytes()).to_hex().to_string();
            (cut(&kept, self.context.output_bytes, dropped, call), Some(Blob { name, text: kept.into() }))
        } else {
            (text, None)
        };
        let result = ToolResult { text: self.agent.shelf.share(&text), is_error };
        let output =
            CallOutput { result, blob: blob.as_ref().map(|blob| blob.name.clone()), polling, outcome_unknown, bill };
        (Outcome::Ran { output, stop }, blob)
    }
}

/// A tool that panics fails its call, not the run.
async fn shielded<T>(work: impl Future<Output = T>, crashed: impl FnOnce() -> T) -> T {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| crashed())
}
