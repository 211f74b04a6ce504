//! A tool's result as text that a model can read.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

pub(super) fn text(result: CallToolResult) -> String {
    // Servers are told to repeat structured content as text, and the model should not pay for it twice.
    let repeats = |structured: &Value, block: &ContentBlock| {
        let ContentBlock::Text(block) = block else { return false };
        let is_wrapper =
            |fields: &serde_json::Map<_, _>| fields.len() == 1 && fields.values().all(|only| *only == block.text);
        structured.as_object().is_some_and(is_wrapper)
            || serde_json::from_str::<Value>(&block.text).is_ok_and(|parsed| parsed == *structured)
    };
    let structured =
        result.structured_content.filter(|value| !result.content.iter().any(|block| repeats(value, block)));
    let mut parts: Vec<String> = result.content.into_iter().map(block).collect();
    parts.extend(structured.map(|value| without_media(value).to_string()));
    if parts.iter().all(|part| part.is_empty()) { "[no content]".into() } else { parts.join("\n") }
}

fn block(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(image) => unseen("image", &image.mime_type, &image.data),
        ContentBlock::Audio(audio) => unseen("audio", &audio.mime_type, &audio.data),
        ContentBlock::ResourceLink(link) => {
            let facts = [Some(link.uri), Some(link.title.unwrap_or(link.name)), link.mime_type, link.description];
            format!("[link: {}]", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[resource {uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                let text = BASE64_STANDARD.decode(&blob).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                match text.filter(|text| !text.contains('\0')) {
                    Some(text) => format!("[resource {uri}]\n{text}"),
                    None => unseen(&format!("resource {uri}"), mime_type.as_deref().unwrap_or("binary"), &blob),
                }
            }
            _ => "[a resource of an unknown kind, not shown]".into(),
        },
        _ => "[content of an unknown kind, not shown]".into(),
    }
}

fn unseen(what: &str, kind: &str, base64: &str) -> String {
    format!("[{what}: {kind}, {} bytes, not shown]", base64.trim_end_matches('=').len() * 3 / 4)
}

/// Some servers put their images into the structured content as well.
fn without_media(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_media).collect(),
        Value::Object(mut fields) => {
            if fields.contains_key("mimeType") {
                fields.retain(|key, value| !(["data", "blob"].contains(&key.as_str()) && value.is_string()));
            }
            fields.into_iter().map(|(key, value)| (key, without_media(value))).collect()
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(result: Value) -> String {
        text(serde_json::from_value(result).unwrap())
    }

    #[test]
    fn every_kind_of_content_is_read() {
        let blob = |blob: &str| json!({"type": "resource", "resource": {"uri": "x://b", "blob": blob}});
        let content = json!([
            {"type": "text", "text": "Plain."},
            {"type": "image", "mimeType": "image/png", "data": "AAAAAA=="},
            {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
            {"type": "resource_link", "uri": "x://l", "name": "notes", "description": "Old."},
            {"type": "resource", "resource": {"uri": "x://t", "text": "Inside."}},
            blob("SGku"),
            blob("/wA="),
        ]);
        let lines = [
            "Plain.",
            "[image: image/png, 4 bytes, not shown]",
            "[audio: audio/wav, 3 bytes, not shown]",
            "[link: x://l, notes, Old.]",
            "[resource x://t]\nInside.",
            "[resource x://b]\nHi.",
            "[resource x://b: binary, 2 bytes, not shown]",
        ];
        assert_eq!(read(json!({"content": content})), lines.join("\n"));
        assert_eq!(read(json!({"content": []})), "[no content]");
    }

    #[test]
    fn structured_content_is_shown_once() {
        let both =
            |text: &str, value| read(json!({"content": [{"type": "text", "text": text}], "structuredContent": value}));
        assert_eq!(both("{ \"a\": 1 }", json!({"a": 1})), "{ \"a\": 1 }");
        assert_eq!(both("Hi.", json!({"result": "Hi."})), "Hi.");
        assert_eq!(both("Found.", json!({"a": 1})), "Found.\n{\"a\":1}");
        assert_eq!(
            both("Seen.", json!([{"mimeType": "image/png", "data": "AAAA"}])),
            "Seen.\n[{\"mimeType\":\"image/png\"}]"
        );
    }
}
