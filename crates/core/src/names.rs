//! The spelling that every model API accepts for a tool's name or a call's id.

/// The most letters of a name.
pub const LONGEST: usize = 64;

/// What to tell someone whose name is refused.
pub const HINT: &str = "use up to 64 of a-z, A-Z, 0-9, `_` and `-`";

/// Whether a name may hold this letter.
pub fn is_plain_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

/// Whether a name has 1 to [`LONGEST`] letters, all of them plain.
pub fn is_plain(name: &str) -> bool {
    (1..=LONGEST).contains(&name.len()) && name.chars().all(is_plain_letter)
}

/// The letters of a name, with `_` for each that is not plain.
pub fn respelt(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|letter| if is_plain_letter(letter) { letter } else { '_' })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_short_and_plain() {
        let (longest, longer) = ("a".repeat(LONGEST), "a".repeat(LONGEST + 1));
        assert_eq!(
            ["Get-it_2", &longest, &longer, "", "a.b", "я"].map(is_plain),
            [true, true, false, false, false, false]
        );
        assert_eq!(String::from_iter(respelt("a.я-b")), "a__-b");
        assert!(HINT.contains(&LONGEST.to_string()));
    }
}
