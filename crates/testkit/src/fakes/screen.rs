//! Screens without guardrails.

use std::borrow::Cow;

use async_trait::async_trait;
use detent_ports::{Exec, Screen, Screened, Stage};

/// A [`Screen`] that lets everything through.
pub struct OpenScreen;

#[async_trait]
impl Screen for OpenScreen {
    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }

    fn holds_mask(&self, _text: &str) -> bool {
        false
    }

    fn watches(&self, _stage: Stage) -> bool {
        false
    }

    async fn check(&self, _stage: Stage, text: String, _exec: &dyn Exec) -> Screened {
        Screened::Pass(text)
    }
}

/// A [`Screen`] that masks this one text.
pub struct OneSecret(pub &'static str);

impl OneSecret {
    /// What takes the secret's place.
    pub const MASK: &str = "[masked]";
}

#[async_trait]
impl Screen for OneSecret {
    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.replace(self.0, Self::MASK).into()
    }

    fn holds_mask(&self, text: &str) -> bool {
        text.contains(Self::MASK)
    }

    fn watches(&self, _stage: Stage) -> bool {
        false
    }

    async fn check(&self, _stage: Stage, text: String, _exec: &dyn Exec) -> Screened {
        Screened::Pass(self.mask(&text).into())
    }
}
