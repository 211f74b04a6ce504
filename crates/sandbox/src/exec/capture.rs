//! Reads a command's output in bounded memory.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;

use detent_ports::Captured;
use rustix::buffer::spare_capacity;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

const HALF: usize = Captured::LARGEST / 2;
const CHUNK: usize = 64 << 10;

pub struct Capture {
    pipe: Receiver,
    chunk: Vec<u8>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped_bytes: u64,
}

impl Capture {
    /// A capture, and the end that the command writes to.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let pipe = Receiver::from_owned_fd_unchecked(reader.into())?;
        let chunk = Vec::with_capacity(CHUNK);
        Ok((Self { pipe, chunk, head: Vec::new(), tail: VecDeque::new(), dropped_bytes: 0 }, writer.into()))
    }

    /// Reads until every writer has gone. Dropping the future loses nothing.
    pub async fn fill(&mut self) {
        while let Ok(1..) = self.pipe.read_buf(&mut self.chunk).await {
            self.keep_chunk();
        }
    }

    /// Adds what is in the pipe now. What background jobs write later is discarded, so that they neither block nor
    /// die of a closed pipe.
    pub fn finish(mut self, left_jobs: bool) -> Captured {
        let mut waiting = rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0);
        while waiting > 0
            && let Ok(count @ 1..) = rustix::io::read(&self.pipe, spare_capacity(&mut self.chunk))
        {
            waiting = waiting.saturating_sub(count as u64);
            self.keep_chunk();
        }
        let Self { mut pipe, mut head, tail, dropped_bytes, .. } = self;
        if left_jobs {
            tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        }
        let mut tail = Vec::from(tail);
        if dropped_bytes == 0 {
            head.append(&mut tail);
        }
        Captured { head, dropped_bytes, tail }
    }

    fn keep_chunk(&mut self) {
        let (early, late) = self.chunk.split_at(self.chunk.len().min(HALF - self.head.len()));
        self.head.extend_from_slice(early);
        let excess = (self.tail.len() + late.len()).saturating_sub(HALF);
        self.tail.drain(..excess);
        self.tail.extend(late);
        self.dropped_bytes += excess as u64;
        self.chunk.clear();
    }
}
