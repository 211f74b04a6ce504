//! Named agents and sub-agents. Flows, checked answers and instructions are in the modules below.

mod answers;
mod flows;
mod instructions;

use crate::support::*;

fn with_worker(mut world: World) -> World {
    world.set("agents.worker", json!({"description": "Does the work."}));
    world
}

fn order(task: &str) -> Value {
    json!({"agent": "worker", "task": task})
}

fn delegate(task: &str) -> Cue {
    Cue::call("delegate", order(task))
}

/// The first words of each request's conversation.
fn tasks(world: &World) -> Vec<String> {
    world.gateway.requests().iter().map(|request| request.task().into()).collect()
}

#[test]
fn delegate_is_offered_only_with_agents_and_names_what_is_wrong_with_a_call() {
    let world = World::default();
    world.run("", [done()]).answered();
    assert!(!world.gateway.last_request().tools().contains(&"delegate"));

    let world = with_worker(world);
    world.run("", [Cue::call("delegate", json!({"agent": "wroker", "task": " "})), done()]).answered();
    assert!(world.gateway.last_request().mentions("worker: Does the work."));
    assert_holds(&world.results()[0], &["`task` is blank", "did you mean `worker`"]);
}

#[test]
fn a_faulty_agent_is_refused_before_any_spend() {
    let faults = [
        ("agents.worker.tols", json!([]), "", "did you mean `tools`"),
        ("agents.worker.tools", json!(["read_fiel"]), "", "`agents.worker.tools`: unknown tool `read_fiel`"),
        ("agents.worker.model", json!("nowhere/large"), "", "`agents.worker.model`: unknown provider"),
        ("agents.worker.model", json!("gw/unlisted"), "--max-cost 1", "`gw/unlisted` has no known price"),
        ("agents.worker.max_steps", json!(0), "", "agents.worker.max_steps"),
        ("agents.two words", json!({"system": "Hello."}), "", "cannot have this name"),
        ("agents.worker.system", json!("Hello."), "--agent wroker", "did you mean `worker`"),
    ];
    for (key, value, flags, message) in faults {
        with_worker(World::default()).set(key, value).run(flags, []).is_refused().says(message);
    }
}

#[test]
fn a_run_takes_its_agent_s_role_and_keeps_it() {
    let mut world = with_worker(World::default());
    world.set("agents.adder", json!({"system": "Only add.", "tools": ["calc"], "model": "gw/second", "max_steps": 2}));
    world.gateway.respond(counting);
    assert_eq!(world.start("--agent adder --id r").wait().ends("max_steps")["steps"], 2);
    world.json("resume r --agent worker").is_refused().says("keeps the agent");
    world.json("resume r --max-steps 3").ends("max_steps");
    world.json("resume r --max-steps 4 -m gw/first").ends("max_steps");
    assert_eq!(world.models_asked(), ["second", "second", "second", "first"]);
    let request = world.gateway.last_request();
    assert_eq!((request.system().as_str(), request.tools()), ("Only add.", vec!["calc"]));
}

#[test]
fn a_sub_agent_has_its_own_model_and_steps_and_its_stop_is_a_result() {
    let mut world = World::default();
    world.set("agents.worker", json!({"model": "gw/second", "max_steps": 3, "system": format!("The key is {KEY}.")}));
    let cues = [delegate("Count."), calc("1"), calc("2"), calc("3"), done()];
    assert_reports_the_bill(&world.run("--max-steps 2 --id r", cues).answered(), &world);
    assert_eq!(world.models_asked(), ["first", "second", "second", "second", "first"]);
    assert_holds(&world.results()[0], &["stopped (max_steps)"]);
    assert_holds(&world.gateway.requests()[1].system(), &["works unattended", "The key is"]);
    assert_lacks(&json!(world.events("r")).to_string(), &[KEY]);
}

#[test]
fn a_sub_agent_has_no_tool_that_its_parent_lacks() {
    let mut world = with_worker(World::default());
    world.set("agents.lead.tools", json!(["delegate", "read_*"]));
    world.run("--agent lead", [delegate("Write."), Cue::shell("touch made"), done(), done()]).answered();
    let requests = world.gateway.requests();
    assert_eq!(requests[1].tools(), ["read_file", "recall", "delegate"]);
    assert_holds(&requests[2].news(), &["unknown tool `run_shell`"]);
    assert_eq!(world.read("made"), None);
}

#[test]
fn delegating_asks_in_ask_mode_and_runs_in_a_read_only_run() {
    let mut world = with_worker(World::default());
    world.set("approval.mode", "ask").run("", [delegate("Look.")]).ends("approval");
    world.set("approval.allow", json!(["delegate(worker)"])).run("", [delegate("Look."), done(), done()]).answered();

    let mut world = with_worker(World::default());
    let write = Cue::call("write_file", json!({"path": "made", "content": "text"}));
    world.set("approval.mode", "read-only").run("", [delegate("Write."), write, done(), done()]).answered();
    assert_holds(&world.gateway.requests()[2].news(), &["read-only"]);
}

#[test]
fn delegation_nests_three_deep() {
    let world = with_worker(World::default());
    world.gateway.respond(|request| match request.results().pop() {
        Some(result) => Cue::say(format!("({result})")),
        None if request.tools().contains(&"delegate") => delegate("Pass it on."),
        None => Cue::say("bottom"),
    });
    assert_eq!(world.start("").wait().answered()["answer"], "(((bottom)))");
}

#[test]
fn sub_agents_work_at_once_and_report_in_call_order() {
    let (world, gate) = (with_worker(World::chunked()), Gate::default());
    let held = gate.clone();
    world.gateway.respond(move |request| match (request.task(), request.replies()) {
        (TASK, 0) => delegate("a").and_call("delegate", order("b")).and_call("delegate", order("c")),
        (TASK, _) => done(),
        ("c", _) => Cue::say("C"),
        (task, _) => Cue::say(task.to_uppercase()).held(&held),
    });
    let run = world.start("");
    world.gateway.wait_for_requests(4);
    gate.open();
    assert_reports_the_bill(&run.wait().answered(), &world);
    assert_eq!(world.results(), ["A", "B", "C"]);
}

#[test]
fn two_waiting_calls_are_decided_one_by_one() {
    let mut world = with_worker(World::default());
    world.set("approval.ask", json!(["run_shell"]));
    world.gateway.respond(|request| match (request.task(), request.results().pop()) {
        (TASK, None) => delegate("left").and_call("delegate", order("right")),
        (side, None) => Cue::shell(&format!("echo {side} >> effects")),
        (_, Some(result)) => Cue::say(result),
    });
    world.start("--id r").wait().ends("approval");
    let refusal = world.json("approve r");
    let line = refusal.is_refused().says("--call").stderr.lines().find(|line| line.contains("echo right")).unwrap();
    world.json(&format!("approve r --call {}", line.split(':').next().unwrap())).ends("approval");
    world.json("deny r --reason 'Not that side.'").answered();
    assert_eq!(world.lines("effects"), ["right"]);
    assert_holds(&world.results()[0], &["Not that side."]);
}

#[test]
fn a_kill_in_a_sub_agent_s_command_resumes_inside_it() {
    let world = with_worker(World::default());
    let command = Cue::shell(&format!("echo once >> effects; {}", Lingerer::COMMAND));
    world.gateway.script([delegate("Work."), command, Cue::say("Worked."), done()]);
    let (lingerer, run) = (Lingerer::new(&world), world.start("--id r"));
    lingerer.wait_for_start();
    run.kill();
    assert_reports_the_bill(&world.json("resume r").answered(), &world);
    assert_eq!(tasks(&world), [TASK, "Work.", "Work.", TASK]);
    assert_holds(&world.gateway.requests()[2].news(), &["Outcome unknown"]);
    assert_eq!((world.lines("effects").len(), world.results()), (1, vec!["Worked.".into()]));
}

#[test]
fn a_team_s_run_can_be_followed_up_forked_and_undone() {
    let world = with_worker(World::default());
    world.run("--id r", [delegate("Work."), Cue::shell("touch made"), Cue::say("First way."), done()]).answered();

    world.gateway.script([Cue::say("Gladly.")]);
    assert_eq!(world.json("resume r Thanks.").answered()["answer"], "Gladly.");
    assert_eq!(world.results(), ["First way."]);

    world.gateway.script([Cue::say("Second way."), done()]);
    world.json("fork r --at 2").answered();
    assert_eq!(world.results(), ["Second way."]);

    world.detent("undo r --to 2").exits(0);
    assert!(world.read("made").is_some());
    world.detent("undo r --to 1").exits(0);
    assert_eq!(world.read("made"), None);
}

#[test]
fn a_sub_agents_answer_is_screened_and_cut_like_any_result() {
    let mut world = with_worker(World::default());
    world.set("context.tool_output_bytes", 1000);
    world.set("guardrails", json!([{"on": "tool_result", "pattern": "classified", "action": "mask"}]));
    let answer = Cue::say(format!("HEAD classified {} TAIL", "word ".repeat(1000)));
    world.run("", [delegate("Report."), answer, done()]).answered();
    assert_holds(&world.results()[0], &["HEAD", "recall", "TAIL"]);
    assert_lacks(&world.results()[0], &["classified"]);
    assert!(world.results()[0].len() <= 1000);
}
