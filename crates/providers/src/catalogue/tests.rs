use proptest::prelude::*;

use super::*;
use crate::wire::tests::seeded;

fn resolved(vendor: &str, model: &str) -> Option<&'static str> {
    find(vendor, model).map(|entry| entry.model)
}

#[test]
fn a_line_gives_limits_rates_and_tiers() {
    let rates = |input, output, cache_read, cache_write| Rates { input, output, cache_read, cache_write };
    let tiers = vec![Tier { above: 200_000, rates: rates(6_000_000, 22_500_000, 600_000, 7_500_000) }];
    let price = Some(Price { base: rates(3_000_000, 15_000_000, 300_000, 3_750_000), tiers });
    let expected = Entry { vendor: "v", model: "m", context_window: Some(9), max_output_tokens: None, price };
    assert_eq!(entry("v m 9 - 3 15 0.3 3.75 200000 6 22.5 0.6 7.5"), expected);
    assert_eq!(entry("v m 9 -").price, None);
}

#[test]
fn every_line_is_read_whole_and_found() {
    assert!(TABLE.lines().map(key).is_sorted_by(|one, next| one < next));
    for (line, entry) in TABLE.lines().zip(entries()) {
        let price_fields = entry.price.as_ref().map_or(0, |price| 4 + 5 * price.tiers.len());
        assert_eq!(line.split(' ').count(), 4 + price_fields, "{line}");
        assert!(entry.price.iter().all(|price| price.base.input > 0 && price.base.cache_write > 0), "{line}");
        assert_eq!(find(entry.vendor, entry.model), Some(entry));
    }
}

#[test]
fn snapshots_and_aliases_resolve() {
    for name in ["Claude-Sonnet-5", "claude-sonnet-5-20260630", "claude-sonnet-5@20260630", "claude-sonnet-5-latest"] {
        assert_eq!(resolved("anthropic", name), Some("claude-sonnet-5"), "{name}");
    }
    assert_eq!(resolved("gemini", "models/gemini-flash-latest"), Some("gemini-flash-latest"));
}

#[test]
fn an_unlisted_snapshot_costs_what_the_dearest_listed_one_does() {
    assert_eq!(resolved("openai", "gpt-4o"), Some("gpt-4o"));
    assert_eq!(resolved("openai", "gpt-4o-2031-01-01"), Some("gpt-4o-2024-05-13"));
}

#[test]
fn a_shared_prefix_or_another_vendor_gives_no_price() {
    for name in ["claude-sonnet-5-99", "claude-sonnet-5-max", "claude-sonnet", "claude-sonnet-5-2026", "gpt-4o", ""] {
        assert_eq!(resolved("anthropic", name), None, "{name}");
    }
}

#[test]
fn a_routed_model_has_its_maker_s_output_limit() {
    let limit = |vendor, model| find(vendor, model).unwrap().max_output_tokens;
    for (routed, vendor, own) in [
        ("anthropic/claude-sonnet-5.5", "anthropic", "claude-sonnet-5-5"),
        ("openai/gpt-5.6-sol", "openai", "gpt-5.6-sol"),
        ("google/gemini-3.1-pro-preview", "gemini", "gemini-3.1-pro-preview"),
    ] {
        assert_eq!(limit("openrouter", routed), Some(limit(vendor, own).unwrap()), "{routed}");
    }
    assert_eq!(limit("openrouter", "01-ai/yi-large"), None);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn the_search_agrees_with_a_scan(vendor in "openai|zai|\\PC{0,3}", model in "(gpt-|glm-)?\\PC{0,12}") {
        let wanted = (vendor.as_str(), model.as_str());
        prop_assert_eq!(lines_from(wanted).next(), TABLE.lines().find(|line| key(line) >= wanted));
        prop_assert!(find(&vendor, &model).is_none_or(|entry| entry.vendor == vendor));
    }
}
