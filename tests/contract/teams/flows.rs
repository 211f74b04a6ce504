//! `--flow` and `detent flow`.

use super::tasks;
use crate::support::*;

const REVIEW: &str = r#"
start = "write"
[nodes.write]
task = "{{ task }} {% if review %}Fix: {{ review.output.problem }}{% endif %}"
next = "review"
[nodes.review]
agent = "reviewer"
task = "Review: {{ write.answer }}"
output_schema = "verdict.json"
next = [{ when = "not review.output.ok", to = "write" }]
"#;

const FAN_OUT: &str = r#"
start = "plan"
[nodes.plan]
task = "{{ task }}"
output_schema = "list.json"
next = "work"
[nodes.work]
each = "plan.output"
task = "item {{ item }}"
next = "join"
[nodes.join]
task = "joined [{{ work | map(attribute='answer') | join(',') }}]"
"#;

const FLOW: &str = "--flow flows/f.toml --id r";

fn with_flow(mut world: World, flow: &str) -> World {
    world.set("agents.reviewer", json!({"system": "Be strict.", "tools": ["read_file"], "model": "gw/second"}));
    world.write("flows/f.toml", flow);
    world.write("flows/verdict.json", "\u{feff}{\"type\": \"object\", \"required\": [\"ok\"]}\r\n");
    world.write("flows/list.json", r#"{"type": "array"}"#);
    world
}

fn two_rounds() -> [Cue; 4] {
    ["{{ one }}", r#"{"ok": false, "problem": "<short>"}"#, "two", r#"{"ok": true}"#].map(Cue::say)
}

/// Plans so many items, and repeats every other task.
fn fanning_out(items: usize) -> impl Fn(&Request) -> Cue {
    move |request| match request.task() {
        TASK => Cue::say(json!(Vec::from_iter(0..items)).to_string()),
        task => Cue::say(task.trim_start_matches("item ")),
    }
}

#[test]
fn each_node_has_its_own_agent_and_a_fresh_history() {
    let world = with_flow(World::default(), &format!("\u{feff}{}", REVIEW.replace('\n', "\r\n")));
    assert_eq!(world.run(FLOW, two_rounds()).answered()["output"], json!({"ok": true}));
    assert_eq!(tasks(&world), [TASK, "Review: {{ one }}", &format!("{TASK} Fix: <short>"), "Review: two"]);
    assert_eq!(world.models_asked(), ["first", "second", "first", "second"]);
    let last = world.gateway.last_request();
    assert_eq!((last.replies(), last.tools()), (0, vec!["read_file", "recall"]));
    assert_holds(&last.system(), &["Be strict.", r#""required":["ok"]"#]);
}

#[test]
fn a_kill_at_any_node_resumes_there_without_the_files() {
    for node in 0..4 {
        let (world, gate) = (with_flow(World::chunked(), REVIEW), Gate::default());
        let mut cues = two_rounds();
        cues[node] = cues[node].clone().held(&gate);
        world.gateway.script(cues);
        let run = world.start(FLOW);
        world.gateway.wait_for_requests(node + 1);
        run.kill();
        gate.open();
        std::fs::remove_dir_all(world.workspace.join("flows")).unwrap();
        assert_reports_the_bill(&world.json("resume r").answered(), &world);
        assert_eq!((world.gateway.charges().len(), world.gateway.last_request().task()), (4, "Review: two"));
    }
}

#[test]
fn each_gives_its_results_in_the_order_of_the_items() {
    for items in [0, 1, 100] {
        let world = with_flow(World::default(), FAN_OUT);
        world.gateway.respond(fanning_out(items));
        let result = world.start(&format!("{FLOW} --max-steps 102")).wait().answered();
        let numbers: Vec<String> = (0..items).map(|number| number.to_string()).collect();
        assert_eq!(result["answer"], format!("joined [{}]", numbers.join(",")));
        assert_eq!(result["steps"], items + 2);
        assert_reports_the_bill(&result, &world);
    }
}

#[test]
fn parallel_items_share_the_step_limit_and_go_on_when_it_is_raised() {
    let world = with_flow(World::default(), FAN_OUT);
    world.gateway.respond(fanning_out(40));
    world.start(&format!("{FLOW} --max-steps 7")).wait().ends("max_steps");
    assert_eq!(world.gateway.requests().len(), 7);
    assert_holds(world.json("resume r --max-steps 42").answered()["answer"].as_str().unwrap(), &["[0,1,2,", ",39]"]);
    assert_eq!(world.gateway.requests().len(), 42);
}

#[test]
fn a_follow_up_takes_the_flow_from_its_start_and_a_fork_from_its_step() {
    let world = with_flow(World::default(), &REVIEW.replace("if review", "if review and not review.output.ok"));
    world.run(FLOW, two_rounds()).answered();
    world.gateway.script(["three", r#"{"ok": true}"#, r#"{"ok": true, "forked": 1}"#].map(Cue::say));
    world.json("resume r Again.").answered();
    assert_eq!(world.json("fork r --at 1").answered()["output"]["forked"], 1);
    assert_eq!(tasks(&world)[4..], ["Again.", "Review: three", "Review: {{ one }}"]);
}

#[test]
fn what_the_nodes_changed_can_be_undone() {
    let world = with_flow(World::default(), FAN_OUT);
    world.gateway.respond(|request| match (request.task().strip_prefix("item "), request.replies()) {
        (Some(item), 0) => Cue::shell(&format!("touch made{item}")),
        _ => Cue::say("[1, 2, 3]"),
    });
    world.start(FLOW).wait().answered();
    let made = || (1..=3).filter_map(|item| world.read(format!("made{item}"))).count();
    assert_eq!(made(), 3);
    world.detent("undo r").exits(0);
    assert_eq!(made(), 0);
}

#[test]
fn a_template_that_fails_names_its_node_and_can_be_mended_without_paying_again() {
    let world = with_flow(World::default(), REVIEW);
    let failed = world.run(FLOW, ["one", r#"{"ok": false}"#].map(Cue::say));
    failed.says("node `write`").ends("flow");
    world.write("flows/f.toml", REVIEW.replace("problem", "problem | default('all')"));
    world.json("resume r").ends("flow");
    world.gateway.script(["two", r#"{"ok": true}"#].map(Cue::say));
    assert_eq!(world.json("resume r --flow flows/f.toml").answered()["steps"], 4);
    assert_eq!(tasks(&world)[2], format!("{TASK} Fix: all"));
}

#[test]
fn the_run_s_checks_apply_where_the_flow_can_end() {
    let flow =
        "start = 'a'\n[nodes.a]\ntask = 'A'\nnext = 'b'\n[nodes.b]\ntask = 'B'\nverify = 'echo own >> checks # note'";
    let world = with_flow(World::default(), flow);
    let flags = format!("{FLOW} --output-schema flows/list.json --verify 'echo run >> checks'");
    assert_eq!(world.run(&flags, ["words", "words", "[1]"].map(Cue::say)).answered()["output"], json!([1]));
    assert_eq!(tasks(&world), ["A", "B", "B"]);
    assert_eq!(world.lines("checks"), ["own", "run"]);

    let world = with_flow(World::default(), REVIEW);
    world.run(&format!("{FLOW} --output-schema flows/list.json"), []).is_refused().says("node `review`");
}

#[test]
fn a_flow_is_drawn_or_refused_with_no_spend() {
    let mut world = with_flow(World::default(), REVIEW);
    world.run("--id plain", [done()]).answered();
    world.json("resume plain More. --flow flows/f.toml").is_refused().says("started without a flow");
    world.write("flows/secret.toml", REVIEW.replace("Review:", KEY));
    world.run("--flow flows/secret.toml", []).is_refused().says("holds a secret");

    world.env.remove(KEY_VARIABLE);
    world.detent("flow flows/f.toml").exits(0).prints("flowchart TD").prints("not review.output.ok");
    world.write("flows/f.toml", REVIEW.replace("write.answer", "wirte.answer"));
    for command in ["flow flows/f.toml", "run Go --flow flows/f.toml"] {
        world.detent(command).is_refused().says("flows/f.toml: node `review`").says("did you mean `write`");
    }
}
