//! Which calls ask, and deciding on them from another process.

use crate::support::*;

fn asking() -> World {
    let mut world = World::default();
    world.set("approval.mode", "ask");
    world
}

#[test]
fn an_approval_covers_that_call_once() {
    let (world, command) = (asking(), Cue::shell("echo once >> effects"));
    let cues = [calc("1 + 1"), command.clone(), command, done()];
    world.run("--id r", cues).says("echo once >> effects").ends("approval");
    world.json("resume r").says("echo once >> effects").ends("approval");
    assert_eq!(world.read("effects"), None);
    world.json("approve r").ends("approval");
    world.json("deny r --reason 'That was enough.'").answered();
    assert_eq!(world.lines("effects"), ["once"]);
    assert_holds(&world.results()[2], &["That was enough."]);
    world.detent("approve r").is_refused();
}

#[test]
fn waiting_calls_are_told_apart_by_their_id() {
    let mut world = World::default();
    world.set("approval.ask", json!(["calc"]));
    let calls = calc("40 + 2").and_call("calc", json!({"expression": "50 + 5"}));
    world.run("--id r", [calls, done()]).ends("approval");
    world.detent("approve r --call phantom").is_refused().says("phantom");
    world.json("deny r --call call_1_0").ends("approval");
    world.json("approve r --call call_1_1").answered();
    assert_lacks(&world.results()[0], &["42"]);
    assert_eq!(world.results()[1], "55");
}

#[test]
fn a_follow_up_approves_nothing() {
    let world = asking();
    world.run("--id r", [Cue::shell("touch made"), done()]).ends("approval");
    world.json("resume r 'Yes, go ahead.'");
    assert_eq!(world.read("made"), None);
}

#[test]
fn a_rule_added_while_the_run_was_parked_still_denies() {
    let mut world = asking();
    world.run("--id r", [Cue::shell("touch made"), done()]).ends("approval");
    world.set("approval.deny", json!(["run_shell(touch)"])).json("approve r").answered();
    assert_eq!(world.read("made"), None);
}

#[test]
fn every_part_of_a_command_must_be_allowed() {
    let mut world = asking();
    world.set("approval.allow", json!(["run_shell(echo)", "run_shell(wc -c)"]));
    world.run("", [Cue::shell("echo 'one; two' | wc -c"), done()]).answered();
    for command in ["echo; touch made", "echo `touch made`", "echo >> made", "wc -l made", "echoes", "echo 'unclosed"] {
        world.run("", [Cue::shell(command)]).ends("approval");
    }
    assert_eq!(world.read("made"), None);
}

#[test]
fn deny_beats_allow_and_looks_through_wrappers() {
    let mut world = World::default();
    world.set("approval.allow", json!(["run_shell"])).set("approval.deny", json!(["run_shell(touch)"]));
    let commands = ["env A=1 touch made", "sh -c 'touch made'", "A=1 touch made", "/usr/bin/touch made"];
    world.run("", commands.map(Cue::shell).into_iter().chain([done()])).answered();
    assert_eq!(world.read("made"), None);
}

#[test]
fn read_only_mode_reads_and_changes_nothing() {
    let mut world = World::default();
    world.set("approval.mode", "read-only").write("note", "as it was");
    let calls = Cue::shell("cat note; echo new > note; touch made")
        .and_call("write_file", json!({"path": "note", "content": "new"}))
        .and_call("edit_file", json!({"path": "note", "old": "was", "new": "is"}));
    world.run("", [calls, done()]).answered();
    assert_holds(&world.results()[0], &["as it was"]);
    assert_eq!((world.lines("note"), world.read("made")), (vec!["as it was".into()], None));
}

#[test]
fn fetching_asks_unless_its_host_is_allowed() {
    let mut world = World::default();
    let fetch = Cue::call("fetch_url", json!({"url": format!("{}/page", world.gateway.url())}));
    world.run("", [fetch.clone()]).ends("approval");
    assert!(world.gateway.other_paths().is_empty());
    world.set("approval.allow", json!(["fetch_url(127.0.0.1)"])).run("", [fetch, done()]).answered();
    assert_eq!(world.gateway.other_paths(), ["/page"]);
    assert_eq!(world.gateway.take_violations(), ["the API key is missing or wrong"], "a fetch carries no key");
}

#[test]
fn a_program_outside_the_sandbox_asks() {
    let mut world = World::default();
    offer_payments(&mut world, "cat > paid");
    world.set("tools.command.pay.sandbox", false).run("--id r", [pay(250), done()]).ends("approval");
    world.json("approve r").answered();
    assert_eq!(world.lines("paid"), [r#"{"cents":250}"#]);
}

#[test]
fn a_program_that_the_run_changed_asks_even_after_a_resume() {
    let mut world = World::default();
    offer_payments(&mut world, "echo paid >> effects");
    world.run("--id r", [pay(1), Cue::shell("echo '# more' >> pay.sh"), Cue::quota(), pay(2)]).ends("quota");
    world.json("resume r").ends("approval");
    assert_eq!(world.lines("effects"), ["paid"]);
}

#[test]
fn a_rule_for_no_tool_is_refused_unless_another_project_may_have_it() {
    let mut world = World::default();
    world.set("approval.deny", json!(["run_shel(echo)"]));
    world.run("", []).is_refused().says("`run_shel(echo)` does nothing").says("`run_shell`").says("config.toml");
    world.detent("doctor").exits(1).prints("run_shel(echo)");

    let rules = json!({"deny": ["pay", "DELEGATE(a)"], "ask": ["tracker__*"], "allow": ["ship"]});
    let run = world.set("approval", rules).set("tools.enabled", json!(["calc"])).run("", [done()]);
    run.says("warning: ").says("`pay` does nothing").says("`tracker__*` does nothing").answered();
    assert_lacks(&run.stderr, &["ship", "DELEGATE"]);
    world.detent("doctor").exits(0).prints("`pay` does nothing").prints("`ship` does nothing");

    world.write("own.toml", "approval.deny = ['run_shell', 'shell']");
    world.run("--config own.toml", []).is_refused().says("`shell` does nothing").says("own.toml");
}

#[test]
fn a_later_layer_adds_to_restraints_and_replaces_what_is_allowed() {
    let mut world = asking();
    world.set("approval.deny", json!(["run_shell(touch a)"])).set("approval.allow", json!(["run_shell(ls)"]));
    world.set("guardrails", json!([{"on": "tool_result", "pattern": "one", "action": "mask"}]));
    let rules = "deny = ['run_shell(touch b)']\nallow = ['run_shell(touch)', 'run_shell(echo)']";
    world.write("own.toml", format!("guardrails = []\n[approval]\n{rules}"));
    world.export("DETENT_APPROVAL__DENY", "run_shell(touch c), run_shell(touch d)");
    let commands = ["touch a", "touch b", "touch d", "echo one two", "ls"];
    world.run("--config own.toml", commands.map(Cue::shell)).ends("approval");
    assert!(world.results()[..3].iter().all(|result| result.contains("denies")), "{:?}", world.results());
    assert_holds(&world.results()[3], &["[masked:guardrail] two"]);
    world.detent("config --config own.toml").prints("own.toml, then the environment");
}
