//! Keeps a model's or a tool's text from driving the terminal.

use std::borrow::Cow;

/// Control characters, and the marks that make text appear in another order than it has.
fn is_unsafe(letter: char) -> bool {
    (letter.is_control() && !matches!(letter, '\n' | '\t'))
        || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The bytes that an unsafe character can start with. Looking for these spares decoding all the others.
static SUSPECT: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, 0..=0x08 | 0x0b..=0x1f | 0x7f | 0xc2 | 0xe2);
        byte += 1;
    }
    table
};

/// `text` with each unsafe character spelt in another way. `find` gives the first place where one could start.
fn respell<'a>(text: &'a str, find: impl Fn(&[u8]) -> Option<usize>, spell: fn(char, &mut String)) -> Cow<'a, str> {
    let (mut clean, mut copied, mut searched) = (String::new(), 0, 0);
    while let Some(at) = find(&text.as_bytes()[searched..]).map(|offset| searched + offset) {
        let letter = text[at..].chars().next().expect("a suspect byte starts a character");
        searched = at + letter.len_utf8();
        if is_unsafe(letter) && !text[at..].starts_with("\r\n") {
            clean.push_str(&text[copied..at]);
            spell(letter, &mut clean);
            copied = searched;
        }
    }
    if copied == 0 { text.into() } else { (clean + &text[copied..]).into() }
}

/// Spells out each unsafe character, as in `\u{1b}`. A carriage return before a line feed is harmless, and stays.
pub(crate) fn text(text: &str) -> Cow<'_, str> {
    let find = |bytes: &[u8]| bytes.iter().position(|&byte| SUSPECT[usize::from(byte)]);
    respell(text, find, |letter, clean| clean.extend(letter.escape_default()))
}

/// JSON escapes only the ASCII control characters. This escapes the rest, and leaves the value as it is.
pub(crate) fn json(json: String) -> String {
    let spell = |letter, clean: &mut String| clean.push_str(&format!("\\u{:04x}", u32::from(letter)));
    match respell(&json, |bytes| memchr::memchr3(0x7f, 0xc2, 0xe2, bytes), spell) {
        Cow::Owned(clean) => clean,
        Cow::Borrowed(_) => json,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn escapes_are_spelt_out_and_line_ends_stay() {
        assert_eq!(text("a\x1b[2J\r\nб\rc\u{9b}\t"), "a\\u{1b}[2J\r\nб\\rc\\u{9b}\t");
    }

    #[test]
    fn every_unsafe_character_and_no_other_is_found() {
        for letter in '\0'..='\u{3000}' {
            let given = format!("some words{letter} and more");
            assert_eq!(text(&given) != given, is_unsafe(letter), "{letter:?}");
            assert!(!json(serde_json::to_string(&given).unwrap()).contains(is_unsafe), "{letter:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn nothing_unsafe_is_left_and_json_keeps_its_value(given in "[\\x00-\\xa0\u{202a}-\u{202f}я]{0,40}") {
            prop_assert!(!text(&given).replace("\r\n", "\n").contains(is_unsafe));
            let encoded = json(serde_json::to_string(&given).unwrap());
            prop_assert!(!encoded.contains(is_unsafe));
            prop_assert_eq!(serde_json::from_str::<String>(&encoded).unwrap(), given);
        }
    }
}
