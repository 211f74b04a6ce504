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
    let start = Instant::now();
    let tools = build();
    println!("building every tool and its schema, the first time: {:?}", start.elapsed());

    plant(scene.root());
    let search = tools.iter().find(|tool| tool.spec().name == "search_files").unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for (pattern, matches) in [("rare_needle", 50), (r"(?i)\bRARE_\w+\(\d+\)", 50), ("absent", 0)] {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let start = Instant::now();
            let found = runtime.block_on(scene.call(&**search, json!({"pattern": pattern}))).unwrap().text;
            ours.push(start.elapsed());
            let start = Instant::now();
            let rg = Command::new("rg").args(["-n", "--hidden", pattern, "."]).current_dir(scene.root()).output();
            theirs.push(start.elapsed());
            let by_ripgrep = String::from_utf8(rg.expect("ripgrep is installed").stdout).unwrap();
            assert_eq!([found.matches(".rs:").count(), by_ripgrep.lines().count()], [matches; 2]);
        }
        let [ours, theirs] = [ours, theirs].map(median);
        println!("{pattern}: {ours:.0?} against ripgrep's {theirs:.0?}, ratio {:.2}", ours.div_duration_f64(theirs));
    }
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
