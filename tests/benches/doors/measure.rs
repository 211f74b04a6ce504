//! The CPU time and peak memory of a command, with those of the programs that it starts.

use std::fmt;
use std::fs::{self, File};
use std::process::{Child, Command, Stdio, exit};
use std::time::{Duration, Instant};

use detent_tests::{Outcome, World};

/// A child's peak memory starts from its parent's, so a fresh copy of this program starts each command.
pub const PARENT: &str = "--parent";

const MOST_ROUNDS: usize = 7;
/// No further round starts after this.
const ENOUGH: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct Cost {
    pub cpu_ms: f64,
    pub peak_mib: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} / {:.0}", self.cpu_ms, self.peak_mib)
    }
}

pub fn median(mut round: impl FnMut() -> Cost) -> Cost {
    let (began, mut costs) = (Instant::now(), vec![round()]);
    while costs.len() < MOST_ROUNDS && began.elapsed() < ENOUGH {
        costs.push(round());
    }
    costs.sort_by(|one, other| one.cpu_ms.total_cmp(&other.cpu_ms));
    costs[(costs.len() - 1) / 2]
}

/// Runs the binary with no input.
pub fn detent(world: &World, arguments: &str) -> (Outcome, Cost) {
    program(world, &world.command(arguments), Stdio::null(), |_| {})
}

/// Runs a program to its end, while `talk` uses its pipes.
pub fn program(world: &World, command: &Command, input: Stdio, talk: impl FnOnce(&mut Child)) -> (Outcome, Cost) {
    let [figures, errors] = ["figures", "stderr"].map(|name| world.elsewhere.join(name));
    let mut parent = world.program(std::env::current_exe().unwrap());
    parent.arg(PARENT).arg(&figures).arg(command.get_program()).args(command.get_args());
    let mut child = parent.stdin(input).stdout(Stdio::piped()).stderr(File::create(&errors).unwrap()).spawn().unwrap();
    talk(&mut child);
    let output = child.wait_with_output().unwrap();
    let (stdout, stderr) = (String::from_utf8(output.stdout).unwrap(), fs::read_to_string(errors).unwrap());
    let outcome = Outcome { status: output.status, stdout, stderr };
    let figures = fs::read(figures).unwrap_or_else(|_| panic!("{command:?} did not start: {outcome}"));
    let (cpu_ms, peak_mib) = serde_json::from_slice(&figures).unwrap();
    (outcome, Cost { cpu_ms, peak_mib })
}

/// The arguments are a file for the figures, then the command.
pub fn parent(arguments: &[String]) -> ! {
    let child = Command::new(&arguments[1]).args(&arguments[2..]).spawn().unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are to live values.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) > 0);
        usage
    };
    let millis = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    let figures = [millis(usage.ru_utime) + millis(usage.ru_stime), usage.ru_maxrss as f64 / 1024.0];
    fs::write(&arguments[0], format!("{figures:?}")).unwrap();
    exit(if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 + libc::WTERMSIG(status) })
}
