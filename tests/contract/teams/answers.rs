//! `--output-schema` and `--verify`.

use crate::support::*;

#[test]
fn the_demands_outlast_a_resume_and_their_file() {
    let mut world = World::default();
    world.set("providers.gw.structured_output", true);
    let schema = json!({
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "additionalProperties": false,
    });
    let file = world.write("verdict.json", schema.to_string());
    let flags = "--id r --max-steps 1 --output-schema verdict.json --verify 'test -e report'";
    world.run(flags, [Cue::say(r#"{"ok": 1}"#)]).ends("max_steps");
    std::fs::remove_file(file).unwrap();

    let fitting = Cue::say(r#"{"ok": true}"#);
    world.gateway.script([fitting.clone(), Cue::shell("touch report"), fitting]);
    assert_eq!(world.json("resume r --max-steps 4").answered()["output"], json!({"ok": true}));
    let requests = world.gateway.requests();
    assert_holds(&requests[1].news(), &["boolean"]);
    assert_holds(&requests[2].news(), &["`test -e report` failed", "exit status 1"]);
    assert_eq!(requests[3].body["output_config"]["format"]["schema"], schema);
}

#[test]
fn a_flag_replaces_the_check_of_a_resumed_run() {
    let world = World::default();
    world.run("--id r --max-steps 1 --verify false", [done()]).ends("max_steps");
    world.gateway.script([done()]);
    world.json("resume r --max-steps 2 --verify true").answered();
}

#[test]
fn the_check_is_sandboxed_timed_and_masked_even_without_the_shell_tool() {
    let mut world = World::default();
    world.set("tools.enabled", json!(["calc"])).set("tools.shell.timeout", "2s");
    world.write("settings", KEY);
    let check = format!("test -e seen || {{ touch seen {}/out; cat settings; sleep 100; }}", world.elsewhere.display());
    world.run(&format!("--verify '{check}'"), [done(), done()]).answered();
    let request = world.gateway.last_request();
    assert_holds(&request.news(), &["timed out after 2s"]);
    assert_eq!((request.tools(), request.mentions(KEY)), (vec!["calc"], false));
    assert_eq!(world.elsewhere.read_dir().unwrap().count(), 0);
}

#[test]
fn what_could_not_be_checked_is_refused_before_the_run_starts() {
    let mut world = World::default();
    world.write("example.json", r#"{"ok": true}"#);
    world.run("--output-schema example.json", []).is_refused().says("no JSON Schema");
    world.run("--output-schema absent.json", []).is_refused().says("absent.json does not exist");
    world.run("--verify ' '", []).is_refused().says("blank");
    world.run(&format!("--verify 'echo {KEY}'"), []).is_refused().says("holds a secret");

    world.set("sandbox.external", true).set("approval.mode", "read-only");
    world.run("--id r --verify true", []).is_refused().says("what the model wrote");
    world.set("approval.mode", "sandboxed").run("--id r --verify true", [done()]).answered();
}
