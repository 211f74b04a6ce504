//! The traits that Detent's adapters implement, their errors, and the registry that names them.
//!
//! An adapter translates and classifies. It never retries and never decides: that is the core's job.

mod arguments;
mod error;
mod exec;
mod front;
mod function;
mod journal;
mod memory;
mod provider;
mod registry;
mod screen;
pub mod settings;
mod tool;
mod workspace;

pub use arguments::{parameters_of, parse_arguments, schema_faults};
pub use async_trait::async_trait;
pub use detent_core::machine::{Arguments, Decision};
pub use error::Error;
pub use exec::{Captured, Command, Exec, Exit, Finished};
pub use front::{Approver, Observer, Question, Unattended};
pub use function::FunctionTool;
pub use futures_util::future::BoxFuture;
pub use journal::{Account, Batch, Blob, Claim, Journal, JournalError, RunFilter, Writer};
pub use memory::{Billed, Hit, Indexed, Memory, Skipped, Source};
pub use provider::{
    Completion, Conversation, Dispatch, Embeddings, ListedModel, Model, Prepared, Provider, Report, RequestSettings,
    TextSink,
};
pub use registry::{Factory, Host, Registry};
pub use screen::{Screen, Screened, Stage, Watch};
pub use tool::{Recall, Tool, ToolContext, ToolOutput};
pub use workspace::Workspace;
