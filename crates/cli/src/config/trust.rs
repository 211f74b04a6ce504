//! A workspace's own configuration can start programs and spend money, so it counts only once the user has trusted it.

use std::fs::{DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use detent_ports::Error;

/// The workspace's configuration file.
pub(crate) const WORKSPACE_FILE: &str = "detent.toml";
/// The workspace's list of MCP servers.
pub(crate) const MCP_FILE: &str = ".mcp.json";

/// An empty file, named after the exact content at that exact place, in a folder that no run can write.
fn marker(data: &Path, file: &Path, content: &str) -> PathBuf {
    let hash =
        blake3::Hasher::new().update(file.as_os_str().as_bytes()).update(b"\0").update(content.as_bytes()).finalize();
    data.join("trusted").join(hash.to_hex().as_str())
}

pub(crate) fn is_trusted(data: &Path, file: &Path, content: &str) -> bool {
    marker(data, file, content).exists()
}

pub(crate) fn grant(data: &Path, file: &Path, content: &str) -> Result<(), Error> {
    let marker = marker(data, file, content);
    let folder = DirBuilder::new().recursive(true).mode(0o700).create(data.join("trusted"));
    let made = folder.and_then(|()| File::options().append(true).create(true).mode(0o600).open(&marker));
    made.map(drop).map_err(|fault| Error::new(fault).within(marker.display()))
}
