//! The README, the changelog and the pages of `docs/`: their examples, links and headings.
//!
//! A page is named by its path from the repository's root.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

/// One fenced block of a page.
pub struct Example {
    /// The word after the opening fence.
    pub language: String,
    /// What is between the fences.
    pub text: String,
}

impl Example {
    /// The file that it is to be saved as, if its first line is a comment that holds only a path.
    pub fn file(&self) -> Option<&str> {
        let first = self.text.lines().next()?;
        let comment = first.strip_prefix("# ").or(first.strip_prefix("// "))?;
        (comment.contains('.') && !comment.contains(' ')).then_some(comment)
    }
}

/// The repository's root.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Every page.
pub fn pages() -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(root().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let docs = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.map(|path| path.strip_prefix(root()).unwrap().into())
        .chain(["README.md", "CHANGELOG.md"].map(Into::into))
        .collect()
}

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(page)).unwrap()
}

/// The examples of a page.
pub fn examples(page: impl AsRef<Path>) -> Vec<Example> {
    let page = read(page);
    let (mut examples, mut open) = (Vec::new(), None);
    for event in Parser::new(&page) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                open = Some(Example { language: language.into_string(), text: String::new() });
            }
            (Event::Text(text), Some(example)) => example.text += &text,
            (Event::End(TagEnd::CodeBlock), _) => examples.extend(open.take()),
            _ => {}
        }
    }
    examples
}

/// Where a page's links and images lead, as they are written.
pub fn links(page: impl AsRef<Path>) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    };
    Parser::new(&read(page)).filter_map(target).collect()
}

/// The anchors that GitHub gives a page's headings.
pub fn anchors(page: impl AsRef<Path>) -> Vec<String> {
    let page = read(page);
    let (mut anchors, mut open) = (Vec::new(), None);
    for event in Parser::new(&page) {
        match (event, &mut open) {
            (Event::Start(Tag::Heading { .. }), _) => open = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(anchor)) => {
                let words = text.to_lowercase().replace(' ', "-");
                anchor.extend(words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)));
            }
            (Event::End(TagEnd::Heading(_)), _) => anchors.extend(open.take()),
            _ => {}
        }
    }
    anchors
}
