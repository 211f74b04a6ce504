//! A suite's file.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use detent_ports::Error;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};

use crate::Expect;

const MOST_RUNS: usize = 100_000;
const LONGEST_ID: usize = 200;

/// Tasks, and what counts as solving each.
#[derive(Debug)]
pub struct Suite {
    /// How often each case is run on each model.
    pub repeat: u32,
    /// The model that decides `judge` expectations, as `PROVIDER/MODEL`.
    pub judge_model: Option<String>,
    /// At least one, each with an id of its own.
    pub cases: Vec<Case>,
}

/// One task.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Its name in reports.
    #[serde(deserialize_with = "words")]
    pub id: String,
    /// What the agent is told.
    #[serde(deserialize_with = "words")]
    pub task: String,
    /// The folder that each run gets a copy of, from the suite's own. Without one, a run starts in an empty folder.
    pub workspace: Option<PathBuf>,
    /// What must hold, beyond the run ending with an answer.
    #[serde(default)]
    pub expect: Expect,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    repeat: Option<NonZeroU32>,
    judge_model: Option<String>,
    #[serde(default)]
    cases: Vec<Spanned<Case>>,
}

impl Suite {
    /// Checks all of a suite but its workspaces. An error names its line.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let line =
            |offset: usize| format!("line {}", text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1);
        let File { repeat, judge_model, cases } = toml::from_str(text).map_err(|fault| {
            let error = Error::new(fault.message());
            fault.span().map_or(error.clone(), |span| error.within(line(span.start)))
        })?;
        let mut starts = HashMap::new();
        for case in &cases {
            let (id, start) = (&case.get_ref().id, case.span().start);
            if id.chars().count() > LONGEST_ID || id.contains(char::is_control) {
                return Err(
                    Error::new(format!("an `id` is one line of at most {LONGEST_ID} letters")).within(line(start))
                );
            }
            if let Some(first) = starts.insert(id, start) {
                let error = Error::new(format!("the id `{id}` repeats that of {}", line(first)));
                return Err(error.within(line(start)).hint("give each case its own"));
            }
        }
        let repeat = repeat.map_or(1, NonZeroU32::get);
        match cases.len().saturating_mul(repeat as usize) {
            0 => Err(Error::new("it has no cases").hint("add a `[[cases]]` table with an `id` and a `task`")),
            1..=MOST_RUNS => {
                Ok(Self { repeat, judge_model, cases: cases.into_iter().map(Spanned::into_inner).collect() })
            }
            _ => Err(Error::new(format!("it asks for more than {MOST_RUNS} runs of a model")).hint("lower `repeat`")),
        }
    }
}

/// Text that says something. A whole number needs no quotes; others do, since `1.50` would lose its zero.
pub(crate) fn text_of(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) if text.trim().is_empty() => Err("the text is blank".into()),
        // A suite that was saved with CRLF means the same.
        Value::String(text) => Ok(text.replace("\r\n", "\n")),
        Value::Integer(number) => Ok(number.to_string()),
        other => Err(format!("expected text in quotes, and found this {}", other.type_str())),
    }
}

pub(crate) fn words<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    text_of(Value::deserialize(input)?).map_err(D::Error::custom)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const GOOD: &str = "repeat = 2\n[[cases]]\nid = 1\ntask = '''One\ntwo'''\n\n[[cases]]\nid = 'b'\ntask = 'Go.'\n";

    #[test]
    fn line_ends_change_nothing() {
        for text in [GOOD.to_owned(), GOOD.replace('\n', "\r\n")] {
            let suite = Suite::parse(&text).unwrap();
            assert_eq!((suite.repeat, suite.cases[0].id.as_str(), suite.cases[0].task.as_str()), (2, "1", "One\ntwo"));
        }
    }

    #[test]
    fn each_fault_is_named_with_its_line() {
        for (more, fault) in [
            ("expect = { contain = 'x' }", "line 10: unknown field `contain`, expected one of `contains`"),
            ("expect = { matches = '(' }", "line 10: regex parse error"),
            ("expect = { contains = ['a', ''] }", "line 10: the text is blank"),
            ("expect = { equals = 1.50 }", "line 10: expected text in quotes, and found this float"),
            ("expect = { max_cost = -1 }", "line 10: expected an amount of dollars"),
            ("[[cases]]\nid = '1'\ntask = 'Again.'", "line 10: the id `1` repeats that of line 2"),
            ("[[cases]]\nid = 'c'", "line 10: missing field `task`"),
        ] {
            let message = Suite::parse(&format!("{GOOD}{more}")).unwrap_err().message;
            assert!(message.starts_with(fault), "{message}");
        }
    }

    #[test]
    fn a_suite_has_some_runs_and_not_too_many() {
        for text in [String::new(), GOOD.replacen('2', "0", 1), GOOD.replacen('2', "50001", 1)] {
            assert!(Suite::parse(&text).is_err(), "{text}");
        }
        assert!(Suite::parse(&format!("repeat = {}", "[".repeat(100_000))).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_suite_is_refused_or_still_sound(at in 0..GOOD.len(), cut in 0..9usize, noise in "[\\[\\]{}='\"\nя0 ]{0,4}") {
            let text = [&GOOD[..at], &noise, GOOD.get(at + cut..).unwrap_or("")].concat();
            if let Ok(suite) = Suite::parse(&text) {
                prop_assert!(suite.repeat > 0 && suite.cases.iter().all(|case| !case.task.trim().is_empty()));
            }
        }
    }
}
