//! The encoded history: written once, hashed as it grows, and lent to requests without a copy.

use std::mem;

use bytes::Bytes;
use twox_hash::XxHash3_128;

use crate::json::Json;

#[derive(Clone, Default)]
pub(crate) struct History {
    /// The bytes while they grow; empty while they are lent.
    growing: Json,
    /// The bytes while they are lent; empty while they grow.
    lent: Bytes,
    /// A quick hash of the bytes. It is not made to hide anything, so no credential goes into it.
    hasher: XxHash3_128,
    /// A one-way hash of the server and the account.
    destination: [u8; 32],
}

impl History {
    /// A reply is replayed only by the same server to the same account, so both are part of every hash.
    pub fn bound_for<'a>(destination: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut hasher = blake3::Hasher::new();
        destination.for_each(|part| _ = hasher.update(part).update(b"\n"));
        Self { destination: hasher.finalize().into(), ..Self::default() }
    }

    /// Lets `write` append. The buffer is copied only if a request that is still under way holds it.
    pub fn append<T>(&mut self, write: impl FnOnce(&mut Json) -> T) -> T {
        if !self.lent.is_empty() {
            self.growing = Json(mem::take(&mut self.lent).into());
        }
        let start = self.growing.offset();
        let written = write(&mut self.growing);
        self.hasher.write(&self.growing.0[start..]);
        written
    }

    pub fn size(&self) -> usize {
        self.growing.offset() + self.lent.len()
    }

    /// A hash of the body that [`Self::body`] makes of the same arguments.
    pub fn hash(&self, marks: impl Iterator<Item = (usize, &'static str)>, tail: &Json) -> String {
        let mut hasher = self.hasher.clone();
        hasher.write(&tail.0);
        for (offset, mark) in marks {
            hasher.write(&(offset as u64).to_le_bytes());
            hasher.write(mark.as_bytes());
        }
        blake3::keyed_hash(&self.destination, &hasher.finish_128().to_le_bytes()).to_hex()[..32].to_owned()
    }

    /// The pieces of a body: the history with `marks` spliced in, then `tail`.
    pub fn body(&mut self, marks: impl Iterator<Item = (usize, &'static str)>, tail: Json) -> Vec<Bytes> {
        if self.lent.is_empty() {
            self.lent = mem::take(&mut self.growing.0).into();
        }
        let (mut pieces, mut start) = (Vec::new(), 0);
        for (offset, mark) in marks {
            pieces.extend([self.lent.slice(start..offset), Bytes::from_static(mark.as_bytes())]);
            start = offset;
        }
        pieces.extend([self.lent.slice(start..), tail.0.into()]);
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history_of(pieces: &[&str]) -> History {
        let mut history = History::default();
        pieces.iter().for_each(|piece| history.append(|json| _ = json.raw(piece)));
        history
    }

    #[test]
    fn the_buffer_comes_back_from_a_request_without_a_copy() {
        let mut history = history_of(&["[1", ",2"]);
        let body = history.body([(2, "0")].into_iter(), Json(b"]".into()));
        assert_eq!(body.concat(), b"[10,2]");
        let address = body[0].as_ptr();
        drop(body);
        assert_eq!(history.append(|json| json.0.as_ptr()), address);
    }

    #[test]
    fn a_request_under_way_keeps_its_bytes() {
        let mut history = history_of(&["[1"]);
        let earlier = history.body(std::iter::empty(), Json(b"]".into()));
        history.append(|json| _ = json.raw(",2"));
        assert_eq!(history.body(std::iter::empty(), Json(b"]".into())).concat(), b"[1,2]");
        assert_eq!(earlier.concat(), b"[1]");
    }

    #[test]
    fn the_hash_covers_the_bytes_the_marks_and_the_tail() {
        let hash =
            |pieces: &[&str], mark, tail: &str| history_of(pieces).hash([(mark, "0")].into_iter(), &Json(tail.into()));
        let usual = hash(&["[1", ",2"], 2, "]");
        assert_eq!(usual, hash(&["[1,2"], 2, "]"));
        assert!(![hash(&["[1,3"], 2, "]"), hash(&["[1,2"], 4, "]"), hash(&["[1,2"], 2, ",3]")].contains(&usual));
    }
}
