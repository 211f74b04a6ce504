use detent_core::FaultKind::*;
use proptest::prelude::*;
use serde_json::json;

use super::*;

fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn refused(status: u16, body: impl ToString) -> Fault {
    refusal(status.try_into().unwrap(), &HeaderMap::new(), &body.to_string())
}

fn saying(status: u16, message: &str) -> Fault {
    refused(status, json!({"error": {"message": message}}))
}

#[test]
fn the_status_decides_where_the_body_says_nothing() {
    let classes: [(&[u16], _); 6] = [
        (&[304, 400, 401, 403, 404, 422], Fatal),
        (&[408, 429, 500, 503, 529], Transient),
        (&[502, 504, 524], Lost),
        (&[409], InProgress),
        (&[402], Quota),
        (&[413], Overflow),
    ];
    for (statuses, kind) in classes {
        statuses.iter().for_each(|&status| assert_eq!(refused(status, "").kind, kind, "{status}"));
    }
}

#[test]
fn a_gateway_s_code_counts_in_any_field() {
    for (status, code, kind) in [(429, "key_daily_limit_reached", Quota), (503, "PROVIDER_UNAVAILABLE", Unavailable)] {
        for body in [
            json!({"error": {"type": code}}),
            json!({"error": {"type": "api_error", "details": {"error_code": code}}}),
            json!({"error": code}),
            json!({"code": code}),
            json!([{"detail": [{"reason": code}]}]),
        ] {
            assert_eq!(refused(status, &body).kind, kind, "{body}");
            assert_eq!(error_in_reply(&body.to_string()).kind, kind, "{body}");
        }
        assert_eq!(refused(status, code).kind, kind);
    }
}

#[test]
fn the_model_s_own_words_in_an_error_prove_nothing() {
    let slip = json!({"error": {"code": "tool_use_failed", "failed_generation": "grep insufficient_quota"}});
    assert_eq!(refused(400, slip).kind, Transient);
    assert_eq!(refused(422, json!({"detail": [{"msg": "bad", "input": "prompt is too long"}]})).kind, Fatal);
}

#[test]
fn an_empty_account_is_told_from_a_rate_limit() {
    for (status, message) in [
        (400, "Your credit balance is too low to access the Anthropic API."),
        (400, "You have reached your specified workspace API usage limits."),
        (400, "Budget has been exceeded! Current cost: 11.0, Max budget: 10.0"),
        (403, "Key limit exceeded (total limit)."),
        (429, "Insufficient balance or no resource package. Please recharge."),
        (429, "You exceeded your current quota, please check your plan and billing details."),
        (429, "enforced_spend_limit_reached"),
        (429, "credit_balance_exhausted"),
        (429, "project_spend_limit_exceeded"),
        (429, "organization_usage_limit_exceeded"),
    ] {
        assert_eq!(saying(status, message).kind, Quota, "{message}");
    }
    let gemini = |quota: &str| {
        let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "34s"}]);
        let message = "You exceeded your current quota, please check your plan and billing details.";
        let fault =
            refused(429, json!([{"error": {"message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}]));
        (fault.kind, fault.retry_after_ms)
    };
    assert_eq!(gemini("GenerateRequestsPerMinutePerProjectPerModel"), (Transient, Some(34_000)));
    assert_eq!(gemini("GenerateRequestsPerDayPerProjectPerModel").0, Quota);
    assert_eq!(saying(429, "Too many tokens a minute: reduce the length of the messages.").kind, Transient);
}

#[test]
fn an_overflow_gives_up_its_figures_in_every_wording() {
    for message in [
        "prompt is too long: 9000 tokens > 8192 maximum",
        "input length and `max_tokens` exceed context limit: 9000 + 100 > 8192, decrease input length",
        "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
        "This model's maximum context length is 8192 tokens. However, you requested 9100 tokens (9000 in the messages, \
         100 in the completion).",
        "This endpoint's maximum context length is 8192 tokens. However, you requested about 9100 tokens (9000 of text \
         input, 100 in the output).",
        "This model's maximum context length is 8192 tokens. However, your request has 9000 input tokens.",
        "Input tokens exceed the configured limit of 8,192 tokens. Your messages resulted in 9,000 tokens.",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
        "This model's maximum prompt length is 8192 but the request contains 9000 tokens.",
        "Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8192 maximum context length",
        "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
    ] {
        let fault = saying(400, message);
        assert_eq!((fault.kind, fault.window, fault.prompt_tokens), (Overflow, Some(8192), Some(9000)), "{message}");
    }
    let fields =
        refused(400, json!({"error": {"type": "exceed_context_size_error", "n_ctx": 512, "n_prompt_tokens": 600}}));
    assert_eq!((fields.kind, fields.window, fields.prompt_tokens), (Overflow, Some(512), Some(600)));
    for bare in
        [saying(400, "Your input exceeds the context window of this model."), saying(413, "body: 99 > 50 bytes")]
    {
        assert_eq!((bare.kind, bare.window, bare.prompt_tokens), (Overflow, None, None));
    }
}

#[test]
fn refused_reasoning_is_stale() {
    for message in [
        "messages.1.content.0: this block is bound to a different conversation",
        "messages.3.content.0: Invalid `signature` in `thinking` block",
        "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
        "Item 'rs_1' of type 'reasoning' was provided without its required following item.",
    ] {
        assert_eq!(saying(400, message).kind, StaleReasoning, "{message}");
    }
}

#[test]
fn the_server_s_advice_on_retrying_changes_only_a_definite_refusal() {
    let advised = |status: u16, advice, body| {
        refusal(status.try_into().unwrap(), &headers(&[("x-should-retry", advice)]), body).kind
    };
    assert_eq!([advised(400, "true", ""), advised(500, "false", "")], [Transient, Fatal]);
    assert_eq!([advised(502, "false", ""), advised(429, "true", "insufficient_quota")], [Lost, Quota]);
}

#[test]
fn a_wait_is_read_in_every_form() {
    let now = httpdate::parse_http_date("Mon, 04 Jan 2027 12:00:00 GMT").unwrap();
    let wait = |pairs: &[_]| retry_after(&headers(pairs), now);
    let later = ("retry-after", "Mon, 04 Jan 2027 12:01:00 GMT");
    assert_eq!(wait(&[("retry-after", "1.5")]), Some(1500));
    assert_eq!(wait(&[("retry-after", "2"), ("retry-after-ms", "20")]), Some(20));
    assert_eq!(wait(&[("retry-after", "1e99")]), Some(u64::MAX));
    assert_eq!(wait(&[later]), Some(60_000));
    assert_eq!(wait(&[later, ("date", "Mon, 04 Jan 2027 12:00:50 GMT")]), Some(10_000));
    assert_eq!(wait(&[later, ("date", "Mon, 04 Jan 2027 13:00:00 GMT")]), Some(0));
    assert_eq!(["soon", "-1", "NaN"].map(|text| wait(&[("retry-after", text)])), [None; 3]);
}

#[test]
fn the_message_is_found_in_every_shape_of_body() {
    for (body, message) in [
        (r#"{"type":"error","error":{"type":"api_error","message":"Boo"}}"#, "Boo (api_error)"),
        (r#"{"error":{"code":429,"message":"Boo","metadata":{"raw":"upstream"}}}"#, "Boo (upstream)"),
        (r#"{"object":"error","message":"Boo","code":null}"#, "Boo"),
        (r#"[{"error":"Boo"}]"#, "Boo"),
        ("\u{feff}{\"detail\":\"Boo\"}", "Boo"),
        ("event: error\ndata: {\"error\":\"Boo\"}\n\n", "Boo"),
        (r#"{"odd":1}"#, r#"{"odd":1}"#),
        ("Boo\n", "Boo"),
        ("<!DOCTYPE html><TITLE lang=en> 502 Boo </TITLE><script>spend limit</script>", "an HTML page, \"502 Boo\""),
        ("<html><title></title><h1>Boo</h1>", "an HTML page, \"Boo\""),
        ("", "Bad Gateway"),
    ] {
        assert_eq!(refused(502, body), Fault::new(Lost, format!("HTTP 502: {message}")));
    }
}

#[test]
fn an_error_under_status_200_is_a_definite_answer() {
    let kind = |error: Value| error_in_reply(&json!({"error": error}).to_string()).kind;
    let passing = [json!({"code": 502}), json!({"type": "overloaded_error"}), json!("odd"), json!({"code": "1500"})];
    assert_eq!(passing.map(kind), [Transient; 4]);
    assert_eq!([json!({"code": "400"}), json!({"type": "invalid_request_error"})].map(kind), [Fatal; 2]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_body_gives_a_message(
        status in 300..600u16,
        body in "(<|<title|>|data:|\\{\"error\":\"|\"\\}|prompt is too long: |> |9{1,25}|,|İ|\n|\\PC){0,12}",
    ) {
        prop_assert!(refused(status, &body).message.len() > "HTTP 400: ".len());
        prop_assert!(!error_in_reply(&body).message.is_empty() && !no_reply(&body).message.is_empty());
    }
}
