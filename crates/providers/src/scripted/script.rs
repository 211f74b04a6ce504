//! The script file: replies, each with the conditions under which it is given.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroU32;
use std::path::Path;

use detent_core::{Call, Fault, FaultKind, Origin, Part, Reply, Stop};
use detent_ports::Error;
use serde::Deserialize;
use serde_json::Value;

use super::situation::Situation;

pub(super) const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Script {
    #[serde(skip)]
    name: String,
    #[serde(default, rename = "reply")]
    rules: Vec<Rule>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rule {
    when: When,
    say: Option<String>,
    calls: Vec<ScriptedCall>,
    stop: Option<Stop>,
    fault: Option<ScriptedFault>,
}

/// All that is given must hold. A text must occur in its subject, in any letter case.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct When {
    step: Option<NonZeroU32>,
    task: Option<String>,
    result: Option<String>,
    failed: Option<bool>,
    notice: Option<String>,
    system: Option<String>,
    model: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    tool: String,
    /// A table; or a string that is sent as it is, to play a model that slips.
    arguments: Option<Value>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedFault {
    kind: FaultKind,
    message: Option<String>,
    retry_after_ms: Option<u64>,
}

impl Script {
    pub(super) fn load(path: &Path) -> Result<Self, Error> {
        let name = format!("the script {}", path.display());
        let unread = |fault: io::Error| {
            Error::new(format!("cannot read {name}: {fault}")).hint("set `script` to a TOML file of [[reply]] tables")
        };
        let mut bytes = Vec::new();
        File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)).map_err(unread)?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(Error::new(format!("{name} is larger than 1 MiB")).hint("split it among several providers"));
        }
        let text = str::from_utf8(&bytes).map_err(|fault| Error::new(fault).within(&name).hint("save it as UTF-8"))?;
        Self::parse(&name, text)
    }

    pub(super) fn parse(name: &str, text: &str) -> Result<Self, Error> {
        // TOML keeps the line ends inside a multi-line string as they were saved.
        let script: Self = toml::from_str(&text.replace("\r\n", "\n"))
            .map_err(|fault| Error::new(fault.to_string().trim_end()).within(name))?;
        if script.rules.is_empty() {
            return Err(Error::new(format!("{name} has no replies")).hint("add a [[reply]] table"));
        }
        for (number, rule) in (1..).zip(&script.rules) {
            rule.check().map_err(|error| error.within(format!("{name}, reply {number}")))?;
        }
        Ok(Self { name: name.to_owned(), ..script })
    }

    /// The first reply whose conditions hold.
    pub(super) fn reply(&self, situation: &Situation, origin: &Origin) -> Result<Reply, Fault> {
        let Some(rule) = self.rules.iter().find(|rule| rule.when.holds(situation)) else {
            let message = format!("{} has no reply for {situation}; add a [[reply]] that matches", self.name);
            return Err(Fault::new(FaultKind::Fatal, message));
        };
        if let Some(ScriptedFault { kind, message, retry_after_ms }) = &rule.fault {
            let message = situation.fill(message.as_deref().unwrap_or("the script fails this request"));
            return Err(Fault { retry_after_ms: *retry_after_ms, ..Fault::new(*kind, message) });
        }
        let text = rule.say.iter().map(|say| Part::text(situation.fill(say)));
        let parts = text.chain(rule.calls.iter().map(|call| Part::Call(call.made(situation)))).collect();
        Ok(Reply { origin: origin.clone(), parts, stop: rule.stop.unwrap_or(Stop::End), detail: None })
    }
}

impl Rule {
    fn check(&self) -> Result<(), Error> {
        let replies = self.say.is_some() || !self.calls.is_empty() || self.stop.is_some();
        match (replies, &self.fault) {
            (false, None) => Err(Error::new("it does nothing").hint("give it `say`, `calls`, `stop` or `fault`")),
            (true, Some(_)) => Err(Error::new("a `fault` has no `say`, `calls` or `stop`").hint("keep one of the two")),
            _ => Ok(()),
        }
    }
}

impl When {
    fn holds(&self, now: &Situation) -> bool {
        let occurs = |wanted: &Option<String>, subject: Option<&str>| {
            let within =
                |wanted: &String| subject.is_some_and(|text| text.to_lowercase().contains(&wanted.to_lowercase()));
            wanted.as_ref().is_none_or(within)
        };
        self.step.is_none_or(|step| step.get() == now.step)
            && self.failed.is_none_or(|failed| now.result.as_ref().is_some_and(|result| result.is_error == failed))
            && self.model.as_ref().is_none_or(|model| **model == *now.model)
            && occurs(&self.result, now.result_text())
            && occurs(&self.notice, now.notice.as_deref())
            && occurs(&self.task, Some(&now.task))
            && occurs(&self.system, Some(&now.system))
    }
}

impl ScriptedCall {
    fn made(&self, situation: &Situation) -> Call {
        let arguments = match self.arguments.as_ref().map(|arguments| filled(arguments, situation)) {
            None => "{}".to_owned(),
            Some(Value::String(as_written)) => as_written,
            Some(table) => table.to_string(),
        };
        Call { name: self.tool.clone(), arguments, ..Call::default() }
    }
}

fn filled(value: &Value, situation: &Situation) -> Value {
    match value {
        Value::String(template) => situation.fill(template).into(),
        Value::Array(items) => items.iter().map(|item| filled(item, situation)).collect(),
        Value::Object(table) => table.iter().map(|(key, item)| (key.clone(), filled(item, situation))).collect(),
        other => other.clone(),
    }
}
