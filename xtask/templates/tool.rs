//! The tool `my_adapter`. It counts words.

use std::sync::Arc;

use async_trait::async_trait;
use detent_core::ToolSpec;
use detent_core::approval::Intent;
use detent_ports::{Arguments, Error, Factory, Tool, ToolContext, ToolOutput, parameters_of, parse_arguments};
use schemars::JsonSchema;
use serde::Deserialize;

/// What `[tools.my_adapter]` takes.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// Words with fewer letters are not counted. Default: `0`.
    shortest: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Parameters {
    /// The text to count.
    text: String,
}

/// Builds the tool from its settings.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("my_adapter", |settings: Settings, _host| {
        let description = "Counts the words of a text.".into();
        let spec = ToolSpec { name: "my_adapter".into(), description, parameters: parameters_of::<Parameters>() };
        Ok(vec![Arc::new(WordCount { spec, settings }) as _])
    })
}

struct WordCount {
    spec: ToolSpec,
    settings: Settings,
}

#[async_trait]
impl Tool for WordCount {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn review(&self, arguments: &Arguments, _context: &ToolContext) -> Result<Intent, Error> {
        parse_arguments::<Parameters>(arguments)?;
        // This code runs outside the sandbox. Once it changes anything, say `Reach::Outside` and `Risk::Unconfined`.
        Ok(Intent::READS)
    }

    async fn call(&self, arguments: &Arguments, _context: &ToolContext) -> Result<ToolOutput, Error> {
        let Parameters { text } = parse_arguments(arguments)?;
        let words = text.split_whitespace().filter(|word| word.chars().count() >= self.settings.shortest);
        Ok(words.count().to_string().into())
    }
}

#[cfg(test)]
mod tests {
    use detent_ports::Host;
    use detent_testkit::suites::tool::Sample;
    use serde_json::json;

    use super::*;

    detent_testkit::tool_suite!(suite, {
        let tool = factory().build(json!({"shortest": 2}), &Host::default()).unwrap().remove(0);
        Sample::new(tool, json!({"text": "a week has seven days"}), "4")
    });
}
