//! What a run must do to pass.

use std::num::NonZeroU32;

use detent_core::text::excerpt;
use detent_core::{Micros, Summary};
use regex::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Value;

use crate::Record;
use crate::suite::{text_of, words};

const QUOTED_LETTERS: usize = 80;

/// Everything that is set must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// The answer holds each of these.
    #[serde(deserialize_with = "one_or_more")]
    pub contains: Vec<String>,
    /// The answer is this, but for space around it.
    #[serde(deserialize_with = "some_words")]
    pub equals: Option<String>,
    /// This is found in the answer.
    #[serde(deserialize_with = "pattern")]
    pub matches: Option<Regex>,
    /// This shell command succeeds in the run's workspace afterwards.
    #[serde(deserialize_with = "some_words")]
    pub command: Option<String>,
    /// Each of these tools ran, in any order.
    #[serde(deserialize_with = "one_or_more")]
    pub tools: Vec<String>,
    /// The run took at most this many steps.
    pub max_steps: Option<NonZeroU32>,
    /// The run cost at most this.
    #[serde(deserialize_with = "dollars")]
    pub max_cost: Option<Micros>,
    /// A model finds that the answer meets this criterion.
    #[serde(deserialize_with = "some_words")]
    pub judge: Option<String>,
}

impl Expect {
    /// How an answered run falls short of all that its journal can show: everything but `command` and `judge`.
    pub fn misses(&self, summary: &Summary, record: &Record) -> Vec<String> {
        let answer = summary.answer.as_deref().unwrap_or_default().replace("\r\n", "\n");
        let quoted = |text: &str| format!("`{}`", excerpt(text, QUOTED_LETTERS));
        let lacking = self.contains.iter().filter(|part| !answer.contains(*part));
        let mut misses: Vec<String> = lacking.map(|part| format!("the answer lacks {}", quoted(part))).collect();
        if let Some(exact) = self.equals.as_ref().filter(|exact| exact.trim() != answer.trim()) {
            misses.push(format!("the answer is not {}", quoted(exact)));
        }
        if let Some(pattern) = self.matches.as_ref().filter(|pattern| !pattern.is_match(answer.trim())) {
            misses.push(format!("the answer does not match {}", quoted(pattern.as_str())));
        }
        misses.extend(self.tools.iter().filter(|tool| !record.ran(tool)).map(|tool| format!("`{tool}` never ran")));
        if let Some(most) = self.max_steps.filter(|most| summary.steps > most.get()) {
            misses.push(format!("it took {} steps, more than {most}", summary.steps));
        }
        misses.extend(self.max_cost.and_then(|most| match summary.cost_micros() {
            Some(cost) => (cost > most).then(|| format!("it cost {cost}, more than {most}")),
            None => Some(format!("its cost is unknown, and may be more than {most}")),
        }));
        misses
    }
}

fn some_words<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    words(input).map(Some)
}

fn one_or_more<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let values = match Value::deserialize(input)? {
        Value::Array(values) => values,
        one => vec![one],
    };
    values.into_iter().map(text_of).collect::<Result<_, _>>().map_err(D::Error::custom)
}

fn pattern<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Regex>, D::Error> {
    Regex::new(&words(input)?).map(Some).map_err(D::Error::custom)
}

fn dollars<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Micros>, D::Error> {
    let amount = Micros::from_dollars(f64::deserialize(input)?);
    amount.map(Some).ok_or_else(|| D::Error::custom("expected an amount of dollars, such as 0.25"))
}

#[cfg(test)]
mod tests {
    use detent_core::{Cost, CostSource, State};

    use super::*;

    fn misses(expect: &str, cost: Option<u64>) -> Vec<String> {
        let (answer, cost) = (Some(" It is\r\n168.\n".into()), Cost::new(cost.map(Micros), CostSource::Prices));
        let summary = Summary { answer, steps: 3, cost, ..State::new("r".parse().unwrap()).summary() };
        toml::from_str::<Expect>(expect).unwrap().misses(&summary, &Record::default())
    }

    #[test]
    fn each_expectation_holds_up_to_its_edge_and_no_further() {
        for (met, missed, words) in [
            ("contains = [168, 'It']", "contains = [168, 'it']", "the answer lacks `it`"),
            (r#"equals = "It is\n168.""#, "equals = 168", "the answer is not `168`"),
            (r"matches = '\d+\.$'", r"matches = '^\d+'", r"the answer does not match `^\d+`"),
            ("tools = []", "tools = 'calc'", "`calc` never ran"),
            ("max_steps = 3", "max_steps = 2", "it took 3 steps, more than 2"),
            ("max_cost = 1", "max_cost = 0.999999", "it cost $1.00, more than $0.999999"),
        ] {
            assert_eq!((misses(met, Some(1_000_000)), misses(missed, Some(1_000_000))), (vec![], vec![words.into()]));
        }
    }

    #[test]
    fn an_unknown_cost_is_not_within_a_limit() {
        assert_eq!(misses("max_cost = 1", None), ["its cost is unknown, and may be more than $1.00"]);
    }
}
