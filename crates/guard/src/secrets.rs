//! Which values are secret, and in which forms they may turn up.

use std::path::Path;

use detent_ports::Host;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::dotenv;
use crate::mask::{Needle, Place};

/// A shorter value that only its name marks as secret could be any word, so it is masked only in its assignment.
const SHORTEST_GUESSED: usize = 12;
/// The same for a value that the configuration names.
const SHORTEST_DECLARED: usize = 4;

const SECRET_WORDS: &[&str] = &["KEY", "KEYS", "PASS", "PWD", "PAT", "CREDENTIAL", "CREDENTIALS", "SECRETS"];
const SECRET_ENDINGS: &[&str] =
    &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "SECRETKEY"];
/// A name that ends in one of these says something about a secret, and holds none.
const DESCRIBING_WORDS: &[&str] = &[
    "PATH",
    "FILE",
    "DIR",
    "SOCK",
    "URL",
    "URI",
    "ENDPOINT",
    "NAME",
    "HEADER",
    "PREFIX",
    "TYPE",
    "ALGORITHM",
    "LENGTH",
    "SIZE",
    "LIMIT",
    "TTL",
    "TIMEOUT",
    "EXPIRY",
    "SECONDS",
    "MINUTES",
    "HELPER",
    "STORE",
    "COMMAND",
];

const SWITCHES: &[&str] = &["", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"];
/// Stand-ins for the key of a local server, and the usual values of plain settings.
const COMMON_WORDS: &[&str] = &[
    "test",
    "dummy",
    "local",
    "ollama",
    "empty",
    "unused",
    "default",
    "debug",
    "info",
    "warn",
    "error",
    "trace",
    "development",
    "staging",
    "production",
    "localhost",
];

const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// All that must be masked on this host.
pub(crate) fn gather(host: &Host, declared: &[String]) -> Vec<Needle> {
    let from_files = dotenv::entries(&host.workspace);
    let mut needles = Vec::new();
    for (name, value) in host.env.iter().chain(from_files.iter().map(|(name, value)| (name, value))) {
        let value = value.trim();
        let is_declared = declared.contains(name);
        if (is_declared || sounds_secret(name)) && !is_among(SWITCHES, value) && !is_path(value, &host.workspace) {
            let shortest = if is_declared { SHORTEST_DECLARED } else { SHORTEST_GUESSED };
            let stands_out = value.chars().count() >= shortest && !is_among(COMMON_WORDS, value);
            add(&mut needles, name, value, if stands_out { Place::Anywhere } else { Place::Assignment });
        }
        if let Some(password) = url_password(value) {
            let stands_out = password.chars().count() >= SHORTEST_GUESSED;
            add(&mut needles, name, password, if stands_out { Place::Anywhere } else { Place::Url });
        }
    }
    needles
}

fn add(needles: &mut Vec<Needle>, name: &str, value: &str, place: Place) {
    let json = serde_json::Value::from(value).to_string();
    let json = &json[1..json.len() - 1];
    let mut forms = vec![
        value.to_owned(),
        json.to_owned(),
        json.replace('/', "\\/"),
        ascii_only(json),
        utf8_percent_encode(value, URL_RESERVED).to_string(),
    ];
    // A search or a page of a file shows single lines of a secret that has several.
    let is_telling = |line: &&str| line.len() >= SHORTEST_GUESSED && !line.starts_with("-----");
    forms.extend(value.lines().map(str::trim).filter(is_telling).map(str::to_owned));
    forms.sort_unstable();
    forms.dedup();
    needles.extend(forms.into_iter().map(|value| Needle { name: name.to_owned(), value, place }));
}

/// JSON text as Python writes it.
fn ascii_only(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    if json.is_ascii() { json.to_owned() } else { json.encode_utf16().map(escape).collect() }
}

fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Whole words decide, so that `KEYBOARD`, `MONKEY` and `TOKENIZERS_PARALLELISM` are no secrets.
fn sounds_secret(name: &str) -> bool {
    if name == "PWD" || name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    let mut spaced = String::with_capacity(name.len());
    let mut after_lower_case = false;
    for letter in name.chars() {
        if after_lower_case && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower_case = letter.is_ascii_lowercase();
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_uppercase() } else { ' ' });
    }
    let is_secret = |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    spaced.split(' ').any(is_secret)
        && !spaced.split_whitespace().next_back().is_some_and(|last| DESCRIBING_WORDS.contains(&last))
}

/// Base64 may start with a slash too, so a path must lead into a folder that exists.
fn is_path(value: &str, workspace: &Path) -> bool {
    let first = Path::new(value.split(':').next().unwrap_or(value));
    let in_real_folder = || first.parent().is_some_and(|folder| folder.parent().is_some() && folder.is_dir());
    match first.is_absolute() {
        true => first.exists() || in_real_folder(),
        false => value.starts_with("~/") || value.starts_with("./") || workspace.join(value).is_file(),
    }
}

fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split(['/', ' ']).next()?;
    let (_user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    (!password.is_empty() && !password.starts_with('$')).then_some(password)
}
