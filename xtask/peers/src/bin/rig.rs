//! An agent of the rig crate, on its Anthropic provider.

use std::convert::Infallible;
use std::sync::Arc;

use detent_peers::{Input, Job, MODEL, OUTPUT_LIMIT, TASK, TOOLS, parameters};
use rig::providers::anthropic::AnthropicConfig;

/// The tool at this place in [`TOOLS`].
struct Listed<const PLACE: usize>(&'static Job);

impl<const PLACE: usize> rig::tool::Tool for Listed<PLACE> {
    const NAME: &'static str = TOOLS[PLACE][0];
    type Args = Input;
    type Output = String;
    type Error = Infallible;

    fn description(&self) -> String {
        TOOLS[PLACE][1].into()
    }

    fn parameters(&self) -> serde_json::Value {
        parameters(TOOLS[PLACE][2])
    }

    async fn call(&self, _: &mut rig::tool::ToolContext, input: Input) -> Result<String, Infallible> {
        Ok(self.0.call(input).await)
    }
}

fn main() {
    Job::perform(|job| {
        let client = AnthropicConfig::from_env().unwrap().with_base_url(&job.url).client();
        let limited =
            rig::AgentBuilder::new(client.completion(MODEL)).max_tokens(OUTPUT_LIMIT).default_max_turns(job.max_steps);
        let agent = Arc::new(limited.tool(Listed::<0>(job)).tool(Listed::<1>(job)).build());
        move || {
            let agent = agent.clone();
            async move { agent.prompt(TASK).await.unwrap().output().to_string() }
        }
    });
}
