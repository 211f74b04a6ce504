//! `search_files` beside ripgrep on 50,000 files, and the cost of building the tools. It needs `rg` on the `PATH`.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use detent_ports::Host;
use detent_testkit::fakes::Scene;
use detent_tools::{calc, command, fetch, files, lookup, recall, shell};
use serde_json::json;

const FILES: usize = 50_000;
const ROUNDS: usize = 9;

fn main() {
    let scene = Scene::default();
    let host = Host { workspace: scene.root().into(), ..Host::default() };
    let build = || {
        let factories = [
            shell::factory,
            calc::factory,
            lookup::factory,
            files::factory,
            fetch::factory,
            command::factory,
            recall::factory,
        ];
        let tools: Vec<_> = factories.iter().flat_map(|factory| factory().build(json!({}), &host).unwrap()).collect();
        black_box(tools.iter().map(|tool| tool.spec()).collect::<Vec<_>>());
        tools
    };
    let mut rounds = Vec::new();
    let tools = timed(&mut rounds, build);
    println!("building every tool and its schema, the first time: {:?} of CPU time", rounds[0][1]);

    plant(scene.root());
    let search = tools.iter().find(|tool| tool.spec().name == "search_files").unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for (pattern, matches) in [("rare_needle", 50), (r"(?i)\bRARE_\w+\(\d+\)", 50), ("absent", 0)] {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let call = || runtime.block_on(scene.call(&**search, json!({"pattern": pattern})));
            let found = timed(&mut ours, call).unwrap().text;
            let mut rg = Command::new("rg");
            let rg =
                timed(&mut theirs, || rg.args(["-n", "--hidden", pattern, "."]).current_dir(scene.root()).output());
            let by_ripgrep = String::from_utf8(rg.expect("ripgrep is installed").stdout).unwrap();
            assert_eq!([found.matches(".rs:").count(), by_ripgrep.lines().count()], [matches; 2]);
        }
        for (index, clock) in ["wall", "CPU"].into_iter().enumerate() {
            let [ours, theirs] =
                [&ours, &theirs].map(|rounds| median(rounds.iter().map(|times| times[index]).collect()));
            let ratio = ours.div_duration_f64(theirs);
            println!("{pattern}, {clock} time: {ours:.1?} against ripgrep's {theirs:.1?}, ratio {ratio:.2}");
        }
    }
}

/// Notes the wall time and the CPU time of some work.
fn timed<T>(rounds: &mut Vec<[Duration; 2]>, work: impl FnOnce() -> T) -> T {
    let (wall, cpu) = (Instant::now(), cpu_time());
    let result = work();
    rounds.push([wall.elapsed(), cpu_time() - cpu]);
    result
}

/// What this process and its finished children have used.
fn cpu_time() -> Duration {
    let times = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(|whose| {
        // SAFETY: `rusage` is plain integers, and the call only writes to it.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
    });
    times.map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)).sum()
}

/// Files of about 3 KB, 50 to a folder, of which one in 1,000 matches.
fn plant(root: &Path) {
    fs::create_dir(root.join(".git")).unwrap();
    fs::write(root.join(".gitignore"), "target/\n*.log\n").unwrap();
    for number in 0..FILES {
        let folder = root.join(format!("crate{}/module{}", number / 1000, number / 50));
        fs::create_dir_all(&folder).unwrap();
        let mut text: String =
            (0..60).map(|line| format!("    let value_{line} = compute({number}, {line}) + offset;\n")).collect();
        if number % 1000 == 7 {
            text.push_str("rare_needle(42);\n");
        }
        fs::write(folder.join(format!("file{number}.rs")), text).unwrap();
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
