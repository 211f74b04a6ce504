//! Runs each workload through each harness in turn, and prints Detent's cost as a share of rig's.
//! Its argument is the `detent` binary.

mod model;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::Duration;

use detent_peers::{ANSWER, Job, MODEL, OUTPUT_LIMIT, TASK};
use serde_json::json;

const ROUNDS: usize = 7;
/// More than the longest cycle that counts as a loop.
const PAGES: usize = 9;
/// A child's peak memory starts from its parent's, so a small process of our own starts each harness.
const MEASURE: &str = "--measure";

#[derive(Clone, Copy)]
struct Workload {
    calls: usize,
    /// The shell that the others give its commands to, and what follows `echo out N`. Detent chooses its own shell.
    shell: Option<(&'static str, &'static str)>,
    page_bytes: usize,
    conversations: usize,
    latency: Duration,
}

const COLD: Workload = Workload { calls: 0, shell: None, page_bytes: 2048, conversations: 1, latency: Duration::ZERO };
const WORKLOADS: [(&str, Workload); 6] = [
    ("cold", COLD),
    ("loop50", Workload { calls: 50, ..COLD }),
    ("loop200", Workload { calls: 200, page_bytes: 16_384, ..COLD }),
    ("shell50", Workload { calls: 50, shell: Some(("sh", "put")), ..COLD }),
    ("write50", Workload { calls: 50, shell: Some(("bash", "put | tee note")), ..COLD }),
    ("fanout", Workload { calls: 10, conversations: 500, latency: Duration::from_millis(50), ..COLD }),
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments[0] == MEASURE {
        return measure(&arguments[1..]);
    }
    let this = std::env::current_exe().unwrap();
    let harnesses = [this.with_file_name("bare"), this.with_file_name("rig"), arguments[0].clone().into()];
    println!("| CPU ms / peak MiB | Bare loop | rig | Detent | Detent over rig |\n|---|---|---|---|---|");
    for (name, workload) in WORKLOADS {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| harnesses.each_ref().map(|harness| run(harness, workload))).collect();
        let median = |harness: usize, figure: usize| {
            let mut figures: Vec<f64> = rounds.iter().map(|round| round[harness][figure]).collect();
            figures.sort_by(f64::total_cmp);
            figures[ROUNDS / 2]
        };
        let cells = [0, 1, 2].map(|harness| format!("{:.1} / {:.0}", median(harness, 0), median(harness, 1)));
        let [cpu, memory] = [0, 1].map(|figure| median(2, figure) / median(1, figure));
        println!("| `{name}` | {} | {cpu:.2} / {memory:.2} |", cells.join(" | "));
    }
}

/// CPU time in milliseconds and peak memory in MiB. A run counts only if it did all of the work.
fn run(harness: &Path, workload: Workload) -> [f64; 2] {
    let home = std::env::temp_dir().join(format!("detent-peers-{}", std::process::id()));
    fs::create_dir_all(home.join("work")).unwrap();
    let (url, right) = model::serve(workload);
    let page = |number: usize| {
        let line = format!("    assert_eq!(pages.get(\"{number}\"), Some(&expected));\n");
        (number.to_string(), format!("{}end of page {number}.", line.repeat(workload.page_bytes / line.len())))
    };
    let Workload { calls, conversations, shell, .. } = workload;
    let shell = shell.unwrap_or_default().0.into();
    let job = Job { url, shell, max_steps: calls + 2, conversations, pages: (0..PAGES).map(page).collect() };
    fs::write(home.join("job.json"), serde_json::to_vec(&job).unwrap()).unwrap();

    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(MEASURE).arg(harness).args(configure_detent(&job, &home)).current_dir(home.join("work")).env_clear();
    command.envs([("PATH", "/usr/bin:/bin"), ("ANTHROPIC_API_KEY", "no-key-is-needed-here")]).env("HOME", &home);
    let output = command.env("DETENT_HOME", home.join("data")).stdin(Stdio::null()).output().unwrap();
    let answers = fs::read_to_string(home.join("stdout")).unwrap().matches(ANSWER).count();
    let done = (output.status.success(), answers, right.load(Ordering::Relaxed));
    assert_eq!(
        done,
        (true, conversations, conversations * (calls + 1)),
        "{} left its work in {}",
        harness.display(),
        home.display()
    );
    fs::remove_dir_all(home).unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Detent's arguments, which the others ignore. Like them, it sends the whole history.
fn configure_detent(job: &Job, home: &Path) -> Vec<String> {
    let pages: String = job.pages.iter().map(|(key, text)| format!("{key} = {}\n", json!(text))).collect();
    let config = format!(
        "model = 'mock/{MODEL}'\nlimits.max_steps = {}\ncontext.strategy = 'off'\n\
         [providers.mock]\nkind = 'anthropic'\nbase_url = '{}'\napi_key_env = 'ANTHROPIC_API_KEY'\nstream = false\n\
         price = {{ input = 0.01, output = 0.01 }}\n\
         models.{MODEL} = {{ context_window = 100000000, max_output_tokens = {OUTPUT_LIMIT} }}\n\
         [tools.lookup.entries]\n{pages}",
        job.max_steps, job.url
    );
    fs::create_dir(home.join("data")).unwrap();
    fs::write(home.join("data/config.toml"), config).unwrap();
    let tasks: String = (0..job.conversations).map(|id| format!("{}\n", json!({"id": id, "task": TASK}))).collect();
    fs::write(home.join("tasks.jsonl"), tasks).unwrap();
    match job.conversations {
        1 => vec!["run".into(), TASK.into()],
        many => vec!["batch".into(), "../tasks.jsonl".into(), format!("-j{many}")],
    }
}

fn measure(command: &[String]) {
    let [stdout, stderr] = ["../stdout", "../stderr"].map(|path| File::create(path).unwrap());
    assert!(Command::new(&command[0]).args(&command[1..]).stdout(stdout).stderr(stderr).status().unwrap().success());
    // SAFETY: `rusage` is plain numbers, and the pointer is to a live value.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let millis = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    println!("{}", json!([millis(usage.ru_utime) + millis(usage.ru_stime), usage.ru_maxrss as f64 / 1024.0]));
}
