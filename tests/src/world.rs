//! One user's machine, in a temporary folder.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use detent_testkit::gateway::{BALANCE_HEADER, COST_HEADER, Cue, Format, Gateway, KEY, Terms};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Outcome, Process};

/// The task of [`World::run`].
pub const TASK: &str = "Tidy the shed.";
/// The variable that holds the gateway's key.
pub const KEY_VARIABLE: &str = "FAKE_GATEWAY_KEY";
/// The output limit of every configured model.
pub const OUTPUT_LIMIT: u64 = 4000;

/// A workspace, a home, a configuration and a gateway. The model is `gw/first`; `gw/second` is priced alike.
pub struct World {
    /// The gateway that the provider `gw` points at.
    pub gateway: Gateway,
    /// The binary's whole environment.
    pub env: BTreeMap<String, String>,
    /// The folder that the binary starts in.
    pub workspace: PathBuf,
    /// `DETENT_HOME`.
    pub data: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
    /// A folder that is none of these.
    pub elsewhere: PathBuf,
    config: Value,
    _root: TempDir,
}

/// The `[providers.NAME]` table of a gateway on its default terms.
pub fn provider_table(gateway: &Gateway, format: Format, stream: bool) -> Value {
    let rates = Terms::default().rates;
    let dollars = |micros: u64| micros as f64 / 1e6;
    let price = json!({
        "input": dollars(rates.input),
        "output": dollars(rates.output),
        "cache_read": dollars(rates.cache_read),
        "cache_write": dollars(rates.cache_write),
    });
    let model = json!({"context_window": 1_000_000, "max_output_tokens": OUTPUT_LIMIT, "price": price});
    json!({
        "kind": format.kind(),
        "base_url": gateway.url(),
        "api_key_env": KEY_VARIABLE,
        "stream": stream,
        "idempotent": true,
        "cost_header": {"name": COST_HEADER, "unit": "micros"},
        "balance_header": {"name": BALANCE_HEADER, "unit": "micros"},
        "models": {"first": model, "second": model},
    })
}

/// The binary under test: `DETENT_TEST_BINARY`, or the one that was built beside this program.
fn binary() -> PathBuf {
    let beside = || {
        let this = env::current_exe().ok()?;
        this.ancestors().skip(1).take(2).map(|folder| folder.join("detent")).find(|path| path.is_file())
    };
    let named = env::var_os("DETENT_TEST_BINARY").map(PathBuf::from);
    named.or_else(beside).expect("the detent binary is not built; `cargo xtask test` builds it")
}

impl Default for World {
    fn default() -> Self {
        Self::around(Gateway::start())
    }
}

impl World {
    /// A world whose gateway can also hold, lose, cut and stall replies.
    pub fn chunked() -> Self {
        Self::around(Gateway::chunked())
    }

    fn around(gateway: Gateway) -> Self {
        let root = TempDir::new().unwrap();
        let [workspace, data, home, elsewhere, temporary] =
            ["workspace", "data", "home", "elsewhere", "tmp"].map(|name| {
                let folder = root.path().canonicalize().unwrap().join(name);
                fs::create_dir(&folder).unwrap();
                folder
            });
        let folders = [("DETENT_HOME", &data), ("HOME", &home), ("TMPDIR", &temporary)];
        let folders = folders.map(|(name, folder)| (name, folder.display().to_string()));
        let others = [("PATH", "/usr/local/bin:/usr/bin:/bin".into()), (KEY_VARIABLE, KEY.into())];
        let env = folders.into_iter().chain(others).map(|(name, value)| (name.into(), value)).collect();
        let config = json!({"model": "gw/first"});
        let mut world = Self { gateway, env, workspace, data, home, elsewhere, config, _root: root };
        world.provider("gw", Format::Anthropic, false);
        world
    }

    /// Sets a key of the user's configuration, such as `limits.max_steps`.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> &mut Self {
        *path.split('.').fold(&mut self.config, |table, key| &mut table[key]) = value.into();
        fs::write(self.data.join("config.toml"), toml::to_string(&self.config).unwrap()).unwrap();
        self
    }

    /// Points a provider of this name at the gateway.
    pub fn provider(&mut self, name: &str, format: Format, stream: bool) -> &mut Self {
        self.set(&format!("providers.{name}"), provider_table(&self.gateway, format, stream))
    }

    /// Sets an environment variable.
    pub fn export(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Writes a file and its folders. A relative path starts at the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a shell script that can be run.
    pub fn write_program(&self, path: &str, script: &str) {
        let path = self.write(path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A file's text, if there is such a file.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.workspace.join(path)).ok()
    }

    /// A file's lines; none if there is no such file.
    pub fn lines(&self, path: &str) -> Vec<String> {
        self.read(path).unwrap_or_default().lines().map(Into::into).collect()
    }

    /// Every file that Detent keeps, and its content.
    pub fn stored_files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = walkdir::WalkDir::new(&self.data).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let paths = files.map(walkdir::DirEntry::into_path).filter(|path| !path.ends_with("config.toml"));
        paths.filter_map(|path| Some((path.clone(), fs::read(path).ok()?))).collect()
    }

    /// The binary with these arguments, which are split as a shell would split them. It has no input.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(binary());
        command.args(shlex::split(arguments).expect("balanced quotes"));
        command
    }

    /// Any program, in the workspace and with this world's environment. It has no input.
    pub fn program(&self, path: impl AsRef<Path>) -> Command {
        let mut command = Command::new(path.as_ref());
        command.env_clear().envs(&self.env).current_dir(&self.workspace).stdin(Stdio::null());
        command
    }

    /// Starts the binary.
    pub fn spawn(&self, arguments: &str) -> Process {
        Process::spawn(&mut self.command(arguments))
    }

    /// Runs the binary to its end.
    #[track_caller]
    pub fn detent(&self, arguments: &str) -> Outcome {
        self.spawn(arguments).wait()
    }

    /// Runs the binary with `--output json`.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Outcome {
        self.detent(&format!("{arguments} --output json"))
    }

    /// Starts a run of [`TASK`] with JSON output and these flags.
    pub fn start(&self, flags: &str) -> Process {
        self.spawn(&format!("run '{TASK}' --output json {flags}"))
    }

    /// Runs [`TASK`] with these flags, at a gateway that plays these cues.
    #[track_caller]
    pub fn run(&self, flags: &str, cues: impl IntoIterator<Item = Cue>) -> Outcome {
        self.gateway.script(cues);
        self.start(flags).wait()
    }

    /// A run's journal.
    #[track_caller]
    pub fn events(&self, run: &str) -> Vec<Value> {
        serde_json::from_value(self.detent(&format!("show {run} --format json")).exits(0).json()).unwrap()
    }

    /// The tool results that the model saw last.
    #[track_caller]
    pub fn results(&self) -> Vec<String> {
        self.gateway.last_request().results().into_iter().map(Into::into).collect()
    }

    /// The model that each request asked.
    pub fn models_asked(&self) -> Vec<String> {
        self.gateway.requests().iter().map(|request| request.model().into()).collect()
    }
}
