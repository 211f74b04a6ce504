//! Secrets are masked before anything is cut, stored, shown or sent.

use crate::support::*;

const TOKEN: &str = "tok-5e8a1f03c7d94b26";

#[track_caller]
fn assert_nowhere(secret: &str, world: &World, run: &Outcome) {
    assert_lacks(&format!("{}{}", run.stdout, run.stderr), &[secret]);
    assert!(!world.gateway.requests().iter().any(|request| request.mentions(secret)), "`{secret}` was sent");
    for (path, content) in world.stored_files() {
        assert!(!String::from_utf8_lossy(&content).contains(secret), "`{secret}` is in {}", path.display());
    }
}

#[test]
fn commands_get_an_allow_list_of_variables() {
    let mut world = World::default();
    world.export("FAVOURITE", "teal").export("WANTED", "ochre").set("sandbox.env", json!(["WANTED"]));
    world.run("", [Cue::shell("env"), done()]).answered();
    assert_holds(&world.results()[0], &["PATH=", "WANTED=ochre"]);
    assert_lacks(&world.results()[0], &["FAVOURITE", KEY_VARIABLE]);
}

#[test]
fn a_secret_in_a_file_or_the_task_goes_nowhere() {
    let mut world = World::default();
    let password = "pw-0b7d22e91ac4f8";
    world.export("RELEASE_TOKEN", TOKEN).write(".env", format!("\u{feff}export DB_PASSWORD=\"{password}\"\r\n"));
    world.write("notes", format!("notes: {KEY} {TOKEN} {password}"));
    let calls = Cue::shell("cat notes .env; touch made")
        .and_call("read_file", json!({"path": "notes"}))
        .and_call("search_files", json!({"pattern": "notes"}));
    world.gateway.script([calls, done()]);
    let run = world.detent(&format!("run 'Release with {TOKEN}.' --output jsonl"));
    run.answered();
    assert!(world.results().iter().all(|result| result.contains("notes:")), "{:?}", world.results());
    for secret in [KEY, TOKEN, password] {
        assert_nowhere(secret, &world, &run);
    }
}

#[test]
fn a_cut_leaves_no_half_of_a_secret() {
    let mut world = World::default();
    world.export("RELEASE_TOKEN", TOKEN).set("context.tool_output_bytes", 1003).write("many", TOKEN.repeat(500));
    let calls = Cue::shell("cat many").and_call("read_file", json!({"path": "many"}));
    let run = world.run("", [calls, Cue::call("recall", json!({"id": "call_1_0"})), done()]);
    run.answered();
    assert_nowhere(&TOKEN[..8], &world, &run);
    assert_nowhere(&TOKEN[12..], &world, &run);
}

#[test]
fn a_value_passed_to_a_tool_reaches_it_and_comes_back_masked() {
    let mut world = World::default();
    offer_payments(&mut world, "echo \"used $BILLING\"; echo ${#BILLING} > length");
    world.export("BILLING", TOKEN).set("tools.command.pay.env", json!(["BILLING"]));
    assert_nowhere(TOKEN, &world, world.run("", [pay(1), done()]).exits(0));
    assert_holds(&world.results()[0], &["used"]);
    assert_eq!(world.lines("length"), [TOKEN.len().to_string()]);
}

#[test]
fn a_short_guess_is_masked_only_in_its_assignment() {
    let world = World::default();
    world.write(".env", "DB_PASSWORD=postgres\n");
    world.run("", [Cue::shell("cat .env; echo we run postgres"), done()]).answered();
    assert_holds(&world.results()[0], &["we run postgres"]);
    assert_lacks(&world.results()[0], &["=postgres"]);
}

#[test]
fn a_mask_is_never_written_over_the_secret() {
    let (world, original) = (World::default(), format!("API_TOKEN={TOKEN}\n"));
    world.write(".env", &original);
    world.gateway.respond(|request| match request.results().as_slice() {
        [] => Cue::shell("cat .env"),
        [masked] => Cue::call("write_file", json!({"path": ".env", "content": masked})),
        _ => done(),
    });
    world.start("").wait().answered();
    assert_eq!(world.read(".env"), Some(original));
}

#[test]
fn credential_stores_and_detents_own_data_cannot_be_read() {
    let world = World::default();
    for path in [world.home.join(".aws/credentials"), world.home.join(".netrc"), world.data.join("private")] {
        world.write(&path, "for the user alone");
        let calls = Cue::shell(&format!("cat '{}'", path.display())).and_call("read_file", json!({"path": path}));
        world.run("", [calls, done()]).answered();
        assert_lacks(&world.results().concat(), &["for the user alone"]);
    }
}

#[test]
fn a_secret_that_the_model_says_is_neither_shown_nor_stored() {
    let world = World::default();
    let call = Cue::say(format!("I saw {KEY}.")).and_call("calc", json!({"expression": KEY}));
    assert_nowhere(KEY, &world, world.run("", [call, Cue::say(KEY)]).exits(0));
}

#[test]
fn a_secret_in_a_worked_example_goes_nowhere() {
    let mut world = World::default();
    world.export("RELEASE_TOKEN", TOKEN).set("protocol", "react");
    world.set("react.examples", json!([[format!("Is {TOKEN} valid?"), "Final Answer: Yes."]]));
    world.run("", [Cue::say("Final Answer: Done.")]).answered();
    let request = world.gateway.last_request();
    assert!(request.mentions("Is [masked:RELEASE_TOKEN] valid?") && !request.mentions(TOKEN));
}
