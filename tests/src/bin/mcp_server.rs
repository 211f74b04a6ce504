//! An MCP server on stdio that speaks the older protocol, and has the bad habits of real ones.
//!
//! Its argument names one more habit: `strict`, `endless` or `toolless`; or it is a number of further tools to list.
//! It notes each start and each cancellation in the file `server.log`.

use std::io::{BufRead, Write};
use std::process::{Command, exit};
use std::{env, fs, io, thread};

use serde_json::{Value, json};

const READING: [&str; 9] =
    ["echo", "files.read/all", "either", "environment", "key", "ignore", "freeze", "die", "flood"];
const WRITING: [&str; 3] = ["close", "close_and_die", "close_and_ignore"];
const PAGE: usize = 5;

fn main() {
    let habit = env::args().nth(1).unwrap_or_default();
    let further = (0..habit.parse().unwrap_or(0)).map(|number: usize| tool(&format!("tool_{number}"), true));
    let own = READING.map(|name| tool(name, true)).into_iter().chain(WRITING.map(|name| tool(name, false)));
    let tools: Vec<Value> = own.chain(further).collect();
    log("started");
    eprint!("{}", "more than a pipe holds\n".repeat(10_000));
    println!("Welcome! This line is no JSON.");

    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line).unwrap();
        let parameters = &message["params"];
        let result = match message["method"].as_str().unwrap_or_default() {
            "notifications/cancelled" => {
                log("cancelled");
                continue;
            }
            _ if message.get("id").is_none() => continue,
            "initialize" => {
                json!({"protocolVersion": "2025-03-26", "capabilities": {}, "serverInfo": {"name": "test", "version": "1"}})
            }
            "tools/list" if habit == "endless" => json!({"tools": [], "nextCursor": "again"}),
            "tools/list" if habit != "toolless" => page(&tools, parameters["cursor"].as_str()),
            "tools/call" => match call(parameters) {
                Some(text) => json!({"content": [{"type": "text", "text": text}]}),
                None => continue,
            },
            _ if habit == "strict" => exit(1),
            _ => {
                println!(
                    "{}",
                    json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "No."}})
                );
                continue;
            }
        };
        println!("{}", json!({"jsonrpc": "2.0", "id": message["id"], "result": result}));
    }
}

fn tool(name: &str, reads: bool) -> Value {
    let mut schema = json!({"type": "object", "properties": {"text": {"type": "string"}, "$top": {"type": "integer"}}});
    match name {
        "either" => schema["anyOf"] = json!([{"required": ["text"]}, {"required": ["$top"]}]),
        "echo" => schema["allOf"] = json!([{"$ref": "#"}]),
        _ => {}
    }
    let description = format!("Uses {}.", env::var("PASSED").unwrap_or_default());
    json!({"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": reads}})
}

/// Each page is twice as long as the one before.
fn page(tools: &[Value], cursor: Option<&str>) -> Value {
    let start = cursor.map_or(0, |cursor| cursor.parse().unwrap());
    let end = (2 * start + PAGE).min(tools.len());
    json!({"tools": tools[start..end], "nextCursor": (end < tools.len()).then(|| end.to_string())})
}

fn call(parameters: &Value) -> Option<String> {
    Some(match parameters["name"].as_str()? {
        "ignore" | "close_and_ignore" => return None,
        "freeze" => loop {
            thread::park();
        },
        "die" | "close_and_die" => {
            eprintln!("giving up with {}", env::var("PASSED").unwrap_or_default());
            exit(3)
        }
        "flood" => "x".repeat(33_000_000),
        "environment" => String::from_utf8(Command::new("env").output().ok()?.stdout).ok()?,
        "key" => parameters["_meta"]["detent/callKey"].as_str()?.into(),
        name => format!("{name} {}", parameters["arguments"]),
    })
}

fn log(line: &str) {
    let mut file = fs::File::options().create(true).append(true).open("server.log").unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}
