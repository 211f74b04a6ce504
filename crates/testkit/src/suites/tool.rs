//! The suite of the [`Tool`] port. See [`tool_suite!`](crate::tool_suite).

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use detent_core::{Reach, Schema};
use detent_ports::{Arguments, Tool, schema_faults};
use serde_json::{Value, json};

use crate::fakes::Scene;
use crate::gateway::rules::judge_tool;

/// Gives a tool the port's tests, in a module of this name. The expression makes a [`Sample`], anew for each test.
///
/// ```ignore
/// tool_suite!(calc, Sample::new(Arc::new(Calc::default()), json!({"expression": "24 * 7"}), "168"));
/// ```
#[macro_export]
macro_rules! tool_suite {
    ($name:ident, $sample:expr) => {
        mod $name {
            use super::*;
            $crate::cases!(tool, $sample;
                its_spec_suits_every_provider,
                the_sample_call_works,
                a_review_has_no_effect,
                every_missing_argument_is_named,
                every_mistyped_argument_is_named,
                it_changes_no_file_if_it_claims_to_read,
            );
        }
    };
}

/// A tool, and one call of it that works.
pub struct Sample {
    tool: Arc<dyn Tool>,
    arguments: Arguments,
    expected: String,
    scene: Scene,
}

impl Sample {
    /// Called with these arguments, the tool returns a text that holds `expected`.
    pub fn new(tool: Arc<dyn Tool>, arguments: Value, expected: &str) -> Self {
        assert!(!expected.is_empty(), "every text holds the empty one: expect something");
        let Value::Object(arguments) = arguments else { panic!("arguments are a JSON object") };
        Self { tool, arguments, expected: expected.into(), scene: Scene::default() }
    }

    /// The call needs these files, commands or results around it.
    #[must_use]
    pub fn in_scene(self, scene: Scene) -> Self {
        Self { scene, ..self }
    }

    async fn assert_review_names(&self, arguments: &Arguments, faulty: &[&str]) {
        let review = self.tool.review(arguments, &self.scene.reviewing()).await;
        assert_eq!(review.is_ok(), faulty.is_empty(), "the review of {arguments:?} gave {review:?}");
        let message = review.err().map(|error| error.to_string()).unwrap_or_default();
        assert!(faulty.iter().all(|name| message.contains(name)), "`{message}` must name each of {faulty:?}");
    }
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read =
        |path: PathBuf| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() };
    paths.flat_map(read).collect()
}

/// Its name and schema are what model APIs accept, and the sample fits that schema.
pub async fn its_spec_suits_every_provider(sample: Sample) {
    let spec = sample.tool.spec();
    assert_eq!(judge_tool(&spec.name, &spec.parameters), Ok(()));
    assert!(!spec.description.trim().is_empty(), "a model needs a description");
    assert!(!spec.parameters.to_string().contains(r#""$ref""#), "some providers refuse `$ref`");
    assert_eq!(schema_faults(&Schema::new(spec.parameters.clone()), &sample.arguments.into()), Ok(()));
}

/// The sample passes review and gives the expected text.
pub async fn the_sample_call_works(sample: Sample) {
    let output = sample.scene.call(&*sample.tool, sample.arguments.into()).await.unwrap();
    assert!(!output.is_error && !output.outcome_unknown, "{output:?}");
    assert!(output.text.contains(&sample.expected), "`{}` must hold `{}`", output.text, sample.expected);
}

/// All that happens before an approval runs nothing and writes nothing.
pub async fn a_review_has_no_effect(Sample { tool, arguments, scene, .. }: Sample) {
    let before = files(scene.root());
    tool.review(&arguments, &scene.reviewing()).await.unwrap();
    tool.preview(&arguments, &scene.reviewing()).await;
    tool.subjects(&arguments);
    assert!(scene.exec.commands().is_empty(), "it ran {:?}", scene.exec.commands());
    assert_eq!(files(scene.root()), before);
}

/// One error names all the required arguments that are missing.
pub async fn every_missing_argument_is_named(sample: Sample) {
    let required = sample.tool.spec().parameters["required"].as_array().into_iter().flatten();
    let required: Vec<&str> = required.filter_map(Value::as_str).collect();
    let mut arguments = sample.arguments.clone();
    arguments.retain(|name, _| !required.contains(&name.as_str()));
    sample.assert_review_names(&arguments, &required).await;
}

/// One error names all the arguments of the wrong type.
pub async fn every_mistyped_argument_is_named(sample: Sample) {
    let (mut arguments, mut faulty) = (sample.arguments.clone(), Vec::new());
    for (name, schema) in sample.tool.spec().parameters["properties"].as_object().into_iter().flatten() {
        if let Some(kind) = schema["type"].as_str() {
            arguments.insert(name.clone(), if kind == "array" { json!({}) } else { json!([[]]) });
            faulty.push(name.as_str());
        }
    }
    sample.assert_review_names(&arguments, &faulty).await;
}

/// A call that claims to only read runs unasked, side by side and again after a crash, so the claim must be true.
pub async fn it_changes_no_file_if_it_claims_to_read(Sample { tool, arguments, scene, .. }: Sample) {
    let before = files(scene.root());
    let intent = tool.review(&arguments, &scene.reviewing()).await.unwrap();
    tool.call(&arguments, &scene.context).await.unwrap();
    assert!(intent.reach != Reach::Reads || files(scene.root()) == before, "it claims to read, and it wrote");
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use detent_core::ToolSpec;
    use detent_core::approval::Intent;
    use detent_ports::{Error, ToolContext, ToolOutput};

    use super::*;

    /// Checks nothing, claims to read, and writes whenever it gets the chance.
    struct Careless(ToolSpec);

    #[async_trait]
    impl Tool for Careless {
        fn spec(&self) -> &ToolSpec {
            &self.0
        }

        async fn review(&self, _: &Arguments, context: &ToolContext) -> Result<Intent, Error> {
            context.workspace.write(Path::new("litter"), b"").map(|()| Intent::READS)
        }

        async fn call(&self, _: &Arguments, _: &ToolContext) -> Result<ToolOutput, Error> {
            Ok(String::from("something else").into())
        }
    }

    #[tokio::test]
    async fn every_case_can_fail() {
        let sample = || {
            let parameters = json!({"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]});
            let spec = ToolSpec { name: "care.less".into(), description: "Litters.".into(), parameters };
            Sample::new(Arc::new(Careless(spec)), json!({"a": "text"}), "the right result")
        };
        let cases = [
            tokio::spawn(its_spec_suits_every_provider(sample())),
            tokio::spawn(the_sample_call_works(sample())),
            tokio::spawn(a_review_has_no_effect(sample())),
            tokio::spawn(every_missing_argument_is_named(sample())),
            tokio::spawn(every_mistyped_argument_is_named(sample())),
            tokio::spawn(it_changes_no_file_if_it_claims_to_read(sample())),
        ];
        for (index, case) in cases.into_iter().enumerate() {
            assert!(case.await.is_err(), "case {index} let a careless tool pass");
        }
    }
}
