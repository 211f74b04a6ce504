//! Turning text into search terms. Terms are stored, so a change here needs a new format that indexes again.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer words are hashes or encoded data, whose start is enough to find them.
const LONGEST_WORD_BYTES: usize = 64;
const MOST_QUERY_TERMS: usize = 200;
const MOST_STEMS: usize = 50_000;

/// Words that shape a question and say nothing of its subject.
const FILLERS: &str = "a about an and are as at be but by can could do does for from had has have how i if in is it \
    its me my of on or s should so t that the their there these they this to was we were what when where which who \
    why will with would you your а бы был была были было в вы где да для же за и из или их к как какая какие какое \
    какой когда кто ли мне можно мы на но о об он она они от по почему при с так такое то у чем что чтобы это я";

/// The terms of the words seen so far. Most words come again, and stemming each anew takes a third of indexing.
#[derive(Default)]
pub(crate) struct Stems(HashMap<Box<str>, Box<str>>);

impl Stems {
    /// A text's terms, joined by spaces.
    pub(crate) fn of_text(&mut self, text: &str) -> String {
        if self.0.len() > MOST_STEMS {
            self.0.clear();
        }
        let mut terms = String::with_capacity(text.len());
        each_word(text, |word| {
            match self.0.get(word) {
                Some(term) => terms.push_str(term),
                None => terms.push_str(self.0.entry(word.into()).or_insert(term(word).into())),
            }
            terms.push(' ');
        });
        terms
    }
}

/// FTS5 queries to try in turn: any of the telling words, then any of the fillers. A term holds only letters,
/// digits and marks, and is quoted, so nothing in a query can act as syntax.
pub(crate) fn queries(query: &str) -> impl Iterator<Item = String> {
    let mut groups = [Vec::new(), Vec::new()];
    each_word(query, |word| {
        let (lower, quoted) = (word.to_lowercase(), format!("\"{}\"", term(word)));
        let group = &mut groups[usize::from(FILLERS.split(' ').any(|filler| filler == lower))];
        if group.len() < MOST_QUERY_TERMS && !group.contains(&quoted) {
            group.push(quoted);
        }
    });
    groups.into_iter().filter(|group| !group.is_empty()).map(|group| group.join(" OR "))
}

fn each_word(text: &str, mut found: impl FnMut(&str)) {
    let folded = (!text.is_ascii()).then(|| without_accents(text));
    let in_word = |letter: char| letter.is_alphanumeric() || is_mark(letter);
    for word in folded.as_deref().unwrap_or(text).split(|letter| !in_word(letter)) {
        for run in split_between(word, |left, right| is_unspaced(left) != is_unspaced(right)) {
            if run.starts_with(is_unspaced) {
                letters_and_pairs(run, &mut found);
                continue;
            }
            found(run);
            // `maxRetries` is also found by its parts, as `max_retries` is.
            let parts = split_between(run, |left, right| left.is_lowercase() && right.is_uppercase());
            parts.filter(|part| part.len() < run.len()).for_each(&mut found);
        }
    }
}

/// Folds ligatures and wide forms, and drops the accents that people leave out when they type: those on Latin
/// letters, the dots of `ё` and Russian stress marks. Other marks make other letters, such as `й`.
fn without_accents(text: &str) -> String {
    let mut base = ' ';
    let keeps = |&letter: &char| {
        if !is_mark(letter) {
            base = letter;
            return true;
        }
        !(base.is_ascii() || letter == '\u{301}' || (letter == '\u{308}' && matches!(base, 'е' | 'Е')))
    };
    text.nfkd().filter(keeps).nfc().collect()
}

fn is_mark(letter: char) -> bool {
    !letter.is_ascii() && is_combining_mark(letter)
}

fn term(word: &str) -> String {
    let word = word[..word.floor_char_boundary(LONGEST_WORD_BYTES)].to_lowercase();
    let language =
        if word.starts_with(|letter| matches!(letter, 'а'..='я')) { Algorithm::Russian } else { Algorithm::English };
    Stemmer::create(language).stem(&word).into_owned()
}

/// Scripts whose words no space or stemmer marks out: Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
fn is_unspaced(letter: char) -> bool {
    matches!(
        u32::from(letter),
        0xE00..=0xEFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3005..=0x9FFF | 0xAC00..=0xD7AF | 0x20000..=0x3FFFF
    )
}

fn letters_and_pairs(run: &str, found: &mut impl FnMut(&str)) {
    let mut previous = None;
    for (start, letter) in run.char_indices() {
        for from in previous.replace(start).into_iter().chain([start]) {
            found(&run[from..start + letter.len_utf8()]);
        }
    }
}

fn split_between(mut rest: &str, splits: impl Fn(char, char) -> bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
        let end = pairs.find(|&(left, (_, right))| splits(left, right)).map_or(rest.len(), |(_, (at, _))| at);
        let part;
        (part, rest) = rest.split_at(end);
        (!part.is_empty()).then_some(part)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn of_text(text: &str) -> String {
        Stems::default().of_text(text)
    }

    #[test]
    fn forms_of_a_word_share_their_term() {
        for (one, other) in [
            ("Refunds issued", "refund issue"),
            ("ДОСТАВКА заказов", "доставки заказа"),
            ("ёлка замо\u{301}к", "елки замок"),
            ("Café ﬁle ＡＰＩ", "cafe\u{301} file api"),
            ("max_retries", "max-retry"),
        ] {
            assert_eq!(of_text(one), of_text(other));
        }
        assert_ne!(of_text("йод"), of_text("иод"));
    }

    #[test]
    fn names_and_unspaced_scripts_are_split() {
        assert_eq!(of_text("maxRetries"), "maxretri max retri ");
        assert_eq!(of_text("SQL数据库"), "sql 数 数据 据 据库 库 ");
    }

    #[test]
    fn fillers_come_second() {
        let tried: Vec<_> = queries(r#"How is a "refund" NEAR(refunds)? -x*"#).collect();
        assert_eq!(tried, [r#""refund" OR "near" OR "x""#, r#""how" OR "is" OR "a""#]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_a_valid_query_that_finds_itself(text in "(\\PC|[\"'*^:(){}+ \0-]|AND|NOT|NEAR){0,30}") {
            let index = rusqlite::Connection::open_in_memory().unwrap();
            index.execute_batch(include_str!("formats/1.sql")).unwrap();
            index.execute("INSERT INTO terms (rowid, stems) VALUES (1, ?)", [of_text(&text)]).unwrap();
            for query in queries(&text) {
                prop_assert_eq!(index.query_row("SELECT rowid FROM terms(?)", [query], |row| row.get(0)), Ok(1));
            }
        }
    }
}
