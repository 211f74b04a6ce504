//! Confines Detent's commands and file access, and undoes their changes.
//!
//! [`open`] gives a run its `Exec` and `Workspace`, which follow one policy. [`history`] reads the checkpoints that
//! the workspace leaves. A program that runs commands calls [`enter`] first.

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("Detent's sandbox needs Linux or macOS; on Windows, use WSL 2");

mod checkpoint;
mod confine;
mod credentials;
mod environment;
mod exec;
mod files;
mod git;
pub mod history;
mod home;
mod place;
mod policy;
mod scratch;
mod settings;
mod supervisor;
#[cfg(test)]
mod tests;
mod tier;
mod wire;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use detent_core::approval::Mode;
use detent_ports::{Error, Exec, Host, Screen, Workspace};

use crate::checkpoint::Session;
use crate::exec::link::Link;
use crate::policy::{Access, Policy};
pub use crate::settings::{Ceiling, Settings};
use crate::tier::Attained;
pub use crate::tier::{Report, Tier};

/// Whether this binary is known to act as a supervisor when it is run again.
static ENTERED: AtomicBool = AtomicBool::new(false);

/// Call this on the first line of `main`. A run's supervisor is the same binary run again, and there the call never
/// returns. A test binary has no `main` of its own, and uses [`enter_before_main!`] instead.
pub fn enter() {
    if std::env::args_os().next().is_some_and(|name| name == supervisor::NAME) {
        supervisor::main();
    }
    ENTERED.store(true, Ordering::Relaxed);
}

/// Has [`enter`] called before `main`, for a test binary.
#[macro_export]
macro_rules! enter_before_main {
    () => {
        #[used]
        #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
        #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
        static ENTER_SANDBOX: extern "C" fn() = {
            extern "C" fn enter() {
                $crate::enter();
            }
            enter
        };
    };
}

/// The run that a sandbox serves.
#[derive(Clone)]
pub struct Scope {
    /// Its surroundings. In read-only mode nothing is written but the run's `TMPDIR`.
    pub host: Arc<Host>,
    /// Its nonce: safe as a file name, and the same after a resume.
    pub run: String,
    /// Detent's own folders. They cannot be read, even where they lie inside the workspace.
    pub private: Vec<PathBuf>,
    /// Tells which files hold a secret, and so stay out of checkpoints.
    pub screen: Arc<dyn Screen>,
}

/// The commands and the files of one run.
pub type Ports = (Arc<dyn Exec>, Arc<dyn Workspace>);

/// Opens a run's sandbox. Nothing is started, read or stored until one of its ports is used.
pub fn open(settings: &Settings, scope: Scope) -> Result<Ports, Error> {
    Ok(Run::new(settings, scope)?.into_ports())
}

/// Sets up a sandbox, runs nothing in it, and says what it would hold.
pub fn probe(settings: &Settings) -> Report {
    let unconfined = |tier, refusals| Attained { tier, landlock: 0, refusals };
    let attain = || {
        let env = BTreeMap::from([("TMPDIR".to_owned(), std::env::temp_dir().to_string_lossy().into_owned())]);
        let scratch = scratch::path(&env, &format!("probe-{:016x}", fastrand::u64(..)))?;
        let rules =
            [("/proc".into(), Access::Hidden), ("/dev".into(), Access::Hidden), (scratch.clone(), Access::Write)];
        let (workspace, network, rules) = (scratch.clone(), settings.network, rules.into());
        let policy = Policy { workspace, scratch, network, rules, ..Policy::default() };
        let plan = wire::Plan { policy, ceiling: settings.tier, newest_landlock: u32::MAX, heartbeat: PathBuf::new() };
        Link::start(&plan, &BTreeMap::new()).map(|(_, attained)| attained)
    };
    let attained = if settings.external {
        unconfined(Tier::External, Vec::new())
    } else {
        attain().unwrap_or_else(|error: Error| unconfined(Tier::None, vec![error.to_string()]))
    };
    let mut report = Report::of(attained, settings.network);
    if settings.tier != Ceiling::Full && !settings.external {
        report.causes.insert(0, "`sandbox.tier` rules out a higher tier".into());
        report.advice = Some("remove `sandbox.tier`".into());
    }
    report
}

/// What a run's commands and files share.
struct Run {
    settings: Settings,
    scope: Scope,
    /// With no link in its path.
    workspace: PathBuf,
    session: Session,
    newest_landlock: u32,
    policy: OnceLock<Result<Arc<Policy>, Error>>,
    watch: Mutex<git::Watch>,
}

impl Run {
    fn new(settings: &Settings, scope: Scope) -> Result<Self, Error> {
        let workspace = scope.host.workspace.canonicalize().map_err(|error| {
            Error::new(format!("cannot use the workspace {}: {error}", scope.host.workspace.display()))
                .hint("name a folder with `-C`")
        })?;
        let session = Session::new(&scope.host.data, &scope.run)?;
        let (settings, policy, watch) = (settings.clone(), OnceLock::new(), Mutex::default());
        Ok(Self { settings, scope, workspace, session, newest_landlock: u32::MAX, policy, watch })
    }

    fn into_ports(self) -> Ports {
        let run = Arc::new(self);
        (Arc::new(exec::Commands::new(Arc::clone(&run))), Arc::new(files::Files::new(run)))
    }

    fn policy(&self) -> Result<&Arc<Policy>, Error> {
        let make = || Policy::new(&self.settings, &self.scope, &self.workspace).map(Arc::new);
        self.policy.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    fn is_read_only(&self) -> bool {
        self.scope.host.policy.mode == Mode::ReadOnly
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::new)?
}
