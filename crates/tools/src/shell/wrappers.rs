//! Sees through programs that run other programs, for `deny` and `ask`.

use detent_core::approval::Subject;

use super::words::is_unknown;

const DEEPEST: usize = 16;
const MOST_COMMANDS: usize = 64;

/// Each wrapper, the letters of its options that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("builtin", "", 0),
    ("busybox", "", 0),
    ("caffeinate", "tw", 0),
    ("chroot", "", 1),
    ("chrt", "", 1),
    ("command", "", 0),
    ("coproc", "", 0),
    ("doas", "uC", 0),
    ("env", "uCa", 0),
    ("exec", "a", 0),
    ("flock", "wE", 1),
    ("ionice", "cn", 0),
    ("nice", "n", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "ioe", 0),
    ("strace", "eopsu", 0),
    ("sudo", "CDghpRrTtUu", 0),
    ("taskset", "", 1),
    ("time", "fo", 0),
    ("timeout", "ks", 1),
    ("unshare", "", 0),
    ("watch", "n", 0),
    ("xargs", "adEILnPs", 0),
    ("!", "", 0),
    ("{", "", 0),
];
const LONG_OPTIONS_WITH_VALUE: &[&str] = &[
    "adjustment",
    "arg-file",
    "attr-source",
    "chdir",
    "class",
    "config-env",
    "delimiter",
    "error",
    "format",
    "git-dir",
    "group",
    "init-file",
    "input",
    "interval",
    "kill-after",
    "max-args",
    "max-chars",
    "max-procs",
    "namespace",
    "output",
    "rcfile",
    "signal",
    "timeout",
    "unset",
    "user",
    "work-tree",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "zsh", "ksh", "fish"];

/// What a command turned out to run.
#[derive(Default)]
pub(super) struct Unwrapped {
    pub commands: Vec<Vec<String>>,
    /// Shell source that it runs, such as the text after `sh -c`.
    pub scripts: Vec<String>,
    /// It runs something that is known only then.
    pub is_opaque: bool,
}

pub(super) fn unwrap(words: &[String]) -> Unwrapped {
    let mut found = Unwrapped::default();
    found.command(words, 0);
    found
}

impl Unwrapped {
    fn command(&mut self, words: &[String], depth: usize) {
        let Some((program, arguments)) = words.split_first() else { return };
        if is_unknown(program) || depth > DEEPEST || self.commands.len() > MOST_COMMANDS {
            self.is_opaque = true;
            return;
        }
        // Lower case, because macOS finds `Git` too.
        let name = program.rsplit('/').next().unwrap_or(program).to_ascii_lowercase();
        self.add(&name, arguments);
        let (options, operands) = split_options(arguments, if name == "git" { "Cc" } else { "" });
        if !options.is_empty() {
            self.add(&name, operands);
        }
        match name.as_str() {
            "git" if options.iter().any(|option| option.contains("alias.")) => self.add("git", &[unknown()]),
            "eval" => self.script(operands),
            "trap" => self.script(&operands[..operands.len().min(1)]),
            "alias" => {
                arguments.iter().for_each(|alias| self.script(&[alias.split_once('=').unwrap_or_default().1.into()]))
            }
            "source" | "." => self.is_opaque |= operands.first().is_some_and(|file| is_stream(file)),
            "find" => self.find(arguments, depth),
            "su" | "runuser" | "script" | "flock" if arguments.iter().any(|word| is_script_option(word)) => {
                let script = arguments.iter().skip_while(|word| !is_script_option(word)).nth(1);
                self.script(script.map_or(&[], std::slice::from_ref));
            }
            name if SHELLS.contains(&name) => self.shell(arguments, depth),
            name => match name.strip_prefix("git-") {
                Some(subcommand) => self.add("git", &[&[subcommand.to_owned()], arguments].concat()),
                None => self.wrapper(name, arguments, depth),
            },
        }
    }

    fn add(&mut self, program: &str, arguments: &[String]) {
        self.commands.push([&[program.to_owned()], arguments].concat());
    }

    fn script(&mut self, words: &[String]) {
        match words.iter().any(|word| is_unknown(word)) {
            true => self.is_opaque = true,
            false => self.scripts.push(words.join(" ")),
        }
    }

    fn shell(&mut self, arguments: &[String], depth: usize) {
        let (options, operands) = split_options(arguments, "oO");
        match operands.first() {
            Some(script) if has_flag(options, 'c') => self.script(std::slice::from_ref(script)),
            Some(file) if !has_flag(options, 's') && !is_stream(file) => self.command(operands, depth + 1),
            _ => self.is_opaque |= !options.iter().any(|option| option == "--version"),
        }
    }

    fn find(&mut self, arguments: &[String], depth: usize) {
        for action in arguments.split(|word| word == ";" || word == "+") {
            let start = action.iter().position(|word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word.as_str()));
            self.command(&with_unknown(start.map_or(&[], |start| &action[start + 1..]), "{}"), depth + 1);
        }
    }

    fn wrapper(&mut self, name: &str, arguments: &[String], depth: usize) {
        let Some((_, valued, skipped)) = WRAPPERS.iter().find(|(wrapper, ..)| *wrapper == name) else { return };
        let (options, operands) = split_options(arguments, valued);
        let operands = operands.get(*skipped..).unwrap_or_default();
        let is_assignment =
            |word: &&String| word.split_once('=').is_some_and(|(name, _)| !name.contains(['$', '`', '/']));
        let inner = &operands[operands.iter().take_while(is_assignment).count()..];
        match name {
            "command" if has_flag(options, 'v') || has_flag(options, 'V') => {}
            "env" if has_flag(options, 'S') || options.iter().any(|option| option.starts_with("--s")) => {
                self.is_opaque = true;
            }
            "watch" => self.script(inner),
            "xargs" if !inner.is_empty() => {
                let joined = options.concat();
                let placeholder = options.iter().position(|option| option.starts_with("-I"));
                let placeholder = match placeholder.map(|index| (&options[index][2..], options.get(index + 1))) {
                    Some(("", Some(next))) => next,
                    Some((attached, _)) => attached,
                    None if joined.contains("-i") || joined.contains("--replace") => "{}",
                    None => return self.command(&[inner, &[unknown()]].concat(), depth + 1),
                };
                self.command(&with_unknown(inner, placeholder), depth + 1);
            }
            _ => self.command(inner, depth + 1),
        }
    }
}

/// Parts the leading options, with their values, from the rest.
fn split_options<'a>(arguments: &'a [String], valued: &str) -> (&'a [String], &'a [String]) {
    let mut count = 0;
    while let Some(option) = arguments.get(count).and_then(|word| word.strip_prefix(['-', '+'])) {
        let takes_next = match option.strip_prefix('-') {
            Some("") => return arguments.split_at(count + 1),
            Some(long) => LONG_OPTIONS_WITH_VALUE.contains(&long),
            None => option.find(|letter| valued.contains(letter)).is_some_and(|index| index + 1 == option.len()),
        };
        count += 1 + usize::from(takes_next);
    }
    arguments.split_at(count.min(arguments.len()))
}

fn has_flag(options: &[String], flag: char) -> bool {
    options.iter().any(|option| option.starts_with('-') && !option.starts_with("--") && option.contains(flag))
}

fn is_script_option(word: &str) -> bool {
    word == "--command" || (word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'))
}

/// Whether a script's text comes from the command itself, through a pipe or a substitution.
fn is_stream(file: &str) -> bool {
    file.starts_with("/dev/") || file.starts_with("/proc/") || file.contains("<(")
}

fn unknown() -> String {
    Subject::UNKNOWN.into()
}

fn with_unknown(words: &[String], placeholder: &str) -> Vec<String> {
    words.iter().map(|word| if word.contains(placeholder) { unknown() } else { word.clone() }).collect()
}
