//! What the built-in tools share: typed arguments.

use std::sync::{Arc, OnceLock};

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
