//! What the wire formats share: which parts of a step go back, and what a reply's ending means.

mod ending;
mod sendable;
mod strict;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use ending::{Ending, arguments_text, inclusive_usage};
pub(crate) use sendable::{CONTINUE, Piece, Sendable, SentCall};
pub(crate) use strict::Rules;

use detent_http::json::Json;

/// Appends `,"name":[...]` with what `write` makes of each entry. An empty list is left out: some servers refuse it.
pub(crate) fn list_field<T>(body: &mut Json, name: &str, entries: &[T], mut write: impl FnMut(&T, &mut Json)) {
    for (index, entry) in entries.iter().enumerate() {
        body.raw(",");
        if index == 0 {
            body.value(name).raw(":[");
        }
        write(entry, body);
    }
    body.raw(if entries.is_empty() { "" } else { "]" });
}

/// Appends the fields of a JSON object that a decoder made, to an object that is still open.
pub(crate) fn merge_fields(body: &mut Json, object: &str) {
    let fields = object.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    if let Some(fields) = fields.filter(|fields| !is_blank(fields)) {
        body.raw(",").raw(fields);
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}
