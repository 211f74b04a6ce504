//! A [`World`] with a PostgreSQL and a Temporal of its own.

mod servers;

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
pub use servers::{Postgres, Temporal, missing_programs};

use crate::{Process, World};

/// A lease and a heartbeat last this many seconds.
pub const LEASE_SECONDS: u64 = 4;

/// The machine that hands in batches, and the servers.
pub struct Fleet {
    /// Its configuration is every worker's too.
    pub world: World,
    /// The journal's server.
    pub postgres: Postgres,
    /// The workers' server.
    pub temporal: Temporal,
    machines: AtomicU32,
}

/// A world whose journal is on this server.
pub fn world_on(postgres: &Postgres) -> World {
    let mut world = World::chunked();
    world.set("store", json!({"kind": "postgres", "lease": format!("{LEASE_SECONDS}s")}));
    world.export("DATABASE_URL", &postgres.url());
    world
}

/// Writes `tasks.jsonl`, whose ids are the numbers below `count` and whose tasks are `Task N`.
pub fn write_tasks(world: &World, count: usize) {
    let line = |id| format!("{}\n", json!({"id": id, "task": format!("Task {id}")}));
    world.write("tasks.jsonl", (0..count).map(line).collect::<String>());
}

impl Fleet {
    /// Starts the servers, and no worker.
    pub fn launch() -> Self {
        let (postgres, temporal) = (Postgres::launch(), Temporal::launch());
        let mut world = world_on(&postgres);
        let heartbeat = format!("{LEASE_SECONDS}s");
        world.set("fleet", json!({"address": temporal.address(), "heartbeat": heartbeat, "retry": "1s"}));
        Self { world, postgres, temporal, machines: AtomicU32::new(0) }
    }

    /// Starts a worker with a home of its own, as on another machine.
    pub fn worker(&self, jobs: usize) -> Process {
        let home = self.world.elsewhere.join(format!("machine-{}", self.machines.fetch_add(1, Ordering::Relaxed)));
        fs::create_dir(&home).unwrap();
        fs::copy(self.world.data.join("config.toml"), home.join("config.toml")).unwrap();
        let mut command = self.world.command(&format!("worker -j {jobs}"));
        Process::spawn(command.env("DETENT_HOME", home).current_dir(&self.world.home))
    }

    /// Hands in `tasks.jsonl` as the batch `b`.
    pub fn batch(&self, flags: &str) -> Process {
        self.world.spawn(&format!("batch tasks.jsonl --fleet --id b {flags}"))
    }
}
