//! Reading a run: reports, following it live, quiet output and traces. And the commands that set Detent up.

use std::io::{Read, Write};
use std::net::TcpListener;

use detent_tests::Terminal;

use crate::support::*;

const MARKUP: &str = "</div><script>alert(1)</script>";

fn report(world: &World, run: &str, format: &str) -> String {
    world.detent(&format!("show {run} --format {format}")).exits(0).stdout.clone()
}

/// A run `r` whose first step calls a sub-agent, which takes two.
fn delegating() -> World {
    let mut world = World::default();
    world.set("agents.clerk", json!({"description": "Adds."}));
    let delegate = Cue::call("delegate", json!({"agent": "clerk", "task": "Add."}));
    world.run("--id r", [delegate, calc("40 + 2"), Cue::say("It is 42."), done()]).answered();
    world
}

#[test]
fn the_page_shows_markup_as_text_and_loads_nothing() {
    let world = World::default();
    let text = format!("{MARKUP}\u{1b}[2J");
    let hostile = Cue::say(&text).and_call("calc", json!({MARKUP: MARKUP})).and_call(MARKUP, json!({}));
    world.run("--id r", [hostile, Cue::say(&text)]).answered();
    let page = report(&world, "r", "html");
    assert_holds(&page, &["&lt;script&gt;alert(1)", "default-src 'none'", "Cost by step", "Context by step"]);
    assert_lacks(&page, &["<script", " src=", "url(", "\u{1b}"]);
}

#[test]
fn retries_fallbacks_and_repeats_are_marked() {
    let mut world = impatient(World::default());
    world.set("fallback", json!(["gw/second"]));
    world.run("--id r", [calc("1 + 1"), Cue::unavailable(), calc("1 + 1"), done()]).answered();
    let markdown = report(&world, "r", "markdown");
    let marked = Vec::from_iter(markdown.lines().filter(|line| line.contains(" · **")));
    assert_eq!(marked.len(), 1, "{markdown}");
    let marks = ["gw/second", "after 1 failed request", "fallback", "repeats step 1"];
    assert_holds(marked[0], &marks);
    assert_holds(&report(&world, "r", "html"), &marks[1..]);
}

#[test]
fn a_sub_agent_is_shown_under_its_call() {
    let markdown = report(&delegating(), "r", "md");
    let headings = Vec::from_iter(markdown.lines().filter(|line| line.starts_with("###")));
    let inside = ["##### Sub-agent clerk", "###### Step 2", "###### calc", "###### Step 3"];
    assert_eq!(headings, [&["### Step 1", "#### delegate"][..], &inside, &["### Step 4"]].concat());
}

#[test]
fn a_trajectory_embeds_sub_agents_and_adds_up_to_the_bill() {
    let world = delegating();
    let root = world.detent("show r --format atif").json();
    let inner = &root["subagent_trajectories"][0];
    for trajectory in [&root, inner] {
        assert_eq!(column(&trajectory["steps"], "step_id"), json!([1, 2, 3, 4]));
        assert_eq!(column(&trajectory["steps"], "source"), json!(["system", "user", "agent", "agent"]));
    }
    let (step, result) = (&root["steps"][2], &root["steps"][2]["observation"]["results"][0]);
    assert_eq!(result["source_call_id"], step["tool_calls"][0]["tool_call_id"]);
    assert_eq!(result["subagent_trajectory_ref"][0]["trajectory_id"], inner["trajectory_id"]);
    assert_eq!(inner["steps"][2]["observation"]["results"][0]["content"], "42");
    assert_eq!(root["final_metrics"]["total_cost_usd"], world.gateway.billed().0 as f64 / 1e6);
}

#[test]
fn following_lasts_until_the_run_ends_or_crashes() {
    for crashes in [false, true] {
        let (world, gate, mut terminal) = (World::chunked(), Gate::default(), Terminal::default());
        world.gateway.script([calc("6 * 7"), done().held(&gate)]);
        let run = world.start("--id r");
        world.gateway.wait_for_requests(2);
        let (text, lines) = (terminal.spawn(world.command("show r -f")), world.spawn("show r -f --format json"));
        terminal.read_until(": 42");
        if crashes {
            run.kill();
        } else {
            gate.open();
            run.wait().answered();
        }
        terminal.read_until(if crashes { "crashed" } else { "Final Answer: Done." });
        text.wait().exits(0);
        assert_eq!(lines.wait().exits(0).json_lines(), world.events("r"));
    }
}

#[test]
fn quiet_leaves_the_answer_and_the_ending() {
    let world = World::default();
    let outcome = world.run("-q", [calc("6 * 7"), done()]);
    assert_eq!(outcome.answered()["answer"], "Done.");
    assert!(outcome.stderr.starts_with("answered") && outcome.stderr.lines().count() == 1, "{outcome}");
}

#[test]
fn colour_needs_a_terminal_and_gives_way_to_no_color() {
    for (no_color, coloured) in [("", true), ("1", false)] {
        let (mut world, mut terminal) = (World::default(), Terminal::default());
        world.export("TERM", "xterm").export("NO_COLOR", no_color).gateway.script([calc("6 * 7"), done()]);
        terminal.spawn(world.command("run Count.")).wait().exits(0);
        assert_eq!(terminal.read_until("answered").contains("\u{1b}["), coloured);
        assert_lacks(&world.run("", [calc("6 * 7"), done()]).stderr, &["\u{1b}"]);
    }
}

/// A collector that has not taken any connection yet.
fn collector(world: &mut World) -> TcpListener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    world.export("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://{}", listener.local_addr().unwrap()));
    listener
}

#[test]
fn spans_reach_the_collector_without_content() {
    let mut world = World::default();
    let listener = collector(&mut world);
    let collecting = std::thread::spawn(move || {
        let (mut stream, mut request) = (listener.accept().unwrap().0, vec![0]);
        stream.read_exact(&mut request).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
        stream.read_to_end(&mut request).unwrap();
        String::from_utf8_lossy(&request).into_owned()
    });
    let outcome = world.run("", [calc("6 * 7"), done()]);
    assert_lacks(&outcome.exits(0).stderr, &["OTLP"]);
    detent_tests::wait_until("the collector is called", || collecting.is_finished());
    let request = collecting.join().unwrap();
    assert_holds(&request, &["POST /v1/traces", "invoke_agent detent", "chat first", "execute_tool calc"]);
    assert_lacks(&request, &[TASK, "6 * 7", "Done."]);
}

#[test]
fn a_silent_collector_costs_a_warning_and_not_the_run() {
    let mut world = World::default();
    let _listener = collector(&mut world);
    // Far longer than the test waits, so only Detent's own deadline can end it.
    world.export("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000");
    world.run("", [done()]).says("2 spans did not reach").answered();
}

#[test]
fn init_suits_the_key_and_never_overwrites() {
    let mut world = World::default();
    std::fs::remove_file(world.data.join("config.toml")).unwrap();
    world.export("OPENAI_API_KEY", "sk-made-up-for-this-test").detent("init").exits(0);
    let written = world.read("detent.toml").unwrap();
    assert_holds(&written, &["\nmodel = \"openai/", "OPENAI_API_KEY"]);
    assert_lacks(&written, &["sk-made-up"]);
    world.detent("config").prints("detent.toml");

    let uncommented =
        written.lines().map(|line| line.strip_prefix("# ").filter(|line| line.contains(" = ")).unwrap_or(line));
    let edited = Vec::from_iter(uncommented).join("\n");
    world.write("detent.toml", &edited);
    world.detent("init").is_refused().says("exists already");
    assert_eq!(world.read("detent.toml"), Some(edited));
    world.detent("trust").exits(0);
    world.detent("config").prints("limits.max_steps = 20");
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let world = World::default();
    for shell in ["bash", "zsh", "Fish"] {
        world.detent(&format!("completions {shell}")).exits(0).prints("max-cost");
    }
    world.detent("man pages/man1").exits(0);
    assert_holds(&world.read("pages/man1/detent-show.1").unwrap(), &["follow", ".SH EXAMPLES"]);
    assert_holds(&world.read("pages/man1/detent-runs-prune.1").unwrap(), &["older"]);
}
