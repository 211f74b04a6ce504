//! Writes to a file that are held back, so that those which touch become one.

use std::ops::Range;

/// SQLite's files take less than 128 KiB at once.
const MOST_BYTES: usize = 100 << 10;

#[derive(Default)]
pub(super) struct Gathered {
    bytes: Vec<u8>,
    /// Each write's place in the file and in `bytes`. No two overlap, so their order does not matter.
    pieces: Vec<(Range<usize>, Range<usize>)>,
    joined: Vec<u8>,
}

impl Gathered {
    /// From the first byte that is written to the last.
    pub(super) fn span(&self) -> Option<Range<usize>> {
        let places = self.pieces.iter().map(|(place, _)| place.clone());
        places.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))
    }

    /// Whether this write can join the others. If not, they must be [drained](Self::drain) first.
    pub(super) fn admits(&self, offset: usize, length: usize) -> bool {
        let is_apart = |(place, _): &(Range<usize>, _)| place.end <= offset || offset + length <= place.start;
        self.bytes.len() + length <= MOST_BYTES && self.pieces.iter().all(is_apart)
    }

    pub(super) fn add(&mut self, offset: usize, data: &[u8]) {
        self.pieces.push((offset..offset + data.len(), self.bytes.len()..self.bytes.len() + data.len()));
        self.bytes.extend_from_slice(data);
    }

    /// Hands each unbroken stretch to `write`, with its offset. Nothing is left, even if that fails.
    pub(super) fn drain<E>(&mut self, mut write: impl FnMut(usize, &[u8]) -> Result<(), E>) -> Result<(), E> {
        self.pieces.sort_unstable_by_key(|(place, _)| place.start);
        let outcome = self.pieces.chunk_by(|one, next| one.0.end == next.0.start).try_for_each(|stretch| {
            self.joined.clear();
            stretch.iter().for_each(|(_, bytes)| self.joined.extend_from_slice(&self.bytes[bytes.clone()]));
            write(stretch[0].0.start, &self.joined)
        });
        self.clear();
        outcome
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.pieces.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// The file after these writes, and how many reached it.
    fn gather(writes: &[(usize, Vec<u8>)]) -> (Vec<u8>, usize) {
        let (mut gathered, mut file, mut count) = (Gathered::default(), vec![0; 50], 0);
        let mut write = |offset: usize, data: &[u8]| {
            file[offset..][..data.len()].copy_from_slice(data);
            count += 1;
            Ok::<_, ()>(())
        };
        for (offset, data) in writes {
            if !gathered.admits(*offset, data.len()) {
                gathered.drain(&mut write).unwrap();
            }
            gathered.add(*offset, data);
        }
        gathered.drain(&mut write).unwrap();
        (file, count)
    }

    #[test]
    fn writes_that_touch_become_one_in_whatever_order() {
        let writes = [(2, 8), (0, 2), (12, 8), (10, 2)].map(|(offset, length)| (offset, vec![1; length]));
        assert_eq!([&writes[..], &writes[..3]].map(|writes| gather(writes).1), [1, 2]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_file_is_as_if_each_write_had_gone_to_it(
            writes in prop::collection::vec((0..40_usize, prop::collection::vec(1_u8.., 1..8)), 0..20),
        ) {
            let mut file = vec![0; 50];
            writes.iter().for_each(|(offset, data)| file[*offset..][..data.len()].copy_from_slice(data));
            prop_assert_eq!(gather(&writes).0, file);
        }
    }
}
