//! What a seed makes up: settings, a flow, and a model's replies.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::tests::profile;
use crate::{
    Brief, Call, Demands, Flow, Limits, Micros, ModelProfile, Opening, Origin, Part, Price, Rates, Reply, RetryPolicy,
    Settings, Stop, Tier, ToolSpec, Visit,
};

const TOOLS: [&str; 6] = ["read", "write", "pay", "risky", "embed", "delegate"];

/// A `long` run has the steps and the money to fill a window.
pub fn settings(long: bool, rng: &mut Rng) -> Settings {
    let models = ["a/main", "a/spare", "b/other"][..rng.usize(1..=3)].iter().map(|name| model(name, rng)).collect();
    let max_cost = Micros(
        [rng.u64(20_000..150_000), rng.u64(150_000..900_000), 50_000_000][if long { 2 } else { rng.usize(..3) }],
    );
    let max_time_ms = [rng.u64(2000..20_000), 3_600_000, 3_600_000, 3_600_000][rng.usize(..4)];
    Settings {
        models,
        limits: Limits {
            max_steps: rng.u32(1..if long { 40 } else { 15 }),
            max_cost,
            max_time_ms,
            max_repeats: rng.u32(2..6),
        },
        retry: RetryPolicy { attempts: rng.u32(1..4), max_wait_ms: 60_000 },
        daily_cost: (rng.u8(..4) == 0).then(|| Micros(rng.u64(30_000..600_000))),
        demands: Demands {
            output_schema: (rng.u8(..8) == 0).then(|| json!({"type": "number"})),
            verify: (rng.u8(..8) == 0).then(|| "test".into()),
        },
        ..Settings::default()
    }
}

fn model(name: &str, rng: &mut Rng) -> ModelProfile {
    let input = rng.u64(1_000_000..5_000_000);
    let cached = rng.bool();
    let (cache_read, cache_write) = if cached { (input / 10, input / 4 * 5) } else { (input, input) };
    let base = Rates { input, output: input * 5, cache_read, cache_write };
    let long = Rates { input: input * 2, output: input * 8, cache_read: cache_read * 2, cache_write: cache_write * 2 };
    ModelProfile {
        context_window: rng.bool().then(|| rng.u64(3000..12_000)),
        max_output_tokens: rng.u64(500..6000),
        price: Some(Price { base, tiers: Vec::from_iter(rng.bool().then_some(Tier { above: 2500, rates: long })) }),
        idempotent: rng.u8(..4) > 0,
        ..profile(name)
    }
}

pub fn opening() -> std::sync::Arc<Opening> {
    let tool = |name: &str| ToolSpec { name: name.into(), description: String::new(), parameters: Value::Null };
    Opening { system: "Work.".into(), tools: TOOLS.map(tool).into() }.into()
}

pub fn brief(task: &str) -> Brief {
    Brief { opening: opening(), task: Some(task.into()), max_steps: Some(2), ..Brief::default() }
}

/// `plan`, then `work` once per item, then back to `plan` for as long as the answers ask for it.
#[derive(Debug)]
pub struct Cycle {
    pub items: usize,
}

impl Flow for Cycle {
    fn next(
        &self,
        task: &str,
        results: &BTreeMap<String, Value>,
        after: Option<&str>,
    ) -> Result<Option<Visit>, String> {
        let again = results.get("work").is_some_and(|work| work[0]["answer"] != "7");
        Ok(match after {
            Some("plan") => Some(Visit { node: "work".into(), each: true, briefs: vec![brief("Work."); self.items] }),
            Some(_) if !again => None,
            _ => Some(Visit { node: "plan".into(), each: false, briefs: vec![brief(task)] }),
        })
    }
}

pub fn reply(origin: &Origin, long: bool, rng: &mut Rng) -> Reply {
    let call = |rng: &mut Rng| {
        Part::Call(Call {
            id: ["", "same", "fn.odd:0"]
                .get(rng.usize(..6))
                .map_or_else(|| format!("c{}", rng.u32(..)), |&id| id.into()),
            name: TOOLS.get(rng.usize(..=TOOLS.len())).unwrap_or(&"made_up").to_string(),
            arguments: json!({"n": rng.u8(..2)}).to_string(),
            ..Call::default()
        })
    };
    let (mut parts, stop) = match if long && rng.u8(..8) > 0 { rng.u8(12..20) } else { rng.u8(..32) } {
        0 => (vec![Part::text("half"), call(rng)], Stop::Cut),
        1 => (Vec::new(), Stop::End),
        2 => (vec![Part::text("searching")], Stop::Pause),
        3 => (Vec::new(), Stop::Refusal),
        4 => (vec![Part::text("rubbish")], Stop::Unreadable),
        5..10 => (vec![Part::text("7")], Stop::End),
        10..12 => (vec![Part::text("seven")], Stop::End),
        12..15 => (vec![Part::text("long ".repeat(rng.usize(..600))), call(rng)], Stop::End),
        _ => ((0..[1, 1, 2, 3][rng.usize(..4)]).map(|_| call(rng)).collect(), Stop::End),
    };
    if rng.u8(..4) == 0 {
        parts.insert(0, Part::Reasoning { json: "{\"signature\": \"s\"}".into() });
    }
    Reply { origin: origin.clone(), parts, stop, detail: None }
}
