//! An outline as CommonMark.

use crate::outline::{Item, Outline};

const DEEPEST_HEADING: usize = 6;

pub(crate) fn render(outline: &Outline) -> String {
    let facts = outline.facts.iter().map(|(label, value)| format!("- {label}: {}", inline(value)));
    let facts: Vec<String> = [format!("- Status: {}", inline(&outline.verdict))].into_iter().chain(facts).collect();
    let mut page = format!("# Run {}\n\n{}", inline(outline.run), facts.join("\n"));
    add(&mut page, &outline.gist, 2);
    page.push_str("\n\n## History");
    add(&mut page, &outline.items, 3);
    page
}

fn add(page: &mut String, items: &[Item], depth: usize) {
    for item in items {
        match item {
            Item::Passage(passage) => page.extend(["\n\n**", passage.label, "**\n\n", &fenced(&passage.text)]),
            Item::Section(section) => {
                page.extend(["\n\n", &"#".repeat(depth.min(DEEPEST_HEADING)), " ", &inline(&section.title)]);
                page.extend(["\n\n(", &inline(&section.figures.join(" · ")), ")"]);
                page.extend(section.marks.iter().map(|(_, words)| format!(" · **{}**", inline(words))));
                add(page, &section.items, depth + 1);
            }
        }
    }
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
fn fenced(text: &str) -> String {
    let (mut longest, mut rest) = (2, text);
    while let Some(start) = rest.find('`') {
        let after = rest[start..].trim_start_matches('`');
        (longest, rest) = (longest.max(rest.len() - start - after.len()), after);
    }
    let fence = "`".repeat(longest + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

/// Text inside a line. `$` and `@` are markup on GitHub.
fn inline(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        line.extend("\\`*_[]<>&#|~$@".contains(letter).then_some('\\'));
        line.push(if letter.is_control() { ' ' } else { letter });
    }
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    /// The text that a parser finds, and how many other things it finds.
    fn parsed(markdown: &str) -> (String, usize) {
        Parser::new_ext(markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION).fold(
            (String::new(), 0),
            |(text, others), event| match event {
                Event::Text(piece) => (text + &piece, others),
                _ => (text, others + 1),
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_leaves_its_fence(text in "(`{1,6}|~~~|\n| {1,4}|<b>|# |я){0,30}") {
            prop_assert_eq!(parsed(&fenced(&text)), (format!("{}\n", text.trim_end()), 2));
        }

        #[test]
        fn no_text_in_a_line_is_markup(text in r"([\\`*_\[\]<>&#|~$!()\n]|<b>|&amp;|a){0,30}") {
            let line = format!("({})", inline(&text));
            prop_assert_eq!(parsed(&line), (format!("({})", text.replace('\n', " ")), 2));
        }
    }
}
