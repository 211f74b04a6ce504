//! The configuration's keys, as the registry's adapters extend them: for checking a file, and as a JSON Schema.

use detent_ports::settings::{BadSetting, check_keys, schema_of, unknown, unknown_key};
use detent_ports::{Factory, Registry};
use serde_json::{Map, Value, json};

use super::provider::ProviderKeys;
use super::{Config, StoreKeys};

pub(crate) const DEFAULT_STORE: &str = "sqlite";

/// The adapter with this name. A later one takes the place of an earlier.
pub(crate) fn factory<'a, T: 'static>(
    factories: &'a [Factory<T>],
    what: &str,
    name: &str,
) -> Result<&'a Factory<T>, BadSetting> {
    let missing = || unknown(what, name, factories.iter().map(Factory::name)).into();
    factories.iter().rfind(|factory| factory.name() == name).ok_or_else(missing)
}

/// Refuses the first key that neither Detent nor the table's adapter knows. `presets` gives a preset's kind.
pub(crate) fn check(config: &Value, registry: &Registry, presets: &[(String, Value)]) -> Result<(), BadSetting> {
    check_keys(config, &[&schema_of::<Config>()])?;
    let tables = |name| config[name].as_object().into_iter().flatten();

    for (name, table) in tables("providers") {
        let preset = presets.iter().find(|(preset, _)| preset == name).map(|(_, table)| table);
        let mut schemas = vec![schema_of::<ProviderKeys>()];
        match table["kind"].as_str().or(preset.and_then(|preset| preset["kind"].as_str())) {
            Some(kind) => {
                let adapter = factory(&registry.providers, "kind", kind);
                schemas.push(adapter.map_err(|bad| bad.under(&["providers", name, "kind"]))?.schema());
            }
            // The missing `kind` is reported when the table is read, unless it is merely misspelt.
            None => schemas.extend(registry.providers.iter().map(Factory::schema)),
        }
        check_keys(table, &Vec::from_iter(&schemas)).map_err(|bad| bad.under(&["providers", name]))?;
    }
    for (name, table) in tables("tools").filter(|(name, _)| *name != "enabled") {
        let known = registry.tools.iter().map(Factory::name).chain(["enabled"]);
        let adapter =
            factory(&registry.tools, "setting", name).map_err(|_| unknown_key(name, known).under(&["tools"]))?;
        check_keys(table, &[&adapter.schema()]).map_err(|bad| bad.under(&["tools", name]))?;
    }
    if let Some(table) = config.get("store") {
        let adapter = factory(&registry.journals, "kind", table["kind"].as_str().unwrap_or(DEFAULT_STORE));
        let adapter = adapter.map_err(|bad| bad.under(&["store", "kind"]))?;
        check_keys(table, &[&schema_of::<StoreKeys>(), &adapter.schema()]).map_err(|bad| bad.under(&["store"]))?;
    }
    Ok(())
}

/// One JSON Schema of the whole file, for editors and for the reference.
pub(crate) fn whole(registry: &Registry) -> Value {
    let mut schema = schema_of::<Config>();
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "Detent".into();
    let tables = &mut schema["properties"];
    tables["providers"]["additionalProperties"] = kinds(schema_of::<ProviderKeys>(), &registry.providers);
    let store = kinds(schema_of::<StoreKeys>(), &registry.journals);
    tables["store"] = json!({"description": tables["store"]["description"], "type": "object", "anyOf": store["anyOf"]});
    tables["tools"]["additionalProperties"] = false.into();
    for factory in &registry.tools {
        tables["tools"]["properties"][factory.name()] = factory.schema();
    }
    tidy(&mut schema);
    schema
}

/// A table of any of these kinds. No key is required, since a preset or another layer may supply it.
fn kinds<T: 'static>(common: Value, factories: &[Factory<T>]) -> Value {
    let kind = |factory: &Factory<T>| {
        let (own, mut properties) = (factory.schema(), common["properties"].as_object().cloned().unwrap_or_default());
        properties.extend(own["properties"].as_object().cloned().unwrap_or_default());
        properties["kind"]["const"] = factory.name().into();
        json!({"type": "object", "description": own["description"], "properties": properties})
    };
    json!({"type": "object", "anyOf": factories.iter().map(kind).collect::<Vec<_>>()})
}

/// Closes each table, and drops what only Rust needs: TOML has no null, and the descriptions give the defaults.
fn tidy(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|keyword, value| !matches!(keyword.as_str(), "default" | "format") && !value.is_null());
    if let Some(Value::Array(types)) = fields.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            fields["type"] = only.clone();
        }
    }
    if fields.contains_key("properties") {
        fields.entry("additionalProperties").or_insert(false.into());
    }
    for (keyword, inner) in fields {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(properties)) => Map::values_mut(properties).for_each(tidy),
            ("anyOf" | "oneOf", Value::Array(choices)) => {
                choices.retain(|choice| choice["type"] != "null");
                choices.iter_mut().for_each(tidy);
            }
            ("items" | "additionalProperties", inner) => tidy(inner),
            _ => {}
        }
    }
}
