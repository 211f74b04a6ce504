//! JSON for wire formats: a buffer to append to, and readers whose memory is bounded.

use std::fmt;
use std::marker::PhantomData;

use detent_core::{Fault, FaultKind};
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// The most entries that a [`List`] takes.
const LONGEST_LIST: usize = 10_000;

/// The most text that is read as a tree of values, which can take thirty times its size.
pub(crate) const LARGEST_TREE: usize = 256 << 10;

/// JSON text under construction. It only grows.
#[derive(Debug, Clone, Default)]
pub struct Json(pub(crate) Vec<u8>);

impl Json {
    /// Appends text that is JSON already.
    pub fn raw(&mut self, json: &str) -> &mut Self {
        self.0.extend_from_slice(json.as_bytes());
        self
    }

    /// Appends a value.
    ///
    /// # Panics
    /// If it has no JSON form, such as a map whose keys are not strings.
    pub fn value(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.0, value).expect("the value has a JSON form");
        self
    }

    /// Appends `,"name":value`.
    pub fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.raw(",").value(name).raw(":").value(value)
    }

    /// Appends `text` escaped but without quotes, to a string that is still open.
    pub fn unquoted(&mut self, text: &str) -> &mut Self {
        let start = self.offset();
        self.value(text).0.pop();
        self.0.remove(start);
        self
    }

    /// Where the next byte goes.
    pub fn offset(&self) -> usize {
        self.0.len()
    }
}

/// An array of at most 10,000 entries. Null is an empty one.
#[derive(Debug)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = List<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_unit<E>(self) -> Result<List<T>, E> {
        Ok(List::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<List<T>, A::Error> {
        let mut list = Vec::new();
        while let Some(entry) = entries.next_element()? {
            if list.len() == LONGEST_LIST {
                return Err(A::Error::custom(format_args!("a list has more than {LONGEST_LIST} entries")));
            }
            list.push(entry);
        }
        Ok(List(list))
    }
}

/// Reads part of a reply as `T`.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(malformed)
}

/// Reads a small part of a reply whose shape varies, such as its usage. It is null if broken or over 256 KB.
pub fn tree(json: &str) -> Value {
    if json.len() > LARGEST_TREE { Value::Null } else { serde_json::from_str(json).unwrap_or_default() }
}

/// The fault of a reply that breaks its format.
pub fn malformed(why: impl fmt::Display) -> Fault {
    Fault::new(FaultKind::Lost, format!("the reply is malformed: {why}"))
}

/// The fault of a stream that ends before its reply does.
pub fn broken_off() -> Fault {
    Fault::new(FaultKind::Lost, "the reply broke off before its end")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_list_is_bounded_and_may_be_null() {
        let zeros = |count| format!("[{}]", vec!["0"; count].join(","));
        assert_eq!(parse::<List<u8>>("null").unwrap().0.len(), 0);
        assert_eq!(parse::<List<u8>>(&zeros(LONGEST_LIST)).unwrap().0.len(), LONGEST_LIST);
        assert_eq!(parse::<List<u8>>(&zeros(LONGEST_LIST + 1)).unwrap_err().kind, FaultKind::Lost);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn unquoted_pieces_make_one_string(first in any::<String>(), second in "[\"\\\\\n\u{0}é]*") {
            let mut json = Json::default();
            json.raw("\"").unquoted(&first).unquoted(&second).raw("\"");
            prop_assert_eq!(serde_json::from_slice::<String>(&json.0).unwrap(), first + &second);
        }
    }
}
