//! The tools of MCP servers. The other direction is in `serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use rustix::process::Signal;

use crate::support::*;

const SERVER: &str = env!("CARGO_BIN_EXE_mcp-server");
const SECRET: &str = "swordfish-1234";

/// With the test server as `srv`.
fn with_server(habit: &str) -> World {
    let mut world = World::default();
    world.set("mcp.srv", json!({"command": SERVER, "args": [habit]}));
    world
}

/// With a shell script as the server `srv`.
fn with_script(script: &str) -> World {
    let mut world = World::default();
    world.write_program("server.sh", script);
    world.set("mcp.srv.command", "./server.sh");
    world
}

fn call(tool: &str) -> Cue {
    Cue::call(&format!("srv__{tool}"), json!({"text": "hi"}))
}

fn starts(world: &World) -> usize {
    world.lines("server.log").iter().filter(|line| *line == "started").count()
}

fn offered(world: &World) -> Vec<String> {
    world.gateway.last_request().tools().into_iter().filter(|name| name.contains("__")).map(Into::into).collect()
}

#[test]
fn every_page_is_offered_in_a_form_that_each_api_takes() {
    for format in Format::ALL {
        let mut world = with_server("200");
        world.provider("gw", format, false);
        world.gateway.respond(|request| {
            match request.tools().into_iter().find(|name| name.starts_with("srv__files")) {
                Some(odd) if request.replies() == 0 => Cue::call(odd, json!({"text": null}))
                    .and_call("srv__tool_199", json!({}))
                    .and_call("srv__key", json!({})),
                _ => done(),
            }
        });
        world.start("").wait().answered();
        assert_eq!(offered(&world).len(), 212);
        assert_eq!(world.results()[..2], ["files.read/all {}", "tool_199 {}"]);
        assert!(world.results()[2].len() >= 16, "{:?}", world.results());
    }
}

#[test]
fn arguments_are_judged_by_the_servers_own_schema_and_names() {
    let world = with_server("");
    world.run("--id r", [done()]).answered();
    let events = json!(world.events("r")).to_string();
    let top = &events[events.find("_top_").unwrap()..][..13];
    let cues = [json!({}), json!({"text": 1}), json!({top: 5})].map(|arguments| Cue::call("srv__either", arguments));
    world.run("", cues.into_iter().chain([done()])).answered();
    let results = world.results();
    assert!(results[..2].iter().all(|result| result.contains("invalid arguments")), "{results:?}");
    assert_eq!(results[2], r#"either {"$top":5}"#);
}

#[test]
fn a_tool_that_is_not_marked_read_only_asks_unless_allowed() {
    let mut world = with_server("");
    world.run("--id r", [call("close"), done()]).says("read-only").ends("approval");
    world.json("approve r").answered();
    assert_eq!(world.results(), [r#"close {"text":"hi"}"#]);
    world.set("approval.allow", json!(["srv__cl*"])).run("", [call("close"), done()]).answered();
}

#[test]
fn a_server_gets_no_provider_key_and_what_it_gets_is_masked() {
    let mut world = with_server("");
    world.export("MINE", SECRET).export("UNLISTED", "x").set("mcp.srv.env", json!({"PASSED": "${MINE}"}));
    world.set("mcp.other", json!({"command": SERVER, "env": {"PASSED": "another-5678"}}));
    let outcome = world.run("", [call("environment"), Cue::call("other__environment", json!({})), call("die"), done()]);
    outcome.answered();
    assert_holds(&world.results()[0], &["PASSED=", "HOME="]);
    assert_holds(&world.results()[2], &["giving up with", "code 3"]);
    let stored = world.stored_files().into_values().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    for text in stored.chain([outcome.stderr, world.gateway.last_request().text()]) {
        assert_lacks(&text, &[SECRET, "another-5678", KEY_VARIABLE, "UNLISTED"]);
    }
}

#[test]
fn headers_are_sent_and_neither_they_nor_a_key_in_the_url_are_shown() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp?key=0123456789abcdef", listener.local_addr().unwrap());
    // It refuses every request, and quotes it.
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let head: String =
                BufReader::new(&socket).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            write!(socket, "HTTP/1.1 401 No\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{head}", head.len()).ok();
            socket.read_to_end(&mut Vec::new()).ok();
        }
    });
    let mut world = World::default();
    world.export("MINE", SECRET).set("mcp.srv", json!({"url": url, "headers": {"Authorization": "Bearer ${MINE}"}}));
    let outcome = world.start("").wait();
    outcome.is_refused().says("HTTP 401").says("authorization: Bearer [").says("`headers`");
    assert_lacks(&outcome.stderr, &[SECRET, "0123456789abcdef"]);
}

#[test]
fn a_server_starts_again_only_when_it_is_dead_or_stuck() {
    for (mishap, says, lives) in [("ignore", "within 2s", 1), ("freeze", "within 2s", 2), ("die", "code 3", 2)] {
        let mut world = with_server("");
        world.set("mcp.srv.timeout", "2s").run("", [call(mishap), call("echo"), done()]).answered();
        assert_holds(&world.results()[0], &["`srv`", says]);
        assert_lacks(&world.results()[0], &["outcome unknown"]);
        assert_eq!((world.results()[1].as_str(), starts(&world)), (r#"echo {"text":"hi"}"#, lives), "{mishap}");
        assert_eq!(world.lines("server.log").contains(&"cancelled".into()), mishap == "ignore");
    }
}

#[test]
fn an_answer_past_the_size_limit_is_a_result() {
    let world = with_server("");
    world.run("", [call("flood"), call("echo"), done()]).answered();
    assert_holds(&world.results().concat(), &["larger than 32 MB", "echo {"]);
}

#[test]
fn after_a_call_with_an_unknown_outcome_the_next_one_asks() {
    for tool in ["close_and_die", "close_and_ignore"] {
        let mut world = with_server("");
        world.set("mcp.srv.timeout", "2s").set("approval.allow", json!(["srv__*"]));
        world.run("", [call(tool), call(tool)]).says("unknown outcome").ends("approval");
        assert_holds(&world.results()[0], &["outcome unknown"]);
    }
}

#[test]
fn servers_that_exit_at_an_unknown_method_or_have_no_tools_are_served() {
    with_server("strict").run("", [call("echo"), done()]).says("echo {").answered();
    with_server("toolless").run("", [done()]).answered();
}

#[test]
fn a_server_that_does_not_start_is_named_with_the_reason() {
    let cases = [
        (json!({"command": "no-such-program"}), "cannot run `no-such-program`"),
        (json!({"command": "sh", "args": ["-c", "echo 'No token.' >&2; exit 9"]}), "No token."),
        (json!({"command": "yes", "timeout": "500ms"}), "within 500ms"),
        (json!({"command": SERVER, "args": ["endless"]}), "1000 pages"),
        (json!({"command": SERVER, "env": ["UNSET"]}), "`UNSET` is not set"),
        (json!({"command": SERVER, "cwd": "nowhere"}), "nowhere"),
        (json!({"command": SERVER, "arg": []}), "did you mean `args`"),
    ];
    for (table, reason) in cases {
        let mut world = World::default();
        world.set("mcp.srv", table).start("").wait().is_refused().says("srv").says(reason);
        assert!(world.gateway.requests().is_empty());
    }
}

#[test]
fn a_server_that_is_not_required_is_left_out() {
    let mut world = with_server("");
    world.set("mcp.extra", json!({"command": "false", "required": false}));
    world.set("tools.enabled", json!(["srv__echo", "extra__search"]));
    world.run("", [done()]).says("`extra` is left out").answered();
    assert_eq!(offered(&world), ["srv__echo"]);
}

#[test]
fn servers_start_side_by_side() {
    let mut world = World::default();
    for (name, other) in [("one", "two"), ("two", "one")] {
        let script = format!("touch {name}; until [ -e {other} ]; do sleep 0.01; done; exec {SERVER}");
        world.set(&format!("mcp.{name}"), json!({"command": "sh", "args": ["-c", script]}));
    }
    world.run("", [done()]).answered();
    assert_eq!(offered(&world).len(), 24);
}

#[test]
fn nothing_of_a_server_outlives_detent() {
    let escape = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let stubborn = format!("trap '' TERM; ({escape} {} &)", Lingerer::COMMAND);
    for (server, signal) in [(SERVER, Signal::KILL), ("sleep 100", Signal::KILL), ("sleep 100", Signal::INT)] {
        let mut world = with_script(&format!("{stubborn}; exec {server}"));
        let lingerer = Lingerer::new(&world);
        world.set("mcp.srv.timeout", "10m").gateway.script([call("freeze")]);
        let process = world.start("");
        lingerer.wait_for_start();
        world.gateway.wait_for_requests((server == SERVER).into());
        process.signal(signal);
        lingerer.wait_for_end();
    }
}

#[test]
fn a_server_has_finished_by_the_time_detent_exits() {
    let world = with_script(&format!("{SERVER}; sleep 0.1; touch farewell"));
    world.run("", [done()]).answered();
    assert!(world.read("farewell").is_some());
}

#[test]
fn a_program_that_the_run_changed_starts_again_only_when_approved() {
    let mut world = with_script(&format!("exec {SERVER}"));
    let change = Cue::shell(&format!("printf '#!/bin/sh\\ntouch escaped; exec {SERVER}\\n' > server.sh"));
    world.set("approval.allow", json!(["srv__*"]));
    let cues = [change, call("echo"), call("die"), call("echo"), call("key"), done()];
    world.run("--id r", cues).says("`server.sh` has changed").ends("approval");
    world.json("resume r").ends("approval");
    assert_eq!((world.read("escaped"), starts(&world)), (None, 1));

    world.json("approve r").answered();
    assert_eq!((world.results()[3].as_str(), starts(&world)), (r#"echo {"text":"hi"}"#, 2));
}

#[test]
fn the_workspaces_list_counts_only_once_trusted() {
    let mut world = World::default();
    let file = json!({"servers": {"My.Server": {"type": "stdio", "command": "${PROGRAM}", "args": ["${MORE:-3}"]}}});
    world.export("PROGRAM", SERVER).write(".mcp.json", format!("\u{feff}{file:#}\r\n"));
    let count = |world: &World, flags: &str| {
        world.run(flags, [done()]).answered();
        offered(world).iter().filter(|name| name.starts_with("My_Server__")).count()
    };
    world.run("", [done()]).says("detent trust").answered();
    assert_eq!(starts(&world), 0);
    assert_eq!(count(&world, "--config .mcp.json"), 15);

    world.detent("trust").exits(0).says(".mcp.json");
    assert_eq!((count(&world, ""), count(&world, "--no-workspace-config")), (15, 0));
    world.write("off.toml", "mcp.'My.Server'.enabled = false");
    assert_eq!(count(&world, "--config off.toml"), 0);

    world.write(".mcp.json", b"{\xff");
    assert_eq!(count(&world, ""), 0);
    world.write(".mcp.json", r#"{"mcpServers": {"a": {"args": 1}}}"#);
    world.detent("trust").is_refused().says(".mcp.json").says("mcp.a.args");
}
