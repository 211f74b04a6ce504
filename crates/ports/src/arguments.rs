//! A tool's arguments: their schema, and errors that name every faulty one.

use detent_core::Schema;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Deserialize;
use serde_json::Value;

use crate::{Arguments, Error};

/// The schema of an argument type, without the words that a model does not need.
pub fn parameters_of<T: JsonSchema>() -> Value {
    let plain = RecursiveTransform(|schema: &mut schemars::Schema| {
        schema.remove("title");
        schema.remove("format");
        // Some vendors refuse a list of types, and leaving an argument out says the same as null.
        if let Some(Value::Array(types)) = schema.get("type")
            && let [only, null] = types.as_slice()
            && null == "null"
        {
            schema.insert("type".into(), only.clone());
        }
    });
    let settings = SchemaSettings::draft2020_12().with_transform(plain).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("description");
    schema.to_value()
}

/// Reads arguments as their type. The schema is compiled only when they do not fit, to name every fault.
pub fn parse_arguments<'a, T: Deserialize<'a> + JsonSchema>(arguments: &'a Arguments) -> Result<T, Error> {
    T::deserialize(arguments).map_err(|first| {
        let mut given = arguments.clone();
        given.retain(|_, value| !value.is_null());
        schema_faults(&Schema::new(parameters_of::<T>()), &Value::Object(given))
            .err()
            .unwrap_or_else(|| Error::new(format!("invalid arguments: {first}")))
    })
}

/// Checks a value against a JSON Schema. The error names each fault by its place and does not repeat the value.
pub fn schema_faults(schema: &Schema, value: &Value) -> Result<(), Error> {
    match schema.faults(value).map_err(Error::new)? {
        Some(faults) => Err(Error::new(format!("invalid arguments: {faults}"))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Read {
        path: String,
        offset: Option<u32>,
    }

    fn parse(arguments: Value) -> Result<Read, Error> {
        parse_arguments(arguments.as_object().unwrap())
    }

    #[test]
    fn null_is_as_good_as_absent() {
        assert_eq!(parse(json!({"path": "a", "offset": null})), Ok(Read { path: "a".into(), offset: None }));
        assert_eq!(parameters_of::<Read>()["properties"]["offset"]["type"], "integer");
    }

    #[test]
    fn every_faulty_argument_is_named() {
        let message = parse(json!({"offset": "far", "colour": 1})).unwrap_err().message;
        assert!(["path", "offset", "colour"].iter().all(|name| message.contains(name)), "{message}");
    }
}
