//! Lets equal results share their memory, as when the runs of a batch all read one file.

use std::sync::{Mutex, PoisonError};

use detent_core::Text;

const LATEST_RESULTS: usize = 32;

/// The latest tool results of an agent's runs.
#[derive(Debug, Default)]
pub struct Shelf(Mutex<Vec<Text>>);

impl Shelf {
    pub(crate) fn share(&self, text: &str) -> Text {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = latest.iter().position(|known| **known == *text);
        let text = known.map_or_else(|| text.into(), |place| latest.remove(place));
        latest.truncate(LATEST_RESULTS - 1);
        latest.insert(0, text.clone());
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_recent_result_is_shared() {
        let shelf = Shelf::default();
        let first = shelf.share("first");
        let is_shared_after = |others: usize| {
            (0..others).for_each(|number| drop(shelf.share(&number.to_string())));
            Text::ptr_eq(&first, &shelf.share("first"))
        };
        assert_eq!([1, LATEST_RESULTS - 1, LATEST_RESULTS].map(is_shared_after), [true, true, false]);
    }
}
