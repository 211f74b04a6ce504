//! The workspace of one trial. It stays for as long as its run may go on.

use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use detent_core::RunId;
use detent_eval::{Fixture, remove_copy};
use detent_ports::Error;

use crate::app::App;

/// In the temporary folder, since no run may read Detent's own.
pub(super) struct Scratch(PathBuf);

impl Scratch {
    /// The path depends on the store and the run alone, so a later process finds what a killed one left.
    pub fn of(app: &App, run: &RunId) -> Self {
        let hash = blake3::hash(&[app.data.as_os_str().as_bytes(), b"\0", run.as_str().as_bytes()].concat());
        let temporary = std::env::temp_dir();
        Self(temporary.canonicalize().unwrap_or(temporary).join(format!("detent-eval-{}", &hash.to_hex()[..16])))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Whether it is there, and this user's own.
    pub fn exists(&self) -> bool {
        fs::symlink_metadata(&self.0)
            .is_ok_and(|found| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw())
    }

    /// Makes it afresh.
    pub async fn fill(&self, fixture: Arc<Fixture>) -> Result<(), Error> {
        self.remove().await?;
        self.blocking(move |copy| {
            let made = DirBuilder::new().mode(0o700).create(copy);
            made.map_err(|fault| {
                Error::new(fault).within(copy.display()).hint("set `TMPDIR` to a folder that you can write")
            })?;
            fixture.copy_into(copy)
        })
        .await
    }

    pub async fn remove(&self) -> Result<(), Error> {
        if !self.exists() {
            return Ok(());
        }
        self.blocking(|copy| {
            remove_copy(copy)
                .map_err(|fault| Error::new(fault).within(format_args!("cannot remove {}", copy.display())))
        })
        .await
    }

    async fn blocking(&self, work: impl FnOnce(&Path) -> Result<(), Error> + Send + 'static) -> Result<(), Error> {
        let path = self.0.clone();
        tokio::task::spawn_blocking(move || work(&path)).await.map_err(Error::new)?
    }
}
