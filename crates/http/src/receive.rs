//! Feeds a body to a decoder, as events or whole, within the limits of size and patience.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use detent_core::{Fault, FaultKind};
use detent_ports::TextSink;
use detent_ports::settings::Span;
use futures_util::{Stream, StreamExt, stream};
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout_at};

use crate::json::malformed;
use crate::{Decoded, Decoder, Flow, error_in_reply, no_reply};

/// The most bytes in a whole reply, in one event, and in the content of a stream.
pub const LARGEST_REPLY: usize = 32 << 20;

/// The most bytes in a stream. Framing makes it a hundred times its content.
const LONGEST_STREAM: usize = 4 * LARGEST_REPLY;

/// How much of a stream without events is kept, to say what came instead.
const EXCERPT: usize = 4096;

/// What has arrived of a reply. Decoders report to it; an event that adds nothing here is a keep-alive.
#[derive(Default)]
pub struct Progress {
    on_text: Option<TextSink>,
    content: usize,
    began: bool,
    shown: bool,
    streamed: bool,
}

impl Progress {
    /// Nothing yet. The reply's words go to `on_text`.
    pub fn new(on_text: Option<TextSink>) -> Self {
        Self { on_text, ..Self::default() }
    }

    /// Words for the user arrived.
    pub fn text(&mut self, piece: &str) {
        self.content(piece.len());
        self.show(piece);
    }

    /// Shows words that were counted as content already.
    pub fn show(&mut self, piece: &str) {
        if let Some(on_text) = self.on_text.as_ref().filter(|_| !piece.is_empty()) {
            self.shown = true;
            on_text(piece);
        }
    }

    /// So many bytes of other content arrived.
    pub fn content(&mut self, bytes: usize) {
        self.content += bytes;
        self.began |= bytes > 0;
    }

    /// A block, call or item began. It counts as content, so that a flood of empty ones meets the limit.
    pub fn part(&mut self) {
        self.content(512);
    }

    /// Tokens were reported, so the attempt may be billed even if it fails.
    pub fn billed(&mut self) {
        self.began = true;
    }

    /// Whether content or billed usage has arrived.
    pub fn began(&self) -> bool {
        self.began
    }

    /// Whether the reply came as events.
    pub(crate) fn streamed(&self) -> bool {
        self.streamed
    }

    /// Shows the words of a reply that brought none piece by piece.
    pub(crate) fn show_late(&mut self, text: impl FnOnce() -> String) {
        if self.on_text.is_some() && !self.shown {
            self.show(&text());
        }
    }
}

/// The wait for the next sign of progress.
#[derive(Debug, Clone, Copy)]
pub struct Patience(Option<(Duration, Instant)>);

impl Patience {
    /// No deadline. It needs no runtime.
    pub const ENDLESS: Self = Self(None);

    /// Waits `idle` from now, and again from each sign of progress.
    pub fn new(idle: Duration) -> Self {
        Self(Some((idle, Instant::now() + idle)))
    }

    fn renew(&mut self) {
        *self = self.0.map_or(Self::ENDLESS, |(idle, _)| Self::new(idle));
    }

    pub(crate) async fn wait<T>(self, work: impl Future<Output = T>) -> Result<T, Fault> {
        let Some((idle, deadline)) = self.0 else { return Ok(work.await) };
        timeout_at(deadline, work).await.map_err(|_| {
            Fault::new(FaultKind::Timeout, format!("the reply made no progress for {} (`idle_timeout`)", Span(idle)))
        })
    }
}

/// Decodes a body that arrives in `chunks`. Its first byte tells events from JSON, whatever was asked for or declared.
pub async fn decode(
    mut decoder: impl Decoder,
    chunks: &mut (impl Stream<Item = Result<Bytes, Fault>> + Unpin),
    progress: &mut Progress,
    mut patience: Patience,
) -> Result<Decoded, Fault> {
    let mut body = patience.wait(first_bytes(chunks)).await??;
    if body.first().is_some_and(|first| !b"{[<".contains(first)) {
        progress.streamed = true;
        read_events(&mut decoder, body.into(), chunks, progress, patience).await?;
        return decoder.finish();
    }
    while !body.is_empty()
        && let Some(chunk) = patience.wait(chunks.next()).await?.transpose()?
    {
        if body.len() + chunk.len() > LARGEST_REPLY {
            return Err(too_large("the reply", LARGEST_REPLY));
        }
        if !chunk.trim_ascii().is_empty() {
            patience.renew();
        }
        body.extend_from_slice(&chunk);
    }
    match str::from_utf8(&body).map_err(malformed)? {
        object if object.starts_with('{') => decoder.whole(object, progress)?,
        other => return Err(no_reply(other)),
    }
    decoder.finish()
}

/// Reads past a byte-order mark and the blank lines that keep a connection alive. It is empty if nothing follows.
async fn first_bytes(chunks: &mut (impl Stream<Item = Result<Bytes, Fault>> + Unpin)) -> Result<Vec<u8>, Fault> {
    let mut skipped = 0;
    while let Some(chunk) = chunks.next().await.transpose()? {
        match chunk.iter().position(|byte| !byte.is_ascii_whitespace() && !"\u{feff}".as_bytes().contains(byte)) {
            Some(start) if chunk.len() - start <= LARGEST_REPLY => return Ok(chunk[start..].to_vec()),
            _ => skipped += chunk.len(),
        }
        if skipped > LARGEST_REPLY {
            return Err(too_large("the reply", LARGEST_REPLY));
        }
    }
    Ok(Vec::new())
}

async fn read_events(
    decoder: &mut impl Decoder,
    first: Bytes,
    rest: &mut (impl Stream<Item = Result<Bytes, Fault>> + Unpin),
    progress: &mut Progress,
    mut patience: Patience,
) -> Result<(), Fault> {
    let mut excerpt = Some(first.slice(..first.len().min(EXCERPT)));
    let (in_event, mut in_stream) = (AtomicUsize::new(0), 0);
    // The blank line completes a last event that lacks its own.
    let chunks = stream::iter([Ok(first)]).chain(rest).chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let mut events = SseByteStream::new(chunks.map(|chunk| {
        let chunk = chunk?;
        in_stream += chunk.len();
        match in_event.fetch_add(chunk.len(), Relaxed) {
            pending if pending > LARGEST_REPLY => Err(too_large("an event of the reply", LARGEST_REPLY)),
            _ if in_stream > LONGEST_STREAM => Err(too_large("the reply's stream", LONGEST_STREAM)),
            _ => Ok(chunk),
        }
    }));
    while let Some(event) = patience.wait(events.next()).await? {
        let event = event.map_err(|error| match error {
            sse_stream::Error::Body(cause) => cause.downcast().map_or_else(malformed, |fault| *fault),
            other => malformed(other),
        })?;
        in_event.store(0, Relaxed);
        excerpt = None;
        let before = (progress.content, progress.began);
        let flow = match (event.event.as_deref(), event.data.as_deref().unwrap_or_default().trim()) {
            (_, data) if data.len() > LARGEST_REPLY => return Err(too_large("an event of the reply", LARGEST_REPLY)),
            (Some("error"), data) => return Err(error_in_reply(data)),
            (Some("ping" | "keepalive"), _) | (_, "") => continue,
            (_, data) => decoder.event(data, progress)?,
        };
        match flow {
            _ if progress.content > LARGEST_REPLY => return Err(too_large("the reply", LARGEST_REPLY)),
            Flow::Done => break,
            Flow::More if before != (progress.content, progress.began) => patience.renew(),
            Flow::More => {}
        }
    }
    excerpt.map_or(Ok(()), |excerpt| Err(no_reply(&String::from_utf8_lossy(&excerpt))))
}

pub(crate) fn too_large(what: &str, limit: usize) -> Fault {
    Fault::new(FaultKind::Lost, format!("{what} is larger than {} MB", limit >> 20))
}

#[cfg(test)]
mod tests {
    use detent_core::{Part, Stop};
    use futures_util::FutureExt;

    use super::*;

    /// Takes any event as text, but `-` as a keep-alive and `end` as the last.
    #[derive(Default)]
    struct Echo(String);

    impl Decoder for Echo {
        fn event(&mut self, data: &str, progress: &mut Progress) -> Result<Flow, Fault> {
            self.whole(data.trim_matches('-'), progress).map(|()| if data == "end" { Flow::Done } else { Flow::More })
        }

        fn whole(&mut self, body: &str, progress: &mut Progress) -> Result<(), Fault> {
            progress.text(body);
            self.0.push_str(body);
            Ok(())
        }

        fn finish(self) -> Result<Decoded, Fault> {
            Ok(Decoded { parts: vec![Part::text(self.0)], stop: Stop::End, detail: None, usage: None, cost: None })
        }
    }

    #[test]
    fn every_endless_body_is_refused_at_its_limit() {
        for (start, filler) in [("{", "x"), ("", " "), ("data: ", "x"), ("field", "x")] {
            let (filler, mut taken) = (Bytes::from(filler.repeat(1 << 20)), 0);
            let chunks = stream::iter([start.into()]).chain(stream::repeat(filler));
            let mut chunks = chunks.inspect(|chunk| taken += chunk.len()).map(Ok);
            let mut progress = Progress::default();
            let outcome = decode(Echo::default(), &mut chunks, &mut progress, Patience::ENDLESS).now_or_never();
            assert_eq!(outcome.unwrap().unwrap_err().kind, FaultKind::Lost, "{start}");
            assert!((LARGEST_REPLY..LARGEST_REPLY + (3 << 20)).contains(&taken), "{start}: {taken}");
        }
    }

    #[test]
    fn a_stream_may_be_longer_than_its_content_but_not_endless() {
        let padded = Bytes::from(format!(":{}\ndata: a\n\n", " ".repeat(1 << 20)));
        let read = |events| {
            let (mut chunks, mut progress) = (stream::repeat(Ok(padded.clone())).take(events), Progress::default());
            let outcome = decode(Echo::default(), &mut chunks, &mut progress, Patience::ENDLESS).now_or_never();
            outcome.unwrap().map(|decoded| decoded.parts)
        };
        assert_eq!(read(40), Ok(vec![Part::text("a".repeat(40))]));
        assert_eq!(read(usize::MAX), Err(too_large("the reply's stream", LONGEST_STREAM)));
    }

    #[tokio::test]
    async fn progress_renews_the_wait_and_keep_alives_do_not() {
        // The first wait is over from the start, and a renewed one outlasts the test.
        let renews = async |pieces: [&'static str; 2]| {
            let patience = Patience(Some((Duration::from_secs(3600), Instant::now() - Duration::from_secs(1))));
            let mut chunks = stream::iter(pieces).map(|piece| Ok(piece.into())).chain(stream::pending());
            let mut progress = Progress::default();
            let reading = decode(Echo::default(), &mut chunks, &mut progress, patience);
            let outcome = tokio::time::timeout(Duration::from_millis(20), reading).await;
            outcome.map(|ended| assert_eq!(ended.unwrap_err().kind, FaultKind::Timeout)).is_err()
        };
        assert!(renews([": hello\n\n", "data: a\n\n"]).await && renews(["{", "a"]).await);
        for keep_alive in [": wait\n\n", "data: -\n\n", "data:\n\n", "event: ping\ndata: a\n\n", "\n"] {
            assert!(!renews([": hello\n\n", keep_alive]).await, "{keep_alive:?}");
        }
        assert!(!renews(["{", " "]).await && !renews(["\n", "\n"]).await);
    }
}
