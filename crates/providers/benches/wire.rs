//! What the wire formats cost in CPU time: `cargo bench -p detent-providers --bench wire`.

use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use detent_core::{Opening, Origin, ToolResult, ToolSpec, Turn};
use detent_http::{Bytes, Format, Patience, Progress, decode};
use detent_ports::{Dispatch, Factory, Host, Model, Provider};
use detent_providers::{anthropic, chat, presets, responses};
use futures_util::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};

const ROUNDS: usize = 15;
const STEPS: usize = 100;
const WORD: &str = "word ";
const ARGUMENTS: &str = r#"{"key":"hours in a day"}"#;

/// A reply as a whole body and as a stream.
struct Sample {
    whole: Value,
    events: Vec<Value>,
}

impl Sample {
    fn body(&self, stream: bool) -> Bytes {
        let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
            (Some(text), _) => format!("data: {text}\n\n"),
            (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
            _ => format!("data: {event}\n\n"),
        };
        if stream { self.events.iter().map(frame).collect() } else { self.whole.to_string() }.into()
    }
}

/// `deltas` times `piece`, then a call.
fn messages(piece: &str, deltas: usize) -> Sample {
    let call = |input: Value| json!({"type": "tool_use", "id": "toolu_1", "name": "lookup", "input": input});
    let content = json!([{"type": "text", "text": piece.repeat(deltas)}, call(ARGUMENTS.parse().unwrap())]);
    let usage = json!({"input_tokens": 900, "cache_read_input_tokens": 0, "output_tokens": 60});
    let message = |content, reason: Option<&str>| json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": content, "stop_reason": reason, "usage": usage});
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index| json!({"type": "content_block_stop", "index": index});
    let mut events = vec![json!({"type": "message_start", "message": message(json!([]), None)})];
    events.push(start(0, json!({"type": "text", "text": ""})));
    events.extend(vec![delta(0, json!({"type": "text_delta", "text": piece})); deltas]);
    events.extend([stop(0), start(1, call(json!({})))]);
    events.extend([delta(1, json!({"type": "input_json_delta", "partial_json": ARGUMENTS})), stop(1)]);
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    Sample { whole: message(content, Some("tool_use")), events }
}

fn completions(piece: &str, deltas: usize) -> Sample {
    let calls = json!([{"index": 0, "id": "call_1", "type": "function", "function": {"name": "lookup", "arguments": ARGUMENTS}}]);
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 60, "prompt_tokens_details": {"cached_tokens": 0}});
    let chunk = |name: &str, message, reason: Option<&str>| {
        let choices = json!([{"index": 0, name: message, "finish_reason": reason}]);
        json!({"id": "chatcmpl-1", "object": "chat.completion", "model": "m", "choices": choices, "usage": reason.map(|_| &usage)})
    };
    let mut events = vec![chunk("delta", json!({"content": piece}), None); deltas];
    events.extend([chunk("delta", json!({"tool_calls": calls}), None), chunk("delta", json!({}), Some("tool_calls"))]);
    events.push("[DONE]".into());
    let message = json!({"role": "assistant", "content": piece.repeat(deltas), "tool_calls": calls});
    Sample { whole: chunk("message", message, Some("tool_calls")), events }
}

fn response(piece: &str, deltas: usize) -> Sample {
    let content = json!([{"type": "output_text", "text": piece.repeat(deltas), "annotations": []}]);
    let message =
        json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content});
    let call = json!({"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "lookup", "arguments": ARGUMENTS, "status": "completed"});
    let usage = json!({"input_tokens": 900, "output_tokens": 60, "input_tokens_details": {"cached_tokens": 0}});
    let whole = json!({"id": "resp_1", "object": "response", "model": "m", "status": "completed", "output": [message, call], "usage": usage});
    let mut events =
        vec![json!({"type": "response.created", "response": {"id": "resp_1", "status": "in_progress", "output": []}})];
    for (index, (item, kind, piece, count)) in
        [(message, "output_text", piece, deltas), (call, "function_call_arguments", ARGUMENTS, 1)]
            .into_iter()
            .enumerate()
    {
        let begun = json!({"type": item["type"], "id": item["id"], "status": "in_progress"});
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": begun}));
        let delta = json!({"type": format!("response.{kind}.delta"), "output_index": index, "item_id": item["id"], "delta": piece});
        events.extend(vec![delta; count]);
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    events.push(json!({"type": "response.completed", "response": whole}));
    Sample { whole, events }
}

/// The microseconds of CPU time that `work` takes on this thread.
fn cpu(work: impl FnOnce()) -> f64 {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is a valid place for the result.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 * 1e6 + time.tv_nsec as f64 / 1e3
    };
    let start = now();
    work();
    now() - start
}

/// The median of each measure. They take turns, so that a busy machine slows all alike.
fn medians<const N: usize>(measures: [impl Fn() -> f64; N]) -> [f64; N] {
    let rounds: [[f64; N]; ROUNDS] = std::array::from_fn(|_| measures.each_ref().map(|measure| measure()));
    std::array::from_fn(|index| {
        let mut times = rounds.map(|round| round[index]);
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

fn decoding<F: Format + Default>(sample: fn(&str, usize) -> Sample) {
    let measure = |(sample, chunk): (Sample, usize)| {
        let body = sample.body(true);
        move || {
            let chunks = (0..body.len()).step_by(chunk).map(|at| body.slice(at..body.len().min(at + chunk)));
            let (mut chunks, mut progress) = (stream::iter(chunks).map(Ok), Progress::default());
            let reading = decode(F::default().decoder(1), &mut chunks, &mut progress, Patience::ENDLESS);
            cpu(|| drop(black_box(reading.now_or_never().unwrap().unwrap())))
        }
    };
    let many = [10_000, 100_000].map(|deltas| (sample(WORD, deltas), 4096));
    let huge = [20_000, 200_000].map(|words| (sample(&WORD.repeat(words), 1), 8));
    for (what, inputs) in
        [("100,000 deltas against 10,000", many), ("a 1 MB event against 100 KB, 8 bytes a chunk", huge)]
    {
        let [small, large] = medians(inputs.map(measure));
        println!("{:17} {what}: {:.1} ms / {:.2} ms = {:.1}", F::API.kind, large / 1e3, small / 1e3, large / small);
    }
}

/// Answers every request on one connection with `response`.
fn serve(mut socket: &TcpStream, response: &[u8]) -> io::Result<()> {
    let mut reader = BufReader::new(socket);
    loop {
        let head: Vec<String> =
            reader.by_ref().lines().map_while(|line| line.ok().filter(|line| !line.is_empty())).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        io::copy(&mut reader.by_ref().take(length.ok_or(io::ErrorKind::UnexpectedEof)?), &mut io::sink())?;
        socket.write_all(response)?;
    }
}

/// Measures a step on loopback: encode the last reply and a result of 200 bytes, prepare, send, decode.
fn stepping(factory: Factory<Arc<dyn Provider>>, body: Bytes, stream: bool) -> impl Fn() -> f64 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = json!({"base_url": listener.local_addr().unwrap().to_string(), "stream": stream});
    let response = [format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat();
    std::thread::spawn(move || listener.incoming().flatten().for_each(|socket| _ = serve(&socket, &response)));

    let provider = factory.build(settings, &Host::default()).unwrap();
    let origin = Origin { provider: "bench".into(), api: factory.name().into(), model: "m".into() };
    let model = Model { origin, request: Default::default(), cache: false, output_schema: None };
    let lookup =
        ToolSpec { name: "lookup".into(), description: "Looks up.".into(), parameters: json!({"type": "object"}) };
    let opening = Opening { system: "Be brief.".into(), tools: vec![lookup] };
    let result = ToolResult { text: WORD.repeat(40).into(), is_error: false };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    move || {
        let run = async {
            let mut conversation = provider.open(&model, &opening);
            conversation.push(&Turn::User("How many hours are in a week?".into()));
            for _ in 0..STEPS {
                let dispatch = Dispatch { key: conversation.prepare().hash, max_output_tokens: 1024, on_text: None };
                let reply = Arc::new(conversation.send(dispatch).await.unwrap().reply);
                conversation.push(&Turn::Step { reply, results: vec![result.clone()] });
            }
        };
        cpu(|| runtime.block_on(run)) / STEPS as f64
    }
}

fn main() {
    println!("presets, first read: {:.0} µs", cpu(|| drop(black_box(presets::all()))));
    decoding::<anthropic::Messages>(messages);
    decoding::<chat::Chat>(completions);
    decoding::<responses::Responses>(response);
    for (stream, how) in [(false, "whole"), (true, "streamed")] {
        let [base, chat, responses] = medians([
            stepping(anthropic::factory(), messages(WORD, 20).body(stream), stream),
            stepping(chat::factory(), completions(WORD, 20).body(stream), stream),
            stepping(responses::factory(), response(WORD, 20).body(stream), stream),
        ]);
        let (chat, responses) = (chat / base, responses / base);
        println!("a step, {how}: anthropic {base:.0} µs; openai-chat {chat:.2} of it; openai-responses {responses:.2}");
    }
}
