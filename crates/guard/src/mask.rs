//! Replaces secrets in a text, in time linear in its length.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input};
use memchr::memmem;

const LABEL_START: &str = "[masked:";
const LONGEST_LABEL: usize = 200;
/// The most quotes and spaces between a name and its value.
const LONGEST_GAP: usize = 80;
/// Up to this many, a SIMD search for each needle is quicker than one pass of the automaton.
const FEW_NEEDLES: usize = 32;

/// One form of one secret.
pub(crate) struct Needle {
    pub name: String,
    pub value: String,
    pub place: Place,
}

/// Where a value counts as the secret.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Anywhere,
    /// After its name, as in `NAME=value` or `"NAME": "value"`.
    Assignment,
    /// As in `user:value@host`.
    Url,
}

impl Needle {
    /// The text to look for.
    fn anchor(&self) -> String {
        match self.place {
            Place::Anywhere => self.value.clone(),
            Place::Assignment => self.name.clone(),
            Place::Url => format!(":{}@", self.value),
        }
    }

    /// Where the secret is, given where its anchor was found.
    fn locate(&self, text: &str, anchor: Range<usize>) -> Option<Range<usize>> {
        match self.place {
            Place::Anywhere => Some(anchor),
            Place::Url => Some(anchor.start + 1..anchor.end - 1),
            Place::Assignment => {
                let after = &text[anchor.end..];
                let gap = after.bytes().take(LONGEST_GAP).take_while(|byte| b" \t\"'`\\]=:>".contains(byte)).count();
                let sign = after[..gap].find(['=', ':'])?;
                // The value itself may start with a character that a gap can hold.
                let holds_value = |start: &usize| {
                    let rest = after[*start..].strip_prefix(&self.value);
                    rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
                };
                let start = anchor.end + (sign + 1..=gap).find(holds_value)?;
                Some(start..start + self.value.len())
            }
        }
    }
}

pub(crate) struct Masker {
    needles: Vec<Needle>,
    anchors: Vec<String>,
    /// Finds every anchor, overlapping ones too. Most runs never meet a secret, and never build it.
    automaton: OnceLock<AhoCorasick>,
}

impl Masker {
    pub fn new(needles: Vec<Needle>) -> Self {
        Self { anchors: needles.iter().map(Needle::anchor).collect(), needles, automaton: OnceLock::new() }
    }

    fn automaton(&self) -> &AhoCorasick {
        // A DFA would take longer to build than it saves.
        let build = || AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&self.anchors);
        self.automaton.get_or_init(|| build().expect("the secrets are far below 2 GB"))
    }

    /// A place before which the text holds no anchor, unless it holds none at all.
    fn first_suspect(&self, text: &str) -> Option<usize> {
        if self.anchors.len() > FEW_NEEDLES {
            return Some(0);
        }
        self.anchors.iter().filter_map(|anchor| memmem::find(text.as_bytes(), anchor.as_bytes())).min()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for (span, name) in spans {
            masked.push_str(&text[copied..span.start]);
            masked.push_str(&label(name));
            copied = span.end;
        }
        masked.push_str(&text[copied..]);
        Cow::Owned(masked)
    }

    pub fn may_end_inside_secret(&self, text: &str) -> bool {
        self.needles.iter().zip(&self.anchors).any(|(needle, anchor)| {
            let is_near_the_end = |start| text.len() - start <= anchor.len() + LONGEST_GAP + needle.value.len();
            anchor.char_indices().skip(1).any(|(end, _)| text.ends_with(&anchor[..end]))
                || (matches!(needle.place, Place::Assignment) && text.rfind(anchor).is_some_and(is_near_the_end))
        })
    }

    /// The stretches to replace, in order. Secrets that overlap become one stretch, so that no end of either shows.
    fn spans(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let mut spans: Vec<(Range<usize>, &str)> = Vec::new();
        let Some(start) = self.first_suspect(text) else { return spans };
        for found in self.automaton().find_overlapping_iter(Input::new(text).range(start..)) {
            let needle = &self.needles[found.pattern()];
            let Some(span) = needle.locate(text, found.range()) else { continue };
            if !self.is_in_label(text, &span) {
                insert(&mut spans, span, &needle.name);
            }
        }
        spans
    }

    /// Text is masked more than once on its way, and a secret may be a part of some mask's wording.
    fn is_in_label(&self, text: &str, span: &Range<usize>) -> bool {
        let before = &text.as_bytes()[span.start.saturating_sub(LONGEST_LABEL)..=span.start];
        let Some(distance) = before.iter().rev().position(|byte| *byte == b'[') else { return false };
        let is_ours = |name: &&str| name == &"guardrail" || self.needles.iter().any(|needle| needle.name == *name);
        let name = label_name(&text[span.start - distance..]).filter(is_ours);
        name.is_some_and(|name| distance + span.len() <= LABEL_START.len() + name.len() + 1)
    }
}

/// Adds a stretch to a sorted list, merged with those that it overlaps. It belongs at or near the end.
fn insert<'a>(spans: &mut Vec<(Range<usize>, &'a str)>, mut span: Range<usize>, mut name: &'a str) {
    let end = spans.len() - spans.iter().rev().take_while(|(other, _)| other.start >= span.end).count();
    let start = end - spans[..end].iter().rev().take_while(|(other, _)| other.end > span.start).count();
    for (other, other_name) in &spans[start..end] {
        if other.len() >= span.len() {
            name = other_name;
        }
        span = span.start.min(other.start)..span.end.max(other.end);
    }
    spans.splice(start..end, [(span, name)]);
}

/// What stands in the place of a secret.
pub(crate) fn label(name: &str) -> String {
    format!("{LABEL_START}{name}]")
}

/// Any name counts, since a resumed run may hold masks of variables that are no longer set.
pub(crate) fn holds_label(text: &str) -> bool {
    text.match_indices(LABEL_START).any(|(start, _)| label_name(&text[start..]).is_some())
}

/// The name in the label that `text` starts with.
fn label_name(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(LABEL_START)?;
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-.".contains(byte);
    let length = rest.bytes().take(LONGEST_LABEL).take_while(is_in_name).count();
    (length > 0 && rest.as_bytes().get(length) == Some(&b']')).then(|| &rest[..length])
}
