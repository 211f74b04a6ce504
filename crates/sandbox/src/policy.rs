//! Which paths may be read and written. Every tier and the file tools follow this one description.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use detent_core::approval::Mode;
use detent_ports::Error;
use serde::{Deserialize, Serialize};

use crate::place::{locate, real};
use crate::{Scope, Settings, credentials, git, home, scratch};

/// The kernel's settings. They stay read-only whatever folder above them may be written.
pub const SYSTEM_FILES: &str = "/sys";
/// The devices that commands may use.
pub const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// What may be done with a path and all below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub workspace: PathBuf,
    /// The run's `TMPDIR`.
    pub scratch: PathBuf,
    pub network: bool,
    /// Paths with no link in them, so a folder comes before its contents. The longest match decides, and a path
    /// with no match may be read.
    pub rules: BTreeMap<PathBuf, Access>,
    /// What the user's own programs run, in writable folders but outside any git folder. A tier can seal only what
    /// exists and is no link, so the rest is put back after each command.
    pub guarded: BTreeSet<PathBuf>,
}

impl Policy {
    pub fn new(settings: &Settings, scope: &Scope, workspace: &Path) -> Result<Self, Error> {
        let env = &scope.host.env;
        let scratch = scratch::path(env, &scope.run)?;
        let rules = BTreeMap::from([(workspace.to_owned(), Access::Read), (SYSTEM_FILES.into(), Access::Read)]);
        let guarded = BTreeSet::new();
        let mut policy = Self { workspace: workspace.to_owned(), scratch, network: settings.network, rules, guarded };
        let (homes, mut run_later) = (home::folders(env), Vec::new());

        if scope.host.policy.mode != Mode::ReadOnly {
            policy.allow_writing(workspace.to_owned());
            for named in &settings.write {
                let folder = policy.extra_folder(named, env).map_err(|error| error.within("`sandbox.write`"))?;
                policy.allow_writing(folder);
            }
            policy.seal_repositories();
            run_later.extend(policy.repositories().iter().flat_map(|dot_git| git::hooks_elsewhere(dot_git, env)));
            // In a container that is the sandbox, the home folder is the run's own.
            let exposed = homes.iter().filter(|home| !settings.external && policy.access(home) == Access::Write);
            run_later.extend(exposed.flat_map(|home| home::STARTUP.iter().map(|name| home.join(name))));
        }

        let lifted: Vec<PathBuf> = settings.read.iter().map(|named| real(policy.expand(named, env))).collect();
        let stores = credentials::stores(&homes, env).into_iter().filter(|store| !lifted.contains(store));
        let private = BTreeSet::from_iter(scope.private.iter().chain([&scope.host.data]));
        let private: Vec<PathBuf> = private.into_iter().flat_map(|path| locate(path)).collect();
        for folder in private.iter().filter(|folder| policy.access(folder) == Access::Write && !folder.exists()) {
            // Only what exists can be covered, and a command must not be the one to create Detent's settings.
            scratch::create_private(folder).map_err(|error| Error::new(error).within(folder.display()))?;
        }
        // Commands get their own `/proc` and `/dev`. The scratch folder's parent holds those of other runs.
        let system = ["/proc".as_ref(), "/dev".as_ref()].into_iter().chain(policy.scratch.parent()).map(Path::to_owned);
        let hidden: Vec<PathBuf> = stores.chain(private).chain(system).collect();
        policy.rules.extend(hidden.into_iter().map(|path| (path, Access::Hidden)));
        policy.guard(&run_later);
        policy.rules.insert(policy.scratch.clone(), Access::Write);

        if policy.access(workspace) == Access::Hidden {
            return Err(Error::new(format!("the workspace {} is a private folder", workspace.display()))
                .hint("choose another with `-C`, or move `DETENT_HOME`"));
        }
        Ok(policy)
    }

    /// What may be done with a path that has no link in it.
    pub fn access(&self, path: &Path) -> Access {
        let path = path.as_os_str().as_bytes();
        let covers = |(rule, access): &(&PathBuf, &Access)| {
            let rule = rule.as_os_str().as_bytes();
            let Some((start, rest)) = path.split_at_checked(rule.len()) else { return false };
            // Some file systems ignore letter case, so what is hidden is hidden in any.
            (rule == b"/" || matches!(rest.first(), None | Some(b'/')))
                && (start == rule || (**access == Access::Hidden && start.eq_ignore_ascii_case(rule)))
        };
        self.rules.iter().rev().find(covers).map_or(Access::Read, |(_, access)| *access)
    }

    /// The paths that have a rule with this access.
    pub fn paths(&self, access: Access) -> impl Iterator<Item = &Path> {
        self.rules.iter().filter(move |rule| *rule.1 == access).map(|rule| rule.0.as_path())
    }

    /// Writable folders that must keep their names, since a protected path would move with them.
    pub fn pinned(&self) -> BTreeSet<&Path> {
        let protected = self.paths(Access::Hidden).chain(self.paths(Access::Read));
        let is_writable = |folder: &&Path| self.access(folder) == Access::Write;
        let inside = protected.filter(|path| path.parent().as_ref().is_some_and(is_writable) && path.exists());
        inside.flat_map(|path| path.ancestors().skip(1).take_while(is_writable)).collect()
    }

    /// The `.git` of each writable folder, whether or not it exists.
    pub fn repositories(&self) -> Vec<PathBuf> {
        let folders = self.paths(Access::Write).filter(|folder| *folder != self.scratch);
        folders.map(|folder| if folder.ends_with(".git") { folder.to_owned() } else { folder.join(".git") }).collect()
    }

    fn allow_writing(&mut self, folder: PathBuf) {
        self.rules.extend(git::linked_store(&folder).map(|store| (store, Access::Write)));
        self.rules.insert(folder, Access::Write);
    }

    fn seal_repositories(&mut self) {
        let controls = self.repositories().into_iter().flat_map(|dot_git| git::controls(&dot_git));
        let sealed: Vec<PathBuf> = controls.filter(|path| self.access(path) == Access::Write).collect();
        self.rules.extend(sealed.into_iter().map(|path| (path, Access::Read)));
    }

    /// Guards each path and, if it is a link, its target. One that is or holds what the user named stays writable.
    fn guard(&mut self, paths: &[PathBuf]) {
        let itself = |path: &Path| Some(locate(path.parent()?).ok()?.join(path.file_name()?));
        let is_exposed = |path: &PathBuf| match self.rules.get(path) {
            _ if self.paths(Access::Write).any(|named| named.starts_with(path)) => false,
            Some(Access::Read) => false,
            Some(Access::Hidden) if path.exists() => false,
            _ => path.parent().is_some_and(|folder| self.access(folder) == Access::Write),
        };
        let found = paths.iter().flat_map(|path| [itself(path), locate(path).ok()]).flatten();
        self.guarded = found.filter(is_exposed).collect();
        for path in self.guarded.iter().filter(|path| !path.is_symlink()) {
            self.rules.entry(path.clone()).or_insert(Access::Read);
        }
    }

    fn extra_folder(&self, named: &Path, env: &BTreeMap<String, String>) -> Result<PathBuf, Error> {
        let path = self.expand(named, env);
        let failed = |error| Error::new(error).within(path.display());
        let folder = locate(&path).map_err(failed)?;
        let looks_inside = path.starts_with(&self.workspace) && !path.components().any(|c| c == Component::ParentDir);
        // An earlier command could have made that link, to be given its target on resume.
        if looks_inside && !folder.starts_with(&self.workspace) {
            return Err(Error::new(format!("{} is a link that leaves the workspace", named.display()))
                .hint(format!("name its target, {}", folder.display())));
        }
        if !folder.exists() {
            fs::create_dir_all(&folder).map_err(failed)?;
        }
        Ok(folder)
    }

    fn expand(&self, named: &Path, env: &BTreeMap<String, String>) -> PathBuf {
        match (named.strip_prefix("~"), env.get("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.workspace.join(named),
        }
    }
}
