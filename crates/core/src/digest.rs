//! Keys and fingerprints.

use serde_json::Value;
use twox_hash::XxHash3_128;

use crate::Call;

/// A quick hash of several fields, to tell whether they were seen before. It is never stored, and hides nothing.
pub(crate) type Digest = [u8; 16];

pub(crate) fn digest<F: AsRef<[u8]>>(fields: impl IntoIterator<Item = F>) -> Digest {
    let chain = |before: Digest, field: F| {
        XxHash3_128::oneshot([before, XxHash3_128::oneshot(field.as_ref()).to_le_bytes()].as_flattened()).to_le_bytes()
    };
    fields.into_iter().fold(Digest::default(), chain)
}

/// An idempotency key in the shape of a UUID (version 8), which is what gateways recommend.
/// It must not change between releases, since a resumed run derives it again.
pub(crate) fn key(fields: &[&str]) -> String {
    let mut hasher = blake3::Hasher::new();
    for field in fields {
        hasher.update(field.as_bytes()).update(&(field.len() as u64).to_le_bytes());
    }
    let hex = hasher.finalize().to_hex();
    [&hex[..8], "-", &hex[8..12], "-8", &hex[13..16], "-a", &hex[17..20], "-", &hex[20..32]].concat()
}

/// The same for calls that differ only in spacing or in the order of their arguments.
pub(crate) fn of_call(call: &Call) -> Digest {
    let canonical = serde_json::from_str(&call.arguments).map(|mut arguments: Value| {
        arguments.sort_all_objects();
        arguments.to_string()
    });
    digest([&call.name, canonical.as_ref().unwrap_or(&call.arguments)])
}
