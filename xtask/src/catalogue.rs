//! Refreshes the model catalogue from two packages on PyPI: `litellm`, which alone has output limits, and
//! `genai-prices`, which has far more of OpenRouter's models.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::cargo;
use crate::program::output;

const FOLDER: &str = "crates/providers/src/catalogue";
const VENDORS: [&str; 9] = ["anthropic", "deepseek", "gemini", "groq", "mistral", "openai", "openrouter", "xai", "zai"];

/// What `export.py` prints.
#[derive(Deserialize)]
struct Export {
    date: String,
    packages: Vec<Package>,
    litellm: BTreeMap<String, Value>,
    openrouter: Vec<Value>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    licence: String,
}

/// Downloads the newest releases with pip, and rewrites the catalogue's data, source and licences.
pub fn run() -> Result<()> {
    let export = download()?;
    let models = models(&export);
    for vendor in VENDORS {
        let priced = models.iter().any(|((own, _), model)| own == vendor && model.price().is_some());
        ensure!(priced, "the sources gave no price for {vendor}, so nothing was written; has their format changed?");
    }
    let names: Vec<String> =
        export.packages.iter().map(|package| format!("{} {}", package.name, package.version)).collect();
    let source = format!("{}, fetched {}\n", names.join(" and "), export.date);
    let mut licences = "models.txt is made from the data in these packages by `cargo xtask catalogue`.\n".to_owned();
    for (name, package) in names.iter().zip(&export.packages) {
        write!(licences, "\n# {name}\n\n{}\n", package.licence.trim())?;
    }

    let folder = cargo::root().join(FOLDER);
    for (file, text) in [("models.txt", &table(&models)), ("source.txt", &source), ("LICENSES.txt", &licences)] {
        fs::write(folder.join(file), text).with_context(|| format!("cannot write {file}"))?;
    }
    print!("{} models from {source}", models.len());
    Ok(())
}

fn download() -> Result<Export> {
    let wheels = tempfile::tempdir()?;
    let python = |arguments: &[&str]| output(Command::new("python3").args(arguments).arg(wheels.path()));
    python(&["-mpip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "litellm", "genai-prices", "--dest"])?;
    Ok(serde_json::from_str(&python(&["-c", include_str!("catalogue/export.py")])?)?)
}

/// By vendor and name.
type Models = BTreeMap<(String, String), Model>;

/// What the sources say of one model. Where they differ, the lower limit and the higher price count.
#[derive(Default)]
struct Model {
    context_window: Option<u64>,
    max_output_tokens: Option<u64>,
    /// One per source, period or time of day.
    quotes: Vec<Quote>,
}

/// Input, output, cache read and cache write: dollars per million tokens, by the prompt size above which they apply.
struct Quote([BTreeMap<u64, f64>; 4]);

impl Quote {
    /// Sources write zero for what they do not know, and for what is billed by the image or the second.
    fn rates(&self, above: u64) -> Option<[f64; 4]> {
        let [input, output, read, write] =
            self.0.each_ref().map(|rates| rates.range(..=above).next_back().map(|(&from, &rate)| (from, rate)));
        let (input_from, input) = input.filter(|&(_, rate)| rate > 0.0)?;
        let cache = |rate: Option<(u64, f64)>| match rate {
            Some((from, rate)) if from < input_from => rate.max(input),
            Some((_, rate)) if rate > 0.0 => rate,
            _ => input,
        };
        // Writing to a cache is never cheaper than not writing: a lower figure is a fee on top of the input.
        let write = cache(write);
        Some([input, output?.1, cache(read), if write < input { input + write } else { write }])
    }
}

impl Model {
    fn add(&mut self, window: &Value, output: &Value, quotes: impl Iterator<Item = Quote>) {
        let lower = |known: Option<u64>, new: &Value| known.into_iter().chain(new.as_u64().filter(|&n| n > 0)).min();
        self.context_window = lower(self.context_window, window);
        self.max_output_tokens = lower(self.max_output_tokens, output);
        self.quotes.extend(quotes.filter(|quote| quote.rates(0).is_some()));
    }

    /// The dearest rates at each prompt size where one changes, from zero up.
    fn price(&self) -> Option<Vec<(u64, [f64; 4])>> {
        let sizes: BTreeSet<u64> =
            self.quotes.iter().flat_map(|quote| &quote.0).flat_map(BTreeMap::keys).copied().collect();
        let dearer = |one: [f64; 4], other: [f64; 4]| std::array::from_fn(|kind| one[kind].max(other[kind]));
        let tier = |above| Some((above, self.quotes.iter().filter_map(|quote| quote.rates(above)).reduce(dearer)?));
        sizes.into_iter().map(tier).collect::<Option<Vec<_>>>().filter(|tiers| !tiers.is_empty())
    }
}

fn models(export: &Export) -> Models {
    let mut models = Models::new();
    for (key, listed) in &export.litellm {
        let (Some(vendor), Some(mode)) = (listed["litellm_provider"].as_str(), listed["mode"].as_str()) else {
            continue;
        };
        if VENDORS.contains(&vendor) && ["chat", "responses", "embedding"].contains(&mode) {
            let name = key.strip_prefix(&format!("{vendor}/")).unwrap_or(key);
            let model = models.entry((vendor.to_owned(), name.to_lowercase())).or_default();
            model.add(&listed["max_input_tokens"], &listed["max_output_tokens"], litellm_quotes(listed));
        }
    }
    for listed in &export.openrouter {
        // Names with no maker are not OpenRouter's own, and a run sends no batches.
        let Some(name) = listed["id"].as_str().filter(|id| id.contains('/') && !id.ends_with(":batch")) else {
            continue;
        };
        let model = models.entry(("openrouter".to_owned(), name.to_lowercase())).or_default();
        model.add(&listed["context_window"], &Value::Null, genai_quotes(&listed["prices"]));
    }
    models.retain(|(_, name), model| {
        !name.contains(char::is_whitespace) && (model.context_window.is_some() || !model.quotes.is_empty())
    });
    models
}

/// The listed rates, and each scheduled or off-peak change to them.
fn litellm_quotes(listed: &Value) -> impl Iterator<Item = Quote> {
    let scheduled = listed["scheduled_pricing"].as_array().into_iter().flatten();
    scheduled.chain([&listed["off_peak_pricing"], listed]).filter_map(Value::as_object).map(move |change| {
        let mut fields = listed.as_object().cloned().unwrap_or_default();
        fields.extend(change.clone());
        let names = [
            "input_cost_per_token",
            "output_cost_per_token",
            "cache_read_input_token_cost",
            "cache_creation_input_token_cost",
        ];
        let [input, mut output, read, write] = names.map(|name| litellm_rates(&fields, name));
        if listed["mode"] == "embedding" {
            output.entry(0).or_insert(0.0);
        }
        Quote([input, with_reasoning(output, &litellm_rates(&fields, "output_cost_per_reasoning_token")), read, write])
    })
}

/// `NAME` and `NAME_above_200k_tokens`, but not the batch, priority or long-retention rates, which a request opts into.
fn litellm_rates(fields: &Map<String, Value>, name: &str) -> BTreeMap<u64, f64> {
    let rate = |(field, value): (&String, &Value)| {
        let above = match field.strip_prefix(name)? {
            "" => 0,
            tier => tier.strip_prefix("_above_")?.strip_suffix("k_tokens")?.parse::<u64>().ok()? * 1000,
        };
        Some((above, value.as_f64()? * 1e6))
    };
    fields.iter().filter_map(rate).collect()
}

/// `prices` is one set of rates, or a list of them with the times when each applies.
fn genai_quotes(prices: &Value) -> impl Iterator<Item = Quote> {
    let sets: Vec<&Value> =
        prices.as_array().map_or(vec![prices], |all| all.iter().map(|set| &set["prices"]).collect());
    // A fee per request has no place in a price by the token.
    let by_the_token = sets.iter().all(|set| set["requests_kcount"].is_null());
    sets.into_iter().filter(move |_| by_the_token).map(|set| {
        let [input, output, read, write, reasoning] =
            ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "output_reasoning_mtok"]
                .map(|name| genai_rates(&set[name]));
        Quote([input, with_reasoning(output, &reasoning), read, write])
    })
}

fn genai_rates(rate: &Value) -> BTreeMap<u64, f64> {
    let base = rate.as_f64().or(rate["base"].as_f64()).map(|base| (0, base));
    let tiers = rate["tiers"].as_array().into_iter().flatten();
    base.into_iter().chain(tiers.filter_map(|tier| tier["start"].as_u64().zip(tier["price"].as_f64()))).collect()
}

/// Reasoning is counted as output, so output takes the dearer of the two rates.
fn with_reasoning(output: BTreeMap<u64, f64>, reasoning: &BTreeMap<u64, f64>) -> BTreeMap<u64, f64> {
    let dearest = |above, rate| reasoning.range(..=above).map(|(_, &rate)| rate).fold(rate, f64::max);
    output.into_iter().map(|(above, rate)| (above, dearest(above, rate))).collect()
}

/// The format that `detent_providers::catalogue` reads.
fn table(models: &Models) -> String {
    let limit = |limit: Option<u64>| limit.map_or("-".to_owned(), |limit| limit.to_string());
    let line = |((vendor, name), model): (&(String, String), &Model)| {
        let mut fields =
            vec![vendor.clone(), name.clone(), limit(model.context_window), limit(model.max_output_tokens)];
        for (above, rates) in model.price().unwrap_or_default() {
            fields.extend((above > 0).then(|| above.to_string()));
            fields.extend(rates.map(|rate| ((rate * 1e6).round() / 1e6).to_string()));
        }
        fields.join(" ") + "\n"
    };
    models.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn convert(litellm: Value, openrouter: Value) -> String {
        let export = json!({"date": "", "packages": [], "litellm": litellm, "openrouter": openrouter});
        table(&models(&serde_json::from_value(export).unwrap()))
    }

    fn litellm(mut fields: Value) -> String {
        fields["litellm_provider"] = "zai".into();
        fields["mode"] = "chat".into();
        convert(json!({"zai/M": fields}), json!([]))
    }

    #[test]
    fn a_missing_cache_rate_is_the_input_rate_of_its_tier() {
        let fields = json!({
            "input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6, "input_cost_per_token_priority": 9e-6,
            "cache_read_input_token_cost": 1e-7, "cache_creation_input_token_cost": 0.0,
            "input_cost_per_token_above_200k_tokens": 2e-6, "max_input_tokens": 9, "max_output_tokens": 3,
        });
        assert_eq!(litellm(fields), "zai m 9 3 1 4 0.1 1 200000 2 4 2 2\n");
    }

    #[test]
    fn a_cache_write_below_the_input_rate_is_a_fee_on_top() {
        let prices = json!({"input_mtok": 2.0, "output_mtok": 8.0, "cache_write_mtok": 0.5});
        assert_eq!(convert(json!({}), json!([{"id": "a/b", "prices": prices}])), "openrouter a/b - - 2 8 2 2.5\n");
    }

    #[test]
    fn a_price_that_changes_with_time_is_taken_at_its_dearest() {
        let fields = json!({
            "input_cost_per_token": 2e-6, "output_cost_per_token": 4e-6,
            "off_peak_pricing": {"input_cost_per_token": 1e-6}, "scheduled_pricing": [{"output_cost_per_token": 8e-6}],
        });
        assert_eq!(litellm(fields), "zai m - - 2 8 2 2\n");
        let prices = json!([
            {"prices": {"input_mtok": 3.0, "output_mtok": 1.0}},
            {"prices": {"input_mtok": {"base": 1.0, "tiers": [{"start": 10, "price": 5.0}]}, "output_mtok": 2.0}},
        ]);
        assert_eq!(
            convert(json!({}), json!([{"id": "a/b", "prices": prices}])),
            "openrouter a/b - - 3 2 3 3 10 5 2 5 5\n"
        );
    }

    #[test]
    fn a_price_that_is_zero_or_half_given_is_unknown() {
        let free = json!({"max_input_tokens": 9, "input_cost_per_token": 0, "output_cost_per_token": 0});
        assert_eq!(litellm(free), "zai m 9 -\n");
        assert_eq!(litellm(json!({"max_input_tokens": 9, "input_cost_per_token": 1e-6})), "zai m 9 -\n");
    }
}
