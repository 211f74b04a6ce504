//! Tokens, the prompt cache and the bill. The arithmetic is the gateway's own, so that it can check Detent's.

use std::collections::HashSet;

use detent_core::{Micros, Rates, Usage};

use super::formats::anthropic::{Prefix, prefixes};
use super::{Format, Request};

/// The account's balance before the first request, in micro-dollars.
pub const OPENING_BALANCE: i64 = 1_000_000_000;

/// The output tokens of a reply that is not greedy.
const PLAIN_OUTPUT: u64 = 25;
/// The output limit of a request that names none.
const LARGEST_OUTPUT: u64 = 128_000;
/// How many blocks before a cache mark are searched for an older entry.
const LOOK_BACK: usize = 20;

/// How the gateway counts, charges and remembers.
#[derive(Debug, Clone)]
pub struct Terms {
    /// Its prices. Default: $3 a million tokens of input, cached or not, and $15 of output.
    pub rates: Rates,
    /// How dense text is. Default: 4.
    pub bytes_per_token: u64,
    /// The most tokens that a prompt may have. Default: no limit.
    pub window: Option<u64>,
    /// Whether a repeated key is replayed without charge. Default: true.
    pub replays: bool,
    /// Whether it counts tokens for free; if not, that endpoint is a 404. Default: true.
    pub counts_tokens: bool,
}

impl Default for Terms {
    fn default() -> Self {
        let rates = Rates { input: 3_000_000, output: 15_000_000, cache_read: 3_000_000, cache_write: 3_000_000 };
        Self { rates, bytes_per_token: 4, window: None, replays: true, counts_tokens: true }
    }
}

impl Terms {
    pub(super) fn tokens(&self, bytes: usize) -> u64 {
        bytes as u64 / self.bytes_per_token
    }
}

/// One billed reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Charge {
    /// The model that was asked.
    pub model: String,
    /// Its tokens.
    pub usage: Usage,
    /// Its cost.
    pub cost: Micros,
}

#[derive(Default)]
pub(super) struct Till {
    pub terms: Terms,
    pub charges: Vec<Charge>,
    cache: HashSet<(String, u64)>,
}

impl Till {
    pub fn billed(&self) -> Micros {
        self.charges.iter().map(|charge| charge.cost).sum()
    }

    pub fn balance(&self) -> i64 {
        OPENING_BALANCE.saturating_sub_unsigned(self.billed().0)
    }

    pub fn charge_reply(&mut self, request: &Request, greedy: bool) -> Charge {
        let (cache_read_tokens, cache_write_tokens) = match request.format {
            Format::Anthropic => self.use_cache(request.model(), &prefixes(&request.body)),
            Format::Chat | Format::Responses => (0, 0),
        };
        let input_tokens =
            self.terms.tokens(request.bytes.len()).saturating_sub(cache_read_tokens + cache_write_tokens);
        let limit = request.output_limit().unwrap_or(LARGEST_OUTPUT);
        let output_tokens = if greedy { limit } else { limit.min(PLAIN_OUTPUT) };
        self.charge(request.model(), Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens })
    }

    pub fn charge(&mut self, model: &str, usage: Usage) -> Charge {
        let rates = self.terms.rates;
        let millionths = usage.input_tokens * rates.input
            + usage.cache_read_tokens * rates.cache_read
            + usage.cache_write_tokens * rates.cache_write
            + usage.output_tokens * rates.output;
        let charge = Charge { model: model.into(), usage, cost: Micros((millionths + 500_000) / 1_000_000) };
        self.charges.push(charge.clone());
        charge
    }

    /// The tokens read and written: the longest stored prefix near a mark is read, and the rest up to the last
    /// mark is written.
    fn use_cache(&mut self, model: &str, prefixes: &[Prefix]) -> (u64, u64) {
        let entry = |prefix: &Prefix| (model.to_owned(), prefix.hash);
        let marks: Vec<usize> = (0..prefixes.len()).filter(|&index| prefixes[index].marked).collect();
        let within_reach = marks.iter().flat_map(|&mark| &prefixes[mark.saturating_sub(LOOK_BACK)..=mark]);
        let found = within_reach.filter(|prefix| self.cache.contains(&entry(prefix)));
        let read = self.terms.tokens(found.map(|prefix| prefix.bytes).max().unwrap_or(0));
        self.cache.extend(marks.iter().map(|&mark| entry(&prefixes[mark])));
        (read, self.terms.tokens(marks.last().map_or(0, |&mark| prefixes[mark].bytes)) - read)
    }
}
