//! Masks secrets and applies guardrails: the adapter behind the [`Screen`] port.

mod dotenv;
mod guardrail;
mod mask;
mod secrets;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::time::SystemTime;

use detent_ports::{Error, Exec, Host, Screen, Screened, Stage, async_trait};

use crate::guardrail::Armed;
pub use crate::guardrail::{Action, Guardrail};
use crate::mask::Masker;

/// One run's secrets and guardrails.
pub struct Guard {
    masker: Masker,
    /// The gravest first, so that a mask hides nothing from a guardrail that would block or stop.
    guardrails: Vec<Armed>,
    started: SystemTime,
}

impl Guard {
    /// `secret_variables` names provider keys and the variables that are passed to programs. Variables and entries of
    /// the workspace's `.env` files that are named like a key, token or password are secrets too.
    pub fn new(host: &Host, secret_variables: &[String], guardrails: Vec<Guardrail>) -> Result<Self, Error> {
        let arm = |(index, guardrail): (usize, Guardrail)| {
            Armed::new(guardrail, index + 1, host).map_err(|error| error.within(format!("guardrail {}", index + 1)))
        };
        let mut guardrails = guardrails.into_iter().enumerate().map(arm).collect::<Result<Vec<_>, _>>()?;
        guardrails.sort_by_key(|guardrail| std::cmp::Reverse(guardrail.action));
        let masker = Masker::new(secrets::gather(host, secret_variables));
        Ok(Self { masker, guardrails, started: SystemTime::now() })
    }

    /// Says when a resumed run first started. A guardrail whose program has changed since then trips without running.
    #[must_use]
    pub fn started(self, started: SystemTime) -> Self {
        Self { started, ..self }
    }
}

#[async_trait]
impl Screen for Guard {
    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.masker.mask(text)
    }

    fn may_end_inside_secret(&self, text: &str) -> bool {
        self.masker.may_end_inside_secret(text)
    }

    fn holds_mask(&self, text: &str) -> bool {
        mask::holds_label(text)
    }

    fn watches(&self, stage: Stage) -> bool {
        self.guardrails.iter().any(|guardrail| guardrail.stage == stage)
    }

    async fn check(&self, stage: Stage, mut text: String, exec: &dyn Exec) -> Screened {
        if let Cow::Owned(masked) = self.mask(&text) {
            text = masked;
        }
        for guardrail in self.guardrails.iter().filter(|guardrail| guardrail.stage == stage) {
            match guardrail.apply(text, exec, self.started).await {
                Screened::Pass(passed) => text = passed,
                withheld => return withheld,
            }
        }
        Screened::Pass(text)
    }
}
