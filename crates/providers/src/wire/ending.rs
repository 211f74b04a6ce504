//! How a reply ended. Gateways pass on each other's words for it, so all formats read one vocabulary.

use detent_core::{Fault, FaultKind, Micros, Part, Stop, Usage};
use detent_http::Decoded;
use serde_json::Value;
use serde_json::value::RawValue;

use super::is_blank;

const LONGEST_REASON: usize = 60;

/// What a decoder has learnt of a reply beside its parts.
#[derive(Debug, Default)]
pub(crate) struct Ending {
    /// The stop reason in the vendor's words; empty if it gave none.
    pub reason: String,
    /// The wording of a refusal.
    pub refusal: String,
    pub usage: Option<Usage>,
    pub cost: Option<Micros>,
    /// The request's output limit.
    limit: u64,
}

impl Ending {
    pub fn new(limit: u64) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Whether a stop reason says that the output was cut off.
    pub fn means_cut(reason: &str) -> bool {
        ["length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"]
            .iter()
            .any(|cut| reason.eq_ignore_ascii_case(cut))
    }

    pub fn conclude(self, mut parts: Vec<Part>) -> Result<Decoded, Fault> {
        let (stop, detail) = self.stop(parts.iter().any(|part| matches!(part, Part::Call(_))))?;
        for part in &mut parts {
            // A call without parameters has many spellings. In a cut reply, it just had not got that far.
            if let Part::Call(call) = part
                && matches!(call.arguments.trim(), "" | "null")
                && stop != Stop::Cut
            {
                call.arguments = "{}".to_owned();
            }
        }
        Ok(Decoded { parts, stop, detail, usage: self.usage, cost: self.cost })
    }

    /// Only a reason that is known to mean "finished" makes an answer.
    fn stop(&self, has_calls: bool) -> Result<(Stop, Option<String>), Fault> {
        let reason = self.reason.chars().take(LONGEST_REASON).collect::<String>().to_ascii_lowercase();
        let unreadable = |why: &str| Ok((Stop::Unreadable, Some(format!("{why} Write it again."))));
        let stop = match reason.as_str() {
            _ if !is_blank(&self.refusal) => return Ok((Stop::Refusal, Some(self.refusal.clone()))),
            "tool_use" | "tool_calls" | "function_call" if !has_calls => {
                return unreadable("Your reply announced a tool call, but none arrived.");
            }
            "tool_use" | "tool_calls" | "function_call" => Stop::End,
            "end_turn" | "stop_sequence" | "stop" | "completed" | "complete" | "end" | "eos" | "eos_token" => Stop::End,
            cut if Self::means_cut(cut) => Stop::Cut,
            "" if self.usage.is_some_and(|usage| usage.output_tokens >= self.limit) => Stop::Cut,
            "" => Stop::End,
            "pause_turn" => Stop::Pause,
            "refusal"
            | "content_filter"
            | "content_filtered"
            | "guardrail_intervened"
            | "sensitive"
            | "safety"
            | "recitation"
            | "prohibited_content"
            | "blocklist"
            | "spii" => Stop::Refusal,
            "error" | "network_error" | "insufficient_system_resource" | "abort" | "cancelled" | "failed" => {
                return Err(Fault::new(
                    FaultKind::Transient,
                    format!("the provider gave up on its reply (`{reason}`)"),
                ));
            }
            "schema_enforcement_failed" => return unreadable("Your reply broke the required schema."),
            _ => return unreadable(&format!("Your reply ended with the reason {reason:?}, and may be incomplete.")),
        };
        Ok((stop, None))
    }
}

/// A call's arguments as text, whether they came as a string or as the object itself.
pub(crate) fn arguments_text(arguments: Option<&RawValue>) -> String {
    match arguments.map_or("", RawValue::get) {
        string if string.starts_with('"') => serde_json::from_str(string).unwrap_or_else(|_| string.to_owned()),
        other => other.to_owned(),
    }
}

/// Usage in OpenAI's manner, where the input includes what was cached. No input means that nothing was counted.
pub(crate) fn inclusive_usage(usage: &Value, [input, details, output]: [&str; 3]) -> Option<Usage> {
    let most = |places: &[&Value]| places.iter().filter_map(|place| place.as_u64()).max();
    let prompt = usage[input].as_u64().filter(|&tokens| tokens > 0)?;
    let read = [&usage[details]["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let read = most(&read).unwrap_or(0).min(prompt);
    let written = [&usage[details]["cache_write_tokens"], &usage["cache_creation_input_tokens"]];
    let written = most(&written).unwrap_or(0).min(prompt - read);
    // Gemini and xAI count reasoning in the total alone, and bill it as output.
    let beyond_prompt = usage["total_tokens"].as_u64().and_then(|total| total.checked_sub(prompt));
    Some(Usage {
        input_tokens: prompt - read - written,
        cache_read_tokens: read,
        cache_write_tokens: written,
        output_tokens: usage[output].as_u64().max(beyond_prompt)?,
    })
}
