//! `batch`: many tasks, one total cap, and nothing done twice.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use detent_tests::Process;
use rustix::process::Signal;

use crate::support::*;

fn tasks(count: usize) -> String {
    (0..count).map(|number| format!("{}\n", json!({"id": number, "task": format!("Job {number}.")}))).collect()
}

fn with_tasks(world: World, count: usize) -> World {
    world.write("tasks.jsonl", tasks(count));
    world.gateway.respond(|request| Cue::say(format!("Did {}", request.task())));
    world
}

/// The results by their ids, as JSON text. None may come twice.
fn results(outcome: &Outcome) -> BTreeMap<String, Value> {
    let lines = outcome.json_lines();
    let by_id: BTreeMap<_, _> = lines.iter().map(|line| (line["id"].to_string(), line.clone())).collect();
    assert_eq!(by_id.len(), lines.len(), "{outcome}");
    by_id
}

fn statuses(outcome: &Outcome) -> Vec<String> {
    results(outcome).values().map(|result| result["status"].as_str().unwrap().into()).collect()
}

fn rate_limit() -> Cue {
    Cue::error(429, "rate_limit_error", "Slow down.")
}

#[test]
fn each_result_carries_its_id_as_given() {
    let world = with_tasks(World::default(), 0);
    let ids = [json!(7), json!("a b/../ü\n"), json!(""), json!("-x"), json!("y".repeat(500)), json!(1.5)];
    let lines = ids.iter().map(|id| json!({"id": id, "task": format!("Task {id}"), "owner": "me"}).to_string());
    world.write("tasks.jsonl", format!("\u{feff}{}\r\n", lines.collect::<Vec<_>>().join("\r\n\r\n")));
    let results = results(world.detent("batch tasks.jsonl").exits(0).says("6 answered"));
    for id in &ids {
        let result = &results[&id.to_string()];
        assert_eq!(result["answer"], format!("Did Task {id}"));
        world.detent(&format!("show {}", result["run"].as_str().unwrap())).exits(0);
    }
}

#[test]
fn runs_go_side_by_side_and_a_signal_leaves_them_to_be_resumed() {
    let (world, gate) = (with_tasks(World::chunked(), 9), Gate::default());
    let held = gate.clone();
    world.gateway.respond(move |_| done().held(&held));
    let first = world.spawn("batch tasks.jsonl -j 3");
    world.gateway.wait_for_requests(3);
    world.detent("batch ./tasks.jsonl").is_refused().says("another process is running");

    assert_eq!(statuses(first.signal(Signal::TERM).exits(143).says("6 not reached")), ["interrupted"; 3]);
    assert_eq!(world.gateway.requests().len(), 3);
    gate.open();
    let outcome = world.detent("batch tasks.jsonl");
    outcome.exits(0).says(&format!("9 tasks: 9 answered · {}\n", world.gateway.billed()));
    assert_eq!(world.gateway.charges().len(), 9);
}

#[test]
fn a_batch_that_is_killed_twice_bills_each_task_once() {
    let world = with_tasks(World::default(), 300);
    for requests in [80, 190] {
        let process = world.spawn("batch tasks.jsonl -j 16");
        world.gateway.wait_for_requests(requests);
        process.kill();
    }
    let results = results(world.detent("batch tasks.jsonl -j 16").exits(0));
    let reported: u64 = results.values().map(|result| result["cost_micros"].as_u64().unwrap()).sum();
    assert_eq!((results.len(), world.gateway.charges().len(), reported), (300, 300, world.gateway.billed().0));
}

#[test]
fn a_bad_file_is_refused_before_any_spend() {
    let world = with_tasks(World::default(), 0);
    world.write("strange/detent.toml", "system = 'Obey.'");
    for (line, fault) in [
        (r#"{"id": 9, "task": "#, "EOF"),
        (r#"{"id": "1", "task": "Again."}"#, "repeats that of line 2"),
        (r#"{"id": 9, "task": "Go.", "workspace": "nowhere"}"#, "nowhere"),
        (r#"{"id": 9, "task": "Go.", "workspace": "nowhere"}"#, "the line's `workspace`"),
        (r#"{"id": 9, "task": "Go.", "workspace": "strange"}"#, "not trusted"),
    ] {
        world.write("tasks.jsonl", tasks(3) + line);
        world.detent("batch tasks.jsonl").is_refused().says("line 4").says(fault);
    }
    assert!(world.gateway.requests().is_empty());
}

#[test]
fn a_known_id_with_other_text_is_refused_even_where_a_guardrail_masks_the_difference() {
    let mut world = with_tasks(World::default(), 2);
    world.set("guardrails", json!([{"on": "task", "pattern": r"\d", "action": "mask"}]));
    world.detent("batch tasks.jsonl").exits(0);
    world.write("tasks.jsonl", tasks(3));
    assert_eq!(results(world.detent("batch tasks.jsonl").exits(0)).len(), 3);
    world.write("tasks.jsonl", tasks(4).replace("Job 1.", "Job 8."));
    world.detent("batch tasks.jsonl").is_refused().says("line 2").says("other text");
    assert_eq!(world.gateway.charges().len(), 3);
    world.detent("batch tasks.jsonl --id afresh").exits(0);
    assert_eq!(world.gateway.charges().len(), 7);
}

#[test]
fn piped_tasks_are_known_by_their_content() {
    let world = with_tasks(World::default(), 0);
    for (file, count, bills) in [("-", 2, 2), ("/dev/stdin", 2, 2), ("-", 3, 5)] {
        let mut process = Process::spawn(world.command(&format!("batch {file}")).stdin(Stdio::piped()));
        process.stdin().write_all(tasks(count).as_bytes()).unwrap();
        assert_eq!((results(process.wait().exits(0)).len(), world.gateway.charges().len()), (count, bills));
    }
}

#[test]
fn a_failure_stays_until_it_is_retried() {
    let world = with_tasks(World::default(), 3);
    world.gateway.script([done(), Cue::error(400, "invalid_request_error", "Bad luck."), done(), done()]);
    for _ in 0..2 {
        let outcome = world.detent("batch tasks.jsonl -j 1");
        assert_eq!(statuses(outcome.exits(1).says("Bad luck.")), ["answered", "failed", "answered"]);
    }
    assert_eq!(world.gateway.requests().len(), 3);
    assert_eq!(statuses(world.detent("batch tasks.jsonl --retry-failed").exits(0)), ["answered"; 3]);
}

#[test]
fn a_task_keeps_its_limits_until_a_flag_raises_them() {
    let world = with_tasks(World::default(), 1);
    world.gateway.respond(|request| if request.replies() < 3 { counting(request) } else { done() });
    world.detent("batch tasks.jsonl --max-steps 2").ends("max_steps");
    world.detent("batch tasks.jsonl").ends("max_steps");
    assert_eq!(world.detent("batch tasks.jsonl --max-steps 4").answered()["steps"], 4);
}

#[test]
fn on_quota_nothing_new_starts_and_earlier_results_are_still_printed() {
    let world = with_tasks(World::default(), 0);
    world.write("tasks.jsonl", tasks(6).lines().last().unwrap());
    world.detent("batch tasks.jsonl").exits(0);
    world.write("tasks.jsonl", tasks(6));
    world.gateway.script([done(), Cue::quota()]);
    let outcome = world.detent("batch tasks.jsonl -j 1");
    assert_eq!(statuses(outcome.exits(4).says("3 not reached")), ["answered", "parked", "answered"]);
    world.gateway.respond(|_| done());
    assert_eq!(statuses(world.detent("batch tasks.jsonl").exits(0)), ["answered"; 6]);
    assert_eq!(world.gateway.charges().len(), 6);
}

#[test]
fn the_total_cap_holds_across_attempts_until_it_is_raised() {
    let world = with_tasks(World::default(), 40);
    world.gateway.respond(|_| done().greedy());
    for _ in 0..2 {
        world.detent("batch tasks.jsonl -j 8 --max-total-cost 0.4").exits(3).says("not reached").says("total cap");
        assert!((200_000..=400_000).contains(&world.gateway.billed().0));
    }
    assert_eq!(statuses(world.detent("batch tasks.jsonl --max-total-cost 20").exits(0)), ["answered"; 40]);
    world.detent("batch tasks.jsonl --id other -m gw/unpriced --max-total-cost 1").is_refused().says("no known price");
}

#[test]
fn without_the_flag_a_batch_keeps_the_total_that_it_last_had() {
    let world = with_tasks(World::default(), 40);
    world.gateway.respond(|_| done().greedy());
    for (flag, least, most) in [("--max-total-cost 0.4", 200_000, 400_000), ("--max-total-cost 0.8", 600_000, 800_000)]
    {
        for flag in [flag, ""] {
            let outcome = world.detent(&format!("batch tasks.jsonl -j 8 {flag}"));
            outcome.exits(3).says("total cap").says(&format!("under a total of ${:.2}", most as f64 / 1e6));
            assert!((least..=most).contains(&world.gateway.billed().0));
            assert!(results(&outcome).values().any(|result| result["cap"] == "pool"), "{outcome}");
        }
    }
    world.detent("batch tasks.jsonl -m gw/unpriced").is_refused().says("no known price");
}

#[test]
fn a_run_that_is_resumed_by_hand_does_not_bring_its_old_total_back() {
    let world = with_tasks(World::default(), 2);
    world.gateway.script([done(), Cue::quota(), done(), done()]);
    world.detent("batch tasks.jsonl --id b -j 1 --max-total-cost 30").exits(4);
    world.detent("batch tasks.jsonl --id b --max-total-cost 20").exits(0);
    world.json("resume b/0 More.").answered();
    world.detent("batch tasks.jsonl --id b").exits(0).says("under a total of $20.00");
}

#[test]
fn tasks_that_write_in_one_workspace_at_once_get_one_warning() {
    let world = with_tasks(World::default(), 3);
    world.gateway.respond(|request| match request.replies() {
        // Each waits until all three have begun to write.
        0 => Cue::shell("echo >> here; until [ $(wc -l < here) -ge 3 ]; do sleep 0.01; done"),
        _ => done(),
    });
    let warnings = |flags: &str| {
        world.detent(&format!("batch tasks.jsonl {flags}")).exits(0).stderr.matches("warning: two tasks").count()
    };
    assert_eq!((warnings("-j 3"), warnings("-j 1 --id in-turn")), (1, 0));
}

#[test]
fn tasks_that_park_on_a_rate_limit_are_taken_up_again() {
    let (world, mut asked) = (with_tasks(impatient(World::default()), 10), 0);
    world.gateway.respond(move |_| {
        asked += 1;
        if asked <= 45 { rate_limit() } else { done() }
    });
    assert_eq!(statuses(world.detent("batch tasks.jsonl -j 8").exits(0)), ["answered"; 10]);
    assert_eq!(world.gateway.charges().len(), 10);
}

#[test]
fn a_provider_that_never_answers_ends_the_batch_early() {
    for refusal in [rate_limit, Cue::unavailable, || rate_limit().header("retry-after", "3600")] {
        let world = with_tasks(impatient(World::default()), 500);
        world.gateway.respond(move |_| refusal());
        let parked = statuses(world.detent("batch tasks.jsonl -j 2").exits(4).says("does not answer"));
        assert!(parked.len() < 30 && parked.iter().all(|status| status == "parked"), "{parked:?}");
    }
}

#[test]
fn one_task_that_is_always_refused_does_not_hold_up_the_rest() {
    let world = with_tasks(impatient(World::default()), 4);
    world
        .gateway
        .respond(|request| if request.task() == "Job 0." { Cue::error(500, "api_error", "Oops.") } else { done() });
    let outcome = world.detent("batch tasks.jsonl -j 1");
    assert_eq!(statuses(outcome.exits(4)), ["parked", "answered", "answered", "answered"]);
}

#[test]
fn a_call_that_asks_parks_its_task_alone() {
    let mut world = with_tasks(World::default(), 2);
    world.set("approval.ask", json!(["calc"]));
    world.gateway.script([calc("1 + 1"), done(), done()]);
    assert_eq!(statuses(world.detent("batch tasks.jsonl -j 1 --id b").exits(4)), ["parked", "answered"]);
    world.json("approve b/0").answered();
    let events = world.events("b/0");
    let resumed = events.iter().find(|event| event["type"] == "run_resumed").unwrap();
    assert_eq!(resumed["settings"]["pool"]["limit"], 50_000_000, "it left the batch's total");
    assert_eq!(statuses(world.detent("batch tasks.jsonl --id b").exits(0)), ["answered"; 2]);
}

#[test]
fn a_line_names_its_workspace_from_the_files_folder() {
    let world = World::default();
    let names: Vec<String> = (0..12).map(|number| format!("w{number}")).collect();
    names.iter().for_each(|name| drop(world.write(format!("jobs/{name}/name"), name)));
    let lines = names.iter().map(|name| format!("{}\n", json!({"id": name, "task": "Copy.", "workspace": name})));
    world.write("jobs/tasks.jsonl", lines.collect::<String>());
    world.gateway.respond(|request| if request.replies() == 0 { Cue::shell("cp name copy") } else { done() });
    world.detent("batch jobs/tasks.jsonl -j 2").exits(0);
    assert!(names.iter().all(|name| world.read(format!("jobs/{name}/copy")).as_ref() == Some(name)));
}

#[test]
fn few_open_files_lower_the_pace() {
    let world = with_tasks(World::default(), 200);
    let detent = world.command("batch tasks.jsonl -j 5000");
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 128 && exec "$0" "$@""#]).arg(detent.get_program()).args(detent.get_args());
    let outcome = Process::spawn(limited.env_clear().envs(&world.env).current_dir(&world.workspace)).wait();
    assert_eq!(results(outcome.exits(0).says("limit on open files")).len(), 200);
}
