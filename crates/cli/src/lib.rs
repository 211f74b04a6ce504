//! The `detent` command as a library. This is the only crate that names adapters.
//!
//! A team's own binary adds its adapters to [`registry`] and hands the list to [`run`].

mod app;
mod bulk;
mod commands;
mod config;
mod failure;
mod session;
mod setup;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use detent_ports::{Error, Registry};

use crate::app::App;
use crate::commands::Cli;
use crate::failure::Failure;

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
}

/// Runs the command line of this process with these adapters. Call it first in `main`, before any thread starts.
pub fn run(registry: Registry) -> ExitCode {
    detent_sandbox::enter();
    detent_mcp::enter();
    let cli = Cli::parse();
    terminal::log::init(cli.verbose);
    ExitCode::from(execute(cli, registry).unwrap_or_else(Failure::report))
}

fn execute(cli: Cli, registry: Registry) -> Result<u8, Failure> {
    let app = App::new(registry)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::new)?;
    let exit = runtime.block_on(cli.command.execute(&app));
    runtime.block_on(app.mcp.finish());
    // A thread may still be waiting on a terminal or a slow disk.
    runtime.shutdown_background();
    exit
}
