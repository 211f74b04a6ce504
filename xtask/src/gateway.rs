//! The fake gateway on a loopback port, to try the CLI by hand without a key or a bill.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use detent_testkit::gateway::{Cue, Format, Gateway, KEY, Request, Transport};
use detent_tests::{KEY_VARIABLE, provider_table};
use serde_json::json;

const GUIDE: &str = "\
# The model works out the hours in a week with `calc`. A word in the task changes that:
#   shell  it runs a command          loop   it repeats itself       slow   each reply takes 3 seconds
#   lost   its first reply is lost    down   gw/first is unavailable quota  the key's limit is reached
";

/// Prints a configuration and serves until it is interrupted.
pub fn serve(port: u16) -> Result<()> {
    let gateway = Gateway::listen(Transport::Chunked, port)
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    gateway.respond(model);
    let providers = json!({"gw": provider_table(&gateway, Format::Anthropic, false)});
    let config = toml::to_string(&json!({"model": "gw/first", "fallback": ["gw/second"], "providers": providers}))?;
    println!("# Save this as fake.toml, then in another terminal:");
    println!("#   {KEY_VARIABLE}={KEY} cargo run -- run --config fake.toml 'How many hours has a week?'");
    println!("{GUIDE}\n{config}");
    eprintln!("listening on {}; Ctrl-C ends it", gateway.url());
    loop {
        thread::sleep(Duration::from_millis(200));
        gateway.take_violations().iter().for_each(|violation| eprintln!("refused a request: {violation}"));
    }
}

fn model(request: &Request) -> Cue {
    let task = request.task().to_lowercase();
    let wants = |word: &str| task.split(|letter: char| !letter.is_alphabetic()).any(|typed| typed == word);
    let cue = match request.results().last() {
        _ if wants("quota") => Cue::quota(),
        _ if wants("down") && request.model() == "first" => Cue::unavailable(),
        Some(result) if !wants("loop") => Cue::say(format!("The tool says: {}", result.trim())),
        _ if wants("shell") => Cue::shell("uname -s && ls"),
        _ => Cue::say("A week has 7 days of 24 hours.").and_call("calc", json!({"expression": "24 * 7"})),
    };
    let cue = if wants("lost") && request.replies() == 0 { cue.lost() } else { cue };
    cue.delayed(Duration::from_secs(if wants("slow") { 3 } else { 0 }))
}
