//! Splitting a text into passages along its structure.
//!
//! Every line has a seam before it. A Markdown heading always starts a chunk. Otherwise a chunk runs up to the
//! size limit and ends at the best seam: a blank line before the least indented line, which in prose is a
//! paragraph and in code an outermost item with its comment.

use std::cmp::Reverse;
use std::ops::Range;

/// About what small embedding models read of a text, counted by [`weight`].
const MOST_CHARS: usize = 1000;
/// A chunk that is cut for its size has at least this much, unless it ends where a long line begins.
const LEAST_CHARS: usize = 300;
const LONGEST_HEADING_CHARS: usize = 100;
/// The level given to a heading's underline: no chunk ends after it, and it is no title.
const UNDERLINE: usize = usize::MAX;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Chunk {
    pub(crate) lines: (u32, u32),
    /// The headings above it, outermost first, each ending in a line break.
    pub(crate) headings: String,
    pub(crate) text: String,
}

/// A line that is not blank, or a part of a long one.
struct Piece {
    bytes: Range<usize>,
    /// The weight of the text before its start and its end.
    chars: Range<usize>,
    line: u32,
    seam: Seam,
    heading: Option<usize>,
}

/// How well a chunk can start here; greater is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Seam {
    outside_fence: bool,
    after_blank: bool,
    indent: Reverse<usize>,
}

pub(crate) fn split(text: &str, is_markdown: bool) -> Vec<Chunk> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    let pieces = pieces(&text, is_markdown);
    let (mut rest, mut chunks) = (&pieces[..], Vec::new());
    let mut headings: Vec<(usize, String)> = Vec::new();
    while !rest.is_empty() {
        let taken;
        (taken, rest) = rest.split_at(chunk_length(rest));
        let (first, last) = (&taken[0], &taken[taken.len() - 1]);
        let above = headings.iter().take_while(|(level, _)| first.heading.is_none_or(|own| *level < own));
        chunks.push(Chunk {
            lines: (first.line, last.line),
            headings: above.flat_map(|(_, title)| [title, "\n"]).collect(),
            text: text[first.bytes.start..last.bytes.end].trim_end().into(),
        });
        for (level, piece) in
            taken.iter().filter_map(|piece| Some((piece.heading.filter(|&level| level != UNDERLINE)?, piece)))
        {
            headings.retain(|(outer, _)| *outer < level);
            let title = text[piece.bytes.clone()].trim_matches(['#', ' ']).chars().take(LONGEST_HEADING_CHARS);
            headings.push((level, title.collect()));
        }
    }
    chunks
}

/// How many of these pieces make the next chunk.
fn chunk_length(pieces: &[Piece]) -> usize {
    let start = pieces[0].chars.start;
    let fitting = pieces.partition_point(|piece| piece.chars.end - start <= MOST_CHARS);
    let after_body = |&next: &usize| pieces[next - 1].heading.is_none();
    let seams = || (1..pieces.len().min(fitting + 1)).filter(after_body);
    if let Some(section) = seams().find(|&next| pieces[next].heading.is_some()) {
        return section;
    }
    let large_enough =
        seams().filter(|&next| fitting < pieces.len() && pieces[next].chars.start - start >= LEAST_CHARS);
    large_enough.max_by_key(|&next| pieces[next].seam).unwrap_or(fitting)
}

fn pieces(text: &str, is_markdown: bool) -> Vec<Piece> {
    let (mut pieces, mut byte, mut char) = (Vec::<Piece>::new(), 0, 0);
    let (mut fence, mut after_blank) = (None, true);
    for (line, number) in text.split('\n').zip(1..) {
        let indent = Reverse(line.len() - line.trim_start().len());
        let mut seam = Seam { outside_fence: fence.is_none(), after_blank, indent };
        let mut heading = None;
        if is_markdown {
            heading = heading_level(line).filter(|_| fence.is_none());
            fence = fence_after(line, fence);
            if let (Some(level), Some(title)) = (underline_level(line), pieces.last_mut())
                && (seam.outside_fence && !after_blank && title.seam.after_blank)
            {
                title.heading = Some(level);
                heading = Some(UNDERLINE);
            }
        }
        after_blank = line.trim().is_empty();
        let mut rest = line;
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(part_length(rest));
            let (bytes, chars) = (byte..byte + part.len(), char..char + part.chars().map(weight).sum::<usize>());
            (byte, char) = (bytes.end, chars.end);
            if !part.trim().is_empty() {
                pieces.push(Piece { bytes, chars, line: number, seam, heading: heading.take() });
            }
            (seam.after_blank, seam.indent) = (false, Reverse(usize::MAX));
        }
        (byte, char) = (byte + 1, char + 1);
    }
    pieces
}

/// The bytes of a line that go into one piece: all, or up to the end of a sentence, or of a word. A long line
/// goes in halves of a chunk, so that it can still join its heading.
fn part_length(line: &str) -> usize {
    let mut so_far = 0;
    let is_past_limit = |letter| {
        so_far += weight(letter);
        so_far > MOST_CHARS / 2
    };
    let Some(limit) = line.find(is_past_limit) else { return line.len() };
    let ends = [". ", "? ", "! ", "。", " "].map(|end| line[..limit].rfind(end).map(|at| at + end.len()));
    ends[..4].iter().flatten().max().copied().or(ends[4]).unwrap_or(limit)
}

/// A Chinese, Japanese or Korean character says about as much as three letters, and takes as many tokens.
fn weight(letter: char) -> usize {
    if letter >= '\u{3000}' { 3 } else { 1 }
}

fn heading_level(line: &str) -> Option<usize> {
    let title = line.trim_start_matches('#');
    Some(line.len() - title.len()).filter(|level| (1..=6).contains(level) && title.starts_with([' ', '\t']))
}

/// The level of the heading that this line underlines.
fn underline_level(line: &str) -> Option<usize> {
    let line = line.trim_end();
    [b'=', b'-'].iter().position(|&mark| line.len() >= 3 && line.bytes().all(|byte| byte == mark)).map(|kind| kind + 1)
}

/// The marks of the code fence that is open after this line.
fn fence_after<'a>(line: &'a str, open: Option<&'a str>) -> Option<&'a str> {
    let line = line.trim();
    let (marks, label) = line.split_at(line.len() - line.trim_start_matches(['`', '~']).len());
    match open {
        Some(open) => Some(open).filter(|open| !(marks.starts_with(open) && label.is_empty())),
        None => Some(marks).filter(|marks| marks.len() >= 3 && !label.contains('`')),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn outline(text: &str, is_markdown: bool) -> Vec<((u32, u32), String)> {
        split(text, is_markdown).into_iter().map(|chunk| (chunk.lines, chunk.headings)).collect()
    }

    #[test]
    fn markdown_is_split_at_headings_outside_fences() {
        let text = "# Shop\n\n## Refunds\n\nIn 14 days.\n\n```sh\n# no heading\n```\n\n### Cards ###\nSlower.\n\n\
                    Returns\n---\n\nBy post.\n\n# Office\nA kitchen.\n";
        let expected = [((1, 9), ""), ((11, 12), "Shop\nRefunds\n"), ((14, 17), "Shop\n"), ((19, 20), "")];
        assert_eq!(outline(text, true), expected.map(|(lines, headings)| (lines, headings.into())));
        assert_eq!(outline(text, false), [((1, 20), String::new())]);
    }

    #[test]
    fn a_long_section_keeps_its_headings() {
        let text = format!("Shop\n====\n\n{}", format!("{}\n\n", "word ".repeat(90)).repeat(3));
        assert_eq!(outline(&text, true), [((1, 6), String::new()), ((8, 8), "Shop\n".into())]);
    }

    #[test]
    fn code_is_split_between_outermost_items() {
        let item = format!("/// Says why.\nfn item() {{\n{}}}\n\n", "    work(with, many, arguments);\n\n".repeat(18));
        let chunks = split(&item.repeat(3), false);
        assert_eq!(chunks.iter().map(|chunk| &*chunk.text).collect::<Vec<_>>(), [item.trim_end(); 3]);
    }

    #[test]
    fn a_long_line_is_split_between_sentences() {
        let chunks = split(&"Это ещё одно предложение. ".repeat(100), false);
        assert!(chunks.len() > 2 && chunks.iter().all(|chunk| chunk.text.starts_with("Это") && chunk.lines == (1, 1)));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn chunks_are_small_lose_nothing_and_lie_on_their_lines(
            text in "(\n|\n\n|# |```|---|===|  |\\. |я{1,700}|語{400}| {600}|\\PC{1,30}){0,40}", is_markdown: bool,
        ) {
            let (chunks, lines) = (split(&text, is_markdown), text.split('\n').collect::<Vec<_>>());
            for Chunk { lines: (first, last), text, .. } in &chunks {
                prop_assert!((1..=MOST_CHARS).contains(&text.chars().map(weight).sum()));
                prop_assert!(lines[*first as usize - 1..*last as usize].join("\n").contains(text));
                prop_assert_eq!(text.split('\n').count() as u32, last - first + 1);
            }
            let kept: String = chunks.iter().flat_map(|chunk| chunk.text.split_whitespace()).collect();
            prop_assert_eq!(kept, text.split_whitespace().collect::<String>());
        }
    }
}
