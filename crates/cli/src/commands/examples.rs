//! What the `--help` of the main commands ends with.

pub(super) const DETENT: &str = r#"Examples:
  detent demo
  detent run "Fix the failing test" --max-cost 2
  git diff | detent run "Review this change" --output json
  detent resume nightly-7 --max-steps 40

Exit codes: 0 answered, 1 failed, 2 bad arguments or configuration, 3 stopped at a limit, 4 parked,
130 and 143 interrupted."#;

pub(super) const RUN: &str = r#"Examples:
  detent run "Fix the failing test" --max-cost 2
  git diff | detent run "Review this change" --output json
  detent run "Update the changelog" --id nightly-7 -C ~/project -q"#;

pub(super) const CHAT: &str = "Examples:
  detent chat --max-cost 1
  detent chat nightly-7
  detent chat < questions.txt";

pub(super) const RESUME: &str = r#"Examples:
  detent resume nightly-7 --max-steps 40
  detent resume nightly-7 "Now add a test""#;

pub(super) const BATCH: &str = "Examples:
  detent batch tasks.jsonl -j 8 --max-total-cost 20 > results.jsonl
  detent batch tasks.jsonl --retry-failed
  jq -c '{id: .number, task: .title}' issues.jsonl | detent batch - --id triage

Run the same command again to go on: it repeats nothing, and prints every result.";

pub(super) const WORKER: &str = "Examples:
  detent worker -j 20

SIGTERM drains it: it takes nothing new, and what has not ended after `fleet.drain` goes to other workers.
A second signal hands its runs over at once.";

pub(super) const RUNS: &str = "Examples:
  detent runs --status parked,crashed
  detent runs --since 24h --output json
  detent runs prune --older-than 30d";

pub(super) const SHOW: &str = "Examples:
  detent show nightly-7 --follow
  detent show nightly-7 --format html > run.html
  detent show nightly-7 --format atif > trajectory.json";

pub(super) const FORK: &str = r#"Examples:
  detent fork nightly-7 --at 4 "Try the other library""#;

pub(super) const UNDO: &str = "Examples:
  detent undo nightly-7
  detent undo nightly-7 --to 4";

pub(super) const COMPLETIONS: &str = "Examples:
  detent completions bash > ~/.local/share/bash-completion/completions/detent
  detent completions zsh > ~/.zfunc/_detent
  detent completions fish > ~/.config/fish/completions/detent.fish";
