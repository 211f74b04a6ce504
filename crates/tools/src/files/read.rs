//! `read_file`: a page of a text file.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use detent_core::approval::Subject;
use detent_ports::{Error, Screen, ToolContext, ToolOutput, async_trait};
use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Root, Stoppable};
use crate::blocking::blocking;
use crate::builtin::Builtin;
use crate::text;

/// A line that fills more than a page is returned up to this size, for the runtime to cut and `recall` to page.
const LONGEST_LINE: u64 = 8_000_000;

pub(super) struct ReadFile(pub Root);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    offset: Option<u64>,
    limit: Option<u64>,
}

#[async_trait]
impl Builtin for ReadFile {
    type Arguments = Arguments;
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Reads a text file: `limit` lines from line `offset` (the first is 1).";

    fn subjects(&self, arguments: Arguments) -> Vec<Subject> {
        self.0.subjects(&arguments.path)
    }

    async fn call(
        &self,
        Arguments { path, offset, limit }: Arguments,
        context: &ToolContext,
    ) -> Result<ToolOutput, Error> {
        let page = Page {
            first: offset.unwrap_or(1).max(1),
            lines: limit.filter(|limit| *limit > 0).unwrap_or(u64::MAX),
            bytes: text::page_bytes(context.output_bytes),
        };
        let (workspace, screen) = (context.workspace.clone(), context.screen.clone());
        let read = blocking(context.deadline, move |stop| {
            let file = workspace.open(Path::new(&path))?;
            let read = file.metadata().and_then(|metadata| {
                let decoded =
                    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(Stoppable(file, stop));
                page.read(decoded, metadata.len(), &*screen)
            });
            read.map_err(|fault| Error::new(fault).within(path))
        });
        Ok(read.await?.into())
    }
}

struct Page {
    first: u64,
    lines: u64,
    bytes: usize,
}

impl Page {
    fn read(&self, mut file: impl Read, size: u64, screen: &dyn Screen) -> io::Result<String> {
        let mut sample = Vec::new();
        file.by_ref().take(text::SAMPLE_BYTES as u64).read_to_end(&mut sample)?;
        if sample.is_empty() {
            return Ok("[the file is empty]".into());
        }
        if text::is_binary(&sample) {
            return Ok(format!("[a binary file of {size} bytes]"));
        }
        let mut reader = BufReader::with_capacity(1 << 16, sample.as_slice().chain(file));
        for passed in 1..self.first {
            reader.skip_until(b'\n')?;
            if reader.fill_buf()?.is_empty() {
                return Err(io::Error::other(format!("`offset` is past the end: the last line is {passed}")));
            }
        }

        let (mut page, mut count, mut is_garbled) = (String::new(), 0, false);
        let has_more = loop {
            if count == self.lines {
                break !reader.fill_buf()?.is_empty();
            }
            let room = if count == 0 { LONGEST_LINE } else { self.bytes as u64 + 1 };
            let mut bytes = Vec::new();
            if reader.by_ref().take(room).read_until(b'\n', &mut bytes)? == 0 {
                break false;
            }
            let (length, is_cut) = (bytes.len(), bytes.len() as u64 == room && !bytes.ends_with(b"\n"));
            let is_valid = str::from_utf8(&bytes).is_ok();
            let line = text::readable(bytes);
            if count > 0 && page.len() + line.len() > self.bytes {
                break true;
            }
            count += 1;
            if is_cut {
                page = text::before_gap(line, screen);
                let length = length + reader.skip_until(b'\n')?;
                text::note(
                    &mut page,
                    format_args!("line {} has {length} bytes, and only its start is here", self.first),
                );
                break !reader.fill_buf()?.is_empty();
            }
            is_garbled |= !is_valid;
            page.push_str(&line);
        };
        if is_garbled {
            text::note(&mut page, "not UTF-8: \u{fffd} stands for other bytes");
        }
        if has_more {
            let (first, next) = (self.first, self.first + count);
            text::note(
                &mut page,
                format_args!("lines {first}-{} of a {size}-byte file; go on with offset={next}", next - 1),
            );
        }
        Ok(page)
    }
}
