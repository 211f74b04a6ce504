//! What every [`Exec`] that starts real processes must do. See [`exec_suite!`](crate::exec_suite).

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use detent_ports::{Captured, Command, Exec, Exit, Finished};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{OpenOptions, Receiver};

/// Gives an `Exec` the port's tests, in a module of this name. The expression makes a [`Site`], anew for each test.
#[macro_export]
macro_rules! exec_suite {
    ($name:ident, $site:expr) => {
        mod $name {
            use super::*;
            $crate::cases!(exec, $site;
                it_reports_both_streams_and_the_status,
                merged_streams_keep_their_order,
                arguments_and_variables_stay_text,
                input_is_fed_while_output_is_read,
                there_is_no_input_or_terminal,
                a_missing_program_is_an_error_that_names_it,
                commands_run_side_by_side,
                endless_output_keeps_its_head_and_tail,
                a_background_job_outlives_its_call_and_can_write,
                a_timeout_ends_its_own_tree_and_keeps_the_output,
                dropping_the_future_ends_the_tree,
                dropping_the_exec_ends_every_job,
            );
        }
    };
}

/// An `Exec` and its workspace.
pub struct Site {
    /// What is tested.
    pub exec: Arc<dyn Exec>,
    /// An empty folder in which its commands start and may write.
    pub workspace: PathBuf,
    /// Whatever must live as long as the test, such as a temporary folder.
    pub keep: Box<dyn Any>,
}

/// A shell command with merged streams and a timeout that no test should reach.
pub fn shell(script: &str) -> Command {
    let argv = ["sh", "-c", script].map(String::from).into();
    let timeout = Duration::from_secs(600);
    Command { argv, env: Vec::new(), stdin: Vec::new(), timeout, confined: true, read_only: false, merge_streams: true }
}

/// The whole stdout of a command.
pub fn printed(finished: &Finished) -> String {
    String::from_utf8_lossy(&finished.stdout.head).into_owned()
}

/// A named pipe that processes hold open. It shows whether they live, in whatever namespace they are.
pub struct Lifeline(Receiver);

impl Lifeline {
    /// Makes the pipe `name` in the workspace.
    pub async fn new(exec: &dyn Exec, workspace: &std::path::Path, name: &str) -> Self {
        assert_eq!(exec.run(shell(&format!("mkfifo {name}"))).await.unwrap().exit, Exit::Code(0));
        Self(OpenOptions::new().open_receiver(workspace.join(name)).unwrap())
    }

    /// Waits for a process to write a byte.
    pub async fn signalled(&mut self) {
        self.0.read_u8().await.expect("the process ended before it wrote");
    }

    /// Waits until no process holds the pipe.
    pub async fn released(mut self) {
        self.0.read_to_end(&mut Vec::new()).await.unwrap();
    }
}

/// Starts a process that ignores SIGTERM, loses its parent, holds the pipe `life` and writes a byte to it. On Linux
/// it also leaves its session.
fn daemon() -> String {
    let escape = if cfg!(target_os = "linux") { "setsid" } else { "" };
    format!("trap '' TERM; exec 3> life; ({escape} sh -c 'echo >&3; exec sleep 600' &)")
}

impl Site {
    async fn run(&self, command: Command) -> Finished {
        self.exec.run(command).await.unwrap()
    }

    async fn lifeline(&self) -> Lifeline {
        Lifeline::new(&*self.exec, &self.workspace, "life").await
    }
}

/// Streams stay apart, the folder is the workspace, and a signal is told from an exit.
pub async fn it_reports_both_streams_and_the_status(site: Site) {
    let finished = site.run(Command { merge_streams: false, ..shell("pwd -P; echo warning >&2; exit 73") }).await;
    assert_eq!(printed(&finished), format!("{}\n", site.workspace.display()));
    assert_eq!((finished.exit, &finished.stderr.head[..]), (Exit::Code(73), &b"warning\n"[..]));
    assert_eq!(site.run(shell("kill -TERM 0")).await.exit, Exit::Signal(15));
}

/// Also when a program opens them again by name.
pub async fn merged_streams_keep_their_order(site: Site) {
    let finished =
        site.run(shell("echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr; echo > /dev/null")).await;
    assert_eq!((printed(&finished).as_str(), finished.stderr), ("1\n2\n3\n4\n", Captured::default()));
}

/// No shell reads them, and a variable is for its own command only.
pub async fn arguments_and_variables_stay_text(site: Site) {
    let awkward = "'; $(touch injected) \n*";
    let mut command = shell(r#"printf %s "$0$GIVEN""#);
    command.argv.push(awkward.into());
    command.env.push(("GIVEN".into(), awkward.into()));
    assert_eq!(printed(&site.run(command).await), awkward.repeat(2));
    assert_eq!(printed(&site.run(shell(r#"printf %s "$GIVEN"; ls"#)).await), "");
}

/// More than a pipe holds goes both ways, and a program need not read it.
pub async fn input_is_fed_while_output_is_read(site: Site) {
    let stdin = vec![b'x'; 1 << 20];
    assert!(site.run(Command { stdin: stdin.clone(), ..shell("cat") }).await.stdout.head == stdin);
    assert_eq!(site.run(Command { stdin, ..shell("true") }).await.exit, Exit::Code(0));
}

/// A program that waits for a person returns at once.
pub async fn there_is_no_input_or_terminal(site: Site) {
    let finished = site.run(shell("cat; (exec < /dev/tty) 2> /dev/null || echo no terminal")).await;
    assert_eq!(printed(&finished), "no terminal\n");
}

/// The next command is none the worse for it.
pub async fn a_missing_program_is_an_error_that_names_it(site: Site) {
    let error = site.exec.run(Command { argv: vec!["no-such-program".into()], ..shell("") }).await.unwrap_err();
    assert!(error.message.contains("no-such-program"), "{error}");
    assert!(site.exec.run(Command { argv: Vec::new(), ..shell("") }).await.is_err());
    assert_eq!(printed(&site.run(shell("echo fine")).await), "fine\n");
}

/// Each of these two waits for the other.
pub async fn commands_run_side_by_side(site: Site) {
    site.run(shell("mkfifo line")).await;
    let (heard, _) = tokio::join!(site.run(shell("cat line")), site.run(shell("echo hello > line")));
    assert_eq!(printed(&heard), "hello\n");
}

/// Every byte is kept or counted.
pub async fn endless_output_keeps_its_head_and_tail(site: Site) {
    let Captured { head, dropped_bytes, tail } =
        site.run(shell("printf first; head -c 40000000 /dev/zero; printf last")).await.stdout;
    assert!(head.starts_with(b"first") && tail.ends_with(b"last") && head.len() + tail.len() <= Captured::LARGEST);
    assert_eq!((head.len() + tail.len()) as u64 + dropped_bytes, 40_000_009);
}

/// It neither blocks on its output nor dies of a closed pipe, and a later command can end it.
pub async fn a_background_job_outlives_its_call_and_can_write(site: Site) {
    let mut life = site.lifeline().await;
    let job = "cat go; head -c 1000000 /dev/zero && echo >&3 && exec sleep 600";
    let started = site.run(shell(&format!("mkfifo go; exec 3> life; ({job}) & echo $! > job; echo started"))).await;
    assert_eq!(printed(&started), "started\n");
    site.run(shell(": > go")).await;
    life.signalled().await;
    assert_eq!(site.run(shell("kill $(cat job)")).await.exit, Exit::Code(0));
    life.released().await;
}

/// The background job of an earlier command goes on.
pub async fn a_timeout_ends_its_own_tree_and_keeps_the_output(site: Site) {
    let mut life = site.lifeline().await;
    site.run(shell("sleep 600 & echo $! > earlier")).await;
    let script = format!("echo so far; {}; sleep 600", daemon());
    let finished = site.run(Command { timeout: Duration::from_secs(2), ..shell(&script) }).await;
    assert_eq!((finished.exit, printed(&finished).as_str()), (Exit::TimedOut, "so far\n"));
    life.signalled().await;
    life.released().await;
    assert_eq!(site.run(shell("kill $(cat earlier)")).await.exit, Exit::Code(0));
}

/// This is how a run is interrupted.
pub async fn dropping_the_future_ends_the_tree(site: Site) {
    let mut life = site.lifeline().await;
    tokio::select! {
        finished = site.run(shell(&format!("{}; sleep 600", daemon()))) => panic!("it ended: {finished:?}"),
        () = life.signalled() => {}
    }
    life.released().await;
}

/// This is how a run ends.
pub async fn dropping_the_exec_ends_every_job(site: Site) {
    let mut life = site.lifeline().await;
    site.run(shell(&daemon())).await;
    life.signalled().await;
    drop(site.exec);
    life.released().await;
}
