//! What a script can know of a conversation.

use std::fmt;

use detent_core::{Text, ToolResult, Turn};

use crate::react::read_observation;

/// The most characters of a text that an error repeats.
const EXCERPT: usize = 200;

/// Where a conversation stands: a fold over its turns.
pub(super) struct Situation {
    pub(super) model: Text,
    pub(super) system: Text,
    /// The user's latest message.
    pub(super) task: Text,
    /// The number of the next reply to `task`, from 1.
    pub(super) step: u32,
    /// The result of the previous reply's last call.
    pub(super) result: Option<ToolResult>,
    /// What Detent has told the model since the previous reply.
    pub(super) notice: Option<Text>,
}

impl Situation {
    pub(super) fn new(model: &str, system: &str) -> Self {
        Self { model: model.into(), system: system.into(), task: "".into(), step: 1, result: None, notice: None }
    }

    pub(super) fn advance(&mut self, turn: &Turn) {
        match turn {
            Turn::User(task) => (self.task, self.step, self.result, self.notice) = (task.clone(), 1, None, None),
            Turn::Notice(notice) => match read_observation(notice) {
                Some(result) => self.result = Some(result),
                None => self.notice = Some(notice.clone()),
            },
            Turn::Step { results, .. } => {
                (self.step, self.result, self.notice) = (self.step + 1, results.last().cloned(), None);
            }
        }
    }

    pub(super) fn result_text(&self) -> Option<&str> {
        self.result.as_ref().map(|result| &*result.text)
    }

    /// Fills in `{{task}}` and `{{result}}`, in one pass, so that what they bring in stays text.
    pub(super) fn fill(&self, template: &str) -> String {
        let mut pieces = template.split("{{");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            filled.extend(match piece.split_once("}}").map(|(name, after)| (name.trim(), after)) {
                Some(("task", after)) => [self.task.trim(), after],
                Some(("result", after)) => [self.result_text().unwrap_or_default().trim(), after],
                _ => ["{{", piece],
            });
        }
        filled
    }
}

/// In the words of a `when` table.
impl fmt::Display for Situation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let excerpt = |text: &str| text.trim().chars().take(EXCERPT).collect::<String>();
        write!(f, "step = {}, task = {:?}", self.step, excerpt(&self.task))?;
        if let Some(result) = &self.result {
            write!(f, ", result = {:?}, failed = {}", excerpt(&result.text), result.is_error)?;
        }
        self.notice.iter().try_for_each(|notice| write!(f, ", notice = {:?}", excerpt(notice)))
    }
}
