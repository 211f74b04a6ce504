//! Which calls run, which ask and which are refused. Rules steer the model; the sandbox is the boundary.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Brief, Reach, Spend};

/// What a call would do, as its tool describes it before it runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Intent {
    /// What it can change.
    pub reach: Reach,
    /// It works its result out at once, from its arguments and what it has in memory. Nothing outside can tell that
    /// it ran, so it need not wait for the journal.
    pub pure: bool,
    /// Whether and why it asks when no rule speaks of it.
    pub risk: Risk,
    /// The sandbox tier that would confine it, for a call that starts a program.
    pub sandbox: Option<String>,
    /// What it may pay a model, for a call that asks one. The core reserves it first.
    pub spend: Option<Spend>,
    /// A sub-agent that does the call's work. The core starts it, and calls the tool only when it has ended, with its
    /// [`Conclusion`](crate::Conclusion) as the arguments.
    pub delegates: Option<Box<Brief>>,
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
    pub const READS: Self =
        Self { reach: Reach::Reads, pure: false, risk: Risk::None, sandbox: None, spend: None, delegates: None };

    /// A call that writes inside the sandbox's policy.
    pub const WRITES: Self =
        Self { reach: Reach::Inside, pure: false, risk: Risk::Writes, sandbox: None, spend: None, delegates: None };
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

impl Subject {
    /// Starts a word that is known only when the command runs, such as `$name` or `*.txt`. It may become any words.
    pub const UNKNOWN: char = '\0';

    /// A part with only one reading.
    pub fn plain(written: Vec<String>) -> Self {
        Self::Words { written, unwrapped: Vec::new() }
    }

    /// Every way to read its words.
    pub fn readings(&self) -> impl Iterator<Item = &Vec<String>> {
        let words = match self {
            Self::Words { written, unwrapped } => Some(unwrapped.iter().chain([written])),
            Self::Other | Self::Unparsed => None,
        };
        words.into_iter().flatten()
    }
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
    text: String,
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
        let (tool, words) = (tool.to_ascii_lowercase(), words.ok_or_else(bad)?);
        let mut words = match tool.as_str() {
            "fetch_url" => {
                host_and_port(words).ok_or(format!("`{text}` must name a host, like `fetch_url(docs.rs)`"))?
            }
            _ => split_words(words).ok_or(format!("`{text}` has a quote that is never closed"))?,
        };
        // A rule covers whatever follows its words, so a last `*` says nothing more.
        words.pop_if(|word| word == "*");
        Ok(Self { text: text.trim().to_owned(), tool, words })
    }
}

/// Splits at white space outside quotes.
fn split_words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in text.chars() {
        match (quote, letter) {
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            (None, _) if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// A host as people paste it. One with a path is refused, since the rule would cover more than it says.
fn host_and_port(text: &str) -> Option<Vec<String>> {
    let text = text.trim().to_lowercase();
    let address = text.split_once("://").map_or(text.as_str(), |(_, rest)| rest).trim_end_matches('/');
    let (host, port) = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((address, ""));
    let is_plain = !address.contains(|letter: char| !letter.is_ascii_graphic() || "/@?#".contains(letter));
    let is_port = port.chars().all(|letter| letter.is_ascii_digit() || letter == '*');
    let words = [host.trim_end_matches('.'), port].into_iter().filter(|word| !word.is_empty());
    (is_plain && is_port && host.is_empty() == text.is_empty()).then(|| words.map(Into::into).collect())
}

impl Rule {
    /// Its tool name pattern.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The patterns in its parentheses. With none, it covers every call of its tools.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Whether it is about this tool.
    pub fn names(&self, tool: &str) -> bool {
        matches(&self.tool, &tool.to_ascii_lowercase())
    }

    fn allows(&self, subject: &Subject) -> bool {
        let Subject::Words { written, .. } = subject else { return false };
        self.words.len() <= written.len() && self.words.iter().zip(written).all(|(pattern, word)| fits(pattern, word))
    }

    /// Programs take their options in any order, so those of the rule count wherever they stand.
    fn catches(&self, subject: &Subject) -> bool {
        let has = |words: &[String], option: &String| {
            words
                .iter()
                .any(|word| fits(option, word) || word.split_once('=').is_some_and(|(name, _)| fits(option, name)))
        };
        let options = || self.words.iter().skip(1).filter(|pattern| is_option(pattern));
        subject.readings().any(|words| self.leads_but_for_options(words) && options().all(|option| has(words, option)))
    }

    /// Whether the words start with the rule's, if the options of both are passed over. So may be a word that follows
    /// an option, since only the program knows whether that is its value.
    fn leads_but_for_options(&self, words: &[String]) -> bool {
        let (Some((program, patterns)), Some(first)) = (self.words.split_first(), words.first()) else { return false };
        if !fits(program, first) {
            return false;
        }
        let operands = Vec::from_iter(patterns.iter().filter(|pattern| !is_option(pattern)));
        // For each number of operands, whether the words so far can be read as that many of them.
        let mut found = Vec::from_iter((0..=operands.len()).map(|count| count == 0));
        for (before, word) in words.iter().zip(&words[1..]) {
            if found[operands.len()] {
                break;
            }
            let may_pass = is_option(word) || (is_option(before) && !before.contains('='));
            for count in (0..=operands.len()).rev() {
                let is_next = count > 0 && found[count - 1] && fits(operands[count - 1], word);
                found[count] = is_next || (found[count] && may_pass);
            }
        }
        found[operands.len()]
    }

    /// Whether it could catch the part, depending on what is known only when that runs.
    fn may_catch(&self, subject: &Subject) -> bool {
        let fits_until_unknown = |words: &Vec<String>| {
            let first_misfit = self.words.iter().zip(words).find(|(pattern, word)| !matches(pattern, word));
            first_misfit.is_some_and(|(_, word)| word.starts_with(Subject::UNKNOWN))
        };
        let may_gain_options = |words: &Vec<String>| {
            words.iter().any(|word| word.starts_with(Subject::UNKNOWN)) && self.leads_but_for_options(words)
        };
        *subject == Subject::Unparsed
            || subject.readings().any(|words| fits_until_unknown(words) || may_gain_options(words))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn fits(pattern: &str, word: &str) -> bool {
    matches(pattern, word.trim_start_matches(Subject::UNKNOWN))
}

fn is_option(word: &str) -> bool {
    word.trim_start_matches(Subject::UNKNOWN).starts_with('-')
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
    /// Calls that ask. This beats `allow`. The lists of all layers add up.
    pub ask: Vec<Rule>,
    /// Calls that are refused. This beats `ask`. The lists of all layers add up.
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
    /// The same policy with only some of its rules.
    #[must_use]
    pub fn keeping(&self, is_kept: impl Fn(&Rule) -> bool) -> Self {
        let kept = |rules: &[Rule]| rules.iter().filter(|rule| is_kept(rule)).cloned().collect();
        Self { mode: self.mode, allow: kept(&self.allow), ask: kept(&self.ask), deny: kept(&self.deny) }
    }

    /// Judges a call. `subjects` is asked only when a rule needs them, since it may have to parse a command.
    pub fn judge(&self, tool: &str, risk: &Risk, subjects: impl FnOnce() -> Vec<Subject>) -> Ruling {
        let name = tool.to_ascii_lowercase();
        let [allow, ask, deny] = [&self.allow, &self.ask, &self.deny]
            .map(|rules| rules.iter().filter(|rule| matches(&rule.tool, &name)).collect::<Vec<_>>());
        let has_words = |rules: &[&Rule]| rules.iter().any(|rule| !rule.words.is_empty());
        let subjects = if has_words(&allow) || has_words(&ask) || has_words(&deny) { subjects() } else { Vec::new() };

        let caught = |rules: &[&Rule]| {
            let catches = |rule: &&&Rule| rule.words.is_empty() || subjects.iter().any(|part| rule.catches(part));
            rules.iter().find(catches).map(|rule| rule.text.clone())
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
        if let Some(rule) = deny.iter().chain(&ask).find(|rule| subjects.iter().any(|part| rule.may_catch(part))) {
            return Ruling::Ask(format!("a part of it cannot be checked against the rule `{}`", rule.text));
        }
        if let Some(rule) = deny.iter().chain(&ask).find(|rule| subjects.is_empty() && rule.tool == name) {
            return Ruling::Ask(format!("this tool's calls have no words to check against the rule `{rule}`"));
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

#[cfg(test)]
mod tests;
