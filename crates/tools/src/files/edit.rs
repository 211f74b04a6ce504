//! `edit_file`: replaces one piece of text, and keeps every other byte.

use std::path::Path;

use detent_core::approval::{Intent, Subject};
use detent_ports::{Error, Screen, ToolContext, ToolOutput, async_trait};
use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use memchr::memmem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Root;
use super::write::{diff, read_whole};
use crate::blocking::blocking;
use crate::builtin::Builtin;
use crate::text;

const MOST_MATCHES_NAMED: usize = 8;

pub(super) struct EditFile(pub Root);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    old: String,
    new: String,
}

impl Arguments {
    fn check(&self, screen: &dyn Screen) -> Result<(), Error> {
        crate::refuse(&[
            (self.path.trim().is_empty(), "`path` is empty"),
            (self.old.is_empty(), "`old` is empty"),
            (!self.old.is_empty() && self.old == self.new, "`new` is the same as `old`"),
            (
                screen.holds_mask(&self.old),
                "`old` holds a mask, where the file has the real value; leave that part out",
            ),
            (
                screen.holds_mask(&self.new),
                "`new` holds a mask, which would replace the real value; leave that part out",
            ),
        ])
    }
}

#[async_trait]
impl Builtin for EditFile {
    type Arguments = Arguments;
    const NAME: &str = "edit_file";
    const DESCRIPTION: &str = "Replaces `old` with `new` in a file. `old` must occur exactly once.";

    async fn review(&self, arguments: Arguments, context: &ToolContext) -> Result<Intent, Error> {
        arguments.check(&*context.screen).map(|()| Intent::WRITES)
    }

    fn subjects(&self, arguments: Arguments) -> Vec<Subject> {
        self.0.subjects(&arguments.path)
    }

    async fn preview(&self, Arguments { path, old, new }: Arguments, context: &ToolContext) -> Option<String> {
        let (workspace, screen) = (context.workspace.clone(), context.screen.clone());
        let work = move |_: &_| {
            let before = read_whole(&*workspace, &path)?;
            Ok(diff(&path, &before, &edit(&before, &old, &new)?.content, &*screen))
        };
        blocking(context.deadline, work).await.ok()
    }

    async fn call(&self, arguments: Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        arguments.check(&*context.screen)?;
        let Arguments { path, old, new } = arguments;
        let workspace = context.workspace.clone();
        let work = blocking(context.deadline, move |stop| {
            let edited = edit(&read_whole(&*workspace, &path)?, &old, &new).map_err(|error| error.within(&path))?;
            stop.check().map_err(Error::new)?;
            workspace.write(Path::new(&path), &edited.content)?;
            let mut report = format!("Edited {path} at line {}", edited.line);
            if edited.mixes_encodings {
                text::note(&mut report, "the file is not UTF-8, but the new text was written as UTF-8");
            }
            Ok(report)
        });
        Ok(work.await?.into())
    }
}

pub(super) struct Edited {
    pub content: Vec<u8>,
    line: usize,
    mixes_encodings: bool,
}

pub(super) fn edit(file: &[u8], old: &str, new: &str) -> Result<Edited, Error> {
    let Some((encoding, mark)) = Encoding::for_bom(file).filter(|(encoding, _)| *encoding != UTF_8) else {
        return replace(file, old, new);
    };
    let decoded = encoding.decode_without_bom_handling_and_without_replacement(&file[mark..]);
    let edited = replace(decoded.ok_or_else(|| Error::new("its UTF-16 is damaged"))?.as_bytes(), old, new)?;
    let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    let mut content = file[..mark].to_vec();
    content.extend(String::from_utf8_lossy(&edited.content).encode_utf16().flat_map(to_bytes));
    Ok(Edited { content, ..edited })
}

fn replace(file: &[u8], old: &str, new: &str) -> Result<Edited, Error> {
    // In a file that has line feeds, a lone carriage return is data.
    let ends_in_cr = !file.contains(&b'\n') && file.contains(&b'\r');
    let plain = with_line_feeds(file, ends_in_cr);
    let old = with_line_feeds(old.as_bytes(), ends_in_cr);
    let line_at = |offset: usize| 1 + memchr::memchr_iter(b'\n', &plain[..offset]).count();

    let finder = memmem::Finder::new(&old);
    let next = |previous: &usize| Some(previous + 1 + finder.find(plain.get(previous + 1..)?)?);
    let matches: Vec<usize> = std::iter::successors(finder.find(&plain), next).take(MOST_MATCHES_NAMED).collect();
    let at = match matches[..] {
        [only] => only,
        [] => return Err(Error::new("`old` does not occur in it").hint(near_miss(&plain, &old, line_at))),
        _ => {
            let lines: Vec<String> = matches.iter().map(|offset| line_at(*offset).to_string()).collect();
            let error = Error::new(format!("`old` occurs more than once, first at lines {}", lines.join(", ")));
            return Err(error.hint("include more of the text around it"));
        }
    };

    let [start, end] = [at, at + old.len()].map(|offset| original_offset(file, offset));
    let nearest_feed = memchr::memchr(b'\n', &file[start..]).map(|found| start + found);
    let line_end = match nearest_feed.or_else(|| memchr::memrchr(b'\n', file)) {
        Some(feed) if file[..feed].ends_with(b"\r") => Some("\r\n"),
        Some(_) => Some("\n"),
        None => ends_in_cr.then_some("\r"),
    };
    let new = line_end.map_or_else(|| new.to_owned(), |line_end| new.replace("\r\n", "\n").replace('\n', line_end));
    Ok(Edited {
        content: [&file[..start], new.as_bytes(), &file[end..]].concat(),
        line: line_at(at),
        mixes_encodings: !new.is_ascii() && str::from_utf8(file).is_err(),
    })
}

fn starts_crlf(bytes: &[u8], index: usize) -> bool {
    bytes[index..].starts_with(b"\r\n")
}

fn with_line_feeds(bytes: &[u8], ends_in_cr: bool) -> Vec<u8> {
    let kept = (0..bytes.len()).filter(|index| !starts_crlf(bytes, *index)).map(|index| bytes[index]);
    kept.map(|byte| if ends_in_cr && byte == b'\r' { b'\n' } else { byte }).collect()
}

/// Where an offset into [`with_line_feeds`] lies in the file. It never falls between CR and LF.
fn original_offset(file: &[u8], offset: usize) -> usize {
    (0..offset).fold(0, |index, _| index + 1 + usize::from(starts_crlf(file, index)))
}

/// What to try after a miss.
fn near_miss(file: &[u8], old: &[u8], line_at: impl Fn(usize) -> usize) -> String {
    if str::from_utf8(file).is_err() && !old.is_ascii() {
        return "the file is not UTF-8, so keep `old` to its ASCII parts".into();
    }
    let first_line = old.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).find(|line| !line.is_empty());
    match first_line.and_then(|line| memmem::find(file, line)) {
        Some(offset) => {
            format!("its first line is at line {}, so read the file there and mind the spaces", line_at(offset))
        }
        None => "read the file again and copy the text exactly".into(),
    }
}
