//! What the built-in tools share: typed arguments, and work on a thread that ends with its call.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use detent_core::ToolSpec;
use detent_core::approval::{Intent, Subject};
use detent_ports::{Arguments, Error, Tool, ToolContext, ToolOutput, async_trait, parameters_of, parse_arguments};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A [`Tool`] whose arguments are a type.
#[async_trait]
pub(crate) trait Builtin: Send + Sync + Sized + 'static {
    type Arguments: DeserializeOwned + JsonSchema + Send;
    const NAME: &str;
    const DESCRIPTION: &str;

    async fn review(&self, _arguments: Self::Arguments, _context: &ToolContext) -> Result<Intent, Error> {
        Ok(Intent::READS)
    }

    fn subjects(&self, _arguments: Self::Arguments) -> Vec<Subject> {
        Vec::new()
    }

    async fn preview(&self, _arguments: Self::Arguments, _context: &ToolContext) -> Option<String> {
        None
    }

    async fn call(&self, arguments: Self::Arguments, context: &ToolContext) -> Result<ToolOutput, Error>;

    fn offer(self) -> Arc<dyn Tool> {
        Arc::new(Offered { tool: self, spec: OnceLock::new() })
    }
}

struct Offered<T> {
    tool: T,
    spec: OnceLock<ToolSpec>,
}

#[async_trait]
impl<T: Builtin> Tool for Offered<T> {
    fn spec(&self) -> &ToolSpec {
        self.spec.get_or_init(|| ToolSpec {
            name: T::NAME.into(),
            description: T::DESCRIPTION.into(),
            parameters: parameters_of::<T::Arguments>(),
        })
    }

    async fn review(&self, arguments: &Arguments, context: &ToolContext) -> Result<Intent, Error> {
        self.tool.review(parse_arguments(arguments)?, context).await
    }

    fn subjects(&self, arguments: &Arguments) -> Vec<Subject> {
        parse_arguments(arguments).map_or_else(|_| vec![Subject::Unparsed], |arguments| self.tool.subjects(arguments))
    }

    async fn preview(&self, arguments: &Arguments, context: &ToolContext) -> Option<String> {
        self.tool.preview(parse_arguments(arguments).ok()?, context).await
    }

    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        self.tool.call(parse_arguments(arguments)?, context).await
    }
}

/// It has no settings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoSettings {}

/// Tells blocking work that nobody waits for it any longer.
#[derive(Clone, Default)]
pub(crate) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> std::io::Result<()> {
        if self.is_set() { Err(std::io::Error::other("it was stopped")) } else { Ok(()) }
    }
}

struct StopOnDrop(Stop);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

/// Runs `work` off the runtime's thread. Its [`Stop`] is set at the deadline, or when this future is dropped.
pub(crate) async fn blocking<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce(&Stop) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let stop = Stop::default();
    let _stop_on_drop = StopOnDrop(stop.clone());
    match tokio::time::timeout_at(deadline.into(), tokio::task::spawn_blocking(move || work(&stop))).await {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => Err(Error::new("the tool failed unexpectedly on this input")),
        Err(_) => Err(Error::new("it took too long and was stopped")),
    }
}

#[cfg(test)]
mod tests {
    use detent_testkit::suites::block_on;

    use super::*;

    #[test]
    fn work_is_stopped_at_its_deadline() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let endless = move |stop: &Stop| {
            while !stop.is_set() {
                std::thread::yield_now();
            }
            sender.send(()).map_err(Error::new)
        };
        block_on(async {
            assert!(blocking(Instant::now(), endless).await.unwrap_err().message.contains("too long"));
            receiver.recv().unwrap();
        });
    }
}
