//! A step that changes one file of 50,000, beside `git status` on the same tree; and a command in each tier, beside
//! a plain spawn.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use detent_ports::{Host, Workspace};
use detent_sandbox::{Ceiling, Ports, Scope, Settings};
use detent_testkit::fakes::OpenScreen;
use detent_testkit::suites::exec::shell;

const FOLDERS: usize = 2_500;
const FILES_PER_FOLDER: usize = 20;
const ROUNDS: u32 = 15;
const COMMANDS: usize = 50;

#[derive(Clone, Copy)]
struct Cost {
    wall: Duration,
    cpu: Duration,
}

impl Cost {
    fn of(work: impl FnOnce()) -> Self {
        let (began, cpu_before) = (Instant::now(), cpu_time());
        work();
        Self { wall: began.elapsed(), cpu: cpu_time() - cpu_before }
    }

    fn median(costs: &[Self]) -> Self {
        let middle = |part: fn(&Self) -> Duration| {
            let mut times: Vec<Duration> = costs.iter().map(part).collect();
            times.sort();
            times[times.len() / 2]
        };
        Self { wall: middle(|cost| cost.wall), cpu: middle(|cost| cost.cpu) }
    }

    fn print(self, name: &str, base: Self) {
        let (wall, cpu) = (self.wall.div_duration_f64(base.wall), self.cpu.div_duration_f64(base.cpu));
        println!("{name:<40} wall {:>8.1?} ({wall:.2}x)   CPU {:>8.1?} ({cpu:.2}x)", self.wall, self.cpu);
    }
}

/// Of this process and of the children that it has waited for.
fn cpu_time() -> Duration {
    let used = |who| {
        // SAFETY: `rusage` is plain integers, and outlives the call.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &raw mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime].map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
    };
    [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(used).sum()
}

fn open(scratch: &Path, workspace: &Path, run: &str, tier: Ceiling) -> Ports {
    let env = ["HOME", "TMPDIR"].map(|name| (name.to_owned(), scratch.display().to_string())).into();
    let host = Host { env, data: scratch.join("data"), workspace: workspace.into(), ..Host::default() };
    let scope = Scope { host: host.into(), run: run.into(), private: Vec::new(), screen: Arc::new(OpenScreen) };
    detent_sandbox::open(&Settings { tier, ..Settings::default() }, scope).unwrap()
}

fn spawn(folder: &Path, argv: &[&str]) {
    let mut command = std::process::Command::new(argv[0]);
    command.args(&argv[1..]).current_dir(folder).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
    assert!(command.stderr(Stdio::inherit()).output().unwrap().status.success());
}

fn large_tree(scratch: &Path, runtime: &tokio::runtime::Runtime) {
    let tree = scratch.join("tree");
    for number in 0..FOLDERS {
        let folder = tree.join(format!("part{}/module{number}", number % 50));
        fs::create_dir_all(&folder).unwrap();
        for file in 0..FILES_PER_FOLDER {
            fs::write(folder.join(format!("file{file}.rs")), format!("// {number} {file}\n").repeat(100)).unwrap();
        }
    }
    fs::write(tree.join(".gitignore"), "target/\n*.log\n").unwrap();
    let commit =
        "git init -q && git add . && git -c user.name=n -c user.email=n@example.com -c gc.auto=0 commit -qm all";
    spawn(&tree, &["sh", "-c", commit]);

    let step = |files: &dyn Workspace, number: u32| {
        Cost::of(|| {
            runtime.block_on(files.before_change(number)).unwrap();
            files.write("part7/module7/file7.rs".as_ref(), format!("// {number}\n").as_bytes()).unwrap();
            runtime.block_on(files.after_change(number)).unwrap();
        })
    };
    let (_, files) = open(scratch, &tree, "first", Ceiling::Full);
    let first = step(&*files, 1);
    let round = |number| (Cost::of(|| spawn(&tree, &["git", "status", "--short"])), step(&*files, number));
    let (statuses, steps): (Vec<Cost>, Vec<Cost>) = (2..2 + ROUNDS).map(round).unzip();
    let next_run = step(&*open(scratch, &tree, "second", Ceiling::Full).1, 1);

    let status = Cost::median(&statuses);
    status.print(&format!("git status, {} files", FOLDERS * FILES_PER_FOLDER), status);
    Cost::median(&steps).print("a step that changes one file", status);
    first.print("the first step of the first run", status);
    next_run.print("the first step of a later run", status);
}

fn commands(scratch: &Path, runtime: &tokio::runtime::Runtime) {
    let empty = scratch.join("empty");
    fs::create_dir(&empty).unwrap();
    let plain = || Cost::of(|| (0..COMMANDS).for_each(|_| spawn(&empty, &["sh", "-c", "echo hello"])));
    let run_on = |tier| {
        Cost::of(|| {
            let (exec, files) = open(scratch, &empty, &format!("{:x}", fastrand::u64(..)), tier);
            runtime.block_on(async {
                for step in 1..=COMMANDS as u32 {
                    files.before_change(step).await.unwrap();
                    assert_eq!(exec.run(shell("echo hello")).await.unwrap().stdout.head, b"hello\n");
                    files.after_change(step).await.unwrap();
                }
            });
        })
    };
    let tiers = [Ceiling::Full, Ceiling::Basic, Ceiling::None];
    let (plains, runs): (Vec<Cost>, Vec<[Cost; 3]>) = (0..ROUNDS).map(|_| (plain(), tiers.map(run_on))).unzip();
    let base = Cost::median(&plains);
    base.print(&format!("{COMMANDS} plain spawns of `sh -c echo`"), base);
    for (index, tier) in tiers.into_iter().enumerate() {
        let attained = detent_sandbox::probe(&Settings { tier, ..Settings::default() }).tier;
        let costs: Vec<Cost> = runs.iter().map(|round| round[index]).collect();
        Cost::median(&costs).print(&format!("with set-up and checkpoints, tier {attained}"), base);
    }
}

fn main() {
    detent_sandbox::enter();
    let scratch = tempfile::TempDir::new().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    commands(scratch.path(), &runtime);
    large_tree(scratch.path(), &runtime);
}
