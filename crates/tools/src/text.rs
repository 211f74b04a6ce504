//! Turns a program's output into text for a model.

use std::borrow::Cow;
use std::time::Duration;

use detent_ports::settings::Span;
use detent_ports::{Captured, Exit, Screen, ToolOutput};

/// No secret is longer, since the kernel passes no longer variable.
const SECRET_MARGIN: usize = 128 * 1024;
/// Room that a page leaves for the note that says how to go on.
const NOTE_BYTES: usize = 200;
/// How much of some data is looked at to tell whether it is text.
pub(crate) const SAMPLE_BYTES: usize = 8192;

/// The size of a page that the runtime will not cut.
pub(crate) fn page_bytes(output_bytes: usize) -> usize {
    output_bytes.saturating_sub(NOTE_BYTES).max(output_bytes / 2).max(char::MAX.len_utf8())
}

/// Adds a remark of the tool's own, on a line of its own.
pub(crate) fn note(text: &mut String, remark: impl std::fmt::Display) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(&format!("[{remark}]"));
}

/// The text, with U+FFFD for what is not UTF-8. Valid text is not copied.
fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|fault| String::from_utf8_lossy(fault.as_bytes()).into_owned())
}

/// Tabs, line ends, bells and escapes are not counted, since terminal output is full of them.
fn is_control(byte: &u8) -> bool {
    matches!(byte, 0..=6 | 14..=26 | 28..=31)
}

/// Whether the data starts with more control codes than any text has. NUL between names, as from `-print0`, passes.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let controls = sample.iter().filter(|byte| **byte != 0 && is_control(byte)).count();
    let has_nul = sample.contains(&0);
    let is_utf8 = str::from_utf8(sample).err().is_none_or(|fault| fault.error_len().is_none());
    (has_nul && (!is_utf8 || sample.windows(3).any(|three| three == [0; 3]))) || controls > (sample.len() / 32).max(3)
}

fn masked(text: String, screen: &dyn Screen) -> String {
    match screen.mask(&text) {
        Cow::Owned(masked) => masked,
        Cow::Borrowed(_) => text,
    }
}

/// Masks a text that was cut off, and drops its end, where half a secret would match nothing.
pub(crate) fn before_gap(text: String, screen: &dyn Screen) -> String {
    let mut text = masked(text, screen);
    text.truncate(text.floor_char_boundary(text.len().saturating_sub(SECRET_MARGIN)));
    text
}

fn after_gap(text: String, screen: &dyn Screen) -> String {
    let mut text = masked(text, screen);
    text.drain(..text.ceil_char_boundary(SECRET_MARGIN.min(text.len())));
    text
}

/// Puts a note in the place of binary data, and keeps the lines of text before and after it.
fn without_binary(stream: Captured) -> Captured {
    let Captured { head, dropped_bytes, tail } = &stream;
    if memchr::memchr(0, head).is_none() && str::from_utf8(head).is_ok() {
        return stream;
    }
    let Some(first) = head.iter().position(is_control) else { return stream };
    let first = str::from_utf8(&head[..first]).map_or_else(|fault| fault.valid_up_to(), str::len);
    let start = memchr::memrchr(b'\n', &head[..first]).map_or(0, |feed| feed + 1);
    let ending = if *dropped_bytes == 0 { head } else { tail };
    let last = ending.iter().rposition(is_control).filter(|_| is_binary(&head[start..]));
    let Some(last) = last else { return stream };
    let end = memchr::memchr(b'\n', &ending[last..]).map_or(ending.len(), |feed| last + feed + 1);
    let end = if str::from_utf8(&ending[end..]).is_ok() { end } else { ending.len() };
    let size = (head.len() + tail.len() - start - (ending.len() - end)) as u64 + dropped_bytes;
    let note = format!("[{size} bytes of binary data; pipe it through `od -c` or `strings` to look at it]\n");
    Captured { head: [&head[..start], note.as_bytes(), &ending[end..]].concat(), ..Captured::default() }
}

/// A stream as text of at most `largest` bytes.
pub(crate) fn from_stream(stream: Captured, largest: usize, screen: &dyn Screen) -> ToolOutput {
    let Captured { head, dropped_bytes, tail } = without_binary(stream);
    let size = (head.len() + tail.len()) as u64 + dropped_bytes;
    let [head, tail] = [head, tail].map(readable);
    let (mut text, tail) = match dropped_bytes {
        0 if head.len() <= largest => return head.into(),
        0 => {
            let mut head = masked(head, screen);
            let tail = head.split_off(head.floor_char_boundary(head.len() / 2));
            (head, tail)
        }
        _ => (before_gap(head, screen), after_gap(tail, screen)),
    };
    text.truncate(text.floor_char_boundary(largest / 2));
    let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(largest / 2))..];
    let dropped_bytes = size.saturating_sub((text.len() + tail.len()) as u64);
    note(&mut text, format_args!("{dropped_bytes} bytes were not kept"));
    text.reserve_exact(tail.len() + NOTE_BYTES);
    text.push('\n');
    text.push_str(tail);
    ToolOutput { dropped_bytes, ..text.into() }
}

/// Some stores and vendors refuse NUL, and what programs part with it reads well as lines.
pub(crate) fn readable(mut bytes: Vec<u8>) -> String {
    if memchr::memchr(0, &bytes).is_some() {
        bytes.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b'\n');
    }
    lossy(bytes)
}

/// Says how a program ended, at the very end, where no cut removes it. Success with output needs no words.
pub(crate) fn add_exit(output: &mut ToolOutput, exit: Exit, timeout: Duration) {
    output.is_error = exit != Exit::Code(0);
    let remark = match exit {
        Exit::Code(0) if !output.text.trim_ascii().is_empty() => return,
        Exit::Code(0) => "no output; exit status 0".to_owned(),
        Exit::Code(status) => format!("exit status {status}"),
        Exit::Signal(signal) => format!("ended by signal {signal}"),
        Exit::TimedOut => {
            let rounded = Duration::from_millis(detent_core::millis(timeout));
            format!("timed out after {}, and was ended with all that it started", Span(rounded))
        }
    };
    note(&mut output.text, remark);
}

/// The leading lines that fit in `room` bytes.
pub(crate) fn fitting<'a>(lines: impl Iterator<Item = &'a str>, room: usize) -> impl Iterator<Item = &'a str> {
    lines.scan(room, |room, line| {
        *room = room.checked_sub(line.len() + 1)?;
        Some(line)
    })
}
