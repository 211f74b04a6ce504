use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

/// A `$` marks a word that is known only when it runs.
fn words(text: &str) -> Vec<String> {
    text.split(' ').map(|word| word.replace('$', "\0$")).collect()
}

fn command(text: &str) -> Subject {
    Subject::plain(words(text))
}

fn judge(policy: &Value, risk: &Risk, subjects: &[Subject]) -> &'static str {
    match Policy::deserialize(policy).unwrap().judge("run_shell", risk, || subjects.to_vec()) {
        Ruling::Run => "run",
        Ruling::Ask(_) => "ask",
        Ruling::Deny(_) => "deny",
    }
}

#[test]
fn each_mode_and_rule_treats_each_risk_as_documented() {
    let risks = [Risk::None, Risk::Confined, Risk::Writes, Risk::Unconfined("x".into()), Risk::Changed("x".into())];
    for (policy, want) in [
        (json!({}), ["run", "run", "run", "ask", "ask"]),
        (json!({"mode": "ask"}), ["run", "ask", "ask", "ask", "ask"]),
        (json!({"mode": "read-only"}), ["run", "run", "deny", "ask", "ask"]),
        (json!({"mode": "ask", "allow": ["RUN_*"]}), ["run", "run", "run", "run", "ask"]),
        (json!({"mode": "read-only", "allow": ["*"]}), ["run", "run", "deny", "run", "ask"]),
        (json!({"allow": ["*"], "ask": ["*_shell"]}), ["ask"; 5]),
        (json!({"allow": ["*"], "ask": ["*"], "deny": ["run_shell"]}), ["deny"; 5]),
    ] {
        assert_eq!(risks.each_ref().map(|risk| judge(&policy, risk, &[])), want, "{policy}");
    }
}

#[test]
fn every_part_must_be_allowed_as_it_is_written() {
    let policy = json!({"mode": "ask", "allow": ["run_shell(git status *)", "run_shell(echo)"]});
    let of = |subjects: &[Subject]| judge(&policy, &Risk::Confined, subjects);
    assert_eq!(of(&[command("git status"), command("echo $x")]), "run");
    let wrapped = Subject::Words { written: words("sudo echo"), unwrapped: vec![words("echo")] };
    for other in
        [command("git"), command("git statuses"), command("git $x"), Subject::Other, Subject::Unparsed, wrapped]
    {
        assert_eq!(of(&[command("echo"), other]), "ask");
    }
    assert_eq!(of(&[]), "ask");
}

#[test]
fn deny_catches_any_reading_and_asks_only_where_it_could() {
    let policy = json!({"allow": ["run_shell"], "deny": ["run_shell(git push)"]});
    for (subject, want) in [
        (Subject::Words { written: words("env git push"), unwrapped: vec![words("git push")] }, "deny"),
        (command("git $x"), "ask"),
        (Subject::Unparsed, "ask"),
        (command("git log $x"), "run"),
        (Subject::Other, "run"),
    ] {
        assert_eq!(judge(&policy, &Risk::Confined, &[command("ls"), subject]), want);
    }
}

#[test]
fn deny_finds_options_anywhere_and_allow_does_not() {
    let rule = ["run_shell(git push --force)"];
    for (text, want) in [
        ("git push origin main --force", "deny"),
        ("git --force=yes push", "deny"),
        ("git -C sub --no-pager push --force", "deny"),
        ("git push origin $x", "ask"),
        ("git push origin", "run"),
        ("git push --force-with-lease", "run"),
        ("git stash push --force", "run"),
        ("git --git-dir=a stash push --force", "run"),
        ("git -C $x status", "run"),
        ("echo git push --force", "run"),
    ] {
        assert_eq!(judge(&json!({"deny": rule}), &Risk::Confined, &[command(text)]), want, "{text}");
    }
    let allowing = json!({"mode": "ask", "allow": rule});
    assert_eq!(judge(&allowing, &Risk::Confined, &[command("git -c a=b push --force")]), "ask");
}

#[test]
fn words_for_a_tool_whose_calls_have_none_ask() {
    assert_eq!(judge(&json!({"deny": ["run_shell(a)"]}), &Risk::None, &[]), "ask");
    assert_eq!(judge(&json!({"deny": ["*(a)"]}), &Risk::None, &[]), "run");
}

#[test]
fn a_command_is_not_parsed_unless_a_rule_needs_it() {
    let policy = Policy::deserialize(json!({"allow": ["run_shell"], "deny": ["fetch_url(a.test)"]})).unwrap();
    assert_eq!(policy.judge("run_shell", &Risk::Confined, || unreachable!()), Ruling::Run);
}

#[test]
fn rules_are_read_as_people_write_them() {
    let read = |text: &str| Rule::try_from(text.to_owned()).map(|rule| rule.words);
    assert_eq!(read(" run_shell ( git  commit -m 'a b' ) ").unwrap(), ["git", "commit", "-m", "a b"]);
    assert_eq!(read("fetch_url(HTTPS://Docs.RS/)").unwrap(), ["docs.rs"]);
    assert_eq!(read("fetch_url([::1]:80)").unwrap(), ["[::1]", "80"]);
    for bad in
        ["", "git push", "run_shell(", "run_shell()", "run_shell(a 'b)", "fetch_url(docs.rs/serde)", "fetch_url(a:b)"]
    {
        assert!(read(bad).unwrap_err().contains(bad), "{bad}");
    }
}

fn fits_by_trial(pattern: &[u8], text: &[u8]) -> bool {
    match pattern {
        [] => text.is_empty(),
        [b'*', rest @ ..] => (0..=text.len()).any(|skipped| fits_by_trial(rest, &text[skipped..])),
        [first, rest @ ..] => text.first() == Some(first) && fits_by_trial(rest, &text[1..]),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_star_stands_for_any_run_of_characters(pattern in "[aя*]{0,6}", text in "[aя]{0,7}") {
        prop_assert_eq!(matches(&pattern, &text), fits_by_trial(pattern.as_bytes(), text.as_bytes()));
    }

    #[test]
    fn a_rule_catches_its_own_words(text in "[a-zя./-]{1,5}( [a-z()=-]{1,5}){0,3}") {
        let policy = json!({"deny": [format!("run_shell({text})")]});
        prop_assert_eq!(judge(&policy, &Risk::None, &[command(&format!("{text} more"))]), "deny");
    }
}
