use detent_ports::Host;
use detent_testkit::fakes::Scene;
use detent_testkit::suites::tool::Sample;
use detent_testkit::tool_suite;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{built, output, seeded};

fn tool() -> Arc<dyn Tool> {
    built(factory(), json!({}), &Host::default(), "recall")
}

fn holding(result: &str) -> Scene {
    Scene::default().with_results(&[("call_1", result)])
}

tool_suite!(suite, Sample::new(tool(), json!({"id": "call_1"}), "earlier").in_scene(holding("earlier")));

#[test]
fn a_result_that_just_fits_comes_back_whole() {
    let result = "a".repeat(24_000);
    assert_eq!(output(&holding(&result), &*tool(), json!({"id": "call_1"})).unwrap().text, result);
}

#[test]
fn a_wrong_id_or_offset_is_explained() {
    assert!(output(&holding("abc"), &*tool(), json!({"id": "call_2"})).unwrap_err().contains("`call_2`"));
    assert!(output(&holding("abc"), &*tool(), json!({"id": "call_1", "offset": 3})).unwrap_err().contains("3 bytes"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..seeded() })]

    #[test]
    fn the_pages_fit_and_add_up_to_the_result(result in "[aя🙂\n]{0,900}", output_bytes in 120..600usize) {
        let mut scene = holding(&result);
        scene.context.output_bytes = output_bytes;
        let (mut joined, mut offset) = (String::new(), Some(0));
        while let Some(at) = offset {
            let page = output(&scene, &*tool(), json!({"id": "call_1", "offset": at})).unwrap().text;
            prop_assert!(page.len() <= output_bytes);
            let (text, note) = page.split_once("\n[").unwrap_or((&page, ""));
            joined.push_str(text);
            offset = note.split_once("offset=").map(|(_, next)| next.trim_end_matches(']').parse::<usize>().unwrap());
        }
        prop_assert_eq!(joined, result);
    }
}
