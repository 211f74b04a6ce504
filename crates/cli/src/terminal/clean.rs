//! Keeps a model's or a tool's text from driving the terminal.

/// Control characters, and the marks that make text appear in another order than it has.
fn is_unsafe(letter: char) -> bool {
    (letter.is_control() && !matches!(letter, '\n' | '\t'))
        || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each unsafe character, as in `\u{1b}`. A carriage return before a line feed is harmless, and stays.
pub(crate) fn text(text: &str) -> String {
    let (mut clean, mut rest) = (String::with_capacity(text.len() + 1), text);
    while let Some((at, letter)) = rest.char_indices().find(|&(_, letter)| is_unsafe(letter)) {
        clean.push_str(&rest[..at]);
        rest = &rest[at + letter.len_utf8()..];
        match letter == '\r' && rest.starts_with('\n') {
            true => clean.push(letter),
            false => clean.extend(letter.escape_default()),
        }
    }
    clean + rest
}

/// JSON escapes only the ASCII control characters. This escapes the rest, and leaves the value as it is.
pub(crate) fn json(json: String) -> String {
    if json.bytes().all(|byte| byte < 0x7f) || !json.contains(is_unsafe) {
        return json;
    }
    json.chars().fold(String::with_capacity(json.len()), |mut clean, letter| {
        match is_unsafe(letter) {
            true => clean.push_str(&format!("\\u{:04x}", u32::from(letter))),
            false => clean.push(letter),
        }
        clean
    })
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
