//! A stream, however it is split, says what the whole body says; and no bytes make a decoder panic.

use std::sync::Mutex;

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::anthropic::Messages;
use crate::chat::Chat;
use crate::responses::Responses;

/// A reply, as the pieces in which it is streamed.
#[derive(Debug, Clone)]
struct Said {
    thought: Vec<String>,
    text: Vec<String>,
    /// The pieces of each call's arguments.
    calls: Vec<Vec<String>>,
    cut: bool,
}

fn said() -> impl Strategy<Value = Said> {
    let pieces = || prop::collection::vec("[a-z \"\\\\\r\n\u{2028}\u{feff}я🦀]{0,6}", 1..5);
    let arguments = (pieces(), 1..9usize).prop_map(|(pieces, size)| {
        let letters: Vec<char> = json!({"key": pieces}).to_string().chars().collect();
        letters.chunks(size).map(String::from_iter).collect()
    });
    (pieces(), pieces(), prop::collection::vec(arguments, 0..3), any::<bool>())
        .prop_map(|(thought, text, calls, cut)| Said { thought, text, calls, cut })
}

fn as_messages(said: &Said) -> (Value, Vec<Value>) {
    let thinking = |text, signature| json!({"type": "thinking", "thinking": text, "signature": signature});
    let text = |text| json!({"type": "text", "text": text});
    let deltas = |kind: &str, field: &str, pieces: &[String]| -> Vec<Value> {
        pieces.iter().map(|piece| json!({"type": kind, field: piece})).collect()
    };
    let signed =
        [deltas("thinking_delta", "thinking", &said.thought), deltas("signature_delta", "signature", &["s".into()])];
    let mut blocks = vec![
        (thinking(said.thought.concat(), "s"), thinking(String::new(), ""), signed.concat()),
        (text(said.text.concat()), text(String::new()), deltas("text_delta", "text", &said.text)),
    ];
    for (index, pieces) in said.calls.iter().enumerate() {
        let call = |input| json!({"type": "tool_use", "id": format!("id{index}"), "name": "calc", "input": input});
        let input: Value = pieces.concat().parse().unwrap();
        blocks.push((call(input), call(json!({})), deltas("input_json_delta", "partial_json", pieces)));
    }
    let (reason, usage) =
        (if said.cut { "max_tokens" } else { "end_turn" }, json!({"input_tokens": 9, "output_tokens": 5}));
    let whole = json!({"content": Value::from_iter(blocks.iter().map(|block| block.0.clone())), "stop_reason": reason, "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 9}}})];
    for (index, (_, start, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.extend([json!({"type": "ping"}), json!({"type": "content_block_stop", "index": index})]);
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}));
    events.push(json!({"type": "message_stop"}));
    (whole, events)
}

fn as_chat(said: &Said) -> (Value, Vec<Value>) {
    let call = |index, arguments| json!({"index": index, "id": format!("id{index}"), "function": {"name": "calc", "arguments": arguments}});
    let (reason, usage) =
        (if said.cut { "length" } else { "stop" }, json!({"prompt_tokens": 9, "completion_tokens": 5}));
    let calls = Value::from_iter(said.calls.iter().enumerate().map(|(index, pieces)| call(index, pieces.concat())));
    let message =
        json!({"reasoning_content": said.thought.concat(), "content": said.text.concat(), "tool_calls": calls});
    let mut deltas: Vec<Value> = said.thought.iter().map(|piece| json!({"reasoning_content": piece})).collect();
    deltas.extend(said.text.iter().map(|piece| json!({"content": piece})));
    for (index, pieces) in said.calls.iter().enumerate() {
        deltas.push(json!({"tool_calls": [call(index, String::new())]}));
        deltas.extend(
            pieces.iter().map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
        );
    }
    let mut events: Vec<Value> = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    events.push(json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage}));
    (json!({"choices": [{"message": message, "finish_reason": reason}], "usage": usage}), events)
}

fn as_responses(said: &Said) -> (Value, Vec<Value>) {
    let reasoning =
        json!({"type": "reasoning", "encrypted_content": "s", "summary": [{"text": said.thought.concat()}]});
    let message =
        json!({"type": "message", "id": "m", "content": [{"type": "output_text", "text": said.text.concat()}]});
    let mut items = vec![(reasoning, "reasoning_summary_text", &said.thought), (message, "output_text", &said.text)];
    for (index, pieces) in said.calls.iter().enumerate() {
        let call = json!({"type": "function_call", "call_id": format!("id{index}"), "name": "calc", "arguments": pieces.concat()});
        items.push((call, "function_call_arguments", pieces));
    }
    let status = if said.cut { "incomplete" } else { "completed" };
    let output = Value::from_iter(items.iter().map(|item| item.0.clone()));
    let whole = json!({"status": status, "output": output, "usage": {"input_tokens": 9, "output_tokens": 5}});
    let mut events = vec![json!({"type": "response.created", "response": {"status": "in_progress", "output": []}})];
    for (index, (item, kind, pieces)) in items.into_iter().enumerate() {
        events
            .push(json!({"type": "response.output_item.added", "output_index": index, "item": {"type": item["type"]}}));
        events.extend(pieces.iter().map(|piece| json!({"type": format!("response.{kind}.delta"), "delta": piece})));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    events.push(json!({"type": format!("response.{status}"), "response": whole}));
    (whole, events)
}

type Render = fn(&Said) -> (Value, Vec<Value>);
type Read = fn(Vec<Bytes>, &mut Progress) -> Result<Decoded, Fault>;

const FORMATS: [(Render, Read); 3] =
    [(as_messages, read_chunks::<Messages>), (as_chat, read_chunks::<Chat>), (as_responses, read_chunks::<Responses>)];

fn split(body: &[u8], sizes: &[usize]) -> Vec<Bytes> {
    let mut rest = Bytes::copy_from_slice(body);
    sizes.iter().cycle().map_while(|&size| (!rest.is_empty()).then(|| rest.split_to(size.min(rest.len())))).collect()
}

/// Puts `with` in place of the value that `place` counts to, in the order of the text.
fn replace_node(tree: &mut Value, place: &mut usize, with: &Value) {
    *place = place.wrapping_sub(1);
    match tree {
        _ if *place == 0 => *tree = with.clone(),
        Value::Array(entries) => entries.iter_mut().for_each(|entry| replace_node(entry, place, with)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace_node(field, place, with)),
        _ => {}
    }
}

/// A decoder may refuse damaged input, but only with a fault that says something.
fn survives(read: Read, body: &[u8]) -> bool {
    read(split(body, &[61]), &mut Progress::default()).err().is_none_or(|fault| !fault.message.is_empty())
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_split_of_a_stream_gives_the_whole_body_s_reply(
        said in said(),
        sizes in prop::collection::vec(prop_oneof![1..4usize, 1..400usize], 1..6),
        lead in prop::sample::select(&["", "\u{feff}", "\n\n", ": hello\n\n"]),
        line_end in prop::sample::select(&["\n", "\r\n", "\r"]),
        unfinished_line: bool,
    ) {
        for (render, read) in FORMATS {
            let (whole, stream) = render(&said);
            let expected = read(split(whole.to_string().as_bytes(), &sizes), &mut Progress::default()).unwrap();
            prop_assert_eq!(expected.stop, if said.cut { Stop::Cut } else { Stop::End });
            prop_assert_eq!(expected.usage, tokens([9, 0, 0, 5]));
            let arguments: Vec<&str> = calls_in(&expected).iter().map(|call| call[2]).collect();
            prop_assert_eq!(arguments, said.calls.iter().map(|pieces| pieces.concat()).collect::<Vec<_>>());

            let stream = format!("{lead}{}", events(stream)).replace('\n', line_end);
            let stream = if unfinished_line { stream.trim_end() } else { &stream };
            let shown = Arc::new(Mutex::new(String::new()));
            let sink = shown.clone();
            let mut progress = Progress::new(Some(Arc::new(move |piece| sink.lock().unwrap().push_str(piece))));
            prop_assert_eq!(read(split(stream.as_bytes(), &sizes), &mut progress), Ok(expected));
            prop_assert_eq!(&*shown.lock().unwrap(), &said.text.concat());
        }
    }

    #[test]
    fn no_part_of_a_body_passes_for_the_whole(said in said(), end: Index) {
        for (render, read) in FORMATS {
            let (whole, stream) = render(&said);
            for body in [whole.to_string(), events(stream)] {
                let part = &body.as_bytes()[..end.index(body.trim_end().len())];
                let outcome = read(split(part, &[97]), &mut Progress::default());
                prop_assert_eq!(outcome.map_err(|fault| fault.kind), Err(detent_core::FaultKind::Lost));
            }
        }
    }

    #[test]
    fn no_bytes_make_a_decoder_panic(said in said(), noise: Vec<u8>, at: Index, gap in 0..40usize) {
        for (render, read) in FORMATS {
            let (whole, stream) = render(&said);
            for body in [whole.to_string(), events(stream), "data: ".into(), "<".into(), "[".into()] {
                let (before, after) = body.as_bytes().split_at(at.index(body.len() + 1));
                let after = &after[gap.min(after.len())..];
                prop_assert!(survives(read, &[before, &noise, after].concat()) && survives(read, &[before, after].concat()));
            }
        }
    }

    #[test]
    fn no_value_in_the_wrong_place_makes_a_decoder_panic(said in said(), places in prop::collection::vec(1..200usize, 8)) {
        let odd = [json!(null), json!(u64::MAX), json!(-1), json!(""), json!("error"), json!([[]]), json!({}), json!(0.5)];
        for (render, read) in FORMATS {
            for (&place, with) in places.iter().zip(&odd) {
                let (mut whole, mut stream) = render(&said);
                replace_node(&mut whole, &mut (place % 30), with);
                let mut left = place;
                stream.iter_mut().for_each(|event| replace_node(event, &mut left, with));
                prop_assert!(survives(read, whole.to_string().as_bytes()) && survives(read, events(stream).as_bytes()));
            }
        }
    }
}
