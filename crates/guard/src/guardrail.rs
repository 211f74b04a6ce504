//! The user's own checks on the task, calls, results and the answer.

use std::borrow::Cow;
use std::time::SystemTime;

use detent_ports::settings::Span;
use detent_ports::{Command, Error, Exec, Exit, Host, Screened, Stage, Watch};
use regex::{Captures, Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mask;

const DEFAULT_TIMEOUT: Span = Span::seconds(10);

/// One `[[guardrails]]` entry.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Guardrail {
    /// The text that it checks.
    pub on: Stage,
    /// A regular expression that trips it; `^` and `$` match at each line. Default: none.
    pub pattern: Option<String>,
    /// A program and its arguments, run in the sandbox with the text on stdin. Any failure trips it. Default: none.
    pub command: Option<Vec<String>>,
    /// How long the command may take. Default: `10s`.
    pub timeout: Option<Span>,
    /// What happens when it trips.
    pub action: Action,
}

/// What a tripped guardrail does, from the mildest to the gravest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Replace each match of the pattern.
    Mask,
    /// Withhold the text and tell the model.
    Block,
    /// Withhold the text and stop the run.
    Stop,
}

/// A guardrail that is ready to be applied.
pub(crate) struct Armed {
    pub stage: Stage,
    pub action: Action,
    number: usize,
    test: Test,
}

enum Test {
    Pattern(Regex),
    Program(Program),
}

struct Program {
    argv: Vec<String>,
    timeout: Span,
    watch: Watch,
}

impl Armed {
    pub fn new(guardrail: Guardrail, number: usize, host: &Host) -> Result<Self, Error> {
        let Guardrail { on: stage, pattern, command, timeout, action } = guardrail;
        let refuse = |message: &str, hint: &str| Err(Error::new(message).hint(hint));
        let test = match (pattern, command) {
            (Some(_), Some(_)) => return refuse("it has a `pattern` and a `command`", "make two guardrails of them"),
            (None, None) => return refuse("it checks nothing", "give it a `pattern` or a `command`"),
            (Some(_), None) if timeout.is_some() => return refuse("only a `command` has a `timeout`", "remove it"),
            (Some(pattern), None) if pattern.is_empty() => {
                return refuse("its `pattern` is empty", "write a regular expression");
            }
            (Some(pattern), None) => {
                let built = RegexBuilder::new(&pattern).multi_line(true).crlf(true).build();
                Test::Pattern(built.map_err(|fault| Error::new(format!("its `pattern` is invalid: {fault}")))?)
            }
            (None, Some(_)) if action == Action::Mask => {
                return refuse("a `command` cannot say what to mask", "use `block` or `stop`, or a `pattern`");
            }
            (None, Some(argv)) if argv.first().is_none_or(String::is_empty) => {
                return refuse("its `command` names no program", "write it like `[\"./check.sh\"]`");
            }
            (None, Some(argv)) => {
                let watch = Watch::new(&argv, host);
                Test::Program(Program { argv, timeout: timeout.unwrap_or(DEFAULT_TIMEOUT), watch })
            }
        };
        Ok(Self { stage, action, number, test })
    }

    pub async fn apply(&self, text: String, exec: &dyn Exec, started: SystemTime) -> Screened {
        let tripped = match &self.test {
            Test::Pattern(pattern) if self.action == Action::Mask => return Screened::Pass(self.mask(pattern, text)),
            Test::Pattern(pattern) => pattern.is_match(&text).then(|| "its pattern matched".to_owned()),
            Test::Program(program) => program.objection(&text, exec, started).await,
        };
        let Some(why) = tripped else { return Screened::Pass(text) };
        let reason = format!("guardrail {} tripped: {why}", self.number);
        if self.action == Action::Stop { Screened::Stop(reason) } else { Screened::Block(reason) }
    }

    fn mask(&self, pattern: &Regex, text: String) -> String {
        // In a call nothing is lost by writing the replacement to a file, so it must not look like a mask.
        let label = if self.stage == Stage::ToolCall { "[removed]".to_owned() } else { mask::label("guardrail") };
        match pattern.replace_all(&text, |found: &Captures| if found[0].is_empty() { "" } else { label.as_str() }) {
            Cow::Owned(masked) => masked,
            Cow::Borrowed(_) => text,
        }
    }
}

impl Program {
    /// Why the text may not pass. The program's output is left out, since it may quote the text.
    async fn objection(&self, text: &str, exec: &dyn Exec, started: SystemTime) -> Option<String> {
        if let Some(file) = self.watch.changed_since(started) {
            return Some(format!("`{}` has changed since the run started, so it is not trusted", file.display()));
        }
        let command = Command {
            argv: self.argv.clone(),
            env: Vec::new(),
            stdin: text.into(),
            timeout: self.timeout.0,
            confined: true,
            read_only: false,
            merge_streams: true,
        };
        let how = match exec.run(command).await.map(|finished| finished.exit) {
            Ok(Exit::Code(0)) => return None,
            Ok(Exit::Code(status)) => format!("exited with status {status}"),
            Ok(Exit::Signal(signal)) => format!("was ended by signal {signal}"),
            Ok(Exit::TimedOut) => format!("did not finish in {}", self.timeout),
            Err(error) => format!("could not be run: {error}"),
        };
        Some(format!("`{}` {how}", self.argv[0]))
    }
}
