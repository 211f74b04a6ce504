//! The `Workspace` port: Detent's own file access, under the policy of its commands.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use detent_ports::{Error, Workspace, async_trait};
use rustix::fs::{AtFlags, FileType};

use crate::checkpoint::scan::Findings;
use crate::checkpoint::{self, Moment, Recorder};
use crate::git::Found;
use crate::place::{self, Place};
use crate::policy::Access;
use crate::{Run, git, lock, scratch};

pub struct Files {
    run: Arc<Run>,
    recorder: Arc<Mutex<Option<Recorder>>>,
}

impl Files {
    pub fn new(run: Arc<Run>) -> Self {
        Self { run, recorder: Arc::default() }
    }

    /// Where `path` leads, if that is not hidden. The answer does not tell whether a hidden file exists.
    fn locate(&self, path: &Path) -> Result<(PathBuf, Access), Error> {
        let real = place::locate(&self.run.workspace.join(path)).map_err(failed(path))?;
        match self.run.policy()?.access(&real) {
            Access::Hidden => Err(refused(path, "the sandbox keeps it private")),
            access => Ok((real, access)),
        }
    }

    /// Opens a path that is spelt out in full, as those of a walk are, without resolving it first.
    fn open_directly(&self, path: &Path) -> Option<File> {
        let spelt_out: PathBuf = path.components().filter(|part| *part != Component::ParentDir).collect();
        let is_direct = path.is_absolute() && spelt_out.as_os_str() == path.as_os_str() && self.is_readable(path);
        is_direct.then(|| place::open(path).ok())?
    }

    async fn checkpoint(&self, moment: Moment) -> Result<(), Error> {
        if self.run.is_read_only() {
            return Ok(());
        }
        if let Ok(mut slot) = self.recorder.try_lock()
            && slot.as_ref().is_some_and(Recorder::is_plainly_unchanged)
        {
            let enter = |recorder: &mut Recorder, jobs_live| {
                recorder.enter(Findings::default(), &self.run.session, moment, jobs_live)
            };
            return take_checkpoint(&self.run, &mut slot, enter);
        }
        let (run, slot) = (Arc::clone(&self.run), Arc::clone(&self.recorder));
        crate::blocking(move || {
            let record = |recorder: &mut Recorder, jobs_live| {
                recorder.record(&run.session, moment, jobs_live, &*run.scope.screen)
            };
            take_checkpoint(&run, &mut lock(&slot), record)
        })
        .await
    }
}

/// `record` is told whether background jobs may be running.
fn take_checkpoint(
    run: &Run,
    slot: &mut Option<Recorder>,
    record: impl FnOnce(&mut Recorder, bool) -> io::Result<Vec<Found>>,
) -> Result<(), Error> {
    let (policy, session) = (run.policy()?, &run.session);
    // After a failure the recorder is ahead of its log, so the next checkpoint starts from the log again.
    let recorder = slot.take().map_or_else(|| Recorder::open(session, policy, &run.scope.host), Ok);
    let mut recorder = recorder.map_err(|error| session.explain(error))?;
    let mut watch = lock(&run.watch);
    let jobs_live = std::mem::take(&mut watch.had_jobs) || watch.armed;
    drop(watch);
    let found = record(&mut recorder, jobs_live).map_err(|error| session.explain(error))?;
    *slot = Some(recorder);
    lock(&run.watch).guard.notice(policy, found);
    Ok(())
}

#[async_trait]
impl Workspace for Files {
    fn root(&self) -> &Path {
        &self.run.workspace
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf, Error> {
        let (real, _) = self.locate(path)?;
        real.symlink_metadata().map(|_| real).map_err(failed(path))
    }

    fn is_readable(&self, resolved: &Path) -> bool {
        self.run.policy().is_ok_and(|policy| policy.access(resolved) != Access::Hidden)
    }

    fn open(&self, path: &Path) -> Result<File, Error> {
        let file = match self.open_directly(path) {
            Some(file) => file,
            None => place::open(&self.locate(path)?.0).map_err(failed(path))?,
        };
        let found = rustix::fs::fstat(&file).map_err(|error| failed(path)(error.into()))?;
        require_file(place::kind(&found)).map(|()| file).map_err(failed(path))
    }

    fn write(&self, path: &Path, content: &[u8]) -> Result<(), Error> {
        if self.run.is_read_only() {
            return Err(refused(path, "this run is read-only"));
        }
        let policy = self.run.policy()?;
        let (real, access) = self.locate(path)?;
        if let Some(guarded) = policy.guarded.iter().find(|guarded| real.starts_with(guarded)) {
            let hint = format!("the user can name {} in `sandbox.write`", guarded.display());
            return Err(refused(path, "the user's own programs run it, outside the sandbox").hint(hint));
        }
        if git::is_control(&real) || (access == Access::Read && real.starts_with(&policy.workspace)) {
            return Err(refused(path, "git's settings and hooks may not be changed"));
        }
        if access != Access::Write {
            let allowed = format!("write inside {} or {}", policy.workspace.display(), policy.scratch.display());
            return Err(refused(path, "it is outside the workspace").hint(allowed));
        }
        let write = || {
            if real.starts_with(&policy.scratch) {
                scratch::create_private(&policy.scratch)?;
            }
            let place = Place::made_for(&real)?;
            if let Some(old) = place.stat()? {
                require_file(place::kind(&old))?;
                // Replacing a file needs only its folder to be writable, but a read-only file is meant to stay.
                rustix::fs::accessat(&place.folder, place.name, rustix::fs::Access::WRITE_OK, AtFlags::empty())?;
            }
            place.put_file(content, None)
        };
        write().map_err(failed(path))?;
        checkpoint::beat(&self.run.session.heartbeat());
        Ok(())
    }

    async fn before_change(&self, step: u32) -> Result<(), Error> {
        self.checkpoint(Moment::Before(step)).await
    }

    async fn after_change(&self, step: u32) -> Result<(), Error> {
        self.checkpoint(Moment::After(step)).await
    }
}

fn require_file(kind: FileType) -> io::Result<()> {
    match kind {
        FileType::RegularFile => Ok(()),
        FileType::Directory => Err(io::Error::other("it is a folder, not a file")),
        _ => Err(io::Error::other("it is a pipe, socket or device, not a regular file")),
    }
}

fn refused(path: &Path, why: &str) -> Error {
    Error::new(why).within(format_args!("`{:.300}`", path.to_string_lossy()))
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| match error.kind() {
        io::ErrorKind::NotFound => refused(path, "no such file or folder"),
        _ => refused(path, &error.to_string()),
    }
}
