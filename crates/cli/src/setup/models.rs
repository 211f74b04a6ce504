//! From a model's name to a provider that serves it.

use std::sync::Arc;
use std::time::SystemTime;

use detent_core::ModelProfile;
use detent_ports::settings::{self, unknown};
use detent_ports::{Error, Provider};
use detent_providers::react;
use detent_runtime::Binding;
use serde_json::Value;

use super::Setup;
use crate::config::provider::{Protocol, ProviderKeys};
use crate::config::{Table, schema};
use crate::terminal::note;

/// A provider's table, with its preset under the user's settings.
pub(crate) struct ProviderEntry {
    pub name: String,
    pub keys: ProviderKeys,
    pub is_preset: bool,
    /// What its adapter reads.
    table: Table,
}

impl ProviderEntry {
    pub fn key_variable(&self) -> Option<&str> {
        self.table.get("api_key_env")?.as_str()
    }

    pub fn profile(&self, model: &str) -> ModelProfile {
        self.keys.profile(&self.name, self.is_preset, model)
    }
}

impl Setup<'_> {
    /// The presets in their order, then the user's own.
    pub fn provider_names(&self) -> impl Iterator<Item = &str> {
        let presets = self.presets.iter().map(|(name, _)| name);
        let own = self.config.providers.keys().filter(|name| self.presets.iter().all(|(preset, _)| preset != *name));
        presets.chain(own).map(String::as_str)
    }

    /// The variables that hold any provider's key.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let tables =
            self.presets.iter().filter_map(|(_, table)| table.as_object()).chain(self.config.providers.values());
        tables.filter_map(|table| table.get("api_key_env")?.as_str())
    }

    pub fn provider_entry(&self, name: &str) -> Result<ProviderEntry, Error> {
        let preset = self.presets.iter().find(|(preset, _)| preset == name).and_then(|(_, table)| table.as_object());
        let own = self.config.providers.get(name);
        if preset.is_none() && own.is_none() {
            return Err(unknown("provider", name, self.provider_names()));
        }
        let mut table = preset.cloned().unwrap_or_default();
        for (key, value) in own.into_iter().flatten() {
            settings::lay_over(table.entry(key).or_insert(Value::Null), value);
        }
        let common: Table = ProviderKeys::NAMES.iter().filter_map(|name| table.remove_entry(*name)).collect();
        let keys = settings::read(common.into()).map_err(|bad| self.locate(bad, &["providers", name]))?;
        Ok(ProviderEntry { name: name.into(), keys, is_preset: preset.is_some(), table })
    }

    pub fn provider(&self, entry: &ProviderEntry) -> Result<Arc<dyn Provider>, Error> {
        let factory = schema::factory(&self.app.registry.providers, "kind", &entry.keys.kind);
        let built = factory.and_then(|factory| factory.build(entry.table.clone().into(), &self.host));
        built.map_err(|bad| self.locate(bad, &["providers", &entry.name]))
    }

    /// Refuses a table that its adapter could not read. It needs no key.
    pub(super) fn check_provider(&self, name: &str) -> Result<(), Error> {
        let ProviderEntry { keys, table, .. } = self.provider_entry(name)?;
        let factory = schema::factory(&self.app.registry.providers, "kind", &keys.kind);
        factory.and_then(|factory| factory.check(table.into())).map_err(|bad| self.locate(bad, &["providers", name]))
    }

    /// The provider and the model that a name stands for. A provider's name alone stands for its default model.
    pub fn resolve(&self, name: &str) -> Result<(ProviderEntry, String), Error> {
        let (provider, model) = name.trim().split_once('/').unwrap_or((name.trim(), ""));
        let shape =
            || Error::new(format!("`{name}` names no model")).hint("write it as PROVIDER/MODEL; see `detent models`");
        let entry =
            self.provider_entry(provider).map_err(|error| match self.provider_names().any(|n| n == provider) {
                false if model.is_empty() => shape(),
                _ => error,
            })?;
        let model = Some(model.to_owned()).filter(|model| !model.is_empty()).or(entry.keys.default_model.clone());
        Ok((entry, model.ok_or_else(shape)?))
    }

    /// The flag's model, the configured one, or else that of the first preset whose key is set.
    pub fn first_model(&self, flag: Option<&str>) -> Result<(ProviderEntry, String), Error> {
        if let Some(name) = flag.or(self.config.model.as_deref()) {
            return self.resolve(name);
        }
        let mut variables = Vec::new();
        for name in self.provider_names() {
            let entry = self.provider_entry(name)?;
            let (Some(variable), Some(model)) = (entry.key_variable(), entry.keys.default_model.clone()) else {
                continue;
            };
            if self.host.env.get(variable).is_some_and(|key| !key.trim().is_empty()) {
                return Ok((entry, model));
            }
            variables.push(variable.to_owned());
        }
        let hint = format!(
            "set one of {}, or `model` in the configuration; `detent demo` needs neither",
            variables.join(", ")
        );
        Err(Error::new("no model is configured and no provider's key is set").hint(hint))
    }

    /// The provider in a `PROVIDER[/MODEL]`, or else that of the first model.
    pub fn named_provider(&self, name: Option<&str>) -> Result<ProviderEntry, Error> {
        match name.and_then(|name| name.split('/').next()) {
            Some(provider) => self.provider_entry(provider),
            None => Ok(self.first_model(None)?.0),
        }
    }

    /// The model, then its fallbacks.
    pub fn chain(&self, flag: Option<&str>) -> Result<Vec<Binding>, Error> {
        let first = self.first_model(flag)?;
        self.note_an_assumed_window(&first.0, &first.1);
        let usual = || first.0.keys.fallback.iter().map(|model| format!("{}/{model}", first.0.name)).collect();
        let fallbacks: Vec<String> = self.config.fallback.clone().unwrap_or_else(usual);
        let fallbacks = fallbacks.iter().map(|name| self.resolve(name).map_err(|error| error.within("`fallback`")));

        let mut chain = Vec::new();
        for named in [Ok(first)].into_iter().chain(fallbacks) {
            let (entry, model) = named?;
            self.bind(&entry, &model, &mut chain)?;
        }
        Ok(chain)
    }

    /// A preset's window for all models is the least that its server may have, which would hold a larger one back.
    fn note_an_assumed_window(&self, ProviderEntry { name, keys, .. }: &ProviderEntry, model: &str) {
        let Some(window) = keys.context_window else { return };
        let is_set = self.config.providers.get(name).is_some_and(|own| own.contains_key("context_window"));
        if !is_set && keys.models.get(model).is_none_or(|own| own.context_window.is_none()) {
            note(&format!(
                "note: `{name}/{model}` is taken to have a window of {window} tokens; \
                 set `context_window` in [providers.{name}] to what the server allows"
            ));
        }
    }

    /// Adds a model to `models`, unless it is there. Models of one provider share its connections.
    pub(super) fn bind(&self, entry: &ProviderEntry, model: &str, models: &mut Vec<Binding>) -> Result<(), Error> {
        let profile = entry.profile(model);
        if models.iter().any(|earlier| earlier.profile.origin == profile.origin) {
            return Ok(());
        }
        let sibling = models.iter().find(|earlier| earlier.profile.origin.provider == profile.origin.provider);
        let plain = sibling.map_or_else(|| self.provider(entry), |sibling| Ok(sibling.plain.clone()))?;
        let own = entry.keys.models.get(model).cloned().unwrap_or_default();
        let provider = match own.protocol.unwrap_or(self.config.protocol) {
            Protocol::Native => plain.clone(),
            Protocol::React if self.config.react.examples.is_empty() => react::wrap(plain.clone(), &self.config.react),
            Protocol::React => react::wrap(plain.clone(), &self.config.react.masked(&*self.screen(SystemTime::now())?)),
        };
        models.push(Binding { profile, request: own.request, provider, plain });
        Ok(())
    }
}
