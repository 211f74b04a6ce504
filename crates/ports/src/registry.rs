//! The list of adapters. It resolves names in the configuration, and drives its validation, schema and reference.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use detent_core::approval::Policy;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::settings::{self, BadSetting};
use crate::{Error, Journal, Provider, Tool};

/// What an adapter may know of its surroundings. Adapters read no global state, so tests need no lock on it.
#[derive(Debug, Clone, Default)]
pub struct Host {
    /// The environment variables.
    pub env: BTreeMap<String, String>,
    /// The folder for Detent's data. It may not exist yet.
    pub data: PathBuf,
    /// The workspace. Relative paths in settings start here.
    pub workspace: PathBuf,
    /// The approval rules, for a tool that meets further subjects while it runs, such as a redirect's host.
    pub policy: Policy,
}

type Build<T> = dyn Fn(Value, &Host) -> Result<T, BadSetting> + Send + Sync;

/// Makes one kind of adapter from its own table of settings.
pub struct Factory<T> {
    name: &'static str,
    schema: fn() -> Value,
    check: fn(Value) -> Result<(), BadSetting>,
    build: Box<Build<T>>,
}

impl<T: 'static> Factory<T> {
    /// `name` is the `kind` of a provider or store, or the `NAME` in `[tools.NAME]`. The doc comments of `S` become
    /// its reference. `build` must be quick: it leaves connections and the like until they are needed.
    pub fn new<S: DeserializeOwned + JsonSchema>(
        name: &'static str,
        build: impl Fn(S, &Host) -> Result<T, Error> + Send + Sync + 'static,
    ) -> Self {
        let build = Box::new(move |table, host: &Host| Ok(build(settings::read(table)?, host)?));
        Self { name, schema: settings::schema_of::<S>, check: |table| settings::read::<S>(table).map(drop), build }
    }

    /// Its name in the configuration.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The JSON Schema of its settings.
    pub fn schema(&self) -> Value {
        (self.schema)()
    }

    /// Reads a table as its settings and builds nothing, so it needs no key and no server.
    pub fn check(&self, table: Value) -> Result<(), BadSetting> {
        (self.check)(table)
    }

    /// Builds the adapter. An absent table is an empty one.
    pub fn build(&self, table: Value, host: &Host) -> Result<T, BadSetting> {
        (self.build)(table, host)
    }
}

/// Every adapter that a program knows.
#[derive(Default)]
pub struct Registry {
    /// Chosen by `kind` in `[providers.NAME]`.
    pub providers: Vec<Factory<Arc<dyn Provider>>>,
    /// Each is built from `[tools.NAME]`, and offers any number of tools.
    pub tools: Vec<Factory<Vec<Arc<dyn Tool>>>>,
    /// Chosen by `kind` in `[store]`.
    pub journals: Vec<Factory<Arc<dyn Journal>>>,
}

impl Registry {
    /// Adds a kind of provider.
    #[must_use]
    pub fn provider(mut self, factory: Factory<Arc<dyn Provider>>) -> Self {
        self.providers.push(factory);
        self
    }

    /// Adds tools.
    #[must_use]
    pub fn tool(mut self, factory: Factory<Vec<Arc<dyn Tool>>>) -> Self {
        self.tools.push(factory);
        self
    }

    /// Adds a kind of store.
    #[must_use]
    pub fn journal(mut self, factory: Factory<Arc<dyn Journal>>) -> Self {
        self.journals.push(factory);
        self
    }
}
