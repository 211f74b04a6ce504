//! What a build without Temporal says.

use std::num::NonZeroU32;

use detent_ports::{Error, Host};

use crate::{Fleet, Post, Settings};

/// Fails, and says how to get a build that can connect.
pub async fn connect(_: &Settings, _: &Host) -> Result<Box<dyn Fleet>, Error> {
    Err(absent())
}

/// Fails, and says how to get a build that can be a worker.
pub async fn enlist(_: &Settings, _: &Host, _: NonZeroU32) -> Result<Post, Error> {
    Err(absent())
}

fn absent() -> Error {
    Error::new("this build of Detent has no fleet")
        .hint("build one that has it with `cargo install --locked --path crates/cli --features fleet`")
}
