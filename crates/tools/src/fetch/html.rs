//! HTML as compact Markdown. It works on tokens and builds no tree, so nesting costs neither stack nor time.

use std::cell::RefCell;

use detent_http::reqwest::Url;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts};

use crate::builtin::Stop;

const CHUNK_BYTES: usize = 4096;
const DEEPEST_INDENT: usize = 6;
const LONGEST_LINK: usize = 500;
/// Links are written out in full, so the text could outgrow its source many times.
const LARGEST_TEXT: usize = 10_000_000;

const PARAGRAPHS: &[&str] = &["p", "title", "table", "blockquote", "section", "article", "figure", "hr", "dl", "form"];
const LINES: &[&str] = &[
    "div", "br", "tr", "dt", "dd", "header", "footer", "main", "nav", "aside", "summary", "caption", "option",
    "address",
];

pub(super) fn to_text(source: &str, base: &Url, stop: &Stop) -> String {
    let tokenizer = Tokenizer::new(Sink(RefCell::new(Writer::new(base))), TokenizerOpts::default());
    let (queue, mut rest) = (BufferQueue::default(), source);
    while !rest.is_empty() && !stop.is_set() && tokenizer.sink.0.borrow().text.len() < LARGEST_TEXT {
        let chunk;
        (chunk, rest) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        queue.push_back(chunk.into());
        let _always_done = tokenizer.feed(&queue);
    }
    tokenizer.end();
    let mut text = tokenizer.sink.0.into_inner().text;
    if !rest.is_empty() {
        crate::text::note(&mut text, "the text goes on past 10 MB");
    }
    text
}

struct Sink<'a>(RefCell<Writer<'a>>);

impl TokenSink for Sink<'_> {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut writer = self.0.borrow_mut();
        match token {
            Token::CharacterTokens(characters) => writer.characters(&characters),
            Token::TagToken(tag) => {
                writer.tag(&tag);
                if let Some(kind) = raw_kind(&tag.name).filter(|_| tag.kind == TagKind::StartTag && !tag.self_closing) {
                    return TokenSinkResult::RawData(kind);
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

/// Elements whose content is not markup.
fn raw_kind(name: &str) -> Option<RawKind> {
    match name {
        "script" => Some(RawKind::ScriptData),
        "style" | "iframe" | "noembed" => Some(RawKind::Rawtext),
        "title" | "textarea" => Some(RawKind::Rcdata),
        _ => None,
    }
}

fn attribute<'a>(tag: &'a Tag, name: &str) -> Option<&'a str> {
    tag.attrs.iter().find(|attribute| &*attribute.name.local == name).map(|attribute| attribute.value.trim())
}

/// Line ends, spaces and markers wait until words follow, so that empty elements leave nothing behind.
struct Writer<'a> {
    base: &'a Url,
    text: String,
    line_ends: usize,
    space: bool,
    marker: String,
    /// The open link's target, and whether its `[` is written.
    link: Option<(Url, bool)>,
    /// For each open list, the number of its last item, if it counts them.
    lists: Vec<Option<usize>>,
    /// The element that nobody sees, and how many of its kind are open.
    hidden: Option<(String, usize)>,
    is_preformatted: bool,
}

impl<'a> Writer<'a> {
    fn new(base: &'a Url) -> Self {
        let (text, marker, lists) = Default::default();
        Self { base, text, line_ends: 0, space: false, marker, link: None, lists, hidden: None, is_preformatted: false }
    }

    fn characters(&mut self, characters: &str) {
        if self.hidden.is_some() {
            return;
        }
        if self.is_preformatted {
            return self.write(characters);
        }
        for (index, word) in characters.split(char::is_whitespace).enumerate() {
            self.space |= index > 0;
            self.write(word);
        }
    }

    fn write(&mut self, word: &str) {
        if word.is_empty() {
            return;
        }
        if !self.text.is_empty() {
            let written = self.text.bytes().rev().take(2).take_while(|byte| *byte == b'\n').count();
            self.text.extend(std::iter::repeat_n('\n', self.line_ends.saturating_sub(written)));
            self.text.extend((self.space && self.line_ends == 0 && !self.is_preformatted).then_some(' '));
        }
        self.text.push_str(&std::mem::take(&mut self.marker));
        if let Some((_, is_open @ false)) = &mut self.link {
            *is_open = true;
            self.text.push('[');
        }
        self.text.push_str(word);
        (self.line_ends, self.space) = (0, false);
    }

    fn part(&mut self, line_ends: usize) {
        self.line_ends = self.line_ends.max(line_ends);
    }

    fn tag(&mut self, tag: &Tag) {
        let (name, opens) = (&*tag.name, tag.kind == TagKind::StartTag);
        if let Some((hidden, depth)) = &mut self.hidden {
            if hidden == name && !tag.self_closing {
                *depth = if opens { *depth + 1 } else { *depth - 1 };
            }
            self.hidden.take_if(|(_, depth)| *depth == 0);
            return;
        }
        match (name, opens) {
            ("script" | "style" | "iframe" | "noembed" | "template" | "svg", true) if !tag.self_closing => {
                self.hidden = Some((name.to_owned(), 1));
            }
            ("a", _) => self.link(attribute(tag, "href").filter(|_| opens)),
            ("img", true) => self.characters(attribute(tag, "alt").unwrap_or_default()),
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", _) => {
                self.part(2);
                let level = usize::from(name.as_bytes()[1] - b'0');
                self.marker = if opens { format!("{} ", "#".repeat(level)) } else { String::new() };
            }
            ("ul" | "ol" | "li", _) => self.list(name, opens),
            ("td" | "th", true) if self.line_ends == 0 => {
                self.space = true;
                self.write("|");
                self.space = true;
            }
            ("pre", _) if opens != self.is_preformatted => {
                self.part(if opens { 2 } else { 1 });
                self.write("```");
                self.part(if opens { 1 } else { 2 });
                self.is_preformatted = opens;
            }
            _ if PARAGRAPHS.contains(&name) => self.part(2),
            _ if LINES.contains(&name) => self.part(1),
            _ => {}
        }
    }

    /// Ends the open link, and starts the next. A link within the page, or within code, tells a reader nothing.
    fn link(&mut self, href: Option<&str>) {
        if let Some((target, true)) = self.link.take() {
            self.text.push_str(&format!("]({target})"));
        }
        let href = href.filter(|href| !href.starts_with('#') && !self.is_preformatted);
        let is_useful =
            |url: &Url| matches!(url.scheme(), "http" | "https" | "mailto") && url.as_str().len() <= LONGEST_LINK;
        self.link = href.and_then(|href| self.base.join(href).ok()).filter(is_useful).map(|url| (url, false));
    }

    fn list(&mut self, name: &str, opens: bool) {
        self.part(1);
        self.marker.clear();
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(DEEPEST_INDENT));
        match (name, opens, self.lists.last_mut()) {
            ("li", true, Some(Some(number))) => {
                *number += 1;
                self.marker = format!("{indent}{number}. ");
            }
            ("li", true, _) => self.marker = format!("{indent}- "),
            ("li", false, _) => {}
            (_, true, _) => self.lists.push((name == "ol").then_some(0)),
            (_, false, _) => drop(self.lists.pop()),
        }
    }
}
