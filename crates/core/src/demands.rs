//! What an answer must meet before it counts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Schema;

/// Checks on a final answer. One that fails them goes back to the model with the reason.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Demands {
    /// The answer must be JSON that fits this schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// This command must succeed in the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
}

impl Demands {
    /// The tool that the core calls with `{"command"}` to verify an answer. No model can call a name with a space.
    pub const VERIFY_TOOL: &str = "verify answer";

    /// Whether any answer will do.
    pub fn is_empty(&self) -> bool {
        self.output_schema.is_none() && self.verify.is_none()
    }

    /// What the model must be told beforehand.
    pub(crate) fn instruction(&self) -> Option<String> {
        let schema = self.output_schema.as_ref()?;
        Some(format!("Your final answer must be JSON alone, and fit this JSON Schema:\n{schema}"))
    }

    /// The answer's JSON, if a schema is demanded and the answer is JSON.
    pub(crate) fn output(&self, answer: &str) -> Option<Value> {
        self.output_schema.as_ref().and_then(|_| parse(answer).ok())
    }

    /// Why the answer does not fit the schema, in words for the model.
    pub(crate) fn objection(&self, answer: &str) -> Option<String> {
        let schema = self.output_schema.as_ref()?;
        let fault = match parse(answer) {
            Ok(output) => Schema::new(schema.clone()).faults(&output).unwrap_or_else(Some)?,
            Err(fault) => format!("it is not JSON: {fault}"),
        };
        Some(format!("Your answer was not accepted: {fault}. Answer again with JSON alone that fits the schema."))
    }
}

/// A code fence around the JSON is fine.
fn parse(answer: &str) -> Result<Value, serde_json::Error> {
    let answer = answer.trim();
    let fenced = answer.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    // The fence's first line names the language.
    serde_json::from_str(fenced.map_or(answer, |inner| match inner.split_once('\n') {
        Some((language, json)) if language.trim().chars().all(char::is_alphanumeric) => json,
        _ => inner.trim_start_matches("json"),
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict() -> Demands {
        let schema = json!({"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]});
        Demands { output_schema: Some(schema), verify: None }
    }

    #[test]
    fn json_counts_with_or_without_a_fence() {
        let forms = [
            "{\"ok\": true}",
            "```json\r\n{\"ok\": true}\r\n```\n",
            "```\n{\"ok\": true}\n```",
            "```{\"ok\":\ntrue}```",
        ];
        for answer in forms {
            assert_eq!((verdict().objection(answer), verdict().output(answer)), (None, Some(json!({"ok": true}))));
        }
    }

    #[test]
    fn the_model_is_told_what_is_wrong() {
        assert!(verdict().objection(r#"{"ok": "maybe"}"#).unwrap().contains("`ok`: value is not of type \"boolean\""));
        assert!(verdict().objection("Sure: {\"ok\": true}").unwrap().contains("not JSON"));
    }
}
