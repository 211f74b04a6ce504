//! Checkpoints: the workspace is compared with an index before and after each call that may write.
//!
//! ```text
//! DATA/checkpoints/runs/RUN/WORKSPACE.log    the index and what each step changed
//! DATA/checkpoints/runs/RUN/PROCESS.pack     file contents
//! DATA/checkpoints/latest/WORKSPACE          a link to the run whose index the next one starts from
//! ```

pub(crate) mod entry;
mod ignores;
pub(crate) mod index;
pub(crate) mod log;
pub(crate) mod pack;
pub(crate) mod scan;

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use detent_ports::{Error, Host, Screen};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};

use self::entry::{Change, Reason, State};
use self::index::{Index, Update};
use self::log::{Log, OpenCall, Record, Survey};
use self::scan::Findings;
use crate::git::{self, Found};
use crate::place::Place;
use crate::policy::{Access, Policy};
use crate::scratch::create_private;

/// A larger file is not saved.
pub const LARGEST_FILE: u64 = 10_000_000;
/// The most that one checkpoint stores.
pub const MOST_BYTES: u64 = 500_000_000;
/// Folders that would bring more entries than this are not watched.
pub const MOST_ENTRIES: usize = 200_000;

/// Looking at so many costs about as much as waking another thread to do it.
const FEW_ENTRIES: usize = 100;

/// Where one run's checkpoints are.
pub struct Store {
    pub folder: PathBuf,
    pub latest: PathBuf,
}

impl Store {
    pub fn new(data: &Path, run: &str) -> Result<Self, Error> {
        if Path::new(run).file_name() != Some(run.as_ref()) {
            return Err(Error::new(format!("the run's nonce `{run}` is no file name")));
        }
        let top = std::path::absolute(data.join("checkpoints")).map_err(Error::new)?;
        Ok(Self { folder: top.join("runs").join(run), latest: top.join("latest") })
    }

    /// Says whose changes were found after a call that never ended: the call's own, until its process was last alive.
    pub fn attribute_to_open_call(&self, changes: &mut [Change], call: OpenCall) {
        let alive_until = fs::metadata(pack::path(&self.folder, call.pack)).and_then(|pack| pack.modified());
        let alive_until = alive_until.map_or(0, entry::nanos);
        for change in changes {
            change.step = call.step;
            // Nothing tells when a file was deleted, and bringing one back destroys nothing.
            if change.after.as_ref().is_some_and(|new| new.stamp.changed > alive_until && !new.is_folder()) {
                change.doubt = Some(Reason::AfterCrash);
            }
        }
    }
}

/// One process's part in a run's checkpoints.
pub struct Session {
    store: Store,
    pack: u64,
    pub most_entries: usize,
    pub most_bytes: u64,
}

impl Session {
    pub fn new(data: &Path, run: &str) -> Result<Self, Error> {
        Ok(Self {
            store: Store::new(data, run)?,
            pack: getrandom::u64().map_err(Error::new)?,
            most_entries: MOST_ENTRIES,
            most_bytes: MOST_BYTES,
        })
    }

    pub fn explain(&self, error: io::Error) -> Error {
        Error::new(format!("cannot save a checkpoint in {}: {error}", self.store.folder.display()))
            .hint("make room there, or remove that folder to go on without undo for the steps so far")
    }

    /// The file to [`beat`] on.
    pub fn heartbeat(&self) -> PathBuf {
        pack::path(&self.store.folder, self.pack)
    }
}

/// Notes that the run could change files until now.
pub fn beat(heartbeat: &Path) {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    // Before the first checkpoint there is no such file, and nothing to note.
    let _ = utimensat(CWD, heartbeat, &Timestamps { last_access: now, last_modification: now }, AtFlags::empty());
}

#[derive(Debug, Clone, Copy)]
pub enum Moment {
    Before(u32),
    After(u32),
}

/// Takes the checkpoints of one process.
pub struct Recorder {
    survey: Survey,
    index: Index,
    log: File,
    pack: pack::Writer,
    /// Set until the run has a checkpoint: what it took over from the run before, which is not yet in its log.
    inherited: Option<Vec<Update>>,
    /// The call that an earlier process left open.
    interrupted: Option<OpenCall>,
    /// The steps of the calls that are running. Sub-agents can have several.
    open: Vec<u32>,
    latest_step: Option<u32>,
}

impl Recorder {
    pub fn open(session: &Session, policy: &Policy, host: &Host) -> io::Result<Self> {
        let (folder, workspace) = (&session.store.folder, &policy.workspace);
        let hidden = policy.paths(Access::Hidden).flat_map(|path| path.strip_prefix(workspace));
        let survey = Survey {
            workspace: workspace.into(),
            hidden: hidden.map(Into::into).collect(),
            global_ignores: git::global_ignores(&host.env).map(Into::into),
            most_entries: session.most_entries,
            scratch: policy.scratch.clone().into(),
        };
        create_private(folder)?;
        let name = log_name(&survey);
        let stored = Log::read(&folder.join(&name))?;
        let mut log = stored.resume(&folder.join(&name))?;
        log::append(&mut log, &Record::Survey(survey.clone()))?;

        let inherited = stored.index.is_none().then(|| {
            let earlier = session.store.latest.join(&name);
            let index = Log::read(&earlier.join(&name)).ok().and_then(|log| log.index).unwrap_or_default();
            pack::inherit(&index, &earlier, folder)
        });
        let mut index = stored.index.unwrap_or_default();
        inherited.iter().flatten().for_each(|update| index.apply(update.clone()));
        let pack = pack::Writer::open(folder, session.pack, &index)?;
        Ok(Self { survey, index, log, pack, inherited, interrupted: stored.open, open: Vec::new(), latest_step: None })
    }

    /// Saves what differs from the last checkpoint, and returns the repositories that it came across.
    pub fn record(
        &mut self,
        session: &Session,
        moment: Moment,
        jobs_live: bool,
        screen: &dyn Screen,
    ) -> io::Result<Vec<Found>> {
        let mut room = session.most_bytes;
        let mut keep = |content: &[u8], mode| {
            let hash = entry::hash(content);
            let extent = match self.pack.find(&hash) {
                Some(extent) => extent,
                None if content.len() as u64 > room => return Ok(State::Unsaved(Reason::NoRoom)),
                None if holds_secret(content, screen) => return Ok(State::Unsaved(Reason::Secret)),
                None => {
                    room -= content.len() as u64;
                    self.pack.add(hash, content)?
                }
            };
            Ok(State::File { mode, hash, extent: Some(extent) })
        };
        let findings = scan::scan(&mut self.index, &self.survey, &mut keep)?;
        self.enter(findings, session, moment, jobs_live)
    }

    /// Whether the workspace is so small that this look is quick, and is as it was at the last checkpoint.
    pub fn is_plainly_unchanged(&self) -> bool {
        let is_small = self.index.listings.len() <= FEW_ENTRIES && self.index.len() <= FEW_ENTRIES;
        self.inherited.is_none() && is_small && self.index.stale_folders(self.survey.workspace.as_ref()).is_empty()
    }

    /// Enters a checkpoint in the log. With no findings it does not wait for the disk.
    pub fn enter(
        &mut self,
        Findings { mut updates, mut changes, repositories }: Findings,
        session: &Session,
        moment: Moment,
        jobs_live: bool,
    ) -> io::Result<Vec<Found>> {
        let inherited = self.inherited.take();
        let is_first = inherited.is_some();
        updates.splice(..0, inherited.into_iter().flatten());
        self.attribute(&mut changes, &session.store, moment, jobs_live);
        let by_run = !changes.is_empty();

        match moment {
            Moment::Before(step) => self.open.push(step),
            Moment::After(step) => drop(self.open.iter().position(|&open| open == step).map(|at| self.open.remove(at))),
        }
        let open = self.open.last().map(|&step| OpenCall { step, pack: session.pack });
        // Contents reach the disk before the record that names them, and that before the call that may destroy them.
        let has_content = self.pack.sync()?;
        let must_sync = has_content || by_run || (is_first && !updates.is_empty());
        log::append(
            &mut self.log,
            &Record::Checkpoint { at: entry::nanos(SystemTime::now()), updates, changes, open },
        )?;
        if must_sync {
            self.log.sync_data()?;
        }
        if is_first && must_sync {
            self.announce(&session.store)?;
        }
        Ok(repositories.into_iter().map(|(dot_git, is_new)| Found { dot_git, made_by_run: is_new && by_run }).collect())
    }

    /// Gives each change its step, and drops those that are the user's.
    fn attribute(&mut self, changes: &mut Vec<Change>, store: &Store, moment: Moment, jobs_live: bool) {
        let (Moment::Before(step) | Moment::After(step)) = moment;
        let earlier_step = self.latest_step.replace(step);
        if let Some(call) = self.interrupted.take() {
            return store.attribute_to_open_call(changes, call);
        }
        let (step, doubt) = match (moment, self.open.last(), earlier_step) {
            (Moment::After(step), Some(_), _) | (Moment::Before(_), Some(&step), _) => (step, None),
            (_, None, Some(step)) if jobs_live => (step, Some(Reason::Background)),
            _ => return changes.clear(),
        };
        for change in changes {
            change.step = step;
            change.doubt = change.doubt.or(doubt);
        }
    }

    /// Makes the first checkpoint durable, and offers it to the workspace's next run.
    fn announce(&self, store: &Store) -> io::Result<()> {
        File::open(&store.folder)?.sync_all()?;
        if self.index.entries().any(|(_, entry)| matches!(entry.unsaved(), Some(Reason::TooMany | Reason::NoRoom))) {
            tracing::warn!("the workspace is too large to save whole, so `undo` will cover only a part of it");
        }
        create_private(&store.latest)?;
        let name = log_name(&self.survey);
        let target = Path::new("../runs").join(store.folder.file_name().unwrap_or_default());
        // Without it, on a file system that has no links, the next run makes its own copy.
        let _ = Place { folder: File::open(&store.latest)?, name: name.as_ref() }.put_link(target.as_ref());
        Ok(())
    }
}

fn log_name(survey: &Survey) -> String {
    format!("{}.log", &blake3::hash(survey.workspace.as_bytes()).to_hex()[..32])
}

fn holds_secret(content: &[u8], screen: &dyn Screen) -> bool {
    let text = String::from_utf8_lossy(content);
    screen.mask(&text) != text
}
