//! The command line: one module per command.

mod approve;
mod balance;
mod batch;
mod chat;
mod completions;
mod config;
mod demo;
mod diff;
mod doctor;
mod estimate;
mod eval;
mod examples;
mod flow;
mod fork;
mod init;
mod man;
mod memory;
mod models;
mod replay;
mod resume;
mod run;
mod runs;
mod serve;
mod show;
mod trust;
mod undo;
mod usage;
mod worker;

use clap::{ArgAction, Parser, Subcommand};

use crate::app::App;
use crate::failure::Exit;

/// Runs LLM agents that can be left alone
#[derive(Debug, Parser)]
#[command(name = "detent", version, after_help = examples::DETENT)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Log requests and calls on stderr; twice for more
    #[arg(short, long, action = ArgAction::Count, global = true)]
    pub verbose: u8,
    /// Print only results, errors and why a run ended
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
}

// Arguments are added last, so a doc comment on an `Args` struct would replace its command's.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Watch an agent at work, offline and with no key
    Demo(demo::Demo),
    /// Run an agent on a task
    #[command(after_help = examples::RUN)]
    Run(run::RunTask),
    /// Talk with an agent, message by message
    #[command(after_help = examples::CHAT)]
    Chat(chat::StartChat),
    /// Go on with a run, with raised limits or a follow-up
    #[command(after_help = examples::RESUME)]
    Resume(resume::Resume),
    /// Let the waiting call run, and go on
    Approve(approve::Approve),
    /// Refuse the waiting call, and go on
    Deny(approve::Deny),
    /// Run many tasks side by side, under one total cap
    #[command(after_help = examples::BATCH)]
    Batch(batch::RunBatch),
    /// Take runs from a fleet's queue, until told to stop
    #[command(after_help = examples::WORKER)]
    Worker(worker::Work),
    /// Measure how often models solve a suite of tasks
    Eval(eval::Eval),
    /// Show what a task can cost, before spending anything
    Estimate(estimate::EstimateTask),
    /// Check a flow, and draw it as Mermaid
    Flow(flow::DrawFlow),
    /// List or remove runs
    #[command(after_help = examples::RUNS)]
    Runs(runs::Runs),
    /// Print a run's whole history, or follow it live
    #[command(after_help = examples::SHOW)]
    Show(show::Show),
    /// Show the spend by day and model
    Usage(usage::Usage),
    /// Show the gateway's own balance
    Balance(balance::Balance),
    /// Start a new run from a step of another
    #[command(after_help = examples::FORK)]
    Fork(fork::Fork),
    /// Play a run back from the journal, at no cost
    Replay(replay::Replay),
    /// Show what a run changed in its workspace
    Diff(diff::Diff),
    /// Put back the files that a run changed
    #[command(after_help = examples::UNDO)]
    Undo(undo::Undo),
    /// Manage the documents and notes that runs can search
    Memory(memory::ManageMemory),
    /// Offer the agents to other programs
    #[command(subcommand)]
    Serve(serve::Serve),
    /// List known models with their limits and prices
    Models(models::Models),
    /// Write a starting detent.toml in the workspace
    Init(init::Init),
    /// Show each setting and where it comes from
    Config(config::ShowConfig),
    /// Trust the workspace's own configuration as it is now
    Trust(trust::Trust),
    /// Check the set-up, and say what to do about each fault
    Doctor(doctor::Doctor),
    /// Print a shell's completion script
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Completions),
    /// Write the man pages
    Man(man::ManPages),
}

impl Command {
    pub async fn execute(self, app: &App) -> Exit {
        match self {
            Self::Demo(command) => command.execute(app).await,
            Self::Run(command) => command.execute(app).await,
            Self::Chat(command) => command.execute(app).await,
            Self::Resume(command) => command.execute(app).await,
            Self::Approve(command) => command.execute(app).await,
            Self::Deny(command) => command.execute(app).await,
            Self::Batch(command) => command.execute(app).await,
            Self::Worker(command) => command.execute(app).await,
            Self::Eval(command) => command.execute(app).await,
            Self::Estimate(command) => command.execute(app).await,
            Self::Flow(command) => command.execute(app),
            Self::Runs(command) => command.execute(app).await,
            Self::Show(command) => command.execute(app).await,
            Self::Usage(command) => command.execute(app).await,
            Self::Balance(command) => command.execute(app).await,
            Self::Fork(command) => command.execute(app).await,
            Self::Replay(command) => command.execute(app).await,
            Self::Diff(command) => command.execute(app).await,
            Self::Undo(command) => command.execute(app).await,
            Self::Memory(command) => command.execute(app).await,
            Self::Serve(command) => command.execute(app).await,
            Self::Models(command) => command.execute(app).await,
            Self::Init(command) => command.execute(app),
            Self::Config(command) => command.execute(app),
            Self::Trust(command) => command.execute(app),
            Self::Doctor(command) => command.execute(app).await,
            Self::Completions(command) => command.execute(),
            Self::Man(command) => command.execute(),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_flags_clash() {
        super::Cli::command().debug_assert();
    }
}
