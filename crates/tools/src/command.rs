//! Any program as a tool: its arguments as JSON on stdin, its result on stdout.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use detent_core::approval::{Intent, Risk};
use detent_core::{Reach, Schema, ToolSpec};
use detent_ports::settings::Span;
use detent_ports::{
    Arguments, Captured, Command, Error, Exit, Factory, Finished, Host, Tool, ToolContext, ToolOutput, Watch,
    async_trait, schema_faults,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::text;

const LARGEST_STDERR: usize = 1_000_000;

/// A program that the model can call, under this table's name.
#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// What it does, for the model.
    description: String,
    /// The program and its arguments. It runs in the workspace, and no shell reads them.
    argv: Vec<String>,
    /// A JSON Schema of the object that it gets on stdin. Default: an object with no properties.
    #[serde(default)]
    parameters: Map<String, Value>,
    /// Variables that are passed on to it, and masked like any secret. Default: none.
    #[serde(default)]
    env: Vec<String>,
    /// `false` runs it outside the sandbox, and asks first. Default: `true`.
    sandbox: Option<bool>,
    /// It changes nothing, so it may run beside other calls, and again after a crash. Default: `false`.
    #[serde(default)]
    read_only: bool,
    /// How long it may take. Default: `10m`.
    timeout: Option<Span>,
}

/// Builds one tool from each `[tools.command.NAME]`.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("command", |tables: BTreeMap<String, Settings>, host| {
        let build = |(name, settings): (String, Settings)| match Program::new(&name, settings, host) {
            Ok(program) => Ok(Arc::new(program) as Arc<dyn Tool>),
            Err(error) => Err(error.within(name)),
        };
        tables.into_iter().map(build).collect()
    })
}

struct Program {
    spec: ToolSpec,
    schema: Schema,
    argv: Vec<String>,
    /// A variable that is not set matters only if the tool is enabled.
    env: Result<Vec<(String, String)>, Error>,
    confined: bool,
    read_only: bool,
    timeout: Duration,
    watch: Watch,
}

impl Program {
    fn new(name: &str, settings: Settings, host: &Host) -> Result<Self, Error> {
        let Settings { description, argv, parameters, env, sandbox, read_only, timeout } = settings;
        if argv.first().is_none_or(String::is_empty) {
            return Err(Error::new("`argv` names no program").hint("write it like `[\"./send.sh\"]`"));
        }
        if env.iter().any(|variable| variable.contains('=')) {
            return Err(Error::new("`env` holds an assignment").hint("list names only"));
        }
        let value_of = |variable: String| match host.env.get(&variable) {
            Some(value) => Ok((variable, value.clone())),
            None => Err(Error::new(format!("`{variable}` is not set")).hint("set it, or take it out of `env`")),
        };
        let parameters = object_schema(parameters)?;
        let schema = Schema::new(parameters.clone());
        schema.check().map_err(|why| Error::new(why).within("`parameters`"))?;
        Ok(Self {
            spec: ToolSpec { name: name.into(), description, parameters },
            schema,
            env: env.into_iter().map(value_of).collect(),
            confined: sandbox.unwrap_or(true),
            read_only,
            timeout: timeout.unwrap_or(Span::seconds(600)).0,
            watch: Watch::new(&argv, host),
            argv,
        })
    }

    fn checked(&self, arguments: &Arguments) -> Result<Value, Error> {
        let arguments = Value::Object(arguments.clone());
        schema_faults(&self.schema, &arguments).map(|()| arguments)
    }
}

fn object_schema(mut schema: Map<String, Value>) -> Result<Value, Error> {
    if schema.entry("type").or_insert("object".into()) != "object" {
        return Err(Error::new("`parameters` must describe an object").hint("set its `type` to \"object\""));
    }
    schema.entry("properties").or_insert(Map::new().into());
    Ok(schema.into())
}

#[async_trait]
impl Tool for Program {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn check(&self) -> Result<(), Error> {
        self.env.clone().map(drop)
    }

    async fn review(&self, arguments: &Arguments, context: &ToolContext) -> Result<Intent, Error> {
        self.checked(arguments)?;
        let intent = match self.confined {
            true => context.exec.confinement().await,
            false => Intent { risk: Risk::Unconfined("it runs outside the sandbox".into()), ..Intent::READS },
        };
        let risk = match (self.watch.changed_since(context.started), intent.risk) {
            (Some(file), _) => Risk::Changed(format!("`{}` has changed since the run started", file.display())),
            (None, Risk::Confined) if self.read_only => Risk::None,
            (None, Risk::Confined) => Risk::Writes,
            (None, risk) => risk,
        };
        Ok(Intent { reach: if self.read_only { Reach::Reads } else { Reach::Outside }, risk, ..intent })
    }

    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let timeout = self.timeout.min(context.deadline.saturating_duration_since(Instant::now()));
        let command = Command {
            argv: self.argv.clone(),
            env: [self.env.clone()?, vec![(crate::CALL_KEY.into(), context.key.clone())]].concat(),
            stdin: format!("{}\n", self.checked(arguments)?).into(),
            timeout,
            confined: self.confined,
            read_only: false,
            merge_streams: false,
        };
        let Finished { exit, stdout, stderr } = context.exec.run(command).await?;
        let mut output = text::from_stream(stdout, Captured::LARGEST, &*context.screen);
        // Beside a result, stderr is a log. Beside a failure or silence, it is the explanation.
        if (exit != Exit::Code(0) || output.text.trim_ascii().is_empty()) && !stderr.head.is_empty() {
            text::note(&mut output.text, "stderr");
            output.text.push('\n');
            output.text.push_str(&text::from_stream(stderr, LARGEST_STDERR, &*context.screen).text);
        }
        output.outcome_unknown = !self.read_only && matches!(exit, Exit::TimedOut | Exit::Signal(_));
        if output.outcome_unknown {
            text::note(&mut output.text, "outcome unknown: it may or may not have had its effect");
        }
        text::add_exit(&mut output, exit, timeout);
        Ok(output)
    }
}
