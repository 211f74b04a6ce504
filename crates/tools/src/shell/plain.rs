//! Commands that mean the same to every shell. `sh` starts them in half the time that bash takes.

/// Bash's keywords and builtins, but for those that every shell runs alike.
const BASH_WORDS: &str = ". : alias bg bind break builtin caller case cd command compgen complete compopt continue \
    coproc declare dirs disown do done elif else enable esac eval exec exit export fc fg fi for function getopts hash \
    help history if in jobs kill let local logout mapfile popd printf pushd read readarray readonly return select set \
    shift shopt source suspend test then time times trap type typeset ulimit umask unalias unset until wait while";

/// Whether it is one program and its words, with no syntax at all.
pub(super) fn is_plain(command: &str) -> bool {
    let mut words = command.split(' ').filter(|word| !word.is_empty());
    let Some(program) = words.next() else { return false };
    // Shells differ in what they make of echo's options.
    let has_echo_option = program == "echo" && words.next().is_some_and(|word| word.starts_with('-'));
    command.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _./:,=+@-".contains(&byte))
        && !program.contains('=')
        && !has_echo_option
        && !BASH_WORDS.split_whitespace().any(|word| word == program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anything_that_bash_might_read_in_its_own_way_stays_with_bash() {
        assert!(
            ["git status --short", " cargo test -p a.b --features=x,y", "echo 42", "./run"].into_iter().all(is_plain)
        );
        let own =
            ["source env", "time make", "echo -e a", "A+=1 make", "ls {a,b}", "ls ~", "a\nb", "echo 'a'", "%1", " "];
        assert_eq!(own.into_iter().find(|command| is_plain(command)), None);
    }

    #[test]
    fn the_list_has_every_builtin_and_keyword_of_the_bash_here() {
        let bash = std::process::Command::new("bash").args(["-c", "compgen -bk"]).output().unwrap();
        let words = String::from_utf8(bash.stdout).unwrap();
        assert_eq!(Vec::from_iter(words.lines().filter(|word| is_plain(word))), ["echo", "false", "pwd", "true"]);
    }
}
