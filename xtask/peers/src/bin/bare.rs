//! The least that a loop can do: no journal, limits, retries or certificates, and each turn encoded once.

use detent_peers::{Job, MODEL, OUTPUT_LIMIT, TASK, TOOLS, parameters};
use serde_json::{Value, json};

async fn converse(job: &Job, client: reqwest::Client) -> String {
    let tools = TOOLS.map(
        |[name, about, parameter]| json!({"name": name, "description": about, "input_schema": parameters(parameter)}),
    );
    let (tools, task) = (json!(tools), json!({"role": "user", "content": TASK}));
    let mut body = format!(r#"{{"model":"{MODEL}","max_tokens":{OUTPUT_LIMIT},"tools":{tools},"messages":[{task}]}}"#)
        .into_bytes();
    loop {
        let lent = bytes::Bytes::from(body);
        let response = client.post(format!("{}/v1/messages", job.url)).body(lent.clone()).send().await.unwrap();
        let mut reply: Value = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
        let block = reply["content"][0].take();
        if let Some(answer) = block["text"].as_str() {
            return answer.into();
        }
        let result = job.call(serde_json::from_value(block["input"].clone()).unwrap()).await;
        let result = json!({"type": "tool_result", "tool_use_id": block["id"], "content": result});
        body = lent.into();
        body.truncate(body.len() - "]}".len());
        for (role, block) in [("assistant", block), ("user", result)] {
            body.push(b',');
            serde_json::to_writer(&mut body, &json!({"role": role, "content": [block]})).unwrap();
        }
        body.extend(b"]}");
    }
}

fn main() {
    Job::perform(|job| {
        let client = reqwest::Client::builder().tls_certs_only([]).build().unwrap();
        move || converse(job, client.clone())
    });
}
