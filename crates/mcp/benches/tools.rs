//! How start-up and a call grow with the number of a server's tools. The server is this program, run again.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use detent_mcp::{Client, Settings};
use detent_ports::Host;
use detent_testkit::fakes::{OpenScreen, Scene};
use serde_json::{Value, json};

const ROUNDS: usize = 15;
const CALLS: u32 = 200;

fn serve(count: usize) {
    let property = |number| (format!("field_{number}"), json!({"type": "string", "description": "What it is for."}));
    let schema = json!({"type": "object", "properties": Value::from_iter((0..5).map(property))});
    let tool = json!({"name": "NAME", "description": "Does a thing. ".repeat(10), "inputSchema": schema}).to_string();
    let tools = Vec::from_iter((0..count).map(|number| tool.replace("NAME", &format!("tool_{number}")))).join(",");
    for line in std::io::stdin().lock().lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let outcome = match message["method"].as_str().unwrap() {
            "server/discover" => r#""error": {"code": -32601, "message": "No."}"#.into(),
            "initialize" => format!(
                r#""result": {{"protocolVersion": "2025-11-25", "capabilities": {{}}, "serverInfo": {}}}"#,
                json!({"name": "bench", "version": "1"})
            ),
            "tools/list" => format!(r#""result": {{"tools": [{tools}]}}"#),
            "tools/call" => r#""result": {"content": [{"type": "text", "text": "Done."}]}"#.into(),
            _ => continue,
        };
        println!(r#"{{"jsonrpc": "2.0", "id": {}, {outcome}}}"#, message["id"]);
    }
}

/// The time until the tools are on offer, and that of one reviewed call.
async fn measure(count: usize) -> [Duration; 2] {
    let (scene, client) = (Scene::default(), Client::default());
    let host = Host {
        env: BTreeMap::new(),
        data: scene.root().into(),
        workspace: scene.root().into(),
        policy: Default::default(),
    };
    let command = std::env::current_exe().unwrap().to_str().map(Into::into);
    let servers =
        BTreeMap::from([("bench".into(), Settings { command, args: vec![count.to_string()], ..Settings::default() })]);

    let start = Instant::now();
    let tools = client.start(&servers, &host, Arc::new(OpenScreen), SystemTime::now()).await.unwrap().tools;
    let (ready, start) = (start.elapsed(), Instant::now());
    for _ in 0..CALLS {
        assert_eq!(scene.call(&*tools[count - 1], json!({"field_1": "x"})).await.unwrap().text, "Done.");
    }
    let call = start.elapsed() / CALLS;
    drop(tools);
    client.finish().await;
    [ready, call]
}

fn main() {
    detent_mcp::enter();
    if let Some(count) = std::env::args().nth(1).and_then(|count| count.parse().ok()) {
        return serve(count);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let best = |count| {
        let rounds = Vec::from_iter((0..ROUNDS).map(|_| runtime.block_on(measure(count))));
        [0, 1].map(|figure| rounds.iter().map(|round| round[figure]).min().unwrap())
    };
    let (few, many) = (best(200), best(2000));
    for (what, (few, many)) in ["start-up", "a call"].into_iter().zip(few.into_iter().zip(many)) {
        println!("{what}: {few:.1?} with 200 tools, {many:.1?} with 2,000: {:.1}x", many.div_duration_f64(few));
    }
}
