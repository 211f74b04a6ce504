//! Context planning: when old results give way to stubs, and what else to do when the window is near.

use crate::recap::{self, Recap};
use crate::tokens::Gauge;
use crate::view::{self, View};
use crate::{ModelProfile, Rates, Strategy, Trim, Turn};

/// Batches for the sake of money are at least this many steps apart.
const STEPS_APART: u32 = 5;
/// A smaller saving is not worth what the model loses: in bytes, and as a share of the request.
const LEAST_SAVING: (u64, u64) = (4000, 20);
/// A result is never clipped below this.
const LEAST_CLIP: usize = 1000;
/// No tokenizer packs ordinary text more tightly than this many bytes a token.
const LOOSEST_TEXT: u64 = 8;
/// Stands in for an unknown price: a cache as most vendors price it, which makes for few batches.
const USUAL_RATES: Rates = Rates { input: 100, output: 0, cache_read: 10, cache_write: 125 };

/// A prepared request, and what bears on whether to send it as it is.
pub(crate) struct Situation<'a> {
    pub strategy: Strategy,
    pub view: &'a View,
    pub model: &'a ModelProfile,
    pub gauge: &'a Gauge,
    pub size: u64,
    /// Whether the provider has ever reported a use of its cache.
    pub cache_works: bool,
    pub steps_taken: u32,
    pub steps_left: u32,
    /// Whether the provider has refused this step as too long.
    pub refused: bool,
    pub may_summarise: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    /// Send it, with at most this output limit.
    Send(u64),
    Trim(Trim),
    Summarise(Recap),
    /// It cannot be made to fit a window of this many tokens.
    Fail(u64),
}

impl Situation<'_> {
    pub fn plan(&self) -> Plan {
        let auto = self.strategy == Strategy::Auto;
        let Some(window) = self.gauge.window(self.model.context_window) else {
            return self.thrift().filter(|_| auto).map_or(Plan::Send(self.model.max_output_tokens), Plan::Trim);
        };
        // Room is left for the reply, and a tenth for text that is denser than the history so far.
        let reply_room = self.model.max_output_tokens.min(window / 4);
        let limit = self.gauge.bytes((window - reply_room) / 10 * 9);
        let change = match self.size > limit {
            _ if !auto => None,
            true => self.make_room(limit, reply_room),
            false => self.thrift().map(Plan::Trim),
        };
        change.unwrap_or_else(|| {
            // A guess alone is no reason to give up: the provider has the last word, unless it is plain to see.
            let tokens = self.gauge.guess(self.size);
            if (self.refused && tokens >= window) || self.size / LOOSEST_TEXT > window {
                return Plan::Fail(window);
            }
            let likely = if self.gauge.has_counted() { tokens.saturating_add(tokens / 20) } else { tokens / 2 };
            let free = window.saturating_sub(likely);
            Plan::Send(self.model.max_output_tokens.min(free.max(reply_room / 4).max(1)))
        })
    }

    /// A batch that pays. Keeping stale bytes costs a cache read at every step, and dropping them costs one
    /// rewrite of the cache. Like a renter who buys once the rent has added up to the price, this waits until the
    /// first has cost as much as the second, and it needs the saving to repay the rewrite in half the likely steps.
    fn thrift(&self) -> Option<Trim> {
        let stale = self.view.stale();
        if self.view.age() < STEPS_APART || stale < LEAST_SAVING.0.max(self.size / LEAST_SAVING.1) {
            return None;
        }
        let rates = self.model.price.as_ref().map_or(USUAL_RATES, |price| price.rates(self.gauge.guess(self.size)));
        let (keep, rewrite) = match self.cache_works && rates.cache_read < rates.input {
            true => (rates.cache_read, rates.dearest_input() - rates.cache_read),
            false => (rates.input, 0),
        };
        let price = u128::from(self.size.saturating_sub(stale)) * u128::from(rewrite);
        let rent = |bytes: u64| u128::from(bytes) * u128::from(keep);
        let likely_steps = u128::from(self.steps_left.min(self.steps_taken));
        // The first batch waits twice as long, so that a run which turns out to be short has paid for none.
        let patience = if self.view.epoch() == 0 { 2 } else { 1 };
        let pays = rent(self.view.carried()) / patience > price && rent(stale).saturating_mul(likely_steps) / 2 > price;
        pays.then_some(Trim { turns: self.view.aged(), clip_bytes: None })
    }

    /// The least harmful change that brings the request toward `limit` bytes: stubs, a clip, and last a summary.
    fn make_room(&self, limit: u64, reply_room: u64) -> Option<Plan> {
        let (turns, latest) = (self.view.turns(), self.view.latest_step()?);
        // The recent results give way only if the old ones are not enough, and then with room to spare.
        let only_old = self.size.saturating_sub(self.view.stale()) <= limit / 20 * 19;
        let (mut stubbed, mut size) = (self.view.stubbed(), self.size);
        while stubbed < latest && (stubbed < self.view.aged() || (!only_old && size > limit / 3 * 2)) {
            size = size.saturating_sub(view::saving(&turns[stubbed]));
            stubbed += 1;
        }
        // Stubs that free next to nothing would only break the cache at every step.
        if self.size - size > (self.size - limit).min(limit / 20) {
            return Some(Plan::Trim(Trim { turns: stubbed, clip_bytes: None }));
        }
        let clip =
            self.clip(&turns[latest], limit).map(|bytes| Plan::Trim(Trim { turns: latest, clip_bytes: Some(bytes) }));
        if view::weight(&turns[latest]) > limit / 2 && clip.is_some() {
            return clip;
        }
        let recap = self.may_summarise.then(|| recap::of(turns, limit, reply_room)).flatten();
        recap.map(Plan::Summarise).or(clip)
    }

    /// The size that the latest step's results must keep to, if that shortens any of them.
    fn clip(&self, latest: &Turn, limit: u64) -> Option<usize> {
        let Turn::Step { results, .. } = latest else { return None };
        let lengths = || results.iter().map(|result| result.text.len()).filter(|&length| length > LEAST_CLIP);
        let others = self.size.saturating_sub(lengths().sum::<usize>() as u64);
        let each = (limit.saturating_sub(others) / 10 * 9).checked_div(lengths().count() as u64)?;
        let bytes = usize::try_from(each).ok()?.max(LEAST_CLIP);
        lengths().any(|length| length > bytes).then_some(bytes)
    }
}
