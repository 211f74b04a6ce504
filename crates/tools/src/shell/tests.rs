use detent_core::approval::{Mode, Policy, Risk, Ruling};
use detent_ports::{Exit, Finished};
use detent_testkit::fakes::{FakeExec, Scene};
use detent_testkit::suites::tool::Sample;
use detent_testkit::tool_suite;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{MASK, SECRET, built, output, seeded, with_secret};

fn tool() -> Arc<dyn Tool> {
    built(factory(), json!({}), &Host::default(), "run_shell")
}

fn printing(exit: Exit, text: &str) -> Scene {
    Scene::with_exec(FakeExec::always(exit, text, ""))
}

tool_suite!(suite, Sample::new(tool(), json!({"command": "echo hi"}), "hi").in_scene(printing(Exit::Code(0), "hi\n")));

fn result_of(stdout: Captured) -> ToolOutput {
    let finished = Finished { exit: Exit::Code(0), stdout, stderr: Captured::default() };
    let scene = with_secret(Scene::with_exec(FakeExec::new(move |_| Ok(finished.clone()))));
    output(&scene, &*tool(), json!({"command": "cat file"})).unwrap()
}

fn whole(bytes: &[u8]) -> String {
    result_of(Captured { head: bytes.into(), ..Captured::default() }).text
}

#[test]
fn success_is_the_output_alone_and_anything_else_ends_with_how_it_ended() {
    for (exit, printed, want) in [
        (Exit::Code(0), "hi\n", "hi\n"),
        (Exit::Code(0), "", "[no output; exit status 0]"),
        (Exit::Code(73), "oops", "oops\n[exit status 73]"),
        (Exit::Signal(9), "", "[ended by signal 9]"),
        (Exit::TimedOut, "so far\n", "so far\n[timed out after 10m, and was ended with all that it started]"),
    ] {
        let result = output(&printing(exit, printed), &*tool(), json!({"command": "x"})).unwrap();
        assert_eq!((result.text.as_str(), result.is_error), (want, exit != Exit::Code(0)));
    }
}

#[test]
fn a_command_that_counts_as_reading_is_kept_from_writing() {
    for (command, reach) in [("ls -a", Reach::Reads), ("ls > list", Reach::Inside)] {
        let (scene, arguments) = (Scene::default(), json!({"command": command}));
        let intent =
            detent_testkit::suites::block_on(tool().review(arguments.as_object().unwrap(), &scene.context)).unwrap();
        output(&scene, &*tool(), arguments).unwrap();
        assert_eq!((intent.reach, intent.risk), (reach, Risk::Confined));
        assert_eq!(scene.exec.commands()[0].read_only, reach == Reach::Reads);
    }
}

#[test]
fn a_command_gets_its_key_and_a_timeout_within_the_run() {
    let scene = Scene::default();
    for seconds in [1.5, 1e300] {
        output(&scene, &*tool(), json!({"command": "x", "timeout_seconds": seconds})).unwrap();
    }
    let [short, long] = &scene.exec.commands()[..] else { panic!("two commands") };
    assert_eq!(short.env, [("DETENT_CALL_KEY".into(), scene.context.key.clone())]);
    assert_eq!((short.timeout.as_millis(), short.confined, short.merge_streams), (1500, true, true));
    assert!((3000..=3600).contains(&long.timeout.as_secs()));
    let error = output(&scene, &*tool(), json!({"command": " ", "timeout_seconds": 0})).unwrap_err();
    assert!(error.contains("`command`") && error.contains("`timeout_seconds`"), "{error}");
}

#[test]
fn only_a_command_that_calls_sleep_is_polling() {
    for (command, want) in [
        ("sleep 1; cat log", true),
        ("until test -e x; do /bin/sleep $N; done", true),
        ("sh -c 'sleep 2'", true),
        ("grep sleep main.c", false),
        ("echo 'sleep 1' # sleep", false),
    ] {
        assert_eq!(
            output(&Scene::default(), &*tool(), json!({"command": command})).unwrap().polling,
            want,
            "{command}"
        );
    }
}

#[test]
fn binary_data_becomes_a_note_and_odd_text_stays_text() {
    assert!(whole(&(0..=255).collect::<Vec<u8>>()).starts_with("[256 bytes of binary data"));
    assert!(whole(&[0; 100]).starts_with("[100 bytes of binary data"));
    assert!(whole(b"\x89PNG\r\n\x1a\n\0\0\0\n\xae").starts_with("[13 bytes of binary data"));
    let amid_text = whole(b"before\n\x7fELF\x02\0\0\0\n\xff\x01\nafter\n");
    assert!(amid_text.starts_with("before\n[12 bytes of binary") && amid_text.ends_with("]\nafter\n"), "{amid_text}");
    let flood = Captured { head: vec![0; 100], dropped_bytes: 800, tail: vec![0; 100] };
    assert!(result_of(flood).text.starts_with("[1000 bytes of binary data"));
    assert_eq!(whole(b"a.txt\0b.txt\0"), "a.txt\nb.txt\n");
    assert_eq!(whole(b"caf\xe9 \x1b[1mbold\x1b[0m\n"), "caf\u{fffd} \x1b[1mbold\x1b[0m\n");
}

#[test]
fn the_gap_in_a_long_output_shows_no_half_of_a_secret_or_of_a_character() {
    for shift in 0..SECRET.len() + 4 {
        let side = format!("{SECRET}🙂").repeat(20_000).into_bytes();
        let (head, tail) = (side[..side.len() - shift].into(), side[shift..].into());
        let result = result_of(Captured { head, dropped_bytes: 1000, tail });
        let (head, rest) = result.text.split_once('\n').unwrap();
        let shown = format!("{head}{}", rest.split_once('\n').unwrap().1);
        assert!(shown.chars().all(|letter| letter == '🙂' || MASK.contains(letter)), "at shift {shift}");
        assert!(result.text.contains("🙂") && result.dropped_bytes > 1000);
    }
}

fn ruling(mode: Mode, allow: &[&str], deny: &[&str], command: &str) -> &'static str {
    let rules = |rules: &[&str]| rules.iter().map(|words| format!("run_shell({words})").try_into().unwrap()).collect();
    let policy = Policy { mode, allow: rules(allow), ask: Vec::new(), deny: rules(deny) };
    match policy.judge("run_shell", &Risk::Confined, || parts::of(command)) {
        Ruling::Run => "run",
        Ruling::Ask(_) => "ask",
        Ruling::Deny(_) => "deny",
    }
}

#[track_caller]
fn check(judge: impl Fn(&str) -> &'static str, want: &str, commands: &[&str]) {
    let wrong: Vec<_> = commands.iter().filter(|command| judge(command) != want).map(|c| (c, parts::of(c))).collect();
    assert!(wrong.is_empty(), "each should {want}: {wrong:?}");
}

fn allowing(command: &str) -> &'static str {
    ruling(Mode::Ask, &["echo", "cat", "git status"], &[], command)
}

fn denying(command: &str) -> &'static str {
    ruling(Mode::Sandboxed, &[], &["git push", "touch"], command)
}

#[test]
fn a_command_whose_parts_are_all_allowed_runs() {
    check(
        allowing,
        "run",
        &[
            "echo 'a && b'",
            "echo \"a; $HOME\" ${X:-y} *.txt",
            "git status -s | cat && echo $(git status)",
            "echo a 2>&1 >/dev/null",
            "echo $((6 * 7)) # touch x",
            "cat <<'END'\n$(touch x)\nEND",
            "cat <<END\nplain $HOME\nEND\necho done",
            "cat <<< word",
            "for f in a b; do echo $f; done",
            "echo a \\\n  b",
            "'git' \"status\"",
            "echo \"two\nlines\"",
            "echo привет\n\necho \\$\\(x\\)",
        ],
    );
}

#[test]
fn an_allowed_command_carries_no_other() {
    check(
        allowing,
        "ask",
        &[
            "echo a && touch x",
            "echo a | tee x",
            "echo $(touch x)",
            "echo `touch x`",
            "echo a\ntouch x",
            "echo a > x",
            "echo a >&x",
            "cat < x",
            "cat <(touch x)",
            "echo a & touch x",
            "cat <<END\n$(touch x)\nEND",
            "cat <<END\n`touch x`\nEND",
            "cat <<END > x\na\nEND",
            "echo ${X:-$(touch x)}",
            "echo \"${X:-'$(touch x)'}\"",
            "echo ${X:-`touch x`}",
            "PATH=. echo a",
            "PATH=.; echo a",
            "./echo a",
            "git status2",
            "git -c core.pager=x status",
            "git $X",
            "$X",
            "echo 'open",
            "echo() { cat; }",
            "echo $((x))",
            "echo ${x@P}",
            "echo a\rtouch x",
            "echo\\\nx",
            "for PATH in .; do echo; done",
            "env echo a",
            "# only a comment",
            "[ a > x ]",
        ],
    );
}

#[test]
fn deny_sees_through_wrappers_and_spelling() {
    check(
        denying,
        "deny",
        &[
            "git push",
            "echo a; git push -f",
            "A=1 B=2 git push",
            "/usr/bin/git push",
            "env -u X A=$B git push",
            "sudo -u me nice -n 5 git push",
            "timeout -s KILL 5 git push",
            "sh -c 'git push'",
            "bash -euo pipefail -c \"cd x && git push\"",
            "bash -lc 'sh -c \"git push\"'",
            "eval git push",
            "g\\it 'pu'\"sh\"",
            "$'git' push",
            "git -C x -c a=b --no-pager push",
            "git --git-dir x push",
            "git >log push",
            "echo | git 2>&1 push",
            "echo $(git push)",
            "if true; then git push; fi",
            "(git push) &",
            "f() { git push; }",
            "time git push",
            "ls | xargs -n 1 touch",
            "find . -name x -exec touch {} \\;",
            "trap 'git push' EXIT",
            "command git push",
            "! git push",
            "/usr/lib/git-core/git-push",
            "flock lock git push",
            "x=$(git push)",
            "cat <<END\n$(git push)\nEND",
            "nohup -- touch x",
            ">log git push",
        ],
    );
}

#[test]
fn what_may_turn_out_to_be_denied_asks() {
    let deep = format!("{}true{}", "$(".repeat(5000), ")".repeat(5000));
    let (wrapped, evals, many) =
        (format!("{}ls", "env ".repeat(5000)), format!("{}ls", "eval ".repeat(5000)), "ls;".repeat(5000));
    check(
        denying,
        "ask",
        &[
            "git $X",
            "git pus?",
            "git {push,}",
            "$G push",
            "$(echo git) push",
            "sh -c \"$X\"",
            "echo git push | sh",
            "eval \"$X\"",
            "gi\\\nt push",
            "echo push | xargs git",
            "git -c alias.p=push p",
            "env -S 'git push'",
            "$'\\x67it' push",
            "source <(cat x)",
            "git 'push",
            "echo ${PWD/<(git push)}",
            "[ \ntouch\n ]",
            "[[ a == b<(git push) ]]",
            "export a=$\ntouch\n",
            "(('$(touch x)'))",
            "x=\\\n touch",
            "echo ${x#{};touch;}",
            "export a=\\\n\ntouch",
            &deep,
            &wrapped,
            &evals,
            &many,
            &"((".repeat(60_000),
            &"a | ".repeat(30_000),
        ],
    );
}

#[test]
fn a_deny_rule_leaves_ordinary_work_alone() {
    check(
        denying,
        "run",
        &[
            "git commit -m \"push $X\"",
            "echo git push",
            "git log --grep push",
            "grep -r touch . | head -5 > out",
            "command -v touch",
            "if [ \"$(ls | wc -l)\" -gt 1 -a 'a;b' != $x ]; then echo many; fi",
            "timeout 5 grep touch x",
            "ls | xargs -0 grep touch",
            "export A=$(pwd) && cargo test 2>&1 | tail",
            "bash ./build.sh --fast",
            "cat > a.py <<'EOF'\nprint(`1`)\nEOF\npython3 a.py",
            "for i in $(seq 3); do echo $((i * 2)); done",
            "[[ -f a && $x =~ ^b.*$ ]] || exit 1",
            "case $x in a|b) echo 1;; *) echo 2;; esac",
            "find . -name '*.o' -exec rm {} +",
            "a=(1 2); echo \"${a[@]}\" ${#a[@]} ${x%.*}",
            "git commit -m \"$(cat <<'EOF'\nSubject\n\nBody.\nEOF\n)\"",
            "while read -r l; do echo \"$l\"; done < f",
            "awk '{print $1}' f | sed -e 's/a/b/'",
            "source .venv/bin/activate && pytest -k 'not slow'",
            "cat <<-END | sort\n\tb\n\tEND",
            "mkdir -p a/{b,c}; cd a",
            "echo \"a \\\"b\\\" \\$c\"",
        ],
    );
}

const FRAGMENTS: &[&str] = &[
    "echo ", "echo ", "mark", "mark", " ", " ", "\n", ";", "&&", "|", "'", "\"", "`", "$(", ")", "(", "\\", "\\\n",
    "#", "${x:-", "}", "{", "$", "$'", "<<E\n", "<<'E'\n", "\nE\n", "E", "$((", "))", "<(", "\t", "\r", "a", "=", "[",
    "]", "2>&1", "<<<", "!", "$(mark)", "`mark`", ";mark\n",
];

/// Whether bash, given this command, calls the function `mark`. No other program can be found.
fn bash_calls_mark(command: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let mut bash = std::process::Command::new(usual_shell(&Host::default()));
    bash.args(["-c", "exec 9>&1 >/dev/null; PATH=; mark() { echo called >&9; }; eval \"$1\"", "bash", command]);
    !bash.current_dir(folder.path()).env_clear().output().unwrap().stdout.is_empty()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..seeded() })]

    #[test]
    fn bash_runs_nothing_that_the_rules_did_not_see(pieces in prop::collection::vec(prop::sample::select(FRAGMENTS), 1..9)) {
        let command = format!("echo {}", pieces.concat());
        if command.contains("mark") && ruling(Mode::Sandboxed, &[], &["mark"], &command) == "run" {
            prop_assert!(!bash_calls_mark(&command), "{command:?}");
        }
    }
}

#[test]
fn the_probe_of_bash_sees_a_call() {
    assert!(bash_calls_mark("echo $(mark)") && !bash_calls_mark("echo mark"));
}
