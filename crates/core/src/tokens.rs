//! What is known of one conversation's tokens at one model: a true bound for money, and a fair guess for the window.

use crate::Fault;

/// Until a provider has counted, text is taken to be denser than English, so that the window is met early.
const FIRST_DENSITY: Count = Count { size: 3, tokens: 1 };

/// A request of `size`, as its provider prepared it, had at most `tokens`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Count {
    size: u64,
    tokens: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Gauge {
    /// The part of today's view that is counted already.
    base: Option<Count>,
    /// The latest real count, whatever has changed since.
    latest: Option<Count>,
    /// The size for which `count_tokens` was last asked.
    pub asked: Option<u64>,
    /// The window, as overflow errors have shown it.
    window: Option<u64>,
}

impl Gauge {
    pub const UNKNOWN: Self = Self { base: None, latest: None, asked: None, window: None };

    /// `unseen` tokens will join the next request without showing in its size, as a reply's hidden reasoning does.
    pub fn counted(&mut self, size: u64, tokens: u64, unseen: u64) {
        if size > 0 && tokens > 0 {
            self.latest = Some(Count { size, tokens });
            self.base = Some(Count { size, tokens: tokens.saturating_add(unseen) });
        }
    }

    /// At most `removed` of the size has left the view. That never adds tokens, so the count still bounds the rest.
    pub fn shrunk(&mut self, removed: u64) {
        self.base = self.base.map(|base| Count { size: base.size.saturating_sub(removed), ..base });
    }

    /// No request of this size can have more tokens: what was counted, and one for each byte since.
    pub fn bound(&self, size: u64) -> u64 {
        let Some(base) = self.base else { return size };
        let grown = base.tokens.saturating_add(size.saturating_sub(base.size));
        // A gateway may add a prompt of its own, so a count can exceed the size.
        let excess = self.latest.map_or(0, |latest| latest.tokens.saturating_sub(latest.size));
        if size > base.size && Some(base.size) != self.latest.map(|latest| latest.size) {
            return grown.min(size.saturating_add(excess));
        }
        grown
    }

    /// How much of a request of this size no provider has counted.
    pub fn uncounted(&self, size: u64) -> u64 {
        size.saturating_sub(self.base.map_or(0, |base| base.size))
    }

    pub fn has_counted(&self) -> bool {
        self.latest.is_some()
    }

    /// The likely tokens of this many bytes.
    pub fn guess(&self, size: u64) -> u64 {
        let density = self.latest.unwrap_or(FIRST_DENSITY);
        scale(size, density.tokens, density.size)
    }

    /// The likely bytes of this many tokens.
    pub fn bytes(&self, tokens: u64) -> u64 {
        let density = self.latest.unwrap_or(FIRST_DENSITY);
        scale(tokens, density.size, density.tokens)
    }

    /// The smaller of the configured window and the one that errors have shown.
    pub fn window(&self, configured: Option<u64>) -> Option<u64> {
        configured.into_iter().chain(self.window).min()
    }

    /// Learns from a refusal, so that the same request is never again thought to fit.
    pub fn overflowed(&mut self, size: u64, output_limit: u64, fault: &Fault) {
        if let Some(tokens) = fault.prompt_tokens.filter(|&tokens| tokens > 0 && size > 0) {
            self.latest = Some(Count { size, tokens });
        }
        let refused = self.guess(size).saturating_add(output_limit);
        let stated = fault.window.filter(|&window| window > 0 && window < refused);
        let shown = stated.filter(|&window| self.window.is_none_or(|known| window < known));
        self.window = self.window(Some(shown.unwrap_or(refused / 4 * 3)));
    }
}

fn scale(amount: u64, times: u64, over: u64) -> u64 {
    u64::try_from(u128::from(amount) * u128::from(times) / u128::from(over)).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FaultKind;

    #[test]
    fn only_what_is_new_counts_at_a_token_a_byte() {
        let mut gauge = Gauge::default();
        assert_eq!(gauge.bound(4000), 4000);
        gauge.counted(4000, 1000, 50);
        assert_eq!((gauge.bound(4300), gauge.guess(8000)), (1350, 2000));
    }

    #[test]
    fn a_trim_keeps_the_bound_true_and_never_above_the_size() {
        let mut gauge = Gauge::default();
        gauge.counted(40_000, 10_000, 0);
        gauge.shrunk(10_000);
        assert_eq!(gauge.bound(30_500), 10_500);
        gauge.shrunk(29_000);
        assert_eq!(gauge.bound(1500), 1500);
    }

    #[test]
    fn each_overflow_shrinks_the_window() {
        let mut gauge = Gauge::default();
        let stated = Fault { window: Some(8000), prompt_tokens: Some(10_000), ..Fault::new(FaultKind::Overflow, "") };
        gauge.overflowed(20_000, 1000, &stated);
        assert_eq!((gauge.window(Some(100_000)), gauge.guess(2000)), (Some(8000), 1000));
        gauge.overflowed(12_000, 1000, &Fault::new(FaultKind::Overflow, ""));
        assert_eq!(gauge.window(None), Some(5250));
    }
}
