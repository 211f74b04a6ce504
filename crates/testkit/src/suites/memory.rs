//! The suite of the [`Memory`] port. See [`memory_suite!`](crate::memory_suite).
#![allow(missing_docs, reason = "a case's name says what it checks")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use detent_core::Micros;
use detent_ports::{Hit, Host, Indexed, Memory, Screen};
use tempfile::TempDir;

use crate::fakes::OneSecret;

/// Gives a memory the port's tests, in a module of this name. The expression makes a [`Desk`], anew for each test.
#[macro_export]
macro_rules! memory_suite {
    ($name:ident, $desk:expr) => {
        mod $name {
            use super::*;
            $crate::cases!(memory, $desk;
                an_empty_memory_has_nothing,
                a_hit_names_its_file_and_lines,
                words_are_found_in_any_form_and_script,
                a_query_is_never_syntax,
                it_follows_its_files,
                what_cannot_be_indexed_is_named,
                a_wrong_path_changes_nothing,
                a_note_is_kept_once_until_forgotten,
                forgetting_a_folder_spares_its_neighbours,
                secrets_are_masked,
            );
        }
    };
}

/// What a [`Desk`]'s screen masks.
pub const SECRET: &str = "hunter2swordfish9";

/// An empty memory and an empty workspace, in a temporary folder.
pub struct Desk {
    /// The memory under test.
    pub memory: Arc<dyn Memory>,
    /// What it was opened with.
    pub host: Host,
    /// Masks [`SECRET`].
    pub screen: Arc<dyn Screen>,
    _root: TempDir,
}

impl Desk {
    /// `open` makes the memory.
    pub fn new(open: impl FnOnce(&Host, Arc<dyn Screen>) -> Arc<dyn Memory>) -> Self {
        let root = TempDir::new().expect("a temporary folder");
        let host = Host { data: root.path().join("data"), workspace: root.path().join("work"), ..Host::default() };
        fs::create_dir(&host.workspace).expect("a workspace");
        let screen = Arc::new(OneSecret(SECRET));
        Self { memory: open(&host, screen.clone()), host, screen, _root: root }
    }

    /// Writes a file in the workspace, and returns its path.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.host.workspace.join(path);
        fs::create_dir_all(path.parent().expect("a folder")).and_then(|()| fs::write(&path, content)).expect("a file");
        path
    }

    /// Adds a path, with no warning.
    pub async fn add(&self, path: &str) -> Indexed {
        let added = self.memory.add(&[path.into()], Micros(u64::MAX)).await.expect("a path to add");
        assert_eq!(added.warning, None);
        added.value
    }

    /// The ten best hits.
    pub async fn hits(&self, query: &str) -> Vec<Hit> {
        self.memory.search(query, 10, "search-key").await.expect("a search").value
    }

    /// The places of the ten best hits.
    pub async fn places(&self, query: &str) -> Vec<String> {
        self.hits(query).await.iter().map(Hit::place).collect()
    }

    async fn names(&self) -> Vec<String> {
        self.memory.sources().await.unwrap().into_iter().map(|source| source.source).collect()
    }
}

fn counts(report: Indexed) -> [usize; 3] {
    [report.indexed, report.unchanged, report.removed]
}

pub async fn an_empty_memory_has_nothing(desk: Desk) {
    assert_eq!((desk.hits("anything").await, desk.names().await), (vec![], vec![]));
    assert_eq!(desk.memory.forget("docs").await, Ok(0));
    assert!(!desk.host.data.exists(), "reading created a file");
}

pub async fn a_hit_names_its_file_and_lines(desk: Desk) {
    let text = "# Office\n\nIt has a kitchen.\n\n# Refunds\n\nThey take 14 days.\n";
    desk.write("docs/a.md", text);
    desk.write("docs/B.MD", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    desk.write("docs/c.txt", "Some days are long.");
    desk.add("docs").await;
    let hits = desk.hits("refund days").await;
    let mut places: Vec<_> = hits.iter().map(Hit::place).collect();
    places[..2].sort();
    assert_eq!(places, ["docs/B.MD:5-7", "docs/a.md:5-7", "docs/c.txt:1-1"]);
    assert!(hits[..2].iter().all(|hit| hit.text == "# Refunds\n\nThey take 14 days."), "{hits:?}");
    assert!(hits[0].score <= 1.0 && hits[1].score > hits[2].score && hits[2].score > 0.0, "{hits:?}");
    assert_eq!(desk.memory.search("days", 2, "key").await.unwrap().value.len(), 2);
}

pub async fn words_are_found_in_any_form_and_script(desk: Desk) {
    let samples = [
        ("Parcels were delivered.", "deliver parcel"),
        ("Доставка заказов занимает три дня.", "сроки ДОСТАВКИ"),
        ("退款将在十四天内到账。", "怎么退款"),
        ("東京の事務所は月曜日に開きます", "事務所"),
        ("환불은 십사일 걸립니다", "환불"),
        ("fn parse_header(maxRetries: u8)", "retry"),
    ];
    for (number, (text, _)) in samples.iter().enumerate() {
        desk.write(&format!("{number}"), text);
    }
    desk.add(".").await;
    for (text, query) in samples {
        assert_eq!(desk.hits(query).await.first().map(|hit| &*hit.text), Some(text), "{query}");
    }
}

pub async fn a_query_is_never_syntax(desk: Desk) {
    desk.write("a", "refund");
    desk.add("a").await;
    let long = format!("refund {}", (0..100_000).map(|number| format!("w{number} ")).collect::<String>());
    for query in ["NOT refund", "refund AND x", "\"refund", "-refund*", "terms:refund", "'; DROP refund\0", &long] {
        assert_eq!(desk.places(query).await, ["a:1-1"], "{query:.40}");
    }
    for query in ["", " ", "*", "\"\"", "OR", "ref*"] {
        assert_eq!(desk.hits(query).await, [], "{query}");
    }
}

pub async fn it_follows_its_files(desk: Desk) {
    let [_, gone, _, _] =
        ["changed", "gone", "ignored", "same"].map(|name| desk.write(&format!("docs/{name}"), "14 days"));
    desk.write("docs/.hidden", "named");
    assert_eq!(counts(desk.add("docs").await), [4, 0, 0]);
    assert_eq!(counts(desk.add("docs/.hidden").await), [1, 0, 0]);
    assert_eq!(counts(desk.add("./docs/../docs/").await), [0, 4, 0]);

    desk.write("docs/changed", "30 days");
    desk.write("docs/same", "14 days");
    desk.write(".gitignore", "ignored\n");
    fs::remove_file(gone).unwrap();
    assert_eq!(counts(desk.add("docs").await), [1, 1, 2]);
    assert_eq!(desk.names().await, ["docs/.hidden", "docs/changed", "docs/same"]);
    assert_eq!(desk.places("14").await, ["docs/same:1-1"]);
    assert_eq!(desk.places("30").await, ["docs/changed:1-1"]);

    fs::remove_dir_all(desk.host.workspace.join("docs")).unwrap();
    assert_eq!(counts(desk.add("docs").await), [0, 0, 3]);
}

pub async fn what_cannot_be_indexed_is_named(desk: Desk) {
    desk.write("binary", "words at first");
    desk.add(".").await;
    desk.write("binary", b"words\0\x01");
    desk.write("huge", "words\n".repeat(10_000_000));
    desk.write("latin", b"words caf\xe9");
    desk.write("empty", "");
    symlink("nowhere", desk.host.workspace.join("link")).unwrap();
    let report = desk.add(".").await;
    assert_eq!(report.skipped.iter().map(|file| &*file.source).collect::<Vec<_>>(), ["binary", "huge", "link"]);
    assert!(report.skipped.iter().all(|file| !file.reason.is_empty()));
    assert_eq!(desk.places("words").await, ["latin:1-1"]);
}

pub async fn a_wrong_path_changes_nothing(desk: Desk) {
    desk.write("a", "words");
    let error = desk.memory.add(&["a".into(), "missing".into()], Micros(0)).await.unwrap_err();
    assert!(error.message.contains("missing"), "{error}");
    assert!(desk.names().await.is_empty());
}

pub async fn a_note_is_kept_once_until_forgotten(desk: Desk) {
    let note = "The staging database is named heron.";
    let source = desk.memory.remember(note, "key-1").await.unwrap().value;
    assert_eq!(desk.memory.remember(note, "key-2").await.unwrap().value, source);
    assert!(desk.memory.remember(" \n", "key-3").await.is_err());
    desk.add(".").await;
    assert_eq!(desk.memory.forget(".").await, Ok(0));

    let hits = desk.hits("staging databases").await;
    assert!(matches!(&hits[..], [hit] if hit.text == note && hit.place() == source), "{hits:?}");
    assert_eq!(desk.memory.sources().await.unwrap()[0].note.as_deref(), Some(note));
    assert_eq!(desk.memory.forget(&source).await, Ok(1));
    assert_eq!(desk.hits("heron").await, []);
}

pub async fn forgetting_a_folder_spares_its_neighbours(desk: Desk) {
    for path in ["do_s/a", "do_s/deep/b", "do_s.txt", "do_s0", "docs/c", "../outside"] {
        desk.write(path, "words");
    }
    desk.add(".").await;
    desk.add("../outside").await;
    fs::remove_dir_all(desk.host.workspace.join("do_s")).unwrap();
    assert_eq!(desk.memory.forget("").await, Ok(0));
    assert_eq!(desk.memory.forget("./do_s/").await, Ok(2));
    let outside = desk.names().await.remove(0);
    assert_eq!(desk.memory.forget(&outside).await, Ok(1));
    assert_eq!(desk.names().await, ["do_s.txt", "do_s0", "docs/c"]);
    assert_eq!(desk.hits("words").await.len(), 3);
}

pub async fn secrets_are_masked(desk: Desk) {
    desk.write("a", format!("{}token {SECRET}", "filler ".repeat(141)));
    desk.add("a").await;
    desk.memory.remember(&format!("token {SECRET}"), "key").await.unwrap();
    let hits = desk.hits("token masked").await;
    assert_eq!(hits.iter().filter(|hit| desk.screen.holds_mask(&hit.text)).count(), 2, "{hits:?}");
    assert!(hits.iter().all(|hit| !hit.text.contains(&SECRET[..6])), "{hits:?}");
}
