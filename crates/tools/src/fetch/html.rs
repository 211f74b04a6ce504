//! HTML as compact Markdown. It works on tokens and builds no tree, so nesting costs neither stack nor time.

use detent_http::reqwest::Url;
use html5gum::{StartTag, State, Token, Tokenizer};

use crate::blocking::Stop;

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
    let (mut tokens, mut writer) = (Tokenizer::new(source), Writer::new(base));
    while let Some(Ok(token)) = tokens.next() {
        if stop.is_set() || writer.text.len() >= LARGEST_TEXT {
            crate::text::note(&mut writer.text, "the text goes on past 10 MB");
            break;
        }
        match token {
            Token::String(characters) => writer.characters(text(&characters)),
            Token::StartTag(tag) => {
                writer.tag(text(&tag.name), Some(&tag));
                if let Some(state) = raw_state(text(&tag.name)).filter(|_| !tag.self_closing) {
                    tokens.set_state(state);
                }
            }
            Token::EndTag(tag) => writer.tag(text(&tag.name), None),
            _ => {}
        }
    }
    writer.text
}

/// The tokenizer cuts valid text only at ASCII characters.
fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}

/// Elements whose content is not markup.
fn raw_state(name: &str) -> Option<State> {
    match name {
        "script" => Some(State::ScriptData),
        "style" | "iframe" | "noembed" => Some(State::RawText),
        "title" | "textarea" => Some(State::RcData),
        _ => None,
    }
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

    /// Without a `start` it is an end tag.
    fn tag(&mut self, name: &str, start: Option<&StartTag<()>>) {
        let (opens, is_empty) = (start.is_some(), start.is_some_and(|tag| tag.self_closing));
        let attribute = |key: &str| Some(text(start?.attributes.get(key.as_bytes())?).trim());
        if let Some((hidden, depth)) = &mut self.hidden {
            if hidden == name && !is_empty {
                *depth = if opens { *depth + 1 } else { *depth - 1 };
            }
            self.hidden.take_if(|(_, depth)| *depth == 0);
            return;
        }
        match (name, opens) {
            ("script" | "style" | "iframe" | "noembed" | "template" | "svg", true) if !is_empty => {
                self.hidden = Some((name.to_owned(), 1));
            }
            ("a", _) => self.link(attribute("href")),
            ("img", true) => self.characters(attribute("alt").unwrap_or_default()),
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
