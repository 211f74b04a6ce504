//! Streams that never end, and streams that never get anywhere.

use std::iter;

use detent_core::FaultKind;
use detent_http::LARGEST_REPLY;

use super::*;
use crate::anthropic::Messages;
use crate::chat::Chat;
use crate::responses::Responses;

/// Repeats `event` after `start` until the decoder refuses, and returns how many bytes it took.
fn flood<F: Format + Default>(start: &[Value], event: Value) -> usize {
    let (event, mut taken) = (Bytes::from(events([event])), 0);
    let chunks = iter::once(events(start.to_vec()).into()).chain(iter::repeat(event));
    let fault = read_chunks::<F>(chunks.inspect(|chunk| taken += chunk.len()), &mut Progress::default()).unwrap_err();
    assert!(fault.kind == FaultKind::Lost && fault.message.contains("32 MB"), "{fault:?}");
    taken
}

#[test]
fn content_is_limited_however_it_is_spread_over_events() {
    let piece = "x".repeat(1 << 20);
    let block = json!({"type": "content_block_start", "content_block": {"type": "text"}});
    let taken = [
        flood::<Messages>(&[block], json!({"type": "content_block_delta", "delta": {"text": piece}})),
        flood::<Chat>(&[], json!({"choices": [{"delta": {"tool_calls": [{"function": {"arguments": piece}}]}}]})),
        flood::<Responses>(&[], json!({"type": "response.output_item.done", "item": {"type": piece}})),
    ];
    assert!(taken.iter().all(|taken| taken.abs_diff(LARGEST_REPLY) < 2 << 20), "{taken:?}");
}

#[test]
fn a_flood_of_empty_parts_meets_the_limit_early() {
    let call = json!({"id": "a", "function": {"name": "a", "arguments": "{}"}});
    let taken = [
        flood::<Messages>(&[], json!({"type": "content_block_start", "content_block": {"type": "text"}})),
        flood::<Chat>(&[], json!({"choices": [{"delta": {"tool_calls": [call]}}]})),
        flood::<Responses>(&[], json!({"type": "response.output_item.done", "item": {}})),
    ];
    assert!(taken.iter().all(|&taken| taken < LARGEST_REPLY / 3), "{taken:?}");
}

/// Whether a stream of only these events has begun. What has not is a keep-alive.
fn begins<F: Format + Default>(stream: &[Value]) -> bool {
    let mut progress = Progress::default();
    read_chunks::<F>([events(stream.to_vec()).into()], &mut progress).unwrap_err();
    progress.began()
}

#[test]
fn only_content_or_billed_usage_is_a_beginning() {
    let start = |usage| json!({"type": "message_start", "message": {"content": [], "usage": usage}});
    assert!(!begins::<Messages>(&[start(json!({"input_tokens": 0})), json!({"type": "ping"})]));
    assert!(begins::<Messages>(&[start(json!({"input_tokens": 9}))]));

    let delta = |delta| json!({"choices": [{"delta": delta}]});
    assert!(!begins::<Chat>(&[delta(json!({"role": "assistant", "content": "", "tool_calls": [{"index": 0}]}))]));
    assert!(begins::<Chat>(&[delta(json!({"reasoning": "Hm"}))]));

    let waiting = ["response.created", "response.in_progress", "keepalive"].map(|kind| json!({"type": kind}));
    assert!(!begins::<Responses>(&waiting));
    assert!(begins::<Responses>(&[json!({"type": "response.output_item.added"})]));
}
