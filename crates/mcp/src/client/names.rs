//! Names that every model API accepts.

use detent_core::names::{LONGEST, is_plain_letter, respelt};

const LONGEST_PREFIX: usize = 32;
const HASH_DIGITS: usize = 8;

/// What stands before the `__` in the names of a server's tools. It neither holds `__` nor ends in `_`, so servers
/// with different prefixes never share a name.
pub(super) fn prefix(server: &str) -> String {
    let words = server.split(|letter| letter == '_' || !is_plain_letter(letter)).filter(|word| !word.is_empty());
    match words.collect::<Vec<_>>().join("_") {
        plain if plain.is_empty() => hash(server),
        plain => fit(&plain, LONGEST_PREFIX).replace("__", "_"),
    }
}

/// A tool's name for the model. It depends on no other tool, so whatever a server lists after a resume, a name that
/// was journaled or approved means the same tool.
pub(super) fn tool(prefix: &str, name: &str) -> String {
    format!("{prefix}__{}", fit(name, LONGEST - prefix.len() - 2))
}

/// An argument's name for the model. Dots are allowed there.
pub(super) fn argument(name: &str) -> String {
    let is_fine =
        (1..=LONGEST).contains(&name.len()) && name.chars().all(|letter| is_plain_letter(letter) || letter == '.');
    if is_fine { name.into() } else { fit(name, LONGEST) }
}

/// A name that had to change ends in a hash of what it was.
fn fit(name: &str, room: usize) -> String {
    if (1..=room).contains(&name.len()) && name.chars().all(is_plain_letter) {
        return name.into();
    }
    format!("{}_{}", String::from_iter(respelt(name).take(room - HASH_DIGITS - 1)), hash(name))
}

fn hash(name: &str) -> String {
    blake3::hash(name.as_bytes()).to_hex()[..HASH_DIGITS].into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_plain_name_is_kept() {
        assert_eq!(tool(&prefix("tracker"), "get-ticket_2"), "tracker__get-ticket_2");
        assert_eq!(prefix("@acme/My Server_"), "acme_My_Server");
        assert!(tool("fs", "files.read/all").starts_with("fs__files_read_all_"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_name_fits_and_stays_apart(server in "[a_.я]{0,80}", stem in "[a_.я]{0,130}", ends in "[_./][a ]") {
            let prefix = prefix(&server);
            let [one, other] = [&ends[..1], &ends[1..]].map(|end| tool(&prefix, &format!("{stem}{end}")));
            prop_assert!(one.len() <= LONGEST && one.chars().all(is_plain_letter), "{one}");
            prop_assert_eq!(one.split_once("__").unwrap().0, prefix);
            prop_assert_ne!(one, other);
        }
    }
}
