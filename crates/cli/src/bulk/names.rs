//! The names that runs are kept under. A later release must derive the same ones, or it would repeat work.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;

use detent_core::RunId;
use detent_ports::{Error, Journal, JournalError, Writer};

use crate::failure::Failure;

/// These two leave room for an evaluation's further parts in a run's name.
const LONGEST_NAME: usize = 64;
const LONGEST_PART: usize = 64;
/// How much of a text stays readable beside its hash.
const READABLE: usize = 24;

/// The name of a batch or an evaluation: the start of its runs' names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Name(String);

impl Name {
    /// The same for every path that leads to the file.
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        let real = path.canonicalize().map_err(|fault| Error::new(fault).within(path.display()))?;
        let stem = real.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self::hashed(&stem, blake3::hash(real.as_os_str().as_bytes())))
    }

    /// One that was never used.
    pub fn fresh(label: &str) -> Self {
        let moment = format!("{:?} {}", std::time::SystemTime::now(), std::process::id());
        Self::hashed(label, blake3::hash(moment.as_bytes()))
    }

    /// For what is known by a hash.
    pub fn hashed(label: &str, hash: blake3::Hash) -> Self {
        Self(format!("{}-{}", readable(label), &hash.to_hex()[..10]).trim_start_matches('-').into())
    }

    /// The name one level down. No two texts give the same one.
    pub fn part(&self, text: &str) -> Self {
        let is_plain = (1..=LONGEST_PART).contains(&text.chars().count()) && text.chars().all(is_plain);
        Self(match is_plain {
            true => format!("{self}/{text}"),
            false => format!("{self}/{}+{}", readable(text), &blake3::hash(text.as_bytes()).to_hex()[..24]),
        })
    }

    pub fn run(&self) -> RunId {
        self.0.parse().expect("a name and its few parts fit a run's name")
    }

    /// Keeps other processes from working under this name, until the result is dropped or this one dies.
    pub async fn occupy(&self, journal: &dyn Journal) -> Result<Box<dyn Writer>, Failure> {
        // A name that is taken and never written is a lock in any journal, and leaves nothing behind.
        match journal.create(&Self(format!("{self}/+")).run()).await {
            Err(JournalError::Exists(_)) => {
                let error = Error::new(format!("another process is running `{self}`"));
                Err(error.hint("wait for it to end; `detent runs` shows how far it is").into())
            }
            taken => Ok(taken?),
        }
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_alphanumeric() || "-_.:@".contains(letter)
}

fn readable(text: &str) -> String {
    text.chars().take(READABLE).map(|letter| if is_plain(letter) { letter } else { '_' }).collect()
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        name.parse::<RunId>().map_err(Error::new)?;
        match name.chars().count() <= LONGEST_NAME {
            true => Ok(Self(name.into())),
            false => Err(Error::new(format!("it is longer than {LONGEST_NAME} letters"))),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_plain_id_stays_as_it_is_and_any_other_is_hashed() {
        let name: Name = "nightly".parse().unwrap();
        assert_eq!(name.part("BUG-12").run().as_str(), "nightly/BUG-12");
        assert_eq!(name.part("").run().as_str(), "nightly/+af1349b9f5f9a1a6a0404dea");
        assert!(name.part("src/a b.rs").run().as_str().starts_with("nightly/src_a_b.rs+"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_two_ids_name_two_runs(one in "(?s)[-a/ +]{0,3}|.{0,90}", other in "[-a/ +]{0,3}") {
            let longest: Name = "я".repeat(LONGEST_NAME).parse().unwrap();
            for name in [longest, Name::hashed(&other, blake3::hash(b""))] {
                prop_assert_eq!(name.part(&one).run() == name.part(&other).run(), one == other);
            }
        }
    }
}
