//! Settings, redirects and the services beside the model's, against servers that say just what a test needs.

use detent_core::{FaultKind, Micros};
use detent_ports::{ListedModel, Report};
use wiremock::matchers::{any, path, query_param};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;

async fn server(response: ResponseTemplate) -> MockServer {
    let server = MockServer::builder().start().await;
    Mock::given(any()).respond_with(response).with_priority(9).mount(&server).await;
    server
}

fn ok(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

fn answer() -> Value {
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.5});
    json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage})
}

async fn ask(server: &MockServer, settings: Value) -> Result<Completion, Fault> {
    provider(chat::factory, &server.uri(), settings).open(&model(), &opening()).send(dispatch("key")).await
}

#[test]
fn a_bad_setting_says_what_to_do_and_shows_no_key() {
    let env = [("BLANK", " \r\n"), ("TWO", "hush\nhush")].map(|(name, value)| (name.to_owned(), value.to_owned()));
    for (mut settings, expected) in [
        (json!({"api_key_env": "UNSET"}), "export UNSET="),
        (json!({"api_key_env": "BLANK"}), "export BLANK="),
        (json!({"api_key_env": "TWO"}), "TWO holds"),
        (json!({"api_key_env": "sk-hush"}), "put the key in a variable"),
        (json!({"headers": {"X-Key": "hush\r\nHost: b"}}), "`x-key` holds a control character"),
        (json!({"headers": {"X Key": "hush"}}), "no header's name"),
        (json!({"stream_usage": "no"}), "`stream_usage`: invalid type"),
        (json!({"idle_timeout": "0s"}), "longer than zero"),
    ] {
        settings["base_url"] = "localhost".into();
        let bad = chat::factory().build(settings, &Host { env: env.clone().into(), ..host() }).err().unwrap();
        assert!(bad.error.to_string().contains(expected) && !bad.error.to_string().contains("hush"), "{bad:?}");
    }
    let bad = chat::factory().build(json!({"base_url": "localhost", "timeout": 5}), &host()).err().unwrap();
    assert_eq!(bad.path, ["timeout"]);
}

#[tokio::test]
async fn the_key_goes_only_where_the_settings_put_it() {
    let bearer = format!("Bearer {KEY}");
    for (mut settings, expected) in [
        (json!({}), [None, None]),
        (json!({"api_key_env": "UNSET", "api_key_optional": true}), [None, None]),
        (json!({"api_key_env": "THE_KEY", "api_key_optional": true}), [Some(bearer.as_str()), None]),
        (json!({"api_key_env": "THE_KEY", "api_key_headers": ["Api-Key"]}), [None, Some(KEY)]),
    ] {
        let server = server(ok(answer())).await;
        settings["base_url"] = server.uri().into();
        let provider = chat::factory().build(settings, &host()).unwrap();
        provider.open(&model(), &opening()).send(dispatch("key")).await.unwrap();
        let headers = &server.received_requests().await.unwrap()[0].headers;
        assert_eq!(["authorization", "api-key"].map(|name| headers.get(name).map(|v| v.to_str().unwrap())), expected);
    }
}

#[tokio::test]
async fn a_redirect_is_followed_on_the_same_server_only() {
    let redirect = |status, to: &str| ResponseTemplate::new(status).insert_header("location", to);
    let elsewhere = server(ok(answer())).await;
    let fault = ask(&server(redirect(307, &elsewhere.uri())).await, json!({})).await.unwrap_err();
    assert!(fault.kind == FaultKind::Fatal && fault.message.contains(&elsewhere.uri()), "{fault:?}");
    assert!(elsewhere.received_requests().await.unwrap().is_empty());

    for (status, to, followed) in [(308, "/moved", true), (301, "/moved", false), (307, "/circle", false)] {
        let server = server(redirect(status, to)).await;
        Mock::given(path("/moved")).respond_with(ok(answer())).mount(&server).await;
        let outcome = ask(&server, json!({})).await.map(drop).map_err(|fault| fault.kind);
        assert_eq!(outcome, if followed { Ok(()) } else { Err(FaultKind::Fatal) }, "{status} {to}");
        let requests = server.received_requests().await.unwrap();
        assert!(
            requests.iter().all(|request| request.body == requests[0].body && request.headers == requests[0].headers)
        );
    }
}

#[tokio::test]
async fn the_body_decides_how_it_is_read_and_only_a_whole_one_is_priced_by_its_header() {
    let streamed = events([json!({"choices": [{"delta": {"content": "Hi"}}]}), answer(), "[DONE]".into()]);
    for (body, cost) in [(answer().to_string(), 250_000), (streamed, 500_000)] {
        let server = server(ResponseTemplate::new(200).set_body_string(body).insert_header("x-cost", "2.5e-1")).await;
        for stream in [true, false] {
            let settings = json!({"stream": stream, "cost_header": {"name": "X-Cost", "unit": "dollars"}});
            let completion = ask(&server, settings).await.unwrap();
            assert_eq!((completion.reply.text().as_str(), completion.cost), ("Hi", Some(Micros(cost))));
        }
    }
}

#[tokio::test]
async fn every_page_of_models_is_read() {
    let first =
        json!({"data": [{"id": "a/1", "max_input_tokens": 9, "max_tokens": 5}], "has_more": true, "last_id": "a/1"});
    let last = json!({"data": [{"id": "b", "context_length": 7, "top_provider": {"max_completion_tokens": null}}]});
    let (paged, stuck) = (server(ok(first.clone())).await, server(ok(first)).await);
    Mock::given(query_param("after_id", "a/1")).respond_with(ok(last)).mount(&paged).await;
    let listed = |id: &str, window, max_output_tokens| ListedModel {
        id: id.into(),
        context_window: Some(window),
        max_output_tokens,
    };
    let models = provider(anthropic::factory, &paged.uri(), json!({})).models().await;
    assert_eq!(models, Ok(vec![listed("a/1", 9, Some(5)), listed("b", 7, None)]));
    let fault = provider(anthropic::factory, &stuck.uri(), json!({})).models().await.unwrap_err();
    assert!(fault.message.contains("repeats a page"), "{fault}");
}

#[tokio::test]
async fn a_report_is_the_gateway_s_json_without_the_key() {
    let server = server(ResponseTemplate::new(404)).await;
    Mock::given(path("/v1/balance")).respond_with(ok(json!({"keys": [{KEY: 5, "of": KEY}]}))).mount(&server).await;
    let provider = provider(anthropic::factory, &format!("{}/v1/messages", server.uri()), json!({}));
    assert_eq!(provider.report(Report::Balance).await, Ok(json!({"keys": [{"[key]": 5, "of": "[key]"}]})));
    assert!(provider.report(Report::Usage).await.unwrap_err().message.contains("/v1/usage"));
}

#[tokio::test]
async fn vectors_are_put_in_order_or_refused() {
    let embed = async |kind, vectors: &[(usize, Value)]| {
        let data = Value::from_iter(vectors.iter().map(|(index, vector)| json!({"index": index, "embedding": vector})));
        let server = server(ResponseTemplate::new(404)).await;
        let body = json!({"data": data, "usage": {"prompt_tokens": 4, "cost": 2e-6}});
        Mock::given(path("/v1/embeddings")).respond_with(ok(body)).mount(&server).await;
        provider(kind, &server.uri(), json!({})).embed("small", &["a".into(), "b".into()], "key").await
    };
    for kind in KINDS {
        let good = embed(kind, &[(1, json!([3, 4])), (0, json!([1, 2]))]).await.unwrap();
        assert_eq!(good.vectors, [[1.0, 2.0], [3.0, 4.0]]);
        assert_eq!((good.usage, good.cost), (tokens([4, 0, 0, 0]), Some(Micros(2))));
    }
    let seconds =
        [None, Some((0, json!([2]))), Some((2, json!([2]))), Some((1, json!([2, 3]))), Some((1, json!([1e99])))];
    for second in seconds {
        let vectors: Vec<_> = [(0, json!([1]))].into_iter().chain(second).collect();
        assert_eq!(embed(chat::factory, &vectors).await.unwrap_err().kind, FaultKind::Lost, "{vectors:?}");
    }
}
