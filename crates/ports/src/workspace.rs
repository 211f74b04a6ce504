//! The port to files.

use std::fs::File;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

use crate::Error;

/// One run's files, under the same policy as its commands, symbolic links included.
/// A relative path starts at the root. The plain methods block.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// The workspace's folder, with no link in its path.
    fn root(&self) -> &Path;

    /// Where `path` really is, if it exists and may be read.
    fn resolve(&self, path: &Path) -> Result<PathBuf, Error>;

    /// Whether a path with no link in it may be read. It is cheap enough to ask for each entry of a walk.
    fn is_readable(&self, resolved: &Path) -> bool;

    /// Opens a regular file for reading. It never waits on a pipe or device.
    fn open(&self, path: &Path) -> Result<File, Error>;

    /// Replaces a file in one move and keeps its mode, or creates it and its folders.
    fn write(&self, path: &Path, content: &[u8]) -> Result<(), Error>;

    /// Called before each call that may write. Once it returns, the files as they are now can be put back,
    /// even after a crash in that call.
    async fn before_change(&self, step: u32) -> Result<(), Error>;

    /// Called after each such call, to record what it changed.
    async fn after_change(&self, step: u32) -> Result<(), Error>;
}
