//! Turns the configuration into adapters.

mod agent;
mod mcp;
mod memory;
mod models;
pub(crate) mod prices;
pub(crate) mod teams;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use detent_ports::settings::{self, BadSetting};
use detent_ports::{Error, Factory, Host, Journal};
use serde_json::Value;

use crate::app::App;
use crate::config::layers::{Layers, WorkspaceFile};
use crate::config::{Config, StoreKeys, schema};

/// A checked configuration for one workspace.
#[derive(Clone)]
pub(crate) struct Setup<'a> {
    pub app: &'a App,
    pub config: Config,
    pub layers: Layers,
    pub host: Arc<Host>,
    /// A person reads each answer, and can reply.
    pub attended: bool,
    presets: Vec<(String, Value)>,
    /// Whether the workspace's own instructions and skills count.
    heeds_workspace: bool,
}

impl<'a> Setup<'a> {
    pub fn load(app: &'a App, workspace: &Path, own: WorkspaceFile, named: Option<&Path>) -> Result<Self, Error> {
        let workspace = folder(workspace)?;
        let layers = Layers::load(app, &workspace, own, named)?;
        let (table, presets) = (layers.to_json()?, detent_providers::presets::all());
        let read = schema::check(&table, &app.registry, &presets).and_then(|()| settings::read::<Config>(table));
        let config = read.map_err(|bad| layers.locate(bad))?;
        let host =
            Arc::new(Host { env: app.env.clone(), data: app.data.clone(), workspace, policy: config.approval.clone() });
        Ok(Self { app, config, layers, host, attended: false, presets, heeds_workspace: own != WorkspaceFile::Ignored })
    }

    pub fn journal(&self) -> Result<Arc<dyn Journal>, Error> {
        self.with_store(|factory, table| factory.build(table, &self.host))
    }

    /// Refuses a bad value in any adapter's table. A run reads only the tables that it uses, when it needs them.
    pub fn check_adapters(&self) -> Result<(), Error> {
        self.config.providers.keys().try_for_each(|name| self.check_provider(name))?;
        for (name, table) in &self.config.tools.tables {
            let factory = schema::factory(&self.app.registry.tools, "setting", name);
            let built = factory.and_then(|factory| factory.build(table.clone(), &self.host));
            built.map_err(|bad| self.locate(bad, &["tools", name]))?;
        }
        self.with_store(Factory::check)
    }

    /// Calls `act` with the store's adapter and its part of `[store]`.
    fn with_store<T>(
        &self,
        act: impl FnOnce(&Factory<Arc<dyn Journal>>, Value) -> Result<T, BadSetting>,
    ) -> Result<T, Error> {
        let mut table = self.config.store.clone();
        let outcome = settings::read::<StoreKeys>(table.clone().into()).and_then(|keys| {
            let kind = keys.kind.as_deref().unwrap_or(schema::DEFAULT_STORE);
            table.remove("kind");
            act(schema::factory(&self.app.registry.journals, "kind", kind)?, table.into())
        });
        outcome.map_err(|bad| self.locate(bad, &["store"]))
    }

    /// Names a bad setting, found in the table at `keys`, and its place.
    pub fn locate(&self, bad: impl Into<BadSetting>, keys: &[&str]) -> Error {
        self.layers.locate(bad.into().under(keys))
    }
}

/// Where a workspace really is.
pub(crate) fn folder(path: &Path) -> Result<PathBuf, Error> {
    let error = match path.canonicalize() {
        Ok(real) if real.is_dir() && real.to_str().is_some() => return Ok(real),
        Ok(real) if real.is_dir() => Error::new("its path is not UTF-8"),
        Ok(_) => Error::new("it is no folder"),
        Err(fault) => Error::new(fault),
    };
    Err(error.within(format_args!("the workspace {}", path.display())).hint("name another with `-C DIR`"))
}
