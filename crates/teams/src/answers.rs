//! Checks on an answer: its schema, and the command that verifies it.

use std::sync::Arc;

use detent_core::approval::{Intent, Risk};
use detent_core::text::excerpt;
use detent_core::{Demands, Schema, ToolSpec};
use detent_ports::{Arguments, Error, Exec, Tool, ToolContext, ToolOutput, async_trait};
use serde_json::Value;

/// Every request holds the schema.
const LARGEST_SCHEMA: usize = 100_000;

/// Reads the JSON Schema of an answer, and refuses one that could not be used.
pub fn parse_schema(text: &str) -> Result<Value, Error> {
    if text.len() > LARGEST_SCHEMA {
        return Err(Error::new(format!("it is larger than {} KB", LARGEST_SCHEMA / 1000)));
    }
    let schema: Value = serde_json::from_str(text).map_err(|fault| Error::new(fault).within("it is not JSON"))?;
    let constrains = |keyword: &String| {
        let known = "type properties required items enum const $ref anyOf oneOf allOf not if pattern prefixItems \
            additionalProperties patternProperties";
        known.split(' ').any(|known| known == keyword)
    };
    // An example of an answer, or a schema in a vendor's wrapper, is a valid schema that anything fits.
    if !schema.as_object().is_some_and(|schema| schema.is_empty() || schema.keys().any(constrains)) {
        let hint = r#"write one like {"type": "object", "properties": {"ok": {"type": "boolean"}}}"#;
        return Err(Error::new("it is no JSON Schema").hint(hint));
    }
    Schema::new(schema.clone()).check().map(|()| schema).map_err(Error::new)
}

/// The tool that the core calls to verify an answer. It is the shell tool, with its failure put in words for the model.
pub struct Verify {
    spec: ToolSpec,
    shell: Arc<dyn Tool>,
}

impl Verify {
    /// `shell` takes `{"command"}`, and reports any exit status but 0 as an error.
    pub fn new(shell: Arc<dyn Tool>) -> Self {
        Self { spec: ToolSpec { name: Demands::VERIFY_TOOL.into(), ..shell.spec().clone() }, shell }
    }

    /// The command runs code that the model wrote and asks no one, so it runs only where something confines it.
    pub async fn admit(exec: &dyn Exec) -> Result<(), Error> {
        let Risk::Unconfined(why) = exec.confinement().await.risk else { return Ok(()) };
        let hint = "run where a sandbox can be had; or, if this machine is the sandbox, \
            set `external = true` in [sandbox] and a mode other than `read-only`";
        Err(Error::new(format!("`verify` would run what the model wrote, unasked, and {why}")).hint(hint))
    }
}

#[async_trait]
impl Tool for Verify {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn review(&self, arguments: &Arguments, context: &ToolContext) -> Result<Intent, Error> {
        self.shell.review(arguments, context).await
    }

    async fn call(&self, arguments: &Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let unchecked = |error: Error| error.within("Your answer was not accepted, since its check could not run");
        Self::admit(&*context.exec).await.map_err(unchecked)?;
        let mut output = self.shell.call(arguments, context).await.map_err(unchecked)?;
        if output.is_error {
            let command = excerpt(arguments.get("command").and_then(Value::as_str).unwrap_or_default(), 500);
            let preface = format!(
                "Your answer was not accepted: the check `{command}` failed. \
                 Fix the cause, then answer again. It printed:\n"
            );
            output.text.insert_str(0, &preface);
        }
        Ok(output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_no_usable_schema_is_refused() {
        let faults = [
            ("", "not JSON"),
            ("[]", "no JSON Schema"),
            (r#"{"ok": true}"#, "no JSON Schema"),
            (r#"{"name": "verdict", "schema": {"type": "object"}}"#, "no JSON Schema"),
            (r#"{"type": "objekt"}"#, "invalid"),
            (r##"{"$ref": "#/$defs/absent"}"##, "invalid"),
            (&" ".repeat(LARGEST_SCHEMA + 1), "larger"),
        ];
        for (text, fault) in faults {
            assert!(parse_schema(text).unwrap_err().message.contains(fault), "{text:.80}");
        }
        assert!(["{}", r#"{"additionalProperties": false}"#].into_iter().all(|text| parse_schema(text).is_ok()));
    }
}
