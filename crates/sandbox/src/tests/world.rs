//! A scratch machine: a workspace, a home, Detent's data and a folder that is none of these.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use detent_core::approval::Mode;
use detent_ports::{Exec, Exit, Host, Workspace};
use detent_testkit::fakes::OneSecret;
use detent_testkit::suites::exec::{printed, shell};
use tempfile::TempDir;

use crate::history::{self, Undone};
use crate::tier::landlock_version;
use crate::{Ceiling, Run, Scope, Settings, confine};

pub const SECRET: &str = "made-up-secret-5f0c";

pub struct World {
    pub root: PathBuf,
    pub work: PathBuf,
    pub data: PathBuf,
    pub run: &'static str,
    pub settings: Settings,
    pub mode: Mode,
    pub adjust: fn(&mut Run),
    _folder: TempDir,
}

/// One process's part of a run.
pub struct Ports {
    pub exec: Arc<dyn Exec>,
    pub workspace: Arc<dyn Workspace>,
}

impl World {
    fn new(tier: Ceiling) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["work", "home", "data", "outside", "tmp"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("home/.gitconfig"), "[user]\nname = n\nemail = n@example.com\n").unwrap();
        let (work, data, settings) = (root.join("work"), root.join("data"), Settings { tier, ..Settings::default() });
        Self { root, work, data, run: "nonce", settings, mode: Mode::Sandboxed, adjust: |_| {}, _folder: folder }
    }

    pub fn full() -> Self {
        Self::new(Ceiling::Full)
    }

    pub fn basic() -> Self {
        Self::new(Ceiling::Basic)
    }

    pub fn none() -> Self {
        Self::new(Ceiling::None)
    }

    pub fn full_without_landlock() -> Self {
        Self { adjust: |run| run.newest_landlock = 0, ..Self::full() }
    }

    pub fn basic_on_linux_6_2() -> Self {
        Self { adjust: |run| run.newest_landlock = landlock_version::TRUNCATION, ..Self::basic() }
    }

    /// Asks the kernel by other means than the sandbox, so that a fault in a tier is not taken for its absence.
    pub fn report_if_unsupported(&self) -> bool {
        static HAS_NAMESPACES: LazyLock<bool> = LazyLock::new(|| {
            let tried = Command::new("unshare").args(["-Urmnpf", "--mount-proc", "true"]).output();
            tried.is_ok_and(|output| output.status.success())
        });
        let lacking = match self.settings.tier {
            Ceiling::Full if !*HAS_NAMESPACES => "full",
            Ceiling::Basic if confine::landlock_version() < landlock_version::TRUNCATION => "basic",
            _ => return false,
        };
        // Past the harness, which would keep it from view.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        writeln!(std::io::stderr(), "SKIPPED {test}: this system lacks the {lacking} tier").unwrap();
        true
    }

    pub fn if_supported(self) -> Option<Self> {
        (!self.report_if_unsupported()).then_some(self)
    }

    fn env(&self) -> Vec<(String, String)> {
        let folders = [("HOME", "home"), ("TMPDIR", "tmp"), ("ROOT", "")];
        let folders = folders.map(|(name, folder)| (name.into(), self.root.join(folder).display().to_string()));
        let others = [("PATH", "/usr/local/bin:/usr/bin:/bin"), ("DEPLOY_TOKEN", SECRET)];
        folders.into_iter().chain(others.map(|(name, value)| (name.into(), value.into()))).collect()
    }

    /// Starts or resumes the run. Commands find the world's folder in `$ROOT`.
    pub fn open(&self) -> Ports {
        let env = self.env().into_iter().collect();
        let mut host = Host { env, data: self.data.clone(), workspace: self.work.clone(), ..Host::default() };
        host.policy.mode = self.mode;
        let scope = Scope {
            host: host.into(),
            run: self.run.into(),
            private: vec![self.data.clone()],
            screen: Arc::new(OneSecret(SECRET)),
        };
        let mut settings = self.settings.clone();
        settings.env.push("ROOT".into());
        let mut run = Run::new(&settings, scope).unwrap();
        (self.adjust)(&mut run);
        let (exec, workspace) = run.into_ports();
        Ports { exec, workspace }
    }

    /// Runs a script as the user would, outside the sandbox.
    #[track_caller]
    pub fn user(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        let output =
            command.args(["-ec", script]).current_dir(&self.work).env_clear().envs(self.env()).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.work.join(path)).ok()
    }

    /// Every path in the workspace with its kind, mode, target and content.
    pub fn tree(&self) -> String {
        self.user("find . -printf '%p %y %m %l\\n' -type f -exec cksum {} + | LC_ALL=C sort")
    }

    pub fn undo(&self, keep: u32) -> Undone {
        history::undo(&self.data, self.run, keep).unwrap()
    }
}

impl Ports {
    /// What a script prints, however it ends.
    pub async fn attempt(&self, script: &str) -> String {
        printed(&self.exec.run(shell(script)).await.unwrap())
    }

    /// What a script prints. Each of its commands must succeed.
    pub async fn sh(&self, script: &str) -> String {
        let finished = self.exec.run(shell(&format!("set -e; {script}"))).await.unwrap();
        assert_eq!(finished.exit, Exit::Code(0), "{script}: {}", printed(&finished));
        printed(&finished)
    }

    /// Runs a script as a step of the run.
    pub async fn step(&self, step: u32, script: &str) -> String {
        self.workspace.before_change(step).await.unwrap();
        let printed = self.sh(script).await;
        self.workspace.after_change(step).await.unwrap();
        printed
    }
}
