//! What every [`Journal`](detent_ports::Journal) must do.

mod accounts;
mod runs;
mod scribe;

pub use accounts::*;
pub use runs::*;
pub use scribe::{Scribe, hold, name, texts};

/// Gives a journal the port's tests, in a module of this name. The expression makes an empty `Arc<dyn Journal>`,
/// anew for each test.
#[macro_export]
macro_rules! journal_suite {
    ($name:ident, $journal:expr) => {
        mod $name {
            use super::*;
            $crate::cases!(journal, $journal;
                an_empty_journal_has_nothing,
                a_name_is_taken_by_its_writer_and_then_by_its_events,
                a_run_has_one_writer,
                a_batch_out_of_sequence_writes_nothing,
                events_come_back_in_pages,
                blobs_belong_to_their_run,
                listings_are_filtered_then_limited,
                removal_is_all_or_nothing,
                one_failure_among_concurrent_runs_stays_alone,
                settlements_replace_holds,
                a_refused_claim_leaves_the_rest_written,
                only_dead_holds_take_room,
                a_pool_spans_days_and_only_its_runs,
                the_tighter_refusal_is_named,
                wild_figures_do_not_wrap,
                removal_keeps_the_accounts,
                concurrent_claims_stay_within_the_cap,
            );
        }
    };
}
