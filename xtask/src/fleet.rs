//! The `fleet` feature's lints, tests and benchmark, on real servers.

use anyhow::{Result, ensure};
use clap::Args;
use detent_tests::fleet::{Postgres, missing_programs};

use crate::cargo;

/// One selection for every command, so that Temporal is compiled once.
const SELECTION: [&str; 5] = [
    "--package=detent-cli",
    "--package=detent-fleet",
    "--package=detent-store-postgres",
    "--package=detent-tests",
    "--features=detent-cli/fleet",
];

#[derive(Args)]
pub struct Options {
    /// Run only the tests whose name holds this, and no lints.
    filter: Option<String>,
    /// How many tasks the chaos test has.
    #[arg(long, default_value_t = 60)]
    tasks: u32,
    /// Measure the load of a step and four workers against one, in place of the tests.
    #[arg(long)]
    bench: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let missing = missing_programs();
    ensure!(
        missing.is_empty(),
        "not on PATH: {}\nget them with `micromamba create -y -p DIR -c conda-forge postgresql temporalio-cli`, \
         and add DIR/bin to PATH",
        missing.join(", ")
    );
    let run = |verb, rest: &[&str]| cargo::run(&[&[verb][..], &SELECTION, rest].concat());
    // With a test among the targets, the binary is built with the features that the tests have.
    run("build", &["--bin=detent", "--test=fleet"])?;
    if options.bench {
        return run("test", &["--example=fleet-bench"]);
    }
    if options.filter.is_none() {
        run("clippy", &["--all-targets", "--test=fleet", "--", "-D", "warnings"])?;
    }
    // The store's own tests share this server. The others start theirs, and some restart them.
    let postgres = Postgres::launch();
    let url = format!("--config=env.FLEET_POSTGRES={:?}", postgres.url());
    let tasks = format!("--config=env.FLEET_TASKS='{}'", options.tasks);
    let filter = options.filter.as_deref().unwrap_or_default();
    run("test", &[&url, &tasks, "--lib", "--test=fleet", "--no-fail-fast", "--", "--show-output", filter])
}
