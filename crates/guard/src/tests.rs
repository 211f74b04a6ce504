use std::fs;
use std::time::Duration;

use detent_ports::Exit;
use detent_testkit::fakes::FakeExec;
use detent_testkit::suites::block_on;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

const LONG: &str = "s3cr3t-91c3e8b7f2";

fn host(env: &[(&str, &str)]) -> Host {
    Host { env: env.iter().map(|&(name, value)| (name.into(), value.into())).collect(), ..Host::default() }
}

/// Only `DECLARED` is named by the configuration.
fn guard(env: &[(&str, &str)]) -> Guard {
    Guard::new(&host(env), &["DECLARED".into()], Vec::new()).unwrap()
}

#[test]
fn a_text_may_be_parted_only_where_no_secret_is() {
    let guard = guard(&[("DB_PASSWORD", "pass word é 123456"), ("PIN_KEY", "12 34"), ("DB", "pg://u:é1@host")]);
    let text = "Use pass word é 123456, PIN_KEY = '12 34' and pg://u:é1@host";
    assert_eq!(guard.mask(text).matches("[masked:").count(), 3);
    for (head, tail) in text.char_indices().map(|(at, _)| text.split_at(at)) {
        assert!(guard.may_end_inside_secret(head) || guard.mask(head) + guard.mask(tail) == guard.mask(text), "{head}");
    }
    assert!(!guard.may_end_inside_secret("A pass word is ") && !guard.may_end_inside_secret("pass word é 123456 "));
}

#[test]
fn variables_named_like_secrets_are_masked() {
    for name in ["DECLARED", "API_KEY", "GH_TOKEN_2", "PGPASSWORD", "db_pass", "MYSQL_PWD", "SECRET_KEY_BASE", "apiKey"]
    {
        assert_eq!(guard(&[(name, &format!("{LONG}\r\n"))]).mask(&format!("a{LONG}b")), format!("a[masked:{name}]b"));
    }
}

#[test]
fn ordinary_variables_and_paths_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("credentials.json").display().to_string();
    let env = [
        ("PWD", "/no/such/workspace"),
        ("OLDPWD", "/no/such/other"),
        ("KEYBOARD", "us-international"),
        ("MONKEY", "a long-tailed macaque"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("SSH_AUTH_SOCK", "/no/such/agent.sock"),
        ("MAX_TOKENS", "4096"),
        ("USE_TOKEN", "true"),
        ("TOKEN_URL", "https://a.test/oauth"),
        ("KEY_FILE", "keys/production.pem"),
        ("GOOGLE_CREDENTIALS", &path),
        ("DECLARED", "1"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("EMPTY_KEY", ""),
    ];
    let listing: String = env.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
    assert!(matches!(guard(&env).mask(&listing), Cow::Borrowed(_)), "{}", guard(&env).mask(&listing));
}

#[test]
fn a_short_guess_is_masked_only_in_its_assignment() {
    let guard = guard(&[("DB_PASSWORD", "postgres"), ("DECLARED", "pin42"), ("DB_URL", "pg://me:hunter2@db/x")]);
    for form in ["DB_PASSWORD=*", "export DB_PASSWORD = '*';", "{\"DB_PASSWORD\": \"*\"}", r#"DB_PASSWORD=\"*\""#] {
        assert_eq!(guard.mask(&form.replace('*', "postgres")), form.replace('*', "[masked:DB_PASSWORD]"));
    }
    assert_eq!(
        guard.mask("postgres hunter2 DB_PASSWORD=postgres2 DB_PASSWORD postgres"),
        "postgres hunter2 DB_PASSWORD=postgres2 DB_PASSWORD postgres"
    );
    assert_eq!(guard.mask("pin42 pg://me:hunter2@db"), "[masked:DECLARED] pg://me:[masked:DB_URL]@db");
}

#[test]
fn each_of_many_secrets_is_found() {
    let secret = |number| format!("{number:03}-{LONG}");
    let env = (0..100).map(|number| (format!("KEY_{number}"), secret(number))).collect();
    let guard = Guard::new(&Host { env, ..Host::default() }, &[], Vec::new()).unwrap();
    assert!((0..100).all(|number| guard.mask(&secret(number)) == format!("[masked:KEY_{number}]")));
}

#[test]
fn overlapping_secrets_leave_no_end_showing() {
    let guard = guard(&[("A_KEY", "aaaa1111bbbb2222"), ("B_KEY", "bbbb2222cccc"), ("C_KEY", "aa1111bbbb22")]);
    assert_eq!(guard.mask("<aaaa1111bbbb2222cccc> bbbb2222cccc"), "<[masked:A_KEY]> [masked:B_KEY]");
}

#[test]
fn escaped_forms_and_single_lines_of_a_secret_are_masked() {
    let pem = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----";
    let guard = guard(&[("A_KEY", pem), ("B_KEY", "pä\"ss/w\\rd 123456")]);
    assert_eq!(guard.mask(&format!("{pem} {}", json!(pem))), "[masked:A_KEY] \"[masked:A_KEY]\"");
    assert_eq!(guard.mask("k.pem:3:hkiG9w0BAQEFAASC\r\n"), "k.pem:3:[masked:A_KEY]\r\n");
    for form in [r#"pä\"ss/w\\rd 123456"#, r#"p\u00e4\"ss/w\\rd 123456"#, "p%C3%A4%22ss%2Fw%5Crd%20123456"] {
        assert_eq!(guard.mask(form), "[masked:B_KEY]");
    }
}

#[test]
fn env_files_are_read_as_people_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let content = "\u{feff}A_KEY=first-0123456789 # note\r\n\r\nexport B_TOKEN = \"second\\n0123456789\"\r\nOPEN_KEY='never-closed-0123\r\n\
        C_KEY='third-0123456789\r\nfourth-0123456789'\r\n# OLD_KEY=fifth-0123456789\r\nNAME=plain-0123456789\r\nD_PASS=abc";
    fs::write(folder.path().join(".env.local"), content).unwrap();
    fs::create_dir(folder.path().join("server")).unwrap();
    fs::write(folder.path().join("server/.env"), format!("E_KEY={LONG}")).unwrap();
    fs::write(folder.path().join(".env.example"), "A_KEY=put-your-key-here").unwrap();
    let guard = Guard::new(&Host { workspace: folder.path().into(), ..Host::default() }, &[], Vec::new()).unwrap();
    let masked = guard.mask(content);
    assert!(
        !["first", "second", "never", "third", "fourth", "fifth", "abc"].iter().any(|word| masked.contains(word)),
        "{masked}"
    );
    assert_eq!(guard.mask("first-0123456789 second\n0123456789"), "[masked:A_KEY] [masked:B_TOKEN]");
    assert_eq!(guard.mask(LONG), "[masked:E_KEY]");
    assert_eq!(guard.mask("plain-0123456789 put-your-key-here"), "plain-0123456789 put-your-key-here");
}

#[test]
fn a_mask_is_known_by_its_form() {
    assert!(guard(&[]).holds_mask("KEY=[masked:NO_LONGER_SET]"));
    assert!(
        !["[masked]", "[masked:]", "rows[masked: 3]", "[masked:open"].iter().any(|text| guard(&[]).holds_mask(text))
    );
}

fn guarding(host: &Host, guardrails: Value) -> Result<Guard, Error> {
    Guard::new(host, &[], serde_json::from_value(guardrails).unwrap())
}

fn check(guard: &Guard, stage: Stage, text: &str, exec: &FakeExec) -> Screened {
    block_on(guard.check(stage, text.into(), exec))
}

#[test]
fn patterns_mask_block_and_stop_and_the_gravest_wins() {
    let guardrails = json!([
        {"on": "tool_result", "pattern": r"\d*", "action": "mask"},
        {"on": "tool_result", "pattern": "^drop", "action": "block"},
        {"on": "tool_result", "pattern": "666$", "action": "stop"},
        {"on": "tool_call", "pattern": r"\d+", "action": "mask"},
    ]);
    let guard = guarding(&host(&[("A_KEY", LONG)]), guardrails).unwrap();
    let result = |text: &str| check(&guard, Stage::ToolResult, text, &FakeExec::default());
    assert_eq!(result(&format!("id 12 {LONG}")), Screened::Pass("id [masked:guardrail] [masked:A_KEY]".into()));
    assert_eq!(result("a\ndrop"), Screened::Block("guardrail 2 tripped: its pattern matched".into()));
    assert!(matches!(result("drop 666\r\n"), Screened::Stop(_)));
    assert_eq!(check(&guard, Stage::ToolCall, "a 1", &FakeExec::default()), Screened::Pass("a [removed]".into()));
    assert_eq!(check(&guard, Stage::Answer, "drop 666", &FakeExec::default()), Screened::Pass("drop 666".into()));
    assert!(guard.watches(Stage::ToolCall) && !guard.watches(Stage::Task));
}

fn checking_script() -> Value {
    json!([{"on": "task", "command": ["./check.sh"], "action": "stop"}])
}

#[test]
fn a_command_reads_the_masked_text_and_any_failure_trips_it() {
    let guard = guarding(&host(&[("A_KEY", LONG)]), checking_script()).unwrap();
    let passing = FakeExec::default();
    assert_eq!(check(&guard, Stage::Task, LONG, &passing), Screened::Pass("[masked:A_KEY]".into()));
    assert_eq!(passing.commands()[0].stdin, b"[masked:A_KEY]");
    let failing = [Exit::Code(1), Exit::Signal(9), Exit::TimedOut].map(|exit| FakeExec::always(exit, "quoted", ""));
    for exec in failing.into_iter().chain([FakeExec::new(|_| Err(Error::new("no such file")))]) {
        assert!(matches!(check(&guard, Stage::Task, "quoted", &exec), Screened::Stop(why) if !why.contains("quoted")));
    }
}

#[test]
fn a_command_that_the_run_changed_trips_without_running() {
    let folder = tempfile::tempdir().unwrap();
    let (host, exec) = (Host { workspace: folder.path().into(), ..Host::default() }, FakeExec::default());
    fs::write(folder.path().join("check.sh"), "grep -q fine").unwrap();
    let live = guarding(&host, checking_script()).unwrap();
    fs::write(folder.path().join("check.sh"), "true").unwrap();
    let resumed = guarding(&host, checking_script()).unwrap().started(SystemTime::now() - Duration::from_secs(60));
    for guard in [live, resumed] {
        assert!(matches!(check(&guard, Stage::Task, "a", &exec), Screened::Stop(why) if why.contains("has changed")));
    }
    assert!(exec.commands().is_empty());
}

#[test]
fn a_faulty_guardrail_is_refused_by_its_number() {
    for (mut guardrail, want) in [
        (json!({}), "checks nothing"),
        (json!({"pattern": "("}), "invalid"),
        (json!({"pattern": ""}), "empty"),
        (json!({"pattern": "a", "command": ["b"]}), "two guardrails"),
        (json!({"command": ["b"]}), "what to mask"),
        (json!({"pattern": "a", "timeout": "1s"}), "`timeout`"),
    ] {
        (guardrail["on"], guardrail["action"]) = (json!("answer"), json!("mask"));
        let error = guarding(&Host::default(), json!([guardrail])).err().unwrap().to_string();
        assert!(error.starts_with("guardrail 1: ") && error.contains(want), "{error}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_secret_survives_and_masking_again_changes_nothing(
        secrets in prop::array::uniform3("[xя]{12,14}"),
        pieces in prop::collection::vec((0..3usize, "[xя \\[]{0,3}"), 0..6),
    ) {
        let guard = guard(&[("A_KEY", &secrets[0]), ("B_KEY", &secrets[1]), ("C_KEY", &secrets[2]), ("DECLARED", "masked")]);
        let text: String = pieces.iter().map(|(index, filler)| format!("{}{filler}", secrets[*index])).collect();
        let masked = guard.mask(&text);
        prop_assert!(!secrets.iter().any(|secret| masked.contains(secret)));
        prop_assert_eq!(guard.mask(&masked), masked.as_ref());
    }

    #[test]
    fn an_entry_is_found_after_any_other_lines(junk in "[a-zя=:#'\"\\\\ \r\n]{0,30}", value in "[a-z0-9#=:]{1,12}", quote in "['\"]?") {
        let entries = dotenv::parse(&format!("{junk}\nA_KEY={quote}{value}{quote}\n"));
        prop_assert!(entries.contains(&("A_KEY".into(), value)));
    }
}
