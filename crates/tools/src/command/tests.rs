use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::SystemTime;

use detent_testkit::fakes::{FakeExec, Scene};
use detent_testkit::suites::block_on;
use detent_testkit::suites::tool::Sample;
use detent_testkit::tool_suite;
use serde_json::json;

use super::*;
use crate::testing::{built, host_of, output, refusal};

/// A table for the tool `pay`, with these settings changed.
fn settings(changes: Value) -> Value {
    let parameters = json!({"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]});
    let mut pay = json!({"description": "Pays.", "argv": ["./pay"], "parameters": parameters});
    pay.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({"pay": pay})
}

fn tool(changes: Value, scene: &Scene) -> Arc<dyn Tool> {
    let host = Host { env: [("BILLING_KEY".into(), "b-1".into())].into(), ..host_of(scene) };
    built(factory(), settings(changes), &host, "pay")
}

fn ending(exit: Exit, stdout: &str) -> Scene {
    Scene::with_exec(FakeExec::always(exit, stdout, "a log line\n"))
}

fn intent(tool: &dyn Tool, scene: &Scene) -> Intent {
    block_on(tool.review(json!({"to": "a"}).as_object().unwrap(), &scene.reviewing())).unwrap()
}

tool_suite!(suite, {
    let scene = ending(Exit::Code(0), "paid");
    Sample::new(tool(json!({}), &scene), json!({"to": "a"}), "paid").in_scene(scene)
});

#[test]
fn arguments_go_to_stdin_and_variables_to_the_environment() {
    let scene = ending(Exit::Code(0), "paid");
    let result = output(&scene, &*tool(json!({"env": ["BILLING_KEY"]}), &scene), json!({"to": "$(x)"})).unwrap();
    let command = &scene.exec.commands()[0];
    assert_eq!((result.text.as_str(), &command.stdin[..]), ("paid", &b"{\"to\":\"$(x)\"}\n"[..]));
    assert_eq!(command.env, [("BILLING_KEY".into(), "b-1".into()), ("DETENT_CALL_KEY".into(), "call-key-1".into())]);
}

#[test]
fn a_failure_shows_stderr_and_a_timeout_leaves_the_outcome_unknown() {
    let result = |exit, changes| {
        let scene = ending(exit, "half");
        output(&scene, &*tool(changes, &scene), json!({"to": "a"})).unwrap()
    };
    let failed = result(Exit::Code(2), json!({}));
    assert_eq!((failed.text.as_str(), failed.outcome_unknown), ("half\n[stderr]\na log line\n[exit status 2]", false));
    assert!(result(Exit::TimedOut, json!({})).outcome_unknown);
    assert!(!result(Exit::TimedOut, json!({"read_only": true})).outcome_unknown);
}

#[test]
fn the_intent_follows_the_settings() {
    let scene = Scene::default();
    let of = |changes| {
        let Intent { reach, risk, sandbox, .. } = intent(&*tool(changes, &scene), &scene);
        (reach, risk, sandbox.is_some())
    };
    assert_eq!(of(json!({})), (Reach::Outside, Risk::Writes, true));
    assert_eq!(of(json!({"read_only": true})), (Reach::Reads, Risk::None, true));
    assert!(matches!(of(json!({"sandbox": false, "read_only": true})), (Reach::Reads, Risk::Unconfined(_), false)));
}

#[test]
fn a_program_or_script_that_the_run_changed_asks_and_data_does_not() {
    for (argv, file, asks) in [
        (json!(["./pay"]), "pay", true),
        (json!(["python3", "-u", "bin/pay"]), "bin/pay", true),
        (json!(["sh", "-c", "cd . && ./pay.sh x"]), "pay.sh", true),
        (json!(["python3", "-m", "shop.pay"]), "shop/pay.py", true),
        (json!(["make", "pay"]), "Makefile", true),
        (json!(["npx", "-y", "pay"]), "node_modules/.bin/pay", true),
        (json!(["tee", "log.txt"]), "log.txt", false),
        (json!(["sh", "-c", "cat > arguments"]), "arguments", false),
    ] {
        let mut scene = Scene::default().with_file(file, "one");
        scene.context.started = SystemTime::now();
        let tool = tool(json!({"argv": argv}), &scene);
        assert_eq!(intent(&*tool, &scene).risk, Risk::Writes, "{argv}");
        let scene = scene.with_file(file, "another");
        assert_eq!(matches!(intent(&*tool, &scene).risk, Risk::Changed(why) if why.contains(file)), asks, "{argv}");
    }
}

#[test]
fn a_change_is_still_seen_by_the_process_that_resumes() {
    let mut scene = Scene::default().with_file("hook", "changed before the crash");
    scene.context.started -= Duration::from_secs(60);
    let path = scene.root().join("hook");
    std::fs::File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    symlink("/bin/sh", scene.root().join("pay")).unwrap();
    for argv in [json!(["env", "./hook"]), json!(["./pay"])] {
        assert!(matches!(intent(&*tool(json!({"argv": argv}), &scene), &scene).risk, Risk::Changed(_)), "{argv}");
    }
}

#[test]
fn faulty_settings_are_refused_before_the_run() {
    for (changes, want) in [
        (json!({"argv": []}), "pay: `argv`"),
        (json!({"env": ["A=1"]}), "an assignment"),
        (json!({"parameters": {"type": "string"}}), "an object"),
        (json!({"parameters": {"properties": {"a": {"type": "text"}}}}), "the schema is invalid"),
    ] {
        let error = refusal(factory(), settings(changes), &Host::default());
        assert!(error.contains(want), "{error}");
    }
}
