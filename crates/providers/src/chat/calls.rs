//! Puts calls together from fragments, whose ids and indexes each server fills in its own way.

use std::collections::BTreeMap;

use detent_core::Call;
use detent_http::Progress;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::wire::arguments_text;

#[derive(Deserialize)]
pub(super) struct WireCall<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Debug, Default)]
pub(super) struct Calls {
    calls: Vec<Call>,
    /// The place of the latest call with each index.
    by_index: BTreeMap<i64, usize>,
    /// Some servers give every call the same id, and others the same index.
    by_id: BTreeMap<(Option<i64>, String), usize>,
}

impl Calls {
    /// Adds a fragment, or with `whole` a call of its own.
    pub fn add(&mut self, wire: WireCall, whole: bool, progress: &mut Progress) {
        let function = wire.function.unwrap_or_default();
        let piece = Call {
            id: wire.id.unwrap_or_default(),
            vendor_id: None,
            name: function.name.unwrap_or_default(),
            arguments: arguments_text(function.arguments),
            opaque: wire.extra_content.map(|extra| extra.get().to_owned()),
        };
        if piece == Call::default() {
            return;
        }
        progress.content(piece.arguments.len() + piece.opaque.as_ref().map_or(0, String::len));
        let continued = if whole { None } else { self.place_of(&piece, wire.index) };
        let place = continued.unwrap_or_else(|| {
            progress.part();
            self.calls.push(Call::default());
            self.calls.len() - 1
        });
        let call = &mut self.calls[place];
        if call.id.is_empty() && !piece.id.is_empty() {
            progress.content(piece.id.len());
            self.by_id.insert((wire.index, piece.id.clone()), place);
            call.id = piece.id;
        }
        if piece.name != call.name {
            progress.content(piece.name.len());
            call.name.push_str(&piece.name);
        }
        call.arguments.push_str(&piece.arguments);
        call.opaque = piece.opaque.or(call.opaque.take());
        if let Some(index) = wire.index.filter(|_| continued.is_none()) {
            self.by_index.insert(index, place);
        }
    }

    /// The call that a fragment goes on with; `None` if it starts one.
    fn place_of(&self, piece: &Call, index: Option<i64>) -> Option<usize> {
        let named = !piece.name.is_empty();
        let same_id = (!piece.id.is_empty()).then(|| self.by_id.get(&(index, piece.id.clone()))).flatten();
        let place = match (same_id, index.map(|index| self.by_index.get(&index))) {
            (Some(&place), _) | (None, Some(Some(&place))) => place,
            (None, Some(None)) if named || !piece.id.is_empty() => return None,
            (None, _) => self.calls.len().checked_sub(1)?,
        };
        let call = &self.calls[place];
        let new_id = same_id.is_none() && !piece.id.is_empty() && !call.id.is_empty() && piece.id != call.id;
        let starts = match (new_id, named && !call.name.is_empty()) {
            // Without a name, a new id may just be a server's habit of giving each fragment one.
            (true, _) => named || has_ended(call),
            (false, true) if piece.name == call.name => piece.arguments.starts_with('{') && has_ended(call),
            (false, true) => call.id.is_empty() || !call.arguments.is_empty(),
            (false, false) => false,
        };
        (!starts).then_some(place)
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Whether there are calls, and the last has all its arguments.
    pub fn have_ended(&self) -> bool {
        self.calls.last().is_some_and(has_ended)
    }

    pub fn finish(self) -> Vec<Call> {
        self.calls
    }
}

fn has_ended(call: &Call) -> bool {
    call.arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok()
}
