//! Keeps keys out of what a server says back.

use detent_core::Fault;
use serde_json::Value;

const MASK: &str = "[key]";

/// A shorter value is a placeholder, and masking it would garble the message.
const SHORTEST_SECRET: usize = 4;

/// The most characters in a fault's message.
const LONGEST_MESSAGE: usize = 1000;

/// The secret values that a provider's requests carry.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET {
            self.0.push(secret.to_owned());
            // A secret that is part of another must not break that one up first.
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// Adds a header's or query's value if its name suggests a secret. Of `Bearer TOKEN` it takes the token.
    pub fn add_if_named_so(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        if ["key", "token", "auth", "secret", "password", "cookie", "sig"].iter().any(|word| name.contains(word)) {
            self.add(value.split_whitespace().last().unwrap_or_default());
        }
    }

    fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub fn mask_tree(&self, tree: &mut Value) {
        match tree {
            Value::String(text) => *text = self.mask(text),
            Value::Array(entries) => entries.iter_mut().for_each(|entry| self.mask_tree(entry)),
            Value::Object(fields) => {
                *fields = std::mem::take(fields).into_iter().map(|(name, value)| (self.mask(&name), value)).collect();
                fields.values_mut().for_each(|value| self.mask_tree(value));
            }
            _ => {}
        }
    }

    /// Makes the message one bounded line without keys or control characters. A cut comes last: it could split a key.
    pub fn clean(&self, fault: Fault) -> Fault {
        let masked = self.mask(&fault.message);
        let words = masked.split(|letter: char| letter.is_whitespace() || letter.is_control());
        let mut message = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = message.char_indices().nth(LONGEST_MESSAGE) {
            message.replace_range(end.., "…");
        }
        Fault { message, ..fault }
    }
}

#[cfg(test)]
mod tests {
    use detent_core::FaultKind;

    use super::*;

    #[test]
    fn no_part_of_a_key_survives_the_cut() {
        let mut secrets = Secrets::default();
        secrets.add_if_named_so("Authorization", "Bearer QQQQ-QQQQ");
        secrets.add_if_named_so("X-Title", "title");
        let clean = |message: String| secrets.clean(Fault::new(FaultKind::Fatal, message)).message;
        assert_eq!(clean("bad\r\n\x1b key QQQQ-QQQQ in title".into()), "bad key [key] in title");
        let long = clean(format!("{}QQQQ-QQQQ and more", "я".repeat(LONGEST_MESSAGE - 3)));
        assert!(!long.contains('Q') && long.chars().count() == LONGEST_MESSAGE + 1, "{long}");
    }
}
