//! Turns the text between an action's brackets into a call's arguments, and back.

use detent_core::{Call, ToolSpec};
use serde_json::{Map, Value, json};

/// What reading an action needs to know of the tools on offer.
pub(super) struct Tools(Vec<Signature>);

struct Signature {
    name: String,
    parameters: Vec<String>,
    needs_arguments: bool,
    plain: Option<Plain>,
}

/// The parameter that plain text fills.
pub(super) struct Plain {
    pub(super) name: String,
    /// Otherwise the text is read as JSON, such as a number.
    pub(super) is_text: bool,
}

impl Plain {
    /// A tool's one required parameter, or else its only one.
    pub(super) fn of(tool: &ToolSpec) -> Option<Self> {
        let name = match (required(tool), &parameters(tool)[..]) {
            ([only], _) => only.as_str()?.to_owned(),
            ([], [only]) => only.clone(),
            _ => return None,
        };
        let is_text = match &tool.parameters["properties"][&name]["type"] {
            Value::String(kind) => kind == "string",
            Value::Array(kinds) => kinds.iter().any(|kind| kind == "string"),
            _ => true,
        };
        Some(Self { name, is_text })
    }
}

fn required(tool: &ToolSpec) -> &[Value] {
    tool.parameters["required"].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn parameters(tool: &ToolSpec) -> Vec<String> {
    tool.parameters["properties"].as_object().into_iter().flat_map(Map::keys).cloned().collect()
}

impl Tools {
    pub(super) fn new(tools: &[ToolSpec]) -> Self {
        let signature = |tool: &ToolSpec| Signature {
            name: tool.name.clone(),
            parameters: parameters(tool),
            needs_arguments: !required(tool).is_empty(),
            plain: Plain::of(tool),
        };
        Self(tools.iter().map(signature).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, name: &str) -> Option<&Signature> {
        let exact = self.0.iter().find(|tool| tool.name == name);
        exact.or_else(|| self.0.iter().find(|tool| tool.name.eq_ignore_ascii_case(name)))
    }

    /// The call that an action asks for. An unknown tool or unfit arguments stay as written, for the core to answer.
    /// A name with no brackets is a call only if it names a tool that needs no arguments.
    pub(super) fn call(&self, name: &str, argument: Option<&str>) -> Option<Call> {
        let tool = self.find(name);
        let arguments = match argument {
            None if tool?.needs_arguments => return None,
            None | Some("") => "{}".to_owned(),
            Some(text) => tool.and_then(|tool| tool.fill(text)).map_or_else(|| text.to_owned(), |map| map.to_string()),
        };
        Some(Call { name: tool.map_or(name, |tool| &tool.name).to_owned(), arguments, ..Call::default() })
    }

    /// The shortest text between brackets that reads back as the arguments of `call`.
    pub(super) fn argument(&self, call: &Call) -> String {
        let plain = || {
            let (tool, arguments) = (self.find(&call.name)?, call.parse_arguments().ok()?);
            let text = match arguments.get(&tool.plain.as_ref()?.name)? {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            let is_one_line = !text.is_empty() && !text.contains('\n') && text.trim() == text;
            (is_one_line && tool.fill(&text)? == Value::Object(arguments)).then_some(text)
        };
        plain().unwrap_or_else(|| call.arguments.clone())
    }
}

impl Signature {
    /// The arguments that `text` stands for, unless it is meant as JSON or the tool takes no plain text.
    fn fill(&self, text: &str) -> Option<Value> {
        let plain = self.plain.as_ref().filter(|_| !self.is_meant_as_json(text))?;
        let typed = (!plain.is_text).then(|| serde_json::from_str::<Value>(text).ok()).flatten();
        Some(json!({ &plain.name: typed.unwrap_or_else(|| text.into()) }))
    }

    /// True of `{"command": "ls` too, which must not reach a shell, and false of `{ ls; } | wc`.
    fn is_meant_as_json(&self, text: &str) -> bool {
        let Some(fields) = text.strip_prefix('{') else { return false };
        let first_key = fields.split_once(':').map(|(key, _)| key.trim().trim_matches(['"', '\'']));
        first_key.is_some_and(|key| self.parameters.iter().any(|name| name == key))
            || serde_json::from_str::<Map<String, Value>>(text).is_ok()
    }
}
