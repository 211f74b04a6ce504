use detent_ports::Host;
use detent_testkit::fakes::Scene;
use detent_testkit::suites::tool::Sample;
use detent_testkit::tool_suite;
use proptest::prelude::*;
use serde_json::{Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::testing::{built, seeded};

fn tool(settings: Value, policy: Value) -> Arc<dyn Tool> {
    let host = Host { policy: serde_json::from_value(policy).unwrap(), ..Host::default() };
    built(factory(), settings, &host, "fetch_url")
}

async fn serving(routes: Vec<(&str, ResponseTemplate)>) -> MockServer {
    let server = MockServer::builder().start().await;
    for (route, response) in routes {
        Mock::given(path(route)).respond_with(response).mount(&server).await;
    }
    server
}

fn page(body: impl Into<Vec<u8>>, content_type: &str) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_raw(body, content_type)
}

fn redirect(to: &str) -> ResponseTemplate {
    ResponseTemplate::new(302).insert_header("location", to)
}

async fn fetch_with(tool: Arc<dyn Tool>, url: &str) -> Result<ToolOutput, String> {
    Scene::default().call(&*tool, json!({"url": url})).await.map_err(|error| error.to_string())
}

async fn fetch(response: ResponseTemplate) -> Result<ToolOutput, String> {
    fetch_with(tool(json!({}), json!({})), &serving(vec![("/", response)]).await.uri()).await
}

tool_suite!(suite, {
    // The sample outlives this block, and needs its server until then.
    let server = Box::leak(Box::new(serving(vec![("/", page("<p>Hello", "text/html"))]).await));
    Sample::new(tool(json!({}), json!({})), json!({"url": server.uri()}), "Hello")
});

#[test]
fn a_rule_is_matched_against_the_real_host() {
    let policy: Policy =
        serde_json::from_value(json!({"allow": ["fetch_url(docs.test)", "fetch_url(b.test:8080)"]})).unwrap();
    let runs = |url: &str| {
        let subjects = || tool(json!({}), json!({})).subjects(json!({"url": url}).as_object().unwrap());
        policy.judge("fetch_url", &Risk::Unconfined(String::new()), subjects) == Ruling::Run
    };
    assert!(["https://DOCS.test./a", "http://docs.test:81", "http://b.test:8080/"].into_iter().all(runs));
    let others = [
        "https://docs.test@x.test",
        "https://docs.test.x.test",
        "https://x.test\\@docs.test",
        "http://b.test",
        "file://docs.test/",
    ];
    assert!(!others.into_iter().any(runs));
}

#[tokio::test]
async fn a_redirect_is_followed_only_to_a_host_that_is_approved_or_allowed() {
    let other = serving(vec![("/", page("arrived", "text/plain"))]).await;
    let first = serving(vec![("/", redirect("/next")), ("/next", redirect(&other.uri()))]).await;
    let rule = format!("fetch_url({})", other.address());
    let under = async |policy| fetch_with(tool(json!({}), policy), &first.uri()).await;
    assert!(under(json!({})).await.unwrap_err().contains("needs approval"));
    assert!(under(json!({"allow": ["fetch_url"], "deny": [rule]})).await.unwrap_err().contains("denies"));
    assert!(other.received_requests().await.unwrap().is_empty());
    assert_eq!(
        under(json!({"allow": [rule]})).await.unwrap().text,
        format!("arrived\n[redirected to {}/]", other.uri())
    );
}

#[tokio::test]
async fn a_name_that_only_a_pattern_allows_may_not_lead_inside() {
    let server = serving(vec![("/", page("arrived", "text/plain"))]).await;
    let url = format!("http://docs.a.test:{}/", server.address().port());
    let detour = serving(vec![("/", redirect(&url))]).await;
    let under = async |allow: &[&str], url: &str| {
        let fetch = Fetch::new(serde_json::from_value(json!({"allow": allow})).unwrap(), Duration::from_secs(30));
        fetch_with(Fetch { look_up: |_| Ok(vec![[127, 0, 0, 1].into()]), ..fetch }.offer(), url).await
    };
    for rule in ["fetch_url(*.a.test)", &format!("fetch_url(*:{})", server.address().port()), "fetch_url"] {
        for url in [&url, &detour.uri()] {
            let refusal = under(&[rule], url).await.unwrap_err();
            assert!(refusal.contains("leads to 127.0.0.1"), "{rule}: {refusal}");
        }
    }
    assert!(server.received_requests().await.unwrap().is_empty());
    // No system knows this name, so the connection goes to the address that was checked.
    assert_eq!(under(&["fetch_url(*.a.test)", "fetch_url(127.*)"], &url).await.unwrap().text, "arrived");
    assert_eq!(under(&["fetch_url"], &server.uri()).await.unwrap().text, "arrived");
}

#[tokio::test]
async fn a_name_that_a_rule_spells_out_or_a_person_approves_may_lead_anywhere() {
    for allow in [json!(["fetch_url(wiki.test)", "fetch_url"]), json!([])] {
        let fetch = Fetch::new(serde_json::from_value(json!({"allow": allow})).unwrap(), Duration::ZERO);
        let fetch = Fetch { look_up: |_| Ok(vec![[127, 0, 0, 1].into()]), ..fetch };
        let deadline = Instant::now() + Duration::from_secs(30);
        let clients = fetch.clients_for(&"http://wiki.test".parse().unwrap(), deadline).await.unwrap();
        assert!(std::ptr::eq(clients, &raw const fetch.clients));
    }
}

#[test]
fn inner_addresses_are_told_from_public_ones() {
    let is_inner = |text: &str| addresses::is_inner(text.parse().unwrap());
    let inner = "0.0.0.0 127.8.0.1 10.0.0.1 172.31.0.1 192.168.1.1 169.254.0.1 100.64.0.1 \
        :: ::1 fd00::1 fe80::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1";
    assert!(inner.split(' ').all(is_inner));
    assert!(!"192.0.2.1 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::192.0.2.1".split(' ').any(is_inner));
}

#[tokio::test]
async fn redirects_size_and_time_are_limited() {
    assert!(fetch(redirect("/")).await.unwrap_err().contains("more than 10 times"));
    assert!(fetch(redirect("data:,x")).await.unwrap_err().contains("scheme is `data`"));
    let large = fetch(page("a".repeat(6_000_000), "text/plain")).await.unwrap().text;
    assert!(large.len() < 5_000_100 && large.ends_with("the rest was not read]"));
    let slow = serving(vec![("/", page("", "text/plain").set_delay(Duration::from_secs(600)))]).await;
    assert!(
        fetch_with(tool(json!({"timeout": "20ms"}), json!({})), &slow.uri()).await.unwrap_err().contains("in time")
    );
}

#[tokio::test]
async fn a_body_is_read_by_its_type_and_charset() {
    let text = async |body: &[u8], content_type| fetch(page(body, content_type)).await.unwrap().text;
    assert_eq!(text(b"<b>\xe4\xe0</b>", "text/html; charset=Windows-1251").await, "да");
    assert_eq!(text(b"<meta charset='latin1'>caf\xe9", "text/html").await, "café");
    assert_eq!(text(b"{\"a\": \"<b>\"}", "application/json").await, "{\"a\": \"<b>\"}");
    assert_eq!(text(b"\x89PNG\r\n\x1a\n\0\0\0\r", "image/png").await, "[12 bytes of binary data, of type `image/png`]");
    let missing = fetch(ResponseTemplate::new(404).set_body_string("gone")).await.unwrap();
    assert_eq!((missing.text.as_str(), missing.is_error), ("gone\n[HTTP 404 Not Found]", true));
}

fn readable(source: &str) -> String {
    html::to_text(source, &"https://a.test/b/".parse().unwrap(), &Stop::default())
}

#[test]
fn html_becomes_compact_markdown() {
    let source = "<title>T &amp; U</title><style>p{}</style><script>if (a<b) '<p>x'</script><h2> Head </h2>\
        <p>One\n  <b>two</b>, <a href=c>link </a><a href=#top>top</a><a href=d></a> <svg><title>icon</title></svg>end\
        <ol><li>a<ul><li>b</ul><li>c</ol><pre>  x\n   y\n</pre><table><tr><th>k<th>v<tr><td>1<td>2</table>";
    let want = "T & U\n\n## Head\n\nOne two, [link](https://a.test/b/c) top end\n1. a\n  - b\n2. c\n\n```\n  x\n   y\n```\n\nk | v\n1 | 2";
    assert_eq!(readable(source), want);
}

#[test]
fn entities_line_ends_and_letter_case_are_read_as_a_browser_reads_them() {
    let source = "<PRE>a\r\nb</PRE><P>é&eacute;&#233;&nosuch; &é <IMG ALT='x &lt; y'><script src=a /> z<!-- no -->";
    assert_eq!(readable(source), "```\na\nb\n```\n\nééé&nosuch; &é x < y z");
}

#[test]
fn nesting_has_no_limit() {
    assert_eq!(readable(&format!("{}deep", "<div><table><td>".repeat(20_000))), "deep");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn words_outside_scripts_survive_any_markup(tags in "(</?(p|a href=x|li|ol|pre|td|h1|br|b)>|[ é\n]){0,20}") {
        let text = readable(&format!("{tags}first{tags}<script>hidden</script>last"));
        prop_assert!(text.contains("first") && text.contains("last") && !text.contains("hidden"));
    }
}
