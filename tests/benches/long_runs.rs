//! How the real binary's cost grows with the length of a run: `cargo xtask bench`.

use std::process::Stdio;

use detent_tests::World;

const ROUNDS: usize = 7;
const RESULT_BYTES: usize = 8000;

#[derive(Clone, Copy)]
struct Cost {
    cpu_ms: f64,
    peak_mib: f64,
}

/// A scripted model that looks the same page up until it is stopped, under the default context strategy.
fn world() -> World {
    let mut world = World::default();
    world.write("script.toml", "[[reply]]\ncalls = [{ tool = 'lookup', arguments = { key = 'page' } }]");
    let provider =
        serde_json::json!({"kind": "scripted", "script": "script.toml", "price": {"input": 3, "output": 15}});
    world.set("providers.fake", provider).set("model", "fake/any").set("limits.max_repeats", 1_000_000);
    world.set("limits.max_cost", 100_000).set("tools.lookup.entries.page", "word ".repeat(RESULT_BYTES / 5));
    world
}

#[expect(clippy::zombie_processes, reason = "`wait4` reaps it, and says what it used")]
fn measure(world: &World, arguments: &str) -> Cost {
    let child = world.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are to live values.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) > 0);
        usage
    };
    assert_eq!(libc::WEXITSTATUS(status), 3, "`{arguments}` did not stop at its step limit");
    let millis = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    Cost { cpu_ms: millis(usage.ru_utime) + millis(usage.ru_stime), peak_mib: usage.ru_maxrss as f64 / 1024.0 }
}

fn median(mut measure: impl FnMut() -> Cost) -> Cost {
    let mut costs: Vec<Cost> = (0..ROUNDS).map(|_| measure()).collect();
    costs.sort_by(|one, other| one.cpu_ms.total_cmp(&other.cpu_ms));
    costs[ROUNDS / 2]
}

fn compare(what: &str, steps: usize, cost: impl Fn(usize) -> Cost) {
    let (short, long) = (cost(steps), cost(steps * 10));
    println!(
        "{what} {steps} and {} steps: CPU {:.1} and {:.1} ms ({:.1}x), peak memory {:.1} and {:.1} MiB ({:.2}x)",
        steps * 10,
        short.cpu_ms,
        long.cpu_ms,
        long.cpu_ms / short.cpu_ms,
        short.peak_mib,
        long.peak_mib,
        long.peak_mib / short.peak_mib,
    );
}

fn main() {
    let run = |world: &World, steps| measure(world, &format!("run Read. --id long --max-steps {steps}"));
    compare("running", 200, |steps| median(|| run(&world(), steps)));
    compare("resuming", 100, |steps| {
        let (world, mut limit) = (world(), steps);
        run(&world, steps);
        median(|| {
            limit += 1;
            measure(&world, &format!("resume long --max-steps {limit}"))
        })
    });
}
