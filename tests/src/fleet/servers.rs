//! A real PostgreSQL and a real Temporal development server, on loopback, for as long as their values live.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::wait_until;

const PROGRAMS: [&str; 6] = ["initdb", "postgres", "psql", "pgbench", "openssl", "temporal"];
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
const PASSWORD: &str = "fleet-test-password";
/// Each look at a server that is starting costs a process.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// The programs that the servers need and `PATH` lacks.
pub fn missing_programs() -> Vec<&'static str> {
    let path = env::var_os("PATH").unwrap_or_default();
    PROGRAMS.into_iter().filter(|name| !env::split_paths(&path).any(|folder| folder.join(name).is_file())).collect()
}

/// A process with a folder and a port. It is stopped when this is dropped.
struct Daemon {
    folder: TempDir,
    port: u16,
    child: Option<Child>,
    stop: Signal,
}

impl Daemon {
    fn new(stop: Signal) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self { folder: TempDir::new().unwrap(), port, child: None, stop }
    }

    fn start(&mut self, command: &mut Command, mut probe: Command) {
        let path = self.folder.path().join("log");
        let log = File::create(&path).unwrap();
        let child = self.child.insert(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        wait_until("the server answers", || {
            assert!(child.try_wait().unwrap().is_none(), "it ended:\n{}", fs::read_to_string(&path).unwrap());
            thread::sleep(BETWEEN_LOOKS);
            probe.output().unwrap().status.success()
        });
    }

    fn stop(&mut self) {
        if let Some(mut child) = self.child.take()
            && let Ok(None) = child.try_wait()
        {
            kill_process(Pid::from_child(&child), self.stop).unwrap();
            child.wait().unwrap();
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.stop();
    }
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

/// A PostgreSQL server that asks for a password and offers TLS.
pub struct Postgres(Daemon);

impl Postgres {
    /// Makes a cluster and starts it.
    pub fn launch() -> Self {
        // SIGQUIT is an immediate shutdown, after which the server recovers as from a crash.
        let mut server = Self(Daemon::new(Signal::QUIT));
        if geteuid().is_root() {
            chown(server.folder(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        fs::write(server.folder().join("password"), PASSWORD).unwrap();
        output(&mut server.command("initdb -D data -U detent -A scram-sha-256 --pwfile password -E UTF8 --no-sync"));
        let certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
        output(&mut server.command(&format!("{certificate} -subj /CN=authority -keyout ca.key -out ca.crt")));
        output(&mut server.command(&format!(
            "{certificate} -subj /CN=server -CA ca.crt -CAkey ca.key -keyout data/server.key -out data/server.crt \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        )));
        server.start();
        server
    }

    fn folder(&self) -> &Path {
        self.0.folder.path()
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder()).env("LC_ALL", "C");
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn psql(&self, sql: &str) -> Command {
        let mut psql = Command::new("psql");
        psql.args(["-XAtc", sql, &self.url()]);
        psql
    }

    /// Starts it again, on the same port.
    pub fn start(&mut self) {
        let line = format!("postgres -D data -h 127.0.0.1 -p {} -c unix_socket_directories= -c ssl=on", self.0.port);
        let (mut command, probe) = (self.command(&line), self.psql("SELECT"));
        self.0.start(&mut command, probe);
    }

    /// Stops it as a crash would.
    pub fn stop(&mut self) {
        self.0.stop();
    }

    /// Its URL, with the password.
    pub fn url(&self) -> String {
        format!("postgres://detent:{PASSWORD}@127.0.0.1:{}/postgres", self.0.port)
    }

    /// The certificate of the authority that signed the server's.
    pub fn authority(&self) -> PathBuf {
        self.folder().join("ca.crt")
    }

    /// The id of its first process.
    pub fn pid(&self) -> u32 {
        self.0.child.as_ref().expect("it is running").id()
    }

    /// Runs SQL, and returns what it printed.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        output(&mut self.psql(sql))
    }
}

/// A Temporal development server that keeps its state in a file.
pub struct Temporal(Daemon);

impl Temporal {
    /// Starts one.
    pub fn launch() -> Self {
        let mut server = Self(Daemon::new(Signal::KILL));
        server.start();
        server
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("temporal");
        command.args(line.split_whitespace()).current_dir(self.0.folder.path());
        command.args(["--disable-config-file", "--disable-config-env"]);
        command
    }

    fn client(&self, line: &str) -> Command {
        self.command(&format!("{line} --address 127.0.0.1:{}", self.0.port))
    }

    /// Starts it again, on the same port.
    pub fn start(&mut self) {
        let line = format!("server start-dev --headless --ip 127.0.0.1 --port {} --db-filename state.db", self.0.port);
        let (mut command, probe) = (self.command(&line), self.client("operator namespace describe -n default"));
        self.0.start(&mut command, probe);
    }

    /// Kills it.
    pub fn stop(&mut self) {
        self.0.stop();
    }

    /// Its address.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}", self.0.port)
    }

    /// A workflow's history, with its payloads in plain text.
    #[track_caller]
    pub fn history(&self, workflow: &str) -> String {
        output(&mut self.client(&format!("workflow show --detailed -w {workflow}")))
    }
}
