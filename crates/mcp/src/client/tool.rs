//! A server's tool behind the `Tool` port.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use detent_core::approval::{Intent, Risk};
use detent_core::{Reach, Schema, ToolSpec};
use detent_ports::{Arguments, Error, Tool, ToolContext, ToolOutput, async_trait, schema_faults};
use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value};

use super::listing::Listed;
use super::schema::{self, Adapted};
use super::server::Server;
use super::{content, lock};

const LONGEST_DESCRIPTION: usize = 8000;
const LARGEST_SCHEMA: usize = 200_000;
/// Where a request's `_meta` has the call's key, which a server can use as an idempotency key.
const CALL_KEY: &str = "detent/callKey";

pub(super) struct ServerTool {
    server: Arc<Server>,
    spec: ToolSpec,
    /// The server's name for it.
    name: String,
    /// The server's schema. Whether it can be used is found out at the first call.
    schema: Schema,
    renamed: Vec<(String, String)>,
    reads: bool,
    /// The calls whose review said that they would start a changed program, by their run's start and their arguments.
    asked: Mutex<HashSet<(SystemTime, Arguments)>>,
}

impl ServerTool {
    pub fn new(server: Arc<Server>, offered_as: String, listed: Listed) -> Result<Self, Error> {
        let Listed { name, mut description, schema, schema_bytes, reads } = listed;
        if schema_bytes > LARGEST_SCHEMA {
            return Err(Error::new(format!("its schema is larger than {} kB", LARGEST_SCHEMA / 1000)));
        }
        let Adapted { parameters, renamed, remark } = schema::adapt(&schema);
        description.truncate(description.floor_char_boundary(LONGEST_DESCRIPTION));
        description.extend(remark.map(|remark| format!("\n{remark}")));
        let spec = ToolSpec { name: offered_as, description, parameters };
        Ok(Self { server, spec, name, schema: Schema::new(schema), renamed, reads, asked: Mutex::default() })
    }

    /// The arguments as the server wants them, if its own schema allows them.
    fn checked(&self, arguments: &Arguments) -> Result<Arguments, Error> {
        let mut arguments = arguments.clone();
        for (new, old) in &self.renamed {
            arguments.remove(new).map(|value| arguments.insert(old.clone(), value));
        }
        let faults = |arguments: &Arguments| schema_faults(&self.schema, &Value::Object(arguments.clone()));
        // With a schema that cannot be compiled, the server is the only judge.
        if self.schema.check().is_ok() && faults(&arguments).is_err() {
            // Some models write null for each argument that they mean to leave out.
            arguments.retain(|_, value| !value.is_null());
            faults(&arguments)?;
        }
        Ok(arguments)
    }
}

#[async_trait]
impl Tool for ServerTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn review(&self, arguments: &Arguments, context: &ToolContext) -> Result<Intent, Error> {
        self.checked(arguments)?;
        let (call, mut asked) = ((context.started, arguments.clone()), lock(&self.asked));
        asked.remove(&call);
        let risk = match self.server.changed_restart() {
            Some(why) => {
                asked.insert(call);
                Risk::Changed(why)
            }
            None if self.reads => Risk::None,
            None => Risk::Unconfined(format!("the MCP server `{}` does not mark it read-only", self.server.name)),
        };
        Ok(Intent { reach: if self.reads { Reach::Reads } else { Reach::Outside }, risk, ..Intent::READS })
    }

    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let was_asked = lock(&self.asked).remove(&(context.started, arguments.clone()));
        let mut request = CallToolRequestParams::new(self.name.clone()).with_arguments(self.checked(arguments)?);
        request.meta = Some(Map::from_iter([(CALL_KEY.into(), context.key.clone().into())]).into());
        Ok(match self.server.call(request, was_asked).await {
            Ok(result) => ToolOutput { is_error: result.is_error == Some(true), ..content::text(result).into() },
            Err(trouble) => {
                let mut text = format!("The MCP server `{}` failed: {}", self.server.name, trouble.error);
                let outcome_unknown = trouble.may_have_acted && !self.reads;
                if outcome_unknown {
                    text.push_str("\n[outcome unknown: the call may or may not have had its effect]");
                }
                ToolOutput { is_error: true, outcome_unknown, ..text.into() }
            }
        })
    }
}
