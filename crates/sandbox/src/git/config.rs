//! Git's settings: reading one, and keeping those that run no program in a repository that a run has made.

use std::path::Path;

#[rustfmt::skip]
const HARMLESS: &[(&str, &[&str])] = &[
    ("core", &[
        "repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "precomposeunicode",
        "symlinks", "autocrlf", "eol", "quotepath", "sparsecheckout", "sparsecheckoutcone",
    ]),
    ("extensions", &["objectformat", "refstorage", "worktreeconfig", "relativeworktrees"]),
    ("user", &["name", "email"]),
    ("init", &["defaultbranch"]),
    ("commit", &["gpgsign"]),
    ("tag", &["gpgsign"]),
    ("pull", &["rebase", "ff"]),
    ("push", &["default", "autosetupremote"]),
    ("gc", &["auto"]),
    ("lfs", &["repositoryformatversion"]),
    ("remote", &["url", "fetch", "tagopt", "mirror", "promisor", "partialclonefilter"]),
    ("branch", &["remote", "merge", "rebase"]),
    ("submodule", &["url", "active"]),
];

/// The text without each line that is not plainly harmless. Every line that stays is complete in itself, so git
/// cannot read the result in another way than this does.
pub fn harmless(text: &str) -> String {
    let mut keys: Option<&[&str]> = None;
    let mut is_kept = |line: &str| {
        let line = line.trim_ascii();
        if line.starts_with('[') {
            let known = section(line).and_then(|name| HARMLESS.iter().find(|known| known.0.eq_ignore_ascii_case(name)));
            keys = known.map(|known| known.1);
            return keys.is_some();
        }
        let is_known = |(key, _): (&str, &str)| keys.into_iter().flatten().any(|known| known.eq_ignore_ascii_case(key));
        line.is_empty()
            || line.starts_with(['#', ';'])
            || (!line.ends_with('\\') && setting(line).is_some_and(is_known))
    };
    text.split_inclusive('\n').filter(|line| is_kept(line)).collect()
}

/// The last value of a key whose name only one section uses, in the plain form that git itself writes.
pub fn value(file: &Path, key: &str) -> Option<String> {
    let content = super::read(file)?;
    let text = String::from_utf8_lossy(&content);
    let (_, value) = text.lines().filter_map(setting).rfind(|(name, _)| name.eq_ignore_ascii_case(key))?;
    Some(value.trim_matches('"').to_owned())
}

/// The name in `[name]` or `[name "subsection"]`, if the line holds nothing else.
fn section(line: &str) -> Option<&str> {
    let inside = line.strip_prefix('[')?.strip_suffix(']')?;
    let Some((name, quoted)) = inside.split_once(' ') else { return Some(inside) };
    (!quoted.strip_prefix('"')?.strip_suffix('"')?.contains(['"', '\\'])).then_some(name)
}

fn setting(line: &str) -> Option<(&str, &str)> {
    line.split_once('=').map(|(key, value)| (key.trim_ascii(), value.trim_ascii()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_a_clone_writes_is_kept() {
        let text = "[core]\r\n\tbare = false\r\n\r\n# mine\n[Remote \"origin\"]\n\tURL = https://example.com/a.git\n";
        assert_eq!(harmless(text), text);
    }

    #[test]
    fn a_setting_that_runs_a_program_is_dropped_wherever_it_stands() {
        let text = "[core] pager = x\n[core]\nfsmonitor = x\nbare = \\\n[user]\nname = n\n[alias]\nname = !x\n";
        assert_eq!(harmless(text), "[core]\n[user]\nname = n\n");
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn git_finds_only_harmless_keys_in_the_result(
            text in r#"((\[core\]|\[alias\]|\[remote "a"\]|\[remote "|"\]|pager = x|bare = 1|url = y|\\|"|#| |\r){1,2}\n){0,8}"#
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, harmless(&text)).unwrap();
            let mut git = std::process::Command::new("git");
            let listed = git.args(["config", "--list", "--name-only", "--file"]).arg(file.path()).output().unwrap();
            for key in String::from_utf8(listed.stdout).unwrap().split_terminator('\n') {
                prop_assert!(key == "core.bare" || (key.starts_with("remote.") && key.ends_with(".url")), "{key}");
            }
        }
    }
}
