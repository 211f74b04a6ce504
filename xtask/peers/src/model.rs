//! A model on loopback that asks for a set number of calls. It reads only the end of a request, so that it stays
//! quick however long the history is.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use detent_peers::ANSWER;
use memchr::memmem;
use serde_json::json;

use crate::{PAGES, Workload};

const CALL: &[u8] = b"toolu_turn";

/// Returns its URL, and the count of requests that held the right result of the call before.
pub fn serve(workload: Workload) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // SAFETY: the socket is open. Listening again lengthens its queue, for conversations that connect at once.
    unsafe { libc::listen(listener.as_raw_fd(), 2048) };
    let (url, right) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let counter = right.clone();
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            let counter = counter.clone();
            std::thread::spawn(move || answer_all(connection, workload, &counter));
        }
    });
    (url, right)
}

fn answer_all(mut connection: TcpStream, workload: Workload, right: &AtomicUsize) -> Option<()> {
    connection.set_nodelay(true).ok()?;
    let mut request = Vec::new();
    loop {
        read(&mut connection, &mut request)?;
        let digits = memmem::rfind(&request, CALL).map_or(&[][..], |at| &request[at + CALL.len()..][..4]);
        let done: usize = str::from_utf8(digits).ok()?.parse().unwrap_or(0);
        // The id stands in the call and in its result, so the result is somewhere after the first of those.
        let end = &request[memmem::rfind_iter(&request, CALL).nth(1).unwrap_or(0)..];
        let result =
            if workload.shell.is_some() { format!("out {done} put") } else { format!("end of page {}.", done % PAGES) };
        right.fetch_add(usize::from(done == 0 || memmem::find(end, result.as_bytes()).is_some()), Ordering::Relaxed);
        std::thread::sleep(workload.latency);

        let next = done + 1;
        let (tool, input) = match workload.shell {
            // With its two spaces, the command does not hold its own output.
            Some((_, rest)) => ("run_shell", json!({"command": format!("echo out  {next} {rest}")})),
            None => ("lookup", json!({"key": (next % PAGES).to_string()})),
        };
        let (block, stop) = match done < workload.calls {
            true => (
                json!({"type": "tool_use", "id": format!("toolu_turn{next:04}"), "name": tool, "input": input}),
                "tool_use",
            ),
            false => (json!({"type": "text", "text": ANSWER}), "end_turn"),
        };
        let usage = json!({"input_tokens": 100, "output_tokens": 10});
        let body = json!({"id": "msg", "type": "message", "role": "assistant", "model": "any", "content": [block], "stop_reason": stop, "usage": usage});
        let body = body.to_string();
        let head =
            format!("HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n", body.len());
        connection.write_all((head + &body).as_bytes()).ok()?;
    }
}

/// Reads one request with a `Content-Length`. `None` when the client has gone.
fn read(connection: &mut TcpStream, request: &mut Vec<u8>) -> Option<()> {
    request.clear();
    loop {
        let mut chunk = [0; 4096];
        let size = connection.read(&mut chunk).ok().filter(|&size| size > 0)?;
        request.extend(&chunk[..size]);
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Request::new(&mut headers);
        if let httparse::Status::Complete(head_size) = head.parse(request).ok()? {
            let length = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"))?;
            let missing = head_size + str::from_utf8(length.value).ok()?.parse::<usize>().ok()? - request.len();
            return connection.take(missing as u64).read_to_end(request).ok().map(drop);
        }
    }
}
