//! The examples of `detent-cli`: an agent in a program, and a team's own binary.

use detent_tests::Process;

use crate::support::*;

#[track_caller]
fn example(world: &World, name: &str, arguments: &[&str]) -> Outcome {
    let tests = std::env::current_exe().unwrap();
    let path = tests.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(path.is_file(), "the example `{name}` is not built; `cargo xtask test` builds it");
    Process::spawn(world.program(path).args(arguments)).wait()
}

/// The one run that the `detent` command lists.
#[track_caller]
fn listed(world: &World) -> Value {
    let [run] = serde_json::from_value(world.json("runs").json()).unwrap();
    run
}

fn order(tool: &str, number: usize) -> Cue {
    Cue::call(tool, json!({"number": number}))
}

#[test]
fn a_programs_run_gets_no_shell_or_files_and_is_in_the_journal() {
    let world = World::default();
    world.gateway.script([order("order_status", 1042), Cue::say("It has shipped.")]);
    example(&world, "agent", &[]).exits(0).prints("answered: It has shipped.");
    assert_eq!(world.gateway.last_request().tools(), ["recall", "order_status"]);
    assert_eq!(world.results(), ["Order 1042 shipped on Monday."]);
    let run = listed(&world);
    assert_eq!((&run["status"], &run["steps"]), (&json!("answered"), &json!(2)));
    assert_reports_the_bill(&run, &world);
}

#[test]
fn a_programs_run_keeps_to_its_budget() {
    let world = World::default();
    world.gateway.respond(|request| order("order_status", request.replies()).greedy());
    example(&world, "agent", &[]).prints("stopped");
    assert_eq!(listed(&world)["reason"], "max_cost");
    let billed = world.gateway.billed().0;
    assert!((400_000..=500_000).contains(&billed), "{billed} micro-dollars of $0.50");
}

#[test]
fn a_rust_tool_that_is_not_read_only_parks_until_the_program_approves() {
    let world = World::default();
    world.gateway.script([order("refund", 1042), done()]);
    example(&world, "approval", &[]).prints("parked");
    let run = listed(&world);
    assert_eq!(run["reason"], "approval");
    world.detent(&format!("approve {}", run["run"].as_str().unwrap())).is_refused().says("no such tool");
    assert_eq!(world.gateway.requests().len(), 1);
    example(&world, "approval", &[run["run"].as_str().unwrap()]).prints("Approved:").prints("answered");
    assert_eq!(world.results(), ["Order 1042 is refunded."]);
}

#[test]
fn an_own_binary_adds_a_tool_with_settings_to_the_built_in_ones() {
    let mut world = World::default();
    let config = world.write("team.toml", "[tools.on_call]\nrota = ['Ada', 'Grace']\n");
    let run = ["run", TASK, "--output", "json", "--config", config.to_str().unwrap()];
    world.gateway.script([Cue::call("on_call", json!({"day": 1})), Cue::shell("echo from the sandbox"), done()]);
    let result = example(&world, "own_binary", &run).answered();
    assert_eq!(world.results()[0], "Grace");
    assert_holds(&world.results()[1], &["from the sandbox"]);
    assert_eq!(listed(&world)["run"], result["run"]);

    world.set("tools.on_call.rotas", json!(["Ada"]));
    example(&world, "own_binary", &run).is_refused().says("rotas");
}

#[test]
fn an_own_binary_keeps_to_its_budget() {
    let world = World::default();
    world.gateway.respond(|request| Cue::call("on_call", json!({"day": request.replies()})).greedy());
    example(&world, "own_binary", &["run", TASK, "--output", "json", "--max-cost", "0.2"]).ends("max_cost");
    assert!((100_000..=200_000).contains(&world.gateway.billed().0));
}
