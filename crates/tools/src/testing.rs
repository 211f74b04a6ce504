//! What the tests of the tools share.

use std::sync::Arc;

use detent_ports::{Factory, Host, Tool, ToolOutput};
use detent_testkit::fakes::{OneSecret, Scene};
use detent_testkit::suites::block_on;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

pub const SECRET: &str = "sk-4f9c1e7a2b6d8035";
pub const MASK: &str = OneSecret::MASK;

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn host_of(scene: &Scene) -> Host {
    Host { workspace: scene.root().into(), ..Host::default() }
}

/// The tool of this name, as the factory builds it.
pub fn built(factory: Factory<Vec<Arc<dyn Tool>>>, settings: Value, host: &Host, name: &str) -> Arc<dyn Tool> {
    factory.build(settings, host).unwrap().into_iter().find(|tool| tool.spec().name == name).unwrap()
}

/// Why the factory refuses these settings.
pub fn refusal(factory: Factory<Vec<Arc<dyn Tool>>>, settings: Value, host: &Host) -> String {
    factory.build(settings, host).err().expect("a refusal").error.to_string()
}

pub fn output(scene: &Scene, tool: &dyn Tool, arguments: Value) -> Result<ToolOutput, String> {
    block_on(scene.call(tool, arguments)).map_err(|error| error.to_string())
}

/// The scene, with [`SECRET`] as its one secret.
pub fn with_secret(mut scene: Scene) -> Scene {
    scene.context.screen = Arc::new(OneSecret(SECRET));
    scene
}
