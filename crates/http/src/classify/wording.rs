//! How vendors word their errors. Everything is in lower case, and matches anywhere in any field of an error.

/// The credit or a spending limit is used up.
pub const QUOTA: &[&str] = &[
    "key_daily_limit_reached",
    "insufficient_quota",
    "insufficient_user_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "usage_limit_exceeded",
    "usage_limit_reached",
    "billing_error",
    "billing_hard_limit_reached",
    "budget_exceeded",
    "budget has been exceeded",
    "credit balance is too low",
    "credits are depleted",
    "insufficient balance",
    "insufficient credits",
    "key limit exceeded",
    "api usage limits",
    "usage limit reached",
    "spend limit",
    "spending limit",
    "spending cap",
    "used all available credits",
    "free-models-per-day",
    "perdayperproject",
    "余额不足",
];

/// OpenAI says this of an empty account, and Gemini of a limit per minute too.
pub const VAGUE_QUOTA: &str = "exceeded your current quota";

/// What marks [`VAGUE_QUOTA`] as a limit that passes.
pub const PASSING_QUOTA: &[&str] = &["resource_exhausted", "perminute", "please retry in"];

/// The gateway cannot reach the model's provider.
pub const UNAVAILABLE: &[&str] = &["provider_unavailable"];

/// The prompt does not fit.
pub const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "context_window_exceeded",
    "contextwindowexceeded",
    "exceed_context_size_error",
    "request_too_large",
    "context length exceeded",
    "context size has been exceeded",
    "context window exceeds",
    "exceed context limit",
    "exceed the configured limit",
    "exceeded model token limit",
    "exceeds the available context size",
    "exceeds the context length",
    "exceeds the context window",
    "exceeds the maximum number of tokens",
    "greater than the context length",
    "input is too long",
    "longer than the maximum model length",
    "longer than the model's context length",
    "maximum context length",
    "maximum prompt length",
    "prompt exceeds max length",
    "prompt is too long",
    "prompt token count of",
    "prompt too long",
    "reduce the length of the messages",
];

/// The words before and after the window's size in an overflow error. The first match counts.
pub const WINDOW: &[(&str, &str)] = &[
    ("n_ctx=", ""),
    ("maximum context length is ", ""),
    ("maximum context length of ", ""),
    ("maximum prompt length is ", ""),
    ("maximum model length of ", ""),
    ("with ", " maximum context length"),
    ("tokens allowed (", ""),
    ("tokens allowed ", ""),
    ("context size (", ""),
    ("context length (", ""),
    ("context window of ", ""),
    ("configured limit of ", ""),
    ("exceeds the limit of ", ""),
    ("model token limit: ", ""),
    ("> ", ""),
];

/// The same for the prompt's size. Totals that include the output limit are passed over.
pub const PROMPT: &[(&str, &str)] = &[
    ("n_prompt_tokens=", ""),
    ("too long: ", ""),
    ("context limit: ", " +"),
    ("(", " in the messages"),
    ("(", " in your prompt"),
    ("(", " of text input"),
    (" ", " input tokens"),
    ("resulted in ", ""),
    ("token count (", ""),
    ("token count of ", ""),
    ("contains ", " tokens"),
    ("request (", " tokens"),
    ("input (", " tokens"),
];

/// Signed or encrypted reasoning in the history is refused.
pub const STALE_REASONING: &[&str] = &[
    "bound to a different conversation",
    "invalid `signature` in `thinking`",
    "invalid signature in thinking",
    "invalid `data` in `redacted_thinking`",
    "latest assistant message cannot be modified",
    "invalid_encrypted_content",
    "encrypted content could not be",
    "of type 'reasoning' was provided without",
    "item with id 'rs_",
];

/// The server checked the model's call and refused it. The next reply may be better.
pub const MODEL_SLIP: &[&str] = &["tool_use_failed", "output_parse_failed"];

/// In an error that has no status: it may pass, whatever else it says.
pub const PASSING: &[&str] = &["rate_limit", "slow_down", "overloaded", "server_error"];

/// In an error that has no status: the request itself is at fault.
pub const FINAL: &[&str] =
    &["invalid_", "invalid-", "authentication_error", "permission_", "not_found", "unsupported_", "_policy"];

/// Fields that repeat the request or the model's output, so that their words prove nothing.
pub const ECHOES: &[&str] = &["failed_generation", "input", "choices", "content", "output", "flagged_input"];
