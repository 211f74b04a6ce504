mod conversation;
mod reading;

use detent_core::{Origin, Part, Reply, Stop, ToolSpec};
use serde_json::{Value, json};

fn origin(model: &str) -> Origin {
    Origin { provider: "test".into(), api: "test".into(), model: model.into() }
}

fn reply(parts: Vec<Part>, stop: Stop) -> Reply {
    Reply { origin: origin("main"), parts, stop, detail: None }
}

fn thought(text: &str) -> Part {
    Part::Thought { text: text.into() }
}

fn specs() -> Vec<ToolSpec> {
    let spec = |name: &str, properties: Value, required: &[&str]| ToolSpec {
        name: name.into(),
        description: format!("About {name}."),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    };
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    vec![
        spec("calc", json!({"expression": text}), &["expression"]),
        spec("run_shell", json!({"command": text, "timeout_seconds": number}), &["command"]),
        spec("write_file", json!({"path": text, "content": text}), &["path", "content"]),
        spec("wait", json!({"seconds": number}), &["seconds"]),
        spec("now", json!({}), &[]),
    ]
}
