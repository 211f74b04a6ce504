//! Commands that only look around, as most of an agent's do. They need no checkpoint and no sync, and run side by side.
//!
//! This is a guess from the words. The sandbox makes it true: such a command is not allowed to write.

use detent_core::approval::Subject;

use super::{parts, plain};

/// Programs that have no option that writes a file, so that being kept from it never gets in their way.
const READERS: &str = "basename cat cd cmp cut df diff dirname du echo false grep head ls nl printf pwd readlink \
    realpath rg stat tail tr true wc which";

pub(super) fn only_reads(command: &str) -> bool {
    let is_reader = |program: &str| READERS.split(' ').any(|reader| reader == program);
    let reads = |part: &Subject| matches!(part, Subject::Words { written, .. } if written.first().is_some_and(|program| is_reader(program)));
    // With this option ripgrep runs another program.
    if command.contains("--pre") {
        return false;
    }
    // The first word settles most commands without the parser.
    command.split_whitespace().next().is_some_and(is_reader)
        && (plain::is_plain(command) || parts::of(command).iter().all(reads))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_must_be_a_reader() {
        let reading = ["ls -la", "cd src && grep -rn 'a > b' . 2>/dev/null | head -5", "wc -l *.rs; echo \"$(pwd)\""];
        assert_eq!(reading.into_iter().find(|command| !only_reads(command)), None);
        let others = [
            "echo a > b",
            "cat >>b <<E\na\nE",
            "ls; rm a",
            "ls\nrm a",
            "echo $(rm a)",
            "diff <(make) a",
            "cat a | tee b",
            "cat a | sh",
            "ls; $next",
            "ls; PATH=. ls",
            "./ls",
            "rg --pre ./run x",
            "echo 'open",
            "",
        ];
        assert_eq!(others.into_iter().find(|command| only_reads(command)), None);
    }
}
