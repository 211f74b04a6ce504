use detent_ports::Host;
use detent_testkit::fakes::Scene;
use detent_testkit::suites::tool::Sample;
use detent_testkit::tool_suite;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{built, host_of, output, refusal, seeded};

fn tool() -> Arc<dyn Tool> {
    let entries = json!({"hours in a day": 24, "Часов в сутках": "24", "Straße": "street", "cafe\u{301}": "open", "days in a week": "7"});
    built(factory(), json!({"entries": entries}), &Host::default(), "lookup")
}

tool_suite!(suite, Sample::new(tool(), json!({"key": "hours in a day"}), "24"));

fn look(tool: &dyn Tool, key: &str) -> Result<String, String> {
    output(&Scene::default(), tool, json!({"key": key})).map(|output| output.text)
}

fn from_file(name: &str, content: impl AsRef<[u8]>) -> Result<Arc<dyn Tool>, String> {
    let scene = Scene::default().with_file(name, content);
    let tools = factory().build(json!({"file": name}), &host_of(&scene));
    tools.map(|mut tools| tools.remove(0)).map_err(|bad| bad.error.to_string())
}

#[test]
fn letter_case_spaces_and_quotes_do_not_count() {
    for (key, want) in
        [(" Hours  in a DAY\n", "24"), ("\"часов В сутках\"", "24"), ("STRASSE", "street"), ("CAFÉ", "open")]
    {
        assert_eq!(look(&*tool(), key).as_deref(), Ok(want));
    }
}

#[test]
fn a_miss_names_the_nearest_key_first() {
    let error = look(&*tool(), "hours per day").unwrap_err();
    assert!(error.contains("the nearest keys are `hours in a day`"), "{error}");
}

#[test]
fn nothing_is_offered_without_entries() {
    assert!(factory().build(json!({}), &Host::default()).unwrap().is_empty());
}

#[test]
fn a_file_is_read_as_people_save_it() {
    let utf16: Vec<u8> = "\u{feff}price\t1,5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, content) in [
        ("a.toml", "\u{feff}Price = \"1,5\"\r\n".as_bytes()),
        ("a.JSON", "\u{feff}{\"price\": \"1,5\"}".as_bytes()),
        ("a.csv", "\u{feff}key,value\r\n\r\n price ,\"1,5\",\r\n,,\r\n".as_bytes()),
        ("a.csv", b"price;1,5\n"),
        ("a.tsv", &utf16),
    ] {
        assert_eq!(look(&*from_file(name, content).unwrap(), "price").as_deref(), Ok("1,5"), "{name}");
    }
}

#[test]
fn a_faulty_table_is_refused_with_its_place() {
    for (name, content, want) in [
        ("a.csv", &b"a,1\nb,2,3\n"[..], "a.csv: line 2"),
        ("a.csv", b"a,1\nA,2\n", "`A` has two values"),
        ("a.csv", b"a,\xe9\n", "UTF-8"),
        ("a.json", b"{\"a\": {}}", "`a` is no text"),
        ("a.json", b"{\n\"a\"", "line 2"),
        ("a.txt", b"", ".toml"),
        ("a.csv", b"", "no entries"),
        ("a.csv", b"Value,Key\n1,a\n", "first column"),
    ] {
        let error = from_file(name, content).err().unwrap();
        assert!(error.contains(want), "{error}");
    }
}

#[test]
fn a_link_out_of_the_workspace_is_not_followed() {
    let (scene, outside) = (Scene::default(), Scene::default().with_file("a.json", "{}"));
    std::os::unix::fs::symlink(outside.root().join("a.json"), scene.root().join("a.json")).unwrap();
    assert!(refusal(factory(), json!({"file": "a.json"}), &host_of(&scene)).contains("leads out"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn a_quoted_value_comes_back_whole(value in "[a-я]([a-z,;\t\"\n ]{0,8}[a-z])?", separator in "[,;\t]") {
        let content = format!("key{separator}value\nk{separator}\"{}\"\n", value.replace('"', "\"\""));
        prop_assert_eq!(look(&*from_file("a.csv", content).unwrap(), "k"), Ok(value.trim().to_owned()));
    }
}
