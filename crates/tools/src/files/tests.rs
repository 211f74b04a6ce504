use std::os::unix::fs::symlink;

use detent_core::approval::{Policy, Risk, Ruling};
use detent_ports::{Error, Workspace, async_trait};
use detent_testkit::fakes::Scene;
use detent_testkit::suites::block_on;
use detent_testkit::suites::tool::Sample;
use detent_testkit::tool_suite;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::{MASK, SECRET, built, host_of, output, seeded, with_secret};

fn tool(name: &str, scene: &Scene) -> Arc<dyn Tool> {
    built(factory(), json!({}), &host_of(scene), name)
}

fn holding(content: impl AsRef<[u8]>) -> Scene {
    with_secret(Scene::default().with_file("a.txt", content))
}

fn with_files(files: &[(&str, &str)]) -> Scene {
    files.iter().fold(Scene::default(), |scene, (path, content)| scene.with_file(path, content))
}

fn call(scene: &Scene, name: &str, arguments: Value) -> Result<String, String> {
    output(scene, &*tool(name, scene), arguments).map(|output| output.text)
}

fn sample(name: &str, arguments: Value, expected: &str) -> Sample {
    let scene = holding("one\ntwo\n");
    Sample::new(tool(name, &scene), arguments, expected).in_scene(scene)
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

tool_suite!(read_suite, sample("read_file", json!({"path": "a.txt"}), "two"));
tool_suite!(write_suite, sample("write_file", json!({"path": "b/c.txt", "content": "x"}), "b/c.txt"));
tool_suite!(edit_suite, sample("edit_file", json!({"path": "a.txt", "old": "two", "new": "2"}), "line 2"));
tool_suite!(list_suite, sample("list_files", json!({}), "a.txt"));
tool_suite!(search_suite, sample("search_files", json!({"pattern": "t.o"}), "a.txt:2:two"));

#[test]
fn a_search_leaves_out_what_rules_keep_from_reading() {
    let scene = with_files(&[("a", "word"), ("secrets/b", "word"), ("secrets/c", "other"), ("vault/d", "word")]);
    symlink("vault", scene.root().join("link")).unwrap();
    let search = |policy: Value, path: &str| {
        let host = detent_ports::Host { policy: serde_json::from_value(policy).unwrap(), ..host_of(&scene) };
        let tool = built(factory(), json!({}), &host, "search_files");
        output(&scene, &*tool, json!({"pattern": "word", "path": path})).unwrap().text
    };
    let rules = json!({"deny": ["read_file(secrets/*)"], "ask": ["*_file(vault/d)"]});
    assert_eq!(search(rules.clone(), "."), "a:1:word\n[files left out by the user's rules for read_file: 3]");
    assert!(search(rules, "link/d").starts_with("[no matches]"));
    assert!(search(json!({"deny": ["read_file(link/*)"]}), "link").starts_with("[no matches]"));
    assert!(search(json!({"deny": ["read_file"]}), ".").starts_with("[no matches]"));
    assert_eq!(search(json!({"ask": ["*"]}), "a"), "a:1:word", "this very call was approved");
}

fn read(content: impl AsRef<[u8]>) -> String {
    call(&holding(content), "read_file", json!({"path": "a.txt"})).unwrap()
}

#[test]
fn a_page_says_how_to_go_on() {
    let page =
        |offset: u32| call(&holding("1\n2\n3"), "read_file", json!({"path": "a.txt", "offset": offset, "limit": 2}));
    assert_eq!(page(0).unwrap(), "1\n2\n[lines 1-2 of a 5-byte file; go on with offset=3]");
    assert_eq!(page(2).unwrap(), "2\n3");
    assert_eq!(page(4).unwrap_err(), "a.txt: `offset` is past the end: the last line is 3");
}

#[test]
fn files_are_read_as_people_save_them() {
    assert_eq!([read("\u{feff}привет\n"), read(utf16("привет\n"))], ["привет\n"; 2]);
    assert_eq!(read(b"caf\xe9\n"), "caf\u{fffd}\n[not UTF-8: \u{fffd} stands for other bytes]");
    assert_eq!([read(""), read(b"\x7fELF\x02\x01\0\0\0\0")], ["[the file is empty]", "[a binary file of 10 bytes]"]);
}

#[test]
fn an_endless_line_is_bounded_and_shows_no_half_of_a_secret() {
    let page = read(format!("{}\nnext\n", SECRET.repeat(500_000)));
    assert!(page.len() < 8_001_000 && !page.contains("sk-"));
    assert!(page.ends_with("only its start is here]\n[lines 1-1 of a 9500006-byte file; go on with offset=2]"));
}

fn edited(content: impl AsRef<[u8]>, old: &str, new: &str) -> Result<Vec<u8>, String> {
    let scene = holding(&content);
    let result = call(&scene, "edit_file", json!({"path": "a.txt", "old": old, "new": new}));
    let after = std::fs::read(scene.root().join("a.txt")).unwrap();
    assert!(result.is_ok() || after == content.as_ref(), "a refused edit changed the file");
    result.map(|_| after)
}

#[test]
fn an_edit_keeps_every_other_byte_and_takes_the_line_ends_around_it() {
    let cases: [(&[u8], _, _, &[u8]); 7] = [
        (b"\xef\xbb\xbfone\r\ntwo\r\n", "one\ntwo", "1\n2\n3", b"\xef\xbb\xbf1\r\n2\r\n3\r\n"),
        (b"one\ntwo\n", "one\r\ntwo", "1\r\n2", b"1\n2\n"),
        (b"a\nb\r\nc\r\nd\n", "\nc\n", "\nx\ny\n", b"a\nb\r\nx\r\ny\r\nd\n"),
        (b"a\r\nlast", "last", "b\nc", b"a\r\nb\r\nc"),
        (b"a\rb\rc", "a\nb", "x\ny", b"x\ry\rc"),
        (b"caf\xe9 = 1\xff", "= 1", "= 2", b"caf\xe9 = 2\xff"),
        (&utf16("я\r\nb\r\n"), "я\nb", "ю\nc", &utf16("ю\r\nc\r\n")),
    ];
    for (before, old, new, after) in cases {
        assert_eq!(edited(before, old, new).as_deref(), Ok(after), "{old:?}");
    }
}

#[test]
fn an_edit_without_exactly_one_match_says_what_to_do() {
    for (content, old, want) in [
        ("x\ny\r\nx\r\n", "x\n", "lines 1, 3"),
        ("aaa", "aa", "more than once"),
        ("a\n\tb\n", "  b", "its first line is at line 2"),
        ("a", "z", "does not occur"),
        ("a", "", "`old` is empty"),
    ] {
        let error = edited(content, old, "new").unwrap_err();
        assert!(error.contains(want), "{error}");
    }
}

#[test]
fn a_mask_is_never_written() {
    let scene = holding(SECRET);
    assert!(call(&scene, "write_file", json!({"path": "a.txt", "content": MASK})).unwrap_err().contains("mask"));
    assert_eq!(scene.read("a.txt"), SECRET);
    assert!(edited("a", "a", MASK).unwrap_err().contains("`new` holds a mask"));
}

#[test]
fn a_preview_is_a_masked_diff() {
    let scene = holding(format!("{SECRET}\nold\n"));
    let preview =
        |name, arguments: Value| block_on(tool(name, &scene).preview(arguments.as_object().unwrap(), &scene.context));
    let edit = preview("edit_file", json!({"path": "a.txt", "old": "old", "new": "new"}));
    assert_eq!(edit.unwrap(), format!("--- a.txt\n+++ a.txt\n@@ -1,2 +1,2 @@\n {MASK}\n-old\n+new\n"));
    assert!(preview("write_file", json!({"path": "b.txt", "content": "x\n"})).unwrap().ends_with("@@\n+x\n"));
}

#[test]
fn a_rule_about_a_path_holds_however_the_path_is_spelt() {
    let scene = holding("x");
    symlink("a.txt", scene.root().join("link")).unwrap();
    symlink(".", scene.root().join("here")).unwrap();
    let policy = Policy { deny: vec!["read_file(a.*)".to_owned().try_into().unwrap()], ..Policy::default() };
    let is_denied = |path: &str| {
        let subjects = || tool("read_file", &scene).subjects(json!({"path": path}).as_object().unwrap());
        matches!(policy.judge("read_file", &Risk::None, subjects), Ruling::Deny(_))
    };
    assert!(["./a.txt", "b/../a.txt", "link", scene.root().join("a.txt").to_str().unwrap()].into_iter().all(is_denied));
    assert!(is_denied("here/a.new") && is_denied("here/a.folder/new"));
    assert!(!is_denied("b.txt") && !is_denied("here/b.txt"));
}

#[test]
fn walks_follow_gitignore_with_or_without_git() {
    for marker in [".git/HEAD", "build/none"] {
        let scene = with_files(&[
            (".gitignore", "\u{feff}build/\r\n*.log\r\n"),
            ("src/b.rs", "x\r\n"),
            ("src/deep/a.rs", "x"),
            ("src/c.log", "x"),
            ("build/d.rs", "x"),
            (".ci/run", "x"),
            (marker, "x"),
        ]);
        let list = |arguments| call(&scene, "list_files", arguments).unwrap();
        assert_eq!(list(json!({})), ".ci/run\n.gitignore\nsrc/b.rs\nsrc/deep/a.rs");
        assert_eq!([list(json!({"glob": "*.rs"})), list(json!({"path": "src"}))], ["src/b.rs\nsrc/deep/a.rs"; 2]);
        assert_eq!([list(json!({"glob": "src/*"})), list(json!({"path": "src", "glob": "./*.rs"}))], ["src/b.rs"; 2]);
        assert_eq!(list(json!({"path": "build", "glob": "*.rs"})), "build/d.rs");
        let found = call(&scene, "search_files", json!({"pattern": "^x$"})).unwrap();
        assert_eq!(found, ".ci/run:1:x\nsrc/b.rs:1:x\nsrc/deep/a.rs:1:x");
    }
}

/// A workspace whose folder `private` may not be read.
struct Guarded(Arc<dyn Workspace>);

#[async_trait]
impl Workspace for Guarded {
    fn root(&self) -> &Path {
        self.0.root()
    }
    fn resolve(&self, path: &Path) -> Result<PathBuf, Error> {
        self.0.resolve(path)
    }
    fn is_readable(&self, resolved: &Path) -> bool {
        !resolved.starts_with(self.root().join("private"))
    }
    fn open(&self, path: &Path) -> Result<std::fs::File, Error> {
        self.0.open(path)
    }
    fn write(&self, path: &Path, content: &[u8]) -> Result<(), Error> {
        self.0.write(path, content)
    }
    async fn before_change(&self, step: u32) -> Result<(), Error> {
        self.0.before_change(step).await
    }
    async fn after_change(&self, step: u32) -> Result<(), Error> {
        self.0.after_change(step).await
    }
}

#[test]
fn walks_pass_over_what_is_private_binary_or_a_pipe() {
    let mut scene = with_files(&[("private/key", "x"), ("open", "x"), ("blob", "x\0"), ("odd/file", "y")]);
    scene.context.workspace = Arc::new(Guarded(scene.context.workspace.clone()));
    symlink("private/key", scene.root().join("link")).unwrap();
    let pipes = ["pipe", "odd/.gitignore"].map(|name| scene.root().join(name));
    assert!(std::process::Command::new("mkfifo").args(pipes).status().unwrap().success());
    assert_eq!(call(&scene, "list_files", json!({})).unwrap(), "blob\nlink\nopen\npipe");
    assert_eq!(call(&scene, "search_files", json!({"pattern": "x"})).unwrap(), "open:1:x");
    assert_eq!(call(&scene, "search_files", json!({"pattern": "y", "path": "odd"})).unwrap(), "odd/file:1:y");
}

#[test]
fn long_results_are_bounded_and_always_the_same() {
    let scene = (0..1200)
        .fold(holding("z"), |scene, number| scene.with_file(&format!("d{}/{number:04}", number % 3), "x\nx\n"));
    let listed = call(&scene, "list_files", json!({})).unwrap();
    assert!(listed.starts_with("a.txt\nd0/0000\n") && listed.contains("1000 shallowest of 1201"));
    assert!(listed.ends_with("[files by folder: d0/ 400, d1/ 400, d2/ 400]"));
    let found = call(&scene, "search_files", json!({"pattern": "x"})).unwrap();
    let want: String = (0..100).map(|index| format!("d0/{0:04}:1:x\nd0/{0:04}:2:x\n", index * 3)).collect();
    assert_eq!(found, want + "[the first 200 matches; narrow it with `pattern`, `path` or `glob`]");
}

#[test]
fn a_long_line_is_masked_before_it_is_cut_around_the_match() {
    let scene = holding(format!("{0}needle{0}", SECRET.repeat(100)));
    let found = call(&scene, "search_files", json!({"pattern": "needle"})).unwrap();
    assert!(
        found.len() < 330 && found.contains("]needle[") && !found.contains("sk-") && !found.contains("35"),
        "{found}"
    );
}

#[test]
fn a_bad_pattern_and_a_bad_glob_are_both_named() {
    let error = call(&holding("x"), "search_files", json!({"pattern": "f(", "glob": "[a"})).unwrap_err();
    assert!(error.contains("`pattern`") && error.contains("`glob`"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn an_edit_changes_only_its_match(before in "(a|\n|\r\n){0,12}", after in "(a|\n|\r\n){0,12}", feed in "\r?\n") {
        let file = format!("{before}<{feed}>{after}");
        let result = edit::edit(file.as_bytes(), "<\n>", "1\n2").unwrap().content;
        prop_assert_eq!(String::from_utf8(result).unwrap(), format!("{before}1{feed}2{after}"));
    }

    #[test]
    fn pages_fit_and_add_up_to_the_file(content in "([aя🙂]{0,40}\r?\n){1,30}") {
        let mut scene = holding(&content);
        scene.context.output_bytes = 500;
        let (mut joined, mut offset) = (String::new(), Some(1));
        while let Some(line) = offset {
            let page = call(&scene, "read_file", json!({"path": "a.txt", "offset": line})).unwrap();
            prop_assert!(page.len() <= 500);
            let (text, note) = page.split_once('[').unwrap_or((&page, ""));
            joined.push_str(text);
            offset = note.split_once("offset=").map(|(_, next)| next.trim_end_matches(']').parse::<u64>().unwrap());
        }
        prop_assert_eq!(joined, content);
    }
}
