//! `run_shell`: one command in the sandbox.

mod parts;
mod plain;
mod reading;
#[cfg(test)]
mod tests;
mod words;
mod wrappers;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use detent_core::Reach;
use detent_core::approval::{Intent, Subject};
use detent_ports::settings::Span;
use detent_ports::{Captured, Command, Error, Factory, Host, Tool, ToolContext, ToolOutput, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::builtin::Builtin;
use crate::text;

/// Linux passes no argument over 128 KiB.
const LONGEST_COMMAND: usize = 130_000;

const SH: &str = "/bin/sh";

/// The shell tool, `run_shell`.
#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// How long a command may take, unless its call says otherwise. Default: `10m`.
    timeout: Option<Span>,
    /// The shell, which gets `-c` and the command. Default: `bash`, or `sh` where there is none or the command
    /// has no shell syntax.
    program: Option<String>,
}

/// Builds `run_shell` from `[tools.shell]`.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("shell", |settings: Settings, host| {
        let timeout = settings.timeout.unwrap_or(Span::seconds(600)).0;
        if timeout.is_zero() {
            return Err(Error::new("`timeout` is zero, so no command could run").hint("write it like `10m`"));
        }
        let plain_program = settings.program.clone().unwrap_or_else(|| SH.into());
        Ok(vec![
            Shell { program: settings.program.unwrap_or_else(|| usual_shell(host)), plain_program, timeout }.offer(),
        ])
    })
}

/// Models write for bash.
fn usual_shell(host: &Host) -> String {
    let path = host.env.get("PATH").map_or("", String::as_str);
    let folders = ["/bin"].into_iter().chain(path.split(':')).filter(|folder| folder.starts_with('/'));
    let mut candidates = folders.map(|folder| format!("{folder}/bash"));
    candidates.find(|bash| Path::new(bash).is_file()).unwrap_or_else(|| SH.into())
}

struct Shell {
    program: String,
    /// For a command that means the same to every shell.
    plain_program: String,
    timeout: Duration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    timeout_seconds: Option<f64>,
}

impl Arguments {
    fn check(&self) -> Result<(), Error> {
        let faults = [
            (self.command.trim().is_empty(), "`command` is empty"),
            (self.command.contains('\0'), "`command` holds a NUL character"),
            (self.command.len() > LONGEST_COMMAND, "`command` is over 130 KB, so write it to a file and run that"),
            (self.timeout_seconds.is_some_and(|seconds| seconds <= 0.0), "`timeout_seconds` must be above 0"),
        ];
        crate::refuse(&faults)
    }
}

#[async_trait]
impl Builtin for Shell {
    type Arguments = Arguments;
    const NAME: &str = "run_shell";
    const DESCRIPTION: &str = "Runs a command in a new shell in the workspace, with no stdin. Use $TMPDIR, not /tmp.";

    async fn review(&self, arguments: Arguments, context: &ToolContext) -> Result<Intent, Error> {
        arguments.check()?;
        let intent = context.exec.confinement().await;
        let only_reads = intent.reach == Reach::Inside
            && reading::only_reads(&arguments.command)
            && context.exec.takes_reading_calls().await;
        Ok(if only_reads { Intent { reach: Reach::Reads, ..intent } } else { intent })
    }

    fn subjects(&self, arguments: Arguments) -> Vec<Subject> {
        // A comment has no part, which is not to say that rules cannot be checked.
        Some(parts::of(&arguments.command)).filter(|parts| !parts.is_empty()).unwrap_or_else(|| vec![Subject::Other])
    }

    async fn preview(&self, arguments: Arguments, _: &ToolContext) -> Option<String> {
        Some(arguments.command)
    }

    async fn call(&self, arguments: Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        arguments.check()?;
        let asked = arguments.timeout_seconds.map(|s| Duration::try_from_secs_f64(s).unwrap_or(Duration::MAX));
        let timeout = asked.unwrap_or(self.timeout).min(context.deadline.saturating_duration_since(Instant::now()));
        let (polling, read_only) = (calls_sleep(&arguments.command), reading::only_reads(&arguments.command));
        let program = if plain::is_plain(&arguments.command) { &self.plain_program } else { &self.program };
        // The space keeps a command that starts with `-` or `+` from being read as the shell's own options.
        let script = if arguments.command.starts_with(['-', '+']) {
            format!(" {}", arguments.command)
        } else {
            arguments.command
        };
        let command = Command {
            argv: vec![program.clone(), "-c".into(), script],
            env: vec![(crate::CALL_KEY.into(), context.key.clone())],
            stdin: Vec::new(),
            timeout,
            confined: true,
            read_only,
            merge_streams: true,
        };
        let finished = context.exec.run(command).await?;
        let mut output = text::from_stream(finished.stdout, Captured::LARGEST, &*context.screen);
        text::add_exit(&mut output, finished.exit, timeout);
        Ok(ToolOutput { polling, ..output })
    }
}

fn calls_sleep(command: &str) -> bool {
    let is_sleep = |words: &Vec<String>| words.first().is_some_and(|program| program == "sleep");
    command.contains("sleep") && parts::of(command).iter().flat_map(Subject::readings).any(is_sleep)
}
