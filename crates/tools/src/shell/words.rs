//! A command's words as the shell would pass them on, with quotes and escapes taken off.

use detent_core::approval::Subject;
use tree_sitter::Node;

/// The words that these nodes spell. Nodes that touch are one word.
pub(super) fn of(nodes: &[Node], source: &str) -> Vec<String> {
    let word = |pieces: &[Node]| {
        let text = source.get(pieces[0].start_byte()..pieces[pieces.len() - 1].end_byte()).unwrap_or_default();
        unquote(text).unwrap_or_else(|| format!("{}{text}", Subject::UNKNOWN))
    };
    nodes.chunk_by(|one, next| one.end_byte() == next.start_byte()).map(word).collect()
}

pub(super) fn is_unknown(word: &str) -> bool {
    word.starts_with(Subject::UNKNOWN)
}

/// A word's value, unless it depends on a variable, a substitution or the files that are there.
fn unquote(word: &str) -> Option<String> {
    let mut value = String::with_capacity(word.len());
    let mut quote = None;
    let [bracket, brace, list] = ["]", "}", ","].map(|sign| word.rfind(sign));
    let list = list.max(word.rfind(".."));
    let mut letters = word.char_indices();
    while let Some((index, letter)) = letters.next() {
        let rest = &word[index + letter.len_utf8()..];
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (Some('\''), _) => value.push(letter),
            (None, '\'' | '"') => quote = Some(letter),
            (_, '\\') => match letters.next().map(|(_, escaped)| escaped) {
                Some('\n') | None => {}
                Some(escaped) if quote.is_none() || "$`\"\\".contains(escaped) => value.push(escaped),
                Some(escaped) => value.extend(['\\', escaped]),
            },
            (None, '$') if rest.starts_with(['\'', '"']) && !rest.contains('\\') => {}
            (_, '$') if !rest.is_empty() && rest != "\"" => return None,
            (_, '`') | (None, '*' | '?' | '(') => return None,
            (None, '[') if bracket > Some(index) => return None,
            (None, '{') if brace > Some(index) && list > Some(index) => return None,
            _ => value.push(letter),
        }
    }
    Some(value)
}

/// The characters that no backslash protects, each with the text after it.
fn unescaped(text: &str) -> impl Iterator<Item = (char, &str)> {
    let mut letters = text.char_indices();
    std::iter::from_fn(move || {
        loop {
            match letters.next()? {
                (_, '\\') => drop(letters.next()),
                (index, letter) => return Some((letter, &text[index + letter.len_utf8()..])),
            }
        }
    })
}

/// Whether text that the grammar took as plain holds something that the shell would run.
pub(super) fn hides_substitution(text: &str) -> bool {
    unescaped(text).any(|(letter, rest)| {
        letter == '`' || (letter == '$' && (rest.starts_with(['(', '[']) || rest.starts_with("\\\n")))
    })
}

/// Whether a bare word holds something at which the shell would end it.
pub(super) fn hides_operator(word: &str) -> bool {
    unescaped(word).any(|(letter, _)| ";&|<>\n".contains(letter))
}

/// Whether `${...}` only reads a variable. Other forms assign, or evaluate what the variable holds.
pub(super) fn is_plain_expansion(text: &str) -> bool {
    let inner = text.trim_start().trim_start_matches("${").trim_start_matches('#');
    let rest = inner.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    ["}", ":-", ":+", ":?", "-", "+", "#", "%", "/", "^", ","].iter().any(|operator| rest.starts_with(operator))
}
