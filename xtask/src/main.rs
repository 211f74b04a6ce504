//! Development tasks for Detent. Run them as `cargo xtask TASK`.

mod cargo;
mod catalogue;
mod codegen;
mod deps;
mod dist;
mod fleet;
mod gateway;
mod layout;
mod new_adapter;
mod outside;
mod program;
mod simulate;
mod test;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

/// Development tasks for Detent.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Run every check: the dependency rule, generated files, unit tests, then the real binary.
    Test {
        /// Run only the tests whose name holds this.
        filter: Option<String>,
    },
    /// Write the references in docs/reference from the code.
    Codegen {
        /// Write nothing, and fail if a file is out of date.
        #[arg(long)]
        check: bool,
    },
    /// Crash simulated runs at every event boundary, and check the core's promises.
    Simulate {
        /// How many seeds.
        #[arg(long, default_value_t = 10_000)]
        seeds: u64,
        /// The first seed.
        #[arg(long, default_value_t = 0)]
        first: u64,
    },
    /// Lint and test the `fleet` feature, on a real PostgreSQL and a real Temporal on loopback.
    FleetTest(fleet::Options),
    /// Check which crate depends on which.
    Deps,
    /// Serve the fake gateway on loopback, and print a configuration that uses it.
    Gateway {
        /// The port; 0 takes a free one.
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
    /// Make a crate that works and passes its port's suite.
    NewAdapter {
        /// The port that it implements.
        port: new_adapter::Port,
        /// Its folder in crates/, such as `acme`.
        name: String,
    },
    /// Make a crate outside the workspace with a provider, a tool, a journal and its own `detent` binary.
    NewBinary {
        /// A new folder, such as `../acme`.
        folder: PathBuf,
    },
    /// Follow docs/extending.md in a scratch folder, and test what comes out.
    Outside,
    /// Pack a release archive for this machine into target/dist.
    Dist {
        /// Pack this build of the checkout, in place of making one.
        #[arg(long)]
        binary: Option<PathBuf>,
    },
    /// Kill the real binary at random moments, and check that nothing is lost, run twice or billed twice.
    Kill {
        /// How many times.
        #[arg(long, default_value_t = 1000)]
        kills: usize,
        /// Draws the formats, the sandbox tiers and the delays.
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Run the benchmarks on an optimised build. Each prints ratios from one run.
    Bench {
        /// The name of one, such as `peers` or `doors`.
        name: Option<String>,
        /// For `doors`: only those whose name holds one of these.
        filters: Vec<String>,
    },
    /// List the functions that usual runs execute, for the linker to put side by side. It needs Valgrind.
    Layout,
    /// Refresh the model catalogue from its public sources.
    Catalogue,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test { filter } => test::run(filter.as_deref()),
        Task::Codegen { check } => codegen::run(check),
        Task::Simulate { seeds, first } => simulate::run(first, seeds),
        Task::Bench { name, filters } => test::bench(name.as_deref(), &filters),
        Task::FleetTest(options) => fleet::run(&options),
        Task::Deps => deps::check(),
        Task::Gateway { port } => gateway::serve(port),
        Task::NewAdapter { port, name } => new_adapter::create(port, &name),
        Task::NewBinary { folder } => outside::create(&folder),
        Task::Outside => outside::check(),
        Task::Dist { binary } => dist::run(binary),
        Task::Kill { kills, seed } => test::kill(kills, seed),
        Task::Layout => layout::run(),
        Task::Catalogue => catalogue::run(),
    }
}
