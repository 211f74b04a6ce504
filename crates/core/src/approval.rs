//! Which calls run, which ask and which are refused. Rules steer the model; the sandbox is the boundary.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Reach, Spend};

/// What a call would do, as its tool describes it before it runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Intent {
    /// What it can change.
    pub reach: Reach,
    /// Whether and why it asks when no rule speaks of it.
    pub risk: Risk,
    /// The sandbox tier that would confine it, for a call that starts a program.
    pub sandbox: Option<String>,
    /// What it may pay a model, for a call that asks one. The core reserves it first.
    pub spend: Option<Spend>,
}

/// How far a call can be trusted without a person.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Risk {
    /// It only reads, inside the sandbox's policy: it runs in every mode.
    None,
    /// The sandbox contains it. In read-only mode it still runs, because the sandbox then lets it write nothing.
    Confined,
    /// It writes inside the sandbox's policy. In read-only mode it is refused.
    Writes,
    /// Nothing contains it, for the reason given: it asks unless a rule allows it.
    Unconfined(String),
    /// Something that the user relied on has changed, as given: it asks even if a rule allows it.
    Changed(String),
}

impl Intent {
    /// A call that changes nothing.
    pub const READS: Self = Self { reach: Reach::Reads, risk: Risk::None, sandbox: None, spend: None };

    /// A call that writes inside the sandbox's policy.
    pub const WRITES: Self = Self { reach: Reach::Inside, risk: Risk::Writes, sandbox: None, spend: None };
}

/// One part of a call, as rules see it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// A command or a host. A rule matches its leading words.
    Words {
        /// The words as written. Only these can satisfy `allow`.
        written: Vec<String>,
        /// What it runs once wrappers, leading assignments and a program's folder are taken away.
        /// `ask` and `deny` match these too.
        unwrapped: Vec<Vec<String>>,
    },
    /// A part that runs nothing, yet that no rule with words can allow, such as a redirection to a file.
    Other,
    /// A part that may run anything: it could not be parsed, or its program is known only when it runs.
    Unparsed,
}

/// What becomes of a call that no rule speaks of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// What the sandbox contains runs unasked.
    #[default]
    Sandboxed,
    /// All but reading asks.
    Ask,
    /// Nothing is written, not even by commands.
    ReadOnly,
}

/// A tool name pattern, with a command's leading words or a host in parentheses if it is meant for those alone.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Rule {
    tool: String,
    words: Vec<String>,
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bad = || format!("`{text}` is no rule; write it like `read_file`, `tracker__*` or `run_shell(git status)`");
        let (tool, words) = match text.trim().split_once('(') {
            Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').filter(|words| !words.trim().is_empty())),
            None => (text.trim(), Some("")),
        };
        if tool.is_empty() || !tool.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-*".contains(letter)) {
            return Err(bad());
        }
        let mut words: Vec<String> = words.ok_or_else(bad)?.split_whitespace().map(Into::into).collect();
        // A rule covers whatever follows its words, so a last `*` says nothing more.
        words.pop_if(|word| word == "*");
        Ok(Self { tool: tool.to_ascii_lowercase(), words })
    }
}

impl Rule {
    /// Its tool name pattern.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    fn leads(&self, words: &[String]) -> bool {
        self.words.len() <= words.len() && self.words.iter().zip(words).all(|(pattern, word)| matches(pattern, word))
    }

    fn allows(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::Words { written, .. } if self.leads(written))
    }

    fn catches(&self, subject: &Subject) -> bool {
        matches!(subject, Subject::Words { written, unwrapped } if unwrapped.iter().chain([written]).any(|words| self.leads(words)))
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    between.and_then(|text| middle.split('*').try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// The user's approval settings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Policy {
    /// What becomes of a call that no rule speaks of. Default: `sandboxed`.
    pub mode: Mode,
    /// Calls that run unasked: a tool name pattern, or one with a command's leading words or a host in parentheses.
    pub allow: Vec<Rule>,
    /// Calls that ask. This beats `allow`.
    pub ask: Vec<Rule>,
    /// Calls that are refused. This beats `ask`.
    pub deny: Vec<Rule>,
}

/// What the policy says of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    /// It runs.
    Run,
    /// It asks, for this reason.
    Ask(String),
    /// It is refused, for this reason.
    Deny(String),
}

impl Policy {
    /// Judges a call. `subjects` is asked only when a rule needs them, since it may have to parse a command.
    pub fn judge(&self, tool: &str, risk: &Risk, subjects: impl FnOnce() -> Vec<Subject>) -> Ruling {
        let name = tool.to_ascii_lowercase();
        let [allow, ask, deny] = [&self.allow, &self.ask, &self.deny]
            .map(|rules| rules.iter().filter(|rule| matches(&rule.tool, &name)).collect::<Vec<_>>());
        let has_words = |rules: &[&Rule]| rules.iter().any(|rule| !rule.words.is_empty());
        let restricted = has_words(&ask) || has_words(&deny);
        let subjects = if restricted || has_words(&allow) { subjects() } else { Vec::new() };

        let caught = |rules: &[&Rule]| {
            let rule =
                rules.iter().find(|rule| rule.words.is_empty() || subjects.iter().any(|part| rule.catches(part)))?;
            Some(if rule.words.is_empty() {
                rule.tool.clone()
            } else {
                format!("{}({})", rule.tool, rule.words.join(" "))
            })
        };
        if let Some(rule) = caught(&deny) {
            return Ruling::Deny(format!("the user's rule `{rule}` denies it"));
        }
        if self.mode == Mode::ReadOnly && *risk == Risk::Writes {
            return Ruling::Deny("this run is read-only".into());
        }
        if let Some(rule) = caught(&ask) {
            return Ruling::Ask(format!("the rule `{rule}` asks"));
        }
        if restricted && subjects.contains(&Subject::Unparsed) {
            return Ruling::Ask("a part of it cannot be checked against the rules".into());
        }
        let allowed = allow.iter().any(|rule| rule.words.is_empty())
            || (!subjects.is_empty() && subjects.iter().all(|part| allow.iter().any(|rule| rule.allows(part))));
        match risk {
            Risk::Changed(why) => Ruling::Ask(why.clone()),
            _ if allowed => Ruling::Run,
            Risk::Unconfined(why) => Ruling::Ask(why.clone()),
            Risk::Confined | Risk::Writes if self.mode == Mode::Ask => Ruling::Ask("the approval mode is `ask`".into()),
            Risk::None | Risk::Confined | Risk::Writes => Ruling::Run,
        }
    }
}
