//! The limits and list prices of hosted models. `cargo xtask catalogue` writes the data, and `LICENSES.txt` credits it.
//!
//! The data is one sorted text that is searched in place, so it costs nothing until a model is looked up.

#[cfg(test)]
mod tests;

use detent_core::{Micros, Price, Rates, Tier};

/// Where the data comes from, and when.
pub const SOURCE: &str = include_str!("source.txt").trim_ascii();

/// A line a model, sorted by vendor and name: `VENDOR NAME WINDOW OUTPUT_LIMIT [RATES [ABOVE RATES]...]`.
/// An unknown limit is `-`. `RATES` is input, output, cache read and cache write, in dollars per million tokens.
const TABLE: &str = include_str!("models.txt");

/// The makers that are vendors too: as OpenRouter names them, and as the table does.
const MAKERS: [(&str, &str); 7] = [
    ("anthropic", "anthropic"),
    ("deepseek", "deepseek"),
    ("google", "gemini"),
    ("mistralai", "mistral"),
    ("openai", "openai"),
    ("x-ai", "xai"),
    ("z-ai", "zai"),
];

/// What is known of a model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Who serves it: `anthropic`, `openai`, `gemini`, `openrouter`, `deepseek`, `groq`, `mistral`, `xai` or `zai`.
    pub vendor: &'static str,
    /// Its name at that vendor.
    pub model: &'static str,
    /// The most tokens of a prompt.
    pub context_window: Option<u64>,
    /// The most tokens of a reply.
    pub max_output_tokens: Option<u64>,
    /// Its list price, at the dearest time.
    pub price: Option<Price>,
}

/// Every model, by vendor and name.
pub fn entries() -> impl Iterator<Item = Entry> {
    TABLE.lines().map(entry)
}

/// The entry for `model`, in any letter case. A name that is not listed resolves only if it differs from listed ones
/// by a date or `-latest`, and then to the dearest of them.
pub fn find(vendor: &str, model: &str) -> Option<Entry> {
    let model = model.to_ascii_lowercase();
    // Gemini lists its models with this prefix, and accepts them with or without it.
    let model = model.strip_prefix("models/").unwrap_or(&model);
    let stem = undated(model);
    let same_stem =
        || lines_from((vendor, stem)).take_while(|line| key(line).0 == vendor && key(line).1.starts_with(stem));
    if let Some(line) = same_stem().find(|line| key(line).1 == model) {
        return Some(entry(line));
    }
    let snapshots = same_stem().filter(|line| undated(key(line).1) == stem).map(entry);
    // One with no price may be the dearest.
    snapshots
        .max_by_key(|entry| entry.price.as_ref().map_or(Micros(u64::MAX), |price| price.worst_case(1 << 20, 1 << 20)))
}

fn undated(model: &str) -> &str {
    let without = |shape: &str| {
        let (stem, end) = model.split_at_checked(model.len().checked_sub(shape.len())?)?;
        let fits = |(wanted, found): (u8, u8)| wanted == found || (wanted == b'#' && found.is_ascii_digit());
        shape.bytes().zip(end.bytes()).all(fits).then_some(stem)
    };
    ["-20######", "@20######", "-20##-##-##", "-latest"].into_iter().find_map(without).unwrap_or(model)
}

/// The lines from the first whose key is not before `wanted`, by binary search.
fn lines_from(wanted: (&str, &str)) -> std::str::Lines<'static> {
    let (mut low, mut high) = (0, TABLE.len());
    while low < high {
        let before_middle = &TABLE.as_bytes()[..low.midpoint(high)];
        let start = before_middle.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        let line = TABLE[start..].split_inclusive('\n').next().unwrap_or_default();
        if key(line) < wanted {
            low = start + line.len();
        } else {
            high = start;
        }
    }
    TABLE[low..].lines()
}

fn key(line: &str) -> (&str, &str) {
    let mut fields = line.split(' ');
    (fields.next().unwrap_or_default(), fields.next().unwrap_or_default())
}

fn entry(line: &'static str) -> Entry {
    let (vendor, model) = key(line);
    let mut fields = line.split(' ').skip(2);
    let (context_window, max_output_tokens) = (count(&mut fields), count(&mut fields));
    let price = rates(&mut fields).map(|base| {
        let tiers = std::iter::from_fn(|| Some(Tier { above: count(&mut fields)?, rates: rates(&mut fields)? }));
        Price { base, tiers: tiers.collect() }
    });
    let max_output_tokens = max_output_tokens.or_else(|| at_its_maker(model)?.max_output_tokens);
    Entry { vendor, model, context_window, max_output_tokens, price }
}

/// The maker's own entry for a `MAKER/MODEL`. The sources give next to no output limits for such names.
fn at_its_maker(model: &str) -> Option<Entry> {
    let (maker, model) = model.split_once('/')?;
    let (_, vendor) = MAKERS.into_iter().find(|&(name, _)| name == maker)?;
    // Anthropic writes `4-5` for 4.5.
    find(vendor, model).or_else(|| find(vendor, &model.replace('.', "-")))
}

fn count<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<u64> {
    fields.next()?.parse().ok()
}

fn rates<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<Rates> {
    let mut rate = || Some(Micros::from_dollars(fields.next()?.parse().ok()?)?.0);
    Some(Rates { input: rate()?, output: rate()?, cache_read: rate()?, cache_write: rate()? })
}
