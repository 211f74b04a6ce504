//! The examples in the README and the pages of `docs/`.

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

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Every page, from the repository's root.
pub fn pages() -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(root().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let docs = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.map(|path| path.strip_prefix(root()).unwrap().into()).chain(["README.md".into()]).collect()
}

/// The examples of a page, which is named from the repository's root.
pub fn examples(page: impl AsRef<Path>) -> Vec<Example> {
    let page = fs::read_to_string(root().join(page)).unwrap();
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
