use detent_http::reqwest::Url;
use detent_ports::settings::check_keys;
use serde_json::Value;

use super::all;
use crate::catalogue;
use crate::wire::tests::*;

/// The keys that the host takes out of a table before a factory sees it.
const HOST_KEYS: [&str; 9] = [
    "kind",
    "idempotent",
    "default_model",
    "fallback",
    "catalogue",
    "cache_discount",
    "context_window",
    "price",
    "models",
];

#[test]
fn every_preset_builds_and_its_requests_are_accepted() {
    let endpoints = [
        ("zukko", "/v1/messages"),
        ("anthropic", "/v1/messages"),
        ("openai", "/v1/responses"),
        ("gemini", "/v1beta/openai/chat/completions"),
        ("openrouter", "/api/v1/chat/completions"),
        ("deepseek", "/v1/chat/completions"),
        ("groq", "/openai/v1/chat/completions"),
        ("mistral", "/v1/chat/completions"),
        ("xai", "/v1/responses"),
        ("zai", "/api/paas/v4/chat/completions"),
        ("ollama", "/v1/chat/completions"),
        ("llamacpp", "/v1/chat/completions"),
        ("vllm", "/v1/chat/completions"),
        ("litellm", "/v1/chat/completions"),
    ];
    let reached = all().into_iter().map(|(name, mut table)| {
        let kind = KINDS.into_iter().find(|kind| table["kind"] == kind().name()).unwrap();
        table.as_object_mut().unwrap().retain(|key, _| !HOST_KEYS.contains(&key.as_str()));
        assert_eq!(check_keys(&table, &[&kind().schema()]), Ok(()), "{name}");
        let prefix = Url::parse(table["base_url"].as_str().unwrap()).unwrap().path().to_owned();
        let request = Rig::below(&prefix, kind, table).request(&[user("Go"), step(vec![call("call_1")]), user("On")]);
        (name, request.target.clone())
    });
    assert_eq!(reached.collect::<Vec<_>>(), endpoints.map(|(name, path)| (name.to_owned(), path.to_owned())));
}

#[test]
fn a_vendor_s_key_is_enough_to_run_within_a_budget() {
    for (name, table) in all().into_iter().filter(|(_, table)| table["base_url"].as_str().unwrap().starts_with("https"))
    {
        let vendors = table["catalogue"].as_array().cloned().unwrap_or_else(|| vec![Value::from(name.as_str())]);
        for model in [&table["default_model"]].into_iter().chain(table["fallback"].as_array().into_iter().flatten()) {
            let price = |vendor: &Value| catalogue::find(vendor.as_str()?, model.as_str()?)?.price;
            assert!(vendors.iter().find_map(price).is_some(), "{name}/{model} has no price");
        }
    }
}
