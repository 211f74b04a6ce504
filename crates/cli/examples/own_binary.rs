//! A team's own `detent`: every command, and one more tool with its own table of settings.

use std::sync::Arc;

use detent_cli::{Factory, FunctionTool, Tool};

/// Tells who is on call.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Settings {
    /// The rota, from Monday on. Default: none.
    #[serde(default)]
    rota: Vec<String>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Day {
    /// 0 is Monday.
    day: usize,
}

fn main() -> std::process::ExitCode {
    let on_call = Factory::new("on_call", |Settings { rota }, _| {
        let who = move |Day { day }, _| std::future::ready(Ok(rota.get(day).cloned().unwrap_or("no one".into())));
        let tool: Arc<dyn Tool> = Arc::new(FunctionTool::new("on_call", "Who is on call on a day.", who).read_only());
        Ok(vec![tool])
    });
    detent_cli::run(detent_cli::registry().tool(on_call))
}
