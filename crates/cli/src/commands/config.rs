//! `detent config`

use std::time::SystemTime;

use clap::Args;
use detent_core::text::excerpt;
use serde::Serialize;
use serde_json::Value;

use crate::app::App;
use crate::config::layers::dotted;
use crate::config::schema;
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::terminal::{Form, note, say, say_json};

/// Tables whose values are often credentials, whatever they are named.
const PRIVATE_TABLES: [&str; 2] = ["headers", "env"];

#[derive(Debug, Args)]
pub(crate) struct ShowConfig {
    /// Print the JSON Schema of a configuration file instead
    #[arg(long)]
    schema: bool,
    /// `json` is an array of keys, values and sources
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Form,
    #[command(flatten)]
    place: Place,
}

#[derive(Serialize)]
struct Setting {
    key: String,
    value: Value,
    source: String,
}

impl ShowConfig {
    pub fn execute(self, app: &App) -> Exit {
        if self.schema {
            say(&format!("{:#}", schema::whole(&app.registry)));
            return Ok(SUCCESS);
        }
        let setup = self.place.look(app)?;
        setup.check_adapters()?;
        let screen = setup.screen(SystemTime::now())?;
        let (mut settings, mut tables) = (Vec::new(), vec![(Vec::<String>::new(), setup.layers.to_json()?)]);
        while let Some((path, value)) = tables.pop() {
            if let Value::Object(table) = value {
                tables.extend(table.into_iter().rev().map(|(key, value)| ([&path[..], &[key]].concat(), value)));
                continue;
            }
            let is_private = path.iter().rev().skip(1).any(|table| PRIVATE_TABLES.contains(&table.as_str()));
            let masked = serde_json::from_str(&screen.mask(&value.to_string())).ok().filter(|_| !is_private);
            let source = setup.layers.origin(&path).unwrap_or_default().into();
            settings.push(Setting { key: dotted(&path), value: masked.unwrap_or("[hidden]".into()), source });
        }
        match self.output {
            Form::Json => say_json(&settings),
            Form::Text => {
                for Setting { key, value, source } in settings {
                    say(&format!("{key} = {}  # {source}", excerpt(&value.to_string(), 200)));
                }
                note(&format!("All else has its default. Your own file is {}.", app.user_config().display()));
            }
        }
        Ok(SUCCESS)
    }
}
