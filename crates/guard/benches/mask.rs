//! The cost of masking: with nothing to find, and how it grows with the text when there is much.

use std::hint::black_box;
use std::time::{Duration, Instant};

use detent_guard::Guard;
use detent_ports::{Host, Screen};

fn secret(number: u64) -> String {
    format!("sk-{:016x}", (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn best_time(guard: &Guard, text: &str, repeats: usize) -> Duration {
    let once = |_| {
        let start = Instant::now();
        (0..repeats).for_each(|_| drop(black_box(guard.mask(black_box(text)))));
        start.elapsed()
    };
    (0..9).map(once).min().unwrap()
}

fn main() {
    let clean = "test parser::reads_a_long_line ... ok (12 ms, as the task asks)\n".repeat(47_000);
    for count in [1, 10, 200] {
        let env = (0..count).map(|number| (format!("API_KEY_{number}"), secret(number))).collect();
        let host = Host { env, ..Host::default() };
        let start = Instant::now();
        let guard = Guard::new(&host, &[], Vec::new()).unwrap();
        black_box(guard.mask("the task"));
        let set_up = start.elapsed();
        // Both sides do the same amount of work, so that a busy machine slows them alike.
        let text_of = |matches| format!("{} ", secret(0)).repeat(matches);
        let [short, long] = [best_time(&guard, &text_of(10_000), 10) / 10, best_time(&guard, &text_of(100_000), 1)];
        println!(
            "{count} secrets: set-up {set_up:.0?}; 3 MB without one {:.0?}; ten times the matches take {:.1} times as long",
            best_time(&guard, &clean, 1),
            long.div_duration_f64(short),
        );
    }
}
