//! The `detent` command as a library. This is the only crate that names adapters.
//!
//! A team's own binary adds its adapters to [`registry`] and hands the list to [`run`]. A program that runs
//! agents by itself uses [`Detent`].

mod app;
mod bulk;
mod commands;
mod config;
mod failure;
mod library;
mod session;
mod setup;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
pub use detent_core::{Event, Reason, Status, Summary};
pub use detent_ports::{Error, Factory, FunctionTool, Registry, Tool, ToolContext};

use crate::app::App;
use crate::commands::Cli;
use crate::failure::Failure;
pub use crate::library::Detent;

/// The built-in adapters.
pub fn registry() -> Registry {
    Registry::default()
        .provider(detent_providers::anthropic::factory())
        .provider(detent_providers::chat::factory())
        .provider(detent_providers::responses::factory())
        .provider(detent_providers::scripted::factory())
        .tool(detent_tools::shell::factory())
        .tool(detent_tools::files::factory())
        .tool(detent_tools::fetch::factory())
        .tool(detent_tools::calc::factory())
        .tool(detent_tools::lookup::factory())
        .tool(detent_tools::command::factory())
        .tool(detent_tools::recall::factory())
        .journal(detent_store::factory())
        .journal(detent_store_postgres::factory())
}

/// Commands and MCP servers are watched over by the same binary run again, and there this call never returns.
/// Call it on the first line of `main`, before any thread starts; [`run`] does so itself.
pub fn enter() {
    detent_sandbox::enter();
    detent_mcp::enter();
}

/// Runs the command line of this process with these adapters. Call it first in `main`, before any thread starts.
pub fn run(registry: Registry) -> ExitCode {
    enter();
    let cli = Cli::parse();
    terminal::log::init(cli.verbose, cli.quiet);
    ExitCode::from(execute(cli, registry).unwrap_or_else(Failure::report))
}

fn execute(cli: Cli, registry: Registry) -> Result<u8, Failure> {
    let app = App::new(registry)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
    let exit = runtime.block_on(cli.command.execute(&app));
    runtime.block_on(app.finish());
    // A thread may still be waiting on a terminal or a slow disk.
    runtime.shutdown_background();
    match terminal::Stdout::fault() {
        Some(fault) if matches!(exit, Ok(failure::SUCCESS)) => {
            let error = Error::new(format!("the output is incomplete: {fault}"));
            Err(Failure::failed(
                error.hint("the journal has every run, and `detent resume RUN` prints an answer again"),
            ))
        }
        _ => exit,
    }
}
