//! A tool made from a Rust function.

use std::marker::PhantomData;

use async_trait::async_trait;
use detent_core::approval::{Intent, Risk};
use detent_core::{Reach, ToolSpec};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Arguments, Error, Tool, ToolContext, ToolOutput, parameters_of, parse_arguments};

/// A [`Tool`] whose schema is derived from its function's argument type, doc comments included.
///
/// It runs outside the sandbox, so each call asks unless the tool is [read-only](Self::read_only) or a rule allows it.
pub struct FunctionTool<A, F> {
    spec: ToolSpec,
    intent: Intent,
    function: F,
    arguments: PhantomData<fn(A)>,
}

impl<A, F, R> FunctionTool<A, F>
where
    A: DeserializeOwned + JsonSchema,
    F: Fn(A, ToolContext) -> R,
    R: Future<Output = Result<String, Error>>,
{
    /// `A` is a struct with named fields. The function's error is a result that the model reads.
    pub fn new(name: &str, description: &str, function: F) -> Self {
        let spec = ToolSpec { name: name.into(), description: description.into(), parameters: parameters_of::<A>() };
        let risk = Risk::Unconfined("it runs outside the sandbox".into());
        Self { spec, intent: Intent { reach: Reach::Outside, risk, ..Intent::READS }, function, arguments: PhantomData }
    }

    /// Promises that it changes nothing, so that it runs unasked, beside other reading calls, and again after a crash.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { intent: Intent::READS, ..self }
    }
}

#[async_trait]
impl<A, F, R> Tool for FunctionTool<A, F>
where
    A: DeserializeOwned + JsonSchema + Send,
    F: Fn(A, ToolContext) -> R + Send + Sync,
    R: Future<Output = Result<String, Error>> + Send,
{
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn review(&self, arguments: &Arguments, _: &ToolContext) -> Result<Intent, Error> {
        parse_arguments::<A>(arguments).map(|_| self.intent.clone())
    }

    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        (self.function)(parse_arguments(arguments)?, context.clone()).await.map(Into::into)
    }
}
