//! MCP in both directions.

use std::io::{BufRead, BufReader, Write, stdin};
use std::process::{Child, Stdio};
use std::{env, fs};

use detent_testkit::gateway::Cue;
use detent_tests::TASK;
use serde_json::{Value, json};

use crate::corpus::{Corpus, mark};
use crate::measure::{self, median};
use crate::runs::{self, ANSWER};
use crate::{Rows, many};

/// Makes this program a server of the tools in `tools.json`. It does next to nothing, since its time counts too.
pub const SERVER: &str = "--mcp-server";
const CALLS: usize = 10;

pub fn server() {
    for line in stdin().lock().lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let outcome = match message["method"].as_str().unwrap() {
            _ if message["id"].is_null() => continue,
            "initialize" => format!(r#""result": {}"#, greeting("serverInfo")),
            "tools/list" => format!(r#""result": {{"tools": {}}}"#, fs::read_to_string("tools.json").unwrap()),
            "tools/call" => format!(r#""result": {}"#, json!({"content": [{"type": "text", "text": mark(0)}]})),
            _ => r#""error": {"code": -32601, "message": "No."}"#.into(),
        };
        println!(r#"{{"jsonrpc": "2.0", "id": {}, {outcome}}}"#, message["id"]);
    }
}

fn greeting(side: &str) -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, side: {"name": "doors", "version": "1"}})
}

/// About 1.3 kB, with a schema such as Pydantic makes.
fn tool(number: usize) -> Value {
    let mut corpus = Corpus::new(number);
    let label = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let properties = json!({
        "id": {"type": "integer", "minimum": 0, "description": corpus.prose(60)},
        "state": {"type": "string", "enum": ["open", "closed", "all"], "default": "open", "title": "State"},
        "query": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null, "description": corpus.prose(200)},
        "labels": {"type": "array", "items": {"$ref": "#/$defs/Label"}, "description": corpus.prose(100)},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["id"], "$defs": {"Label": label}});
    let (name, description) = (format!("get_{number}"), corpus.prose(400));
    json!({"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": true}})
}

pub fn tools(count: usize) -> Rows {
    let listed = Value::from_iter((0..count).map(tool)).to_string();
    let round = || {
        let mut world = runs::world();
        world.set("mcp.tracker", json!({"command": env::current_exe().unwrap(), "args": [SERVER]}));
        world.set("providers.gw.models.first.context_window", 10_000_000).write("tools.json", &listed);
        let call = |id| Cue::call(&format!("tracker__get_{}", count - id), json!({"id": id, "query": "late"}));
        world.gateway.script((1..=CALLS).map(call).chain([Cue::say(ANSWER)]));
        let (outcome, cost) = measure::detent(&world, &format!("run '{TASK}'"));
        outcome.exits(0).prints(ANSWER);
        assert_eq!(world.results(), vec![mark(0); CALLS]);
        assert!(world.gateway.last_request().tools().len() > count);
        cost
    };
    vec![(format!("{CALLS} calls"), median(round))]
}

/// A client that waits for each answer, and then hangs up.
fn call_agent(server: &mut Child, calls: usize) {
    let (mut input, output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.as_mut().unwrap()));
    let messages = output.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut replies = messages.filter(|message| message["method"].is_null());
    let mut send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        input.write_all(format!("{message}\n").as_bytes()).unwrap();
    };
    send(json!({"id": 0, "method": "initialize", "params": greeting("clientInfo")}));
    replies.next().unwrap();
    send(json!({"method": "notifications/initialized"}));
    for id in 1..=calls {
        let parameters = json!({"name": "agent", "arguments": {"task": TASK}, "_meta": {"progressToken": id}});
        send(json!({"id": id, "method": "tools/call", "params": parameters}));
        let reply = replies.next().unwrap();
        assert!(reply["result"]["content"][0]["text"].as_str().unwrap().starts_with(&mark(0)), "{reply}");
    }
}

pub fn serve(calls: usize) -> Rows {
    let round = || {
        let world = many::brief_reader();
        let talk = |server: &mut Child| call_agent(server, calls);
        let (outcome, cost) = measure::program(&world, &world.command("serve mcp"), Stdio::piped(), talk);
        outcome.exits(0);
        cost
    };
    vec![("two steps a call".into(), median(round))]
}
