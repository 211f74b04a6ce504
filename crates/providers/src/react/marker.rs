//! The words that start a line of ReAct, in the spellings that models use.

pub(super) const FENCE: &str = "```";

/// What Markdown puts around a word to stress it.
pub(super) const EMPHASIS: [char; 3] = ['*', '_', '`'];

/// The most bytes of a marker with its indent, so that a stream need not look at the rest of a line.
pub(super) const LONGEST_MARKER: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Thought,
    Action,
    Observation,
    Answer,
}

const WORDS: [(&str, Kind); 4] = [
    ("thought", Kind::Thought),
    ("action", Kind::Action),
    ("observation", Kind::Observation),
    ("final answer", Kind::Answer),
];

/// How a marker is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Style<'a> {
    /// The indent and Markdown before the word.
    lead: &'a str,
    capital: bool,
}

impl Style<'_> {
    /// As the prompt asks for it.
    pub(super) const PLAIN: Self = Self { lead: "", capital: true };
}

/// The start of a line such as `Action:`, `**action:**` or `### Action 2:`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Marker<'a> {
    pub(super) kind: Kind,
    pub(super) style: Style<'a>,
    /// The rest of the line.
    pub(super) rest: &'a str,
    /// Emphasis that goes on past the colon, as in `**Final Answer: 5**`.
    pub(super) open_emphasis: &'a str,
}

impl<'a> Marker<'a> {
    pub(super) fn starting(line: &'a str) -> Option<Self> {
        let emphasised = line.trim_start_matches([' ', '\t', '\u{feff}', '#', '-']);
        let word = emphasised.trim_start_matches(EMPHASIS);
        let emphasis = &emphasised[..emphasised.len() - word.len()];
        let style =
            Style { lead: &line[..line.len() - word.len()], capital: word.starts_with(|c: char| c.is_uppercase()) };

        let spelt = |name: &str| word.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        let &(name, kind) = WORDS.iter().find(|(name, _)| spelt(name))?;
        let after = word[name.len()..].trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());

        let colon = |text: &'a str| text.strip_prefix([':', '：']);
        let closed = after.strip_prefix(emphasis).and_then(colon).or_else(|| colon(after)?.strip_prefix(emphasis));
        let marker = match closed {
            Some(rest) => Self { kind, style, rest, open_emphasis: "" },
            None => Self { kind, style, rest: colon(after)?, open_emphasis: emphasis },
        };
        (line.len() - marker.rest.len() < LONGEST_MARKER).then_some(marker)
    }
}

/// Whether the line opens or closes a block of code.
pub(super) fn is_fence(line: &str) -> bool {
    line.trim_start().strip_prefix(FENCE).is_some_and(|info| !info.trim_start_matches('`').contains(['`', ':', '[']))
}
