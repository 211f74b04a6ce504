//! `detent models`

use clap::Args;
use detent_core::{Micros, Price, Rates};
use detent_providers::catalogue;
use serde::Serialize;

use crate::app::App;
use crate::failure::{Exit, Failure, SUCCESS};
use crate::session::Place;
use crate::setup::Setup;
use crate::terminal::{Form, figures, note, say, say_json};

#[derive(Debug, Args)]
pub(crate) struct Models {
    /// Only models whose PROVIDER/MODEL holds this text
    filter: Option<String>,
    /// List what a provider serves now [default: the provider of the configured model]
    #[arg(long, value_name = "PROVIDER", num_args = 0..=1)]
    remote: Option<Option<String>>,
    /// `json` gives prices in micro-dollars per million tokens
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Form,
    #[command(flatten)]
    place: Place,
}

#[derive(Serialize)]
struct Row {
    model: String,
    context_window: Option<u64>,
    max_output_tokens: Option<u64>,
    price: Option<Price>,
}

impl Models {
    pub async fn execute(self, app: &App) -> Exit {
        let mut rows = match &self.remote {
            Some(provider) => remote(&self.place.setup(app)?, provider.as_deref()).await?,
            None => known(&self.place.look(app)?)?,
        };
        let filter = self.filter.unwrap_or_default().to_lowercase();
        rows.retain(|row| row.model.to_lowercase().contains(&filter));
        match self.output {
            Form::Json => say_json(&rows),
            Form::Text => {
                let heading =
                    ["MODEL", "WINDOW", "OUTPUT LIMIT", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "LONG PROMPTS"];
                say(&figures::table(heading, rows.iter().map(Row::cells)));
                note(&format!("Prices are per million tokens: your own, or else from {}.", catalogue::SOURCE));
            }
        }
        Ok(SUCCESS)
    }
}

/// The user's own models, then the catalogue.
fn known(setup: &Setup) -> Result<Vec<Row>, Failure> {
    let mut rows = Vec::new();
    for name in setup.config.providers.keys() {
        let entry = setup.provider_entry(name)?;
        rows.extend(entry.keys.models.keys().map(|model| entry.profile(model)).map(|profile| Row {
            model: profile.origin.to_string(),
            context_window: profile.context_window,
            max_output_tokens: Some(profile.max_output_tokens),
            price: profile.price,
        }));
    }
    let own = rows.len();
    for catalogue::Entry { vendor, model, context_window, max_output_tokens, price } in catalogue::entries() {
        let model = format!("{vendor}/{model}");
        if rows[..own].iter().all(|row| row.model != model) {
            rows.push(Row { model, context_window, max_output_tokens, price });
        }
    }
    Ok(rows)
}

async fn remote(setup: &Setup<'_>, provider: Option<&str>) -> Result<Vec<Row>, Failure> {
    let entry = setup.named_provider(provider)?;
    let rows = setup.provider(&entry)?.models().await?.into_iter().map(|listed| {
        let profile = entry.profile(&listed.id);
        let (model, context_window) = (profile.origin.to_string(), listed.context_window.or(profile.context_window));
        Row { model, context_window, max_output_tokens: listed.max_output_tokens, price: profile.price }
    });
    Ok(rows.collect())
}

impl Row {
    fn cells(&self) -> [String; 8] {
        let tokens = |limit: Option<u64>| limit.map_or("-".into(), |limit| limit.to_string());
        let dollars = |rates: &Rates| {
            [rates.input, rates.output, rates.cache_read, rates.cache_write].map(|rate| Micros(rate).to_string())
        };
        let [input, output, read, write] =
            self.price.as_ref().map_or_else(|| ["-"; 4].map(Into::into), |price| dollars(&price.base));
        let tiers = self.price.iter().flat_map(|price| &price.tiers);
        let tiers = tiers.map(|tier| format!("over {}: {}", tier.above, dollars(&tier.rates)[..2].join(", ")));
        let tiers = tiers.collect::<Vec<_>>().join("; ");
        [
            self.model.clone(),
            tokens(self.context_window),
            tokens(self.max_output_tokens),
            input,
            output,
            read,
            write,
            tiers,
        ]
    }
}
