//! Names of runs and threads.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;

const LONGEST_NAME: usize = 200;

/// The name of a run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct RunId(Text);

/// A name that a run cannot have.
#[derive(Debug, thiserror::Error)]
#[error("a run's name has 1 to {LONGEST_NAME} letters, digits or `-_.:/@+=#`, and does not start with `-`")]
pub struct BadRunId;

impl RunId {
    /// The name as text. It is no safe file name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for RunId {
    type Err = BadRunId;

    fn from_str(name: &str) -> Result<Self, BadRunId> {
        let plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_.:/@+=#".contains(letter));
        let fits = (1..=LONGEST_NAME).contains(&name.chars().count()) && !name.starts_with('-');
        (plain && fits).then(|| Self(name.into())).ok_or(BadRunId)
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One conversation of a run, numbered in the order of their start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ThreadId(pub u32);

impl ThreadId {
    /// The conversation that the user talks to. Events of the whole run carry it too.
    pub const ROOT: Self = Self(0);
}
