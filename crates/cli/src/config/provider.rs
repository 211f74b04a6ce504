//! The keys that every `[providers.NAME]` table has, whatever its kind.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use detent_core::{ModelProfile, Origin, Price, Rates};
use detent_ports::RequestSettings;
use detent_providers::catalogue;
use schemars::JsonSchema;
use serde::Deserialize;

use super::money::PriceTable;

/// A reservation covers the whole output limit, and few replies need more than this.
const USUAL_OUTPUT: u64 = 32_000;
const UNKNOWN_OUTPUT: u64 = 8192;
/// Whose list prices stand in at a provider that is no vendor itself.
const MAKERS: [&str; 7] = ["anthropic", "openai", "gemini", "deepseek", "mistral", "xai", "zai"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Protocol {
    /// The provider's own function calling.
    #[default]
    Native,
    /// Tools are described in the prompt, and calls are read from the text.
    React,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct ProviderKeys {
    /// The adapter that speaks to it. Required, except for a preset.
    pub kind: String,
    /// Whether it replays a repeated `Idempotency-Key` for 24 hours without charge. Default: `false`.
    #[serde(default)]
    pub idempotent: bool,
    /// The model to use when only the provider is named, or only its key is set. Default: none.
    pub default_model: Option<String>,
    /// Its models that stand in for another of its own, when no top-level `fallback` is set. Default: none.
    #[serde(default)]
    pub fallback: Vec<String>,
    /// The vendors whose catalogue entries apply. Default: the preset's own, or else all makers of models.
    pub catalogue: Option<Vec<String>>,
    /// `false` if cached tokens cost the full input price here, whatever the catalogue says. Default: `true`.
    pub cache_discount: Option<bool>,
    /// The window of all its models, in tokens. Default: the catalogue's.
    pub context_window: Option<NonZeroU64>,
    /// The price of all its models, in dollars per million tokens. Default: the catalogue's.
    pub price: Option<PriceTable>,
    /// Settings for single models, by name.
    #[serde(default)]
    pub models: BTreeMap<String, ModelTable>,
}

#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
pub(crate) struct ModelTable {
    /// Its window in tokens. Default: the provider's, or else the catalogue's.
    pub context_window: Option<NonZeroU64>,
    /// The output limit of each request. Default: the catalogue's, at most 32,000; for an unknown model 8,192.
    pub max_output_tokens: Option<NonZeroU64>,
    /// Its price, in dollars per million tokens. Default: the provider's, or else the catalogue's.
    pub price: Option<PriceTable>,
    /// How it is offered tools. Default: the top-level `protocol`.
    pub protocol: Option<Protocol>,
    #[serde(flatten)]
    pub request: RequestSettings,
}

impl ProviderKeys {
    /// The keys above. The adapter gets the rest of the table.
    pub const NAMES: [&str; 9] = [
        "kind",
        "idempotent",
        "default_model",
        "fallback",
        "catalogue",
        "cache_discount",
        "context_window",
        "price",
        "models",
    ];

    pub fn vendors<'a>(&'a self, provider: &'a str, is_preset: bool) -> Vec<&'a str> {
        match &self.catalogue {
            Some(vendors) => vendors.iter().map(String::as_str).collect(),
            None if is_preset => vec![provider],
            None => MAKERS.into(),
        }
    }

    /// What is known of a model: the user's word first, then the catalogue's.
    pub fn profile(&self, provider: &str, is_preset: bool, model: &str) -> ModelProfile {
        let own = self.models.get(model).cloned().unwrap_or_default();
        let listed = self.vendors(provider, is_preset).into_iter().find_map(|vendor| catalogue::find(vendor, model));
        let (window, output, list_price) =
            listed.map(|entry| (entry.context_window, entry.max_output_tokens, entry.price)).unwrap_or_default();
        let list_price = if self.cache_discount == Some(false) { list_price.map(without_discount) } else { list_price };
        // A script is free, whichever model it plays.
        let list_price = if self.kind == "scripted" { Some(Price::default()) } else { list_price };
        let usual_output = output.map_or(UNKNOWN_OUTPUT, |limit| limit.min(USUAL_OUTPUT));
        ModelProfile {
            origin: Origin { provider: provider.into(), api: self.kind.as_str().into(), model: model.into() },
            context_window: own.context_window.or(self.context_window).map(NonZeroU64::get).or(window),
            max_output_tokens: own.max_output_tokens.map_or(usual_output, NonZeroU64::get),
            price: own.price.as_ref().or(self.price.as_ref()).map(PriceTable::price).or(list_price),
            idempotent: self.idempotent,
        }
    }
}

fn without_discount(mut price: Price) -> Price {
    for rates in price.tiers.iter_mut().map(|tier| &mut tier.rates).chain([&mut price.base]) {
        *rates = Rates { cache_read: rates.input, cache_write: rates.input, ..*rates };
    }
    price
}
