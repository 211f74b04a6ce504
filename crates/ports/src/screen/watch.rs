//! Notices when a run has changed a program that the user configured.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Host;

const INTERPRETERS: &[&str] = &["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl", "php", "lua", "source"];
const SCRIPT_EXTENSIONS: &[&str] =
    &["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "awk", "jq", "ps1", "jar", "go"];

/// Programs that take their commands from a file that the arguments do not name.
const RECIPES: &[(&[&str], &[&str])] = &[
    (&["make"], &["GNUmakefile", "makefile", "Makefile"]),
    (&["just"], &["justfile", "Justfile"]),
    (&["npm", "pnpm", "yarn"], &["package.json"]),
];

/// Programs that look for the one that they are to run in the project's own folders first.
const RUNNERS: [&str; 5] = ["npx", "bunx", "pnpm", "yarn", "uv"];
const RUNNERS_FOLDERS: [&str; 2] = ["node_modules/.bin", ".venv/bin"];

/// The program and the scripts that a configured command names inside the workspace.
///
/// The evidence is a file's change time, which no program can set back, so it outlasts a crash and a resume.
#[derive(Debug)]
pub struct Watch {
    workspace: PathBuf,
    files: Vec<Watched>,
}

#[derive(Debug)]
struct Watched {
    path: PathBuf,
    /// Whether it is run for certain. Any other argument may be data, and counts only while it is executable.
    is_code: bool,
    /// File times lag the clock by a tick, so a change in the run's first moments shows only against this.
    first_seen: Vec<Stamp>,
}

#[derive(Debug, PartialEq)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: SystemTime,
}

impl Watch {
    /// Starts to watch what `argv` would run.
    pub fn new(argv: &[String], host: &Host) -> Self {
        let workspace = host.workspace.clone();
        // An argument may itself be a command, as after `sh -c`.
        let is_break = |letter: char| letter.is_whitespace() || ";&|()<>'\"`=".contains(letter);
        let words: Vec<&str> = argv.iter().flat_map(|text| text.split(is_break)).filter(|w| !w.is_empty()).collect();

        let mut named: Vec<(PathBuf, bool)> = Vec::new();
        if let Some(program) = argv.first() {
            let folders = host.env.get("PATH").filter(|_| !program.contains('/')).map_or("", String::as_str);
            named.extend(folders.split(':').map(|folder| (Path::new(folder).join(program), true)));
        }
        for word in argv.iter().map(String::as_str).chain(words.iter().copied()) {
            let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
            named.push((word.into(), SCRIPT_EXTENSIONS.contains(&extension)));
        }
        for (index, word) in words.iter().enumerate() {
            named.extend(run_by(word, &words[index + 1..]).into_iter().map(|path| (path, true)));
        }

        let real_workspace = fs::canonicalize(&workspace).unwrap_or_else(|_| workspace.clone());
        let is_inside = |path: &Path| {
            path.starts_with(&workspace) || fs::canonicalize(path).is_ok_and(|real| real.starts_with(&real_workspace))
        };
        let files = named.into_iter().map(|(path, is_code)| (workspace.join(path), is_code));
        let files = files.filter(|(path, _)| is_inside(path));
        let files = files.map(|(path, is_code)| Watched { first_seen: stamps(&path, &workspace), path, is_code });
        Self { files: files.collect(), workspace }
    }

    /// A file that has changed since the run started, as the workspace names it.
    pub fn changed_since(&self, started: SystemTime) -> Option<&Path> {
        let has_changed = |file: &&Watched| {
            let runs = |metadata: Metadata| metadata.is_file() && (file.is_code || metadata.mode() & 0o111 != 0);
            fs::metadata(&file.path).is_ok_and(runs) && {
                let now = stamps(&file.path, &self.workspace);
                now != file.first_seen || now.iter().any(|stamp| stamp.changed > started)
            }
        };
        let path = &self.files.iter().find(has_changed)?.path;
        Some(path.strip_prefix(&self.workspace).unwrap_or(path))
    }
}

/// The files that `program` reads as code, given the words after it.
fn run_by(program: &str, rest: &[&str]) -> Vec<PathBuf> {
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let recipes = RECIPES.iter().filter(|(programs, _)| programs.contains(&name)).flat_map(|(_, recipes)| *recipes);
    let folders = RUNNERS_FOLDERS.iter().filter(|_| RUNNERS.contains(&name));
    let local = folders.flat_map(|folder| rest.iter().map(move |word| Path::new(folder).join(word)));
    match rest.iter().position(|word| !word.starts_with('-')).filter(|_| INTERPRETERS.contains(&name)) {
        Some(index) if rest[..index].contains(&"-m") => {
            let module = rest[index].replace('.', "/");
            [".py", "/__main__.py", "/__init__.py"].map(|ending| format!("{module}{ending}").into()).into()
        }
        Some(index) => vec![rest[index].into()],
        None => recipes.map(PathBuf::from).chain(local).collect(),
    }
}

/// The file, and each link on the way to it inside the workspace.
fn stamps(path: &Path, workspace: &Path) -> Vec<Stamp> {
    let steps = path.ancestors().take_while(|step| *step != workspace && step.starts_with(workspace));
    let links = steps.filter_map(|step| fs::symlink_metadata(step).ok()).filter(Metadata::is_symlink);
    let stamp = |metadata: Metadata| {
        let since_epoch = Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
        Stamp { inode: metadata.ino(), size: metadata.len(), changed: SystemTime::UNIX_EPOCH + since_epoch }
    };
    links.chain(fs::metadata(path)).map(stamp).collect()
}
