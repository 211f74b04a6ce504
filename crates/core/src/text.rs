//! Shortening text between characters.

/// The start and the end of `text`, together at most `bytes` long. The end is empty if all of it fits.
pub fn ends(text: &str, bytes: usize) -> (&str, &str) {
    if text.len() <= bytes {
        return (text, "");
    }
    let head = text.floor_char_boundary(bytes / 2);
    (&text[..head], &text[text.ceil_char_boundary(text.len() - (bytes - head))..])
}

/// `text` in about `bytes`: its head, a note on what is missing and how to get it back, and its tail.
/// `dropped` bytes of it were never kept.
pub fn cut(text: &str, bytes: usize, dropped: u64, call: &str) -> String {
    let note = |offset: usize, hidden: usize| {
        let missing = hidden as u64 + dropped;
        format!("\n[{missing} bytes left out; recall id {call} offset {offset} reads on]\n")
    };
    let (head, tail) = ends(text, bytes.saturating_sub(note(bytes, text.len()).len()));
    [head, &note(head.len(), text.len() - head.len() - tail.len()), tail].concat()
}

/// The start of `text` on one line, of at most `letters` characters and an ellipsis.
pub fn excerpt(text: &str, letters: usize) -> String {
    let (mut excerpt, mut room) = (String::with_capacity(text.len().min(letters) + '…'.len_utf8()), letters);
    for piece in text.split_whitespace().flat_map(|word| [" ", word]).skip(1) {
        // No piece has more characters than bytes.
        if let Some((end, _)) = (piece.len() > room).then(|| piece.char_indices().nth(room)).flatten() {
            return excerpt + &piece[..end] + "…";
        }
        excerpt.push_str(piece);
        room -= piece.chars().count();
    }
    excerpt
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_excerpt_is_one_short_line() {
        assert_eq!(excerpt("  две\r\n строки ", 20), "две строки");
        assert_eq!(excerpt("two words", 5), "two w…");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_excerpt_is_the_start_of_the_words(text in "[a🙂я \n]{0,40}", letters in 0..40usize) {
            let line = Vec::from_iter(text.split_whitespace()).join(" ");
            let ellipsis = line.chars().nth(letters).map(|_| '…');
            prop_assert_eq!(excerpt(&text, letters), String::from_iter(line.chars().take(letters).chain(ellipsis)));
        }

        #[test]
        fn a_cut_fits_and_accounts_for_every_byte(text in "[a🙂я]{300,600}", bytes in 100..300usize) {
            let shown = cut(&text, bytes, 7, "c1");
            let (head, rest) = shown.split_once("\n[").unwrap();
            let (note, tail) = rest.split_once("]\n").unwrap();
            let missing = text.len() - head.len() - tail.len() + 7;
            prop_assert!(shown.len() <= bytes && text.starts_with(head) && text.ends_with(tail));
            prop_assert_eq!(note, format!("{missing} bytes left out; recall id c1 offset {} reads on", head.len()));
        }
    }
}
