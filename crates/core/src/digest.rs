//! Keys and fingerprints. They must not change between releases, since a resumed run derives them again.

use serde_json::Value;

use crate::Call;

/// A hash of several fields that no other list of fields shares.
pub(crate) type Digest = [u8; 16];

pub(crate) fn digest<F: AsRef<[u8]>>(fields: impl IntoIterator<Item = F>) -> Digest {
    let mut hasher = blake3::Hasher::new();
    for field in fields {
        hasher.update(field.as_ref()).update(&(field.as_ref().len() as u64).to_le_bytes());
    }
    let mut digest = Digest::default();
    hasher.finalize_xof().fill(&mut digest);
    digest
}

/// An idempotency key in the shape of a UUID (version 8), which is what gateways recommend.
pub(crate) fn key(fields: &[&str]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(digest(fields)));
    format!("{}-{}-8{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// The same for calls that differ only in spacing or in the order of their arguments.
pub(crate) fn of_call(call: &Call) -> Digest {
    let canonical = serde_json::from_str(&call.arguments).map(|mut arguments: Value| {
        arguments.sort_all_objects();
        arguments.to_string()
    });
    digest([&call.name, canonical.as_ref().unwrap_or(&call.arguments)])
}
