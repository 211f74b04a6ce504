//! `detent serve mcp`, driven by hand on stdio, and by Detent's own client on both transports.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};

use detent_tests::wait_until;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// A client of the older protocol. Every line that it reads must be a message.
struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    progress: Vec<Value>,
}

impl Client {
    fn start(world: &World, flags: &str) -> Self {
        let mut command = world.command(&format!("serve mcp {flags}"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut client = Self { output: BufReader::new(server.stdout.take().unwrap()), server, progress: Vec::new() };
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        client.send(json!({"id": 0, "method": "initialize", "params": hello}));
        assert_eq!(client.reply()["result"]["serverInfo"]["name"], "detent");
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn call(&mut self, id: u32, agent: &str, task: &str) {
        let parameters = json!({"name": agent, "arguments": {"task": task}, "_meta": {"progressToken": id}});
        self.send(json!({"id": id, "method": "tools/call", "params": parameters}));
    }

    fn reply(&mut self) -> Value {
        loop {
            let message: Value = serde_json::from_str(&(&mut self.output).lines().next().unwrap().unwrap()).unwrap();
            if message["method"] != "notifications/progress" {
                return message;
            }
            self.progress.push(message["params"].clone());
        }
    }

    fn tools(&mut self) -> Value {
        self.send(json!({"id": "list", "method": "tools/list"}));
        self.reply()["result"]["tools"].take()
    }

    fn exit_code(mut self) -> Option<i32> {
        wait_until("the server ends", || self.server.try_wait().unwrap().is_some());
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}

fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}"))
}

fn statuses(world: &World) -> Value {
    column(&world.json("runs").json(), "status")
}

#[test]
fn each_agent_is_a_tool_and_each_call_a_run() {
    let mut world = World::default();
    world.set("agents.adder", json!({"description": "Adds.", "system": "You only add.", "tools": ["calc"]}));
    world.set("agents.writer.description", "Writes.").gateway.script([calc("40 + 2"), Cue::say("42")]);
    assert_eq!(column(&Client::start(&world, "--agent writer").tools(), "name"), json!(["writer"]));
    let mut client = Client::start(&world, "");
    let tools = client.tools();
    assert_eq!(column(&tools, "name"), json!(["adder", "writer"]));
    assert_holds(tools[0]["description"].as_str().unwrap(), &["Adds."]);

    client.call(1, "adder", TASK);
    let reply = client.reply();
    assert_eq!((text(&reply), &reply["result"]["isError"]), ("42", &json!(false)));
    assert_reports_the_bill(&reply["result"]["structuredContent"], &world);
    let request = world.gateway.last_request();
    assert_eq!((request.tools(), request.task(), request.mentions("You only add.")), (vec!["calc"], TASK, true));
    assert_holds(&json!(client.progress).to_string(), &["step 1", "40 + 2", "step 2"]);
    assert!(client.progress.is_sorted_by(|one, next| one["progress"].as_f64() < next["progress"].as_f64()));
    assert_eq!(statuses(&world), json!(["answered"]));
}

#[test]
fn all_calls_together_keep_to_one_total() {
    let world = World::default();
    world.gateway.respond(|_| done().greedy());
    let mut client = Client::start(&world, "--max-total-cost 0.2");
    let replies = [1, 2, 3, 4, 5].map(|id| {
        client.call(id, "agent", TASK);
        client.reply()
    });
    assert_eq!(text(&replies[0]), "Done.");
    assert_holds(text(&replies[4]), &["max_cost", "shared cap of $0.20"]);
    assert!((100_000..=200_000).contains(&world.gateway.billed().0));
}

#[test]
fn a_flow_is_served_as_one_tool() {
    let mut world = World::default();
    world.set("agents.writer.description", "Writes.").gateway.script([done()]);
    world.write("flow.toml", "start = 'a'\nnodes.a = { agent = 'writer', task = 'Draft: {{ task }}' }");
    let mut client = Client::start(&world, "--flow flow.toml");
    assert_eq!(column(&client.tools(), "name"), json!(["agent"]));
    client.call(1, "agent", "a line");
    assert_eq!((text(&client.reply()), world.gateway.last_request().task()), ("Done.", "Draft: a line"));
}

#[test]
fn a_run_without_an_answer_is_an_error_that_says_how_to_go_on() {
    let mut world = World::default();
    world.set("approval.mode", "ask").gateway.script([calc("1"), calc("2"), Cue::shell("touch made"), done()]);
    let mut client = Client::start(&world, "--max-steps 2");
    let [_, parked] = [(1, "--max-steps 4"), (2, "detent approve")].map(|(id, advice)| {
        client.call(id, "agent", TASK);
        let reply = client.reply();
        let run = reply["result"]["structuredContent"]["run"].as_str().unwrap().to_owned();
        assert_eq!(reply["result"]["isError"], true);
        assert_holds(text(&reply), &[advice, &run]);
        run
    });
    world.json(&format!("approve {parked}")).answered();
    assert!(world.read("made").is_some());
}

#[test]
fn faulty_messages_start_no_run_and_end_nothing() {
    let world = World::default();
    let mut client = Client::start(&world, "");
    writeln!(client.server.stdin.as_ref().unwrap(), "not JSON").unwrap();
    client.call(1, "agnet", TASK);
    assert_holds(&client.reply()["error"].to_string(), &["-32602", "did you mean `agent`"]);
    client.call(2, "agent", " \n");
    assert_holds(text(&client.reply()), &["`task` is blank"]);
    client.send(json!({"id": 3, "method": "tools/call", "params": {"name": "agent", "arguments": {"prompt": "x"}}}));
    assert_holds(text(&client.reply()), &["task", "prompt"]);
    assert_eq!(statuses(&world), json!([]));
    world.detent("serve mcp -m nowhere/model").is_refused().says("nowhere");
    assert_eq!(world.detent("serve mcp").exits(0).stdout, "");
}

#[test]
fn calls_run_side_by_side_and_a_cancelled_one_is_interrupted() {
    let world = World::default();
    let lingerer = Lingerer::new(&world);
    world.gateway.respond(|request| if request.task() == "Wait." { Cue::shell(Lingerer::COMMAND) } else { done() });
    let mut client = Client::start(&world, "");
    client.call(1, "agent", "Wait.");
    lingerer.wait_for_start();
    client.call(2, "agent", TASK);
    assert_eq!(client.reply()["id"], 2);

    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    lingerer.wait_for_end();
    wait_until("the run is interrupted", || statuses(&world).to_string().contains("interrupted"));
    assert_eq!(column(&client.tools(), "name"), json!(["agent"]));
}

#[test]
fn the_end_of_input_or_a_signal_interrupts_every_run() {
    for (signal, code) in [(None, 0), (Some(Signal::TERM), 143)] {
        let world = World::default();
        world.gateway.respond(|_| Cue::shell("sleep 100"));
        let mut client = Client::start(&world, "");
        (1..=33).for_each(|id| client.call(id, "agent", TASK));
        assert_holds(text(&client.reply()), &["32 runs are under way"]);
        world.gateway.wait_for_requests(32);
        match signal {
            Some(signal) => kill_process(Pid::from_child(&client.server), signal).unwrap(),
            None => drop(client.server.stdin.take()),
        }
        (0..32).for_each(|_| assert_holds(text(&client.reply()), &["interrupted", "detent resume"]));
        assert_eq!(client.exit_code(), Some(code));
        assert_eq!(statuses(&world), json!(vec!["interrupted"; 32]));
    }
}

/// Has a run of another world call `agent` at the server with this table.
fn ask_through(table: Value) -> (World, Outcome) {
    let mut outer = World::default();
    outer.set("mcp.inner", table).set("approval.allow", json!(["inner__*"]));
    let outcome = outer.run("", [Cue::call("inner__agent", json!({"task": TASK})), done()]);
    (outer, outcome)
}

#[test]
fn detent_calls_detent_on_stdio_in_the_current_protocol() {
    let inner = World::default();
    inner.gateway.script([Cue::say("From within.")]);
    let program = inner.command("").get_program().to_str().unwrap().to_owned();
    let script = format!("tee requests | {program} serve mcp");
    let (outer, outcome) = ask_through(json!({"command": "sh", "args": ["-c", script], "env": inner.env}));
    outcome.answered();
    assert_holds(&outer.results()[0], &["From within."]);
    assert_holds(&outer.read("requests").unwrap(), &["server/discover", "2026-07-28"]);
    assert_lacks(&outer.read("requests").unwrap(), &["initialize"]);
}

#[test]
fn http_serves_only_those_who_know_the_url_and_no_web_page() {
    let inner = World::default();
    inner.gateway.script([Cue::say("From within.")]);
    let mut server = inner.command("serve mcp --http 0").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(server.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let server = Client { output: BufReader::new(server.stdout.take().unwrap()), server, progress: Vec::new() };
    let url = greeting.strip_prefix("listening on ").unwrap();
    let (address, secret) = url.strip_prefix("http://").unwrap().split_once("/mcp/").unwrap();

    let (outer, outcome) = ask_through(json!({"url": url}));
    outcome.answered();
    assert_holds(&outer.results()[0], &["From within."]);
    ask_through(json!({"url": format!("http://{address}/mcp")})).1.is_refused().says("404");
    ask_through(json!({"url": url, "headers": {"Origin": "http://page.test"}})).1.is_refused().says("403");

    let (mut socket, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    write!(socket, "GET /mcp/{secret} HTTP/1.1\r\nHost: page.test\r\nConnection: close\r\n\r\n").unwrap();
    socket.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");

    kill_process(Pid::from_child(&server.server), Signal::INT).unwrap();
    assert_eq!(server.exit_code(), Some(130));
    let (_, outcome) = ask_through(json!({"url": url}));
    assert_lacks(&outcome.is_refused().says("cannot connect").stderr, &[secret]);
}
