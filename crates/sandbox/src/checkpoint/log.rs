//! A run's checkpoints of one workspace: a file that is only appended to, in frames that are whole or absent.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::entry::{self, Change};
use super::index::{Index, Update};

const FORMAT: &str = "detent checkpoints ";
const VERSION: &str = "1\n";
/// The length, its complement, and a hash of the body.
const HEADER: usize = 4 + 4 + size_of::<entry::Hash>();

/// What is watched. Each process of a run writes one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    pub workspace: OsString,
    /// Private paths below it.
    pub hidden: BTreeSet<OsString>,
    pub global_ignores: Option<OsString>,
    pub most_entries: usize,
    /// The run's `TMPDIR`, to be removed with the run.
    pub scratch: OsString,
}

/// A call that has begun and not ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenCall {
    pub step: u32,
    /// The pack of its process, whose time is that process's heartbeat.
    pub pack: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    Survey(Survey),
    Checkpoint { at: i64, updates: Vec<Update>, changes: Vec<Change>, open: Option<OpenCall> },
}

/// What a log adds up to.
#[derive(Debug, Default)]
pub struct Log {
    pub survey: Survey,
    /// `None` before the first checkpoint.
    pub index: Option<Index>,
    pub changes: Vec<Change>,
    pub open: Option<OpenCall>,
    /// Each call's step, and when it ran.
    pub calls: Vec<(u32, Range<i64>)>,
    /// Where its last whole frame ends.
    length: u64,
}

impl Log {
    /// A missing file is an empty log.
    pub fn read(path: &Path) -> io::Result<Self> {
        match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => Self::parse(&bytes?),
        }
    }

    fn parse(bytes: &[u8]) -> io::Result<Self> {
        let mut log = Self::default();
        let preamble = [FORMAT, VERSION].concat();
        let damaged = || io::Error::other("it is damaged");
        let Some(mut rest) = bytes.strip_prefix(preamble.as_bytes()) else {
            return match bytes {
                _ if preamble.as_bytes().starts_with(bytes) || is_blank(bytes) => Ok(log),
                _ if bytes.starts_with(FORMAT.as_bytes()) => {
                    Err(io::Error::other("it is from a newer release of Detent"))
                }
                _ => Err(damaged()),
            };
        };
        loop {
            log.length = (bytes.len() - rest.len()) as u64;
            // A crash can cut off the last frame, and a power cut can leave zeroes in its place.
            let Some((header, after_header)) = rest.split_first_chunk::<HEADER>() else { return Ok(log) };
            let length = u32::from_le_bytes([header[0], header[1], header[2], header[3]]);
            if header[4..8] != (!length).to_le_bytes() {
                return if is_blank(after_header) { Ok(log) } else { Err(damaged()) };
            }
            let Some((body, after_body)) = after_header.split_at_checked(length as usize) else { return Ok(log) };
            if header[8..] != entry::hash(body) {
                return if is_blank(after_body) { Ok(log) } else { Err(damaged()) };
            }
            log.add(postcard::from_bytes(body).map_err(|_| damaged())?);
            rest = after_body;
        }
    }

    fn add(&mut self, record: Record) {
        match record {
            Record::Survey(survey) => self.survey = survey,
            Record::Checkpoint { at, updates, changes, open } => {
                let index = self.index.get_or_insert_default();
                updates.into_iter().for_each(|update| index.apply(update));
                self.changes.extend(changes);
                if let Some(last) = self.calls.last_mut().filter(|_| self.open.is_some()) {
                    last.1.end = at;
                }
                self.calls.extend(open.map(|call| (call.step, at..i64::MAX)));
                self.open = open;
            }
        }
    }

    /// Opens the file that this log was read from, to go on after its last whole frame.
    pub fn resume(&self, path: &Path) -> io::Result<File> {
        let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
        if file.metadata()?.len() != self.length {
            file.set_len(self.length)?;
        }
        if self.length == 0 {
            file.write_all([FORMAT, VERSION].concat().as_bytes())?;
        }
        Ok(file)
    }
}

pub fn append(file: &mut impl Write, record: &Record) -> io::Result<()> {
    let mut frame = postcard::to_extend(record, vec![0; HEADER]).map_err(io::Error::other)?;
    let (header, body) = frame.split_at_mut(HEADER);
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    header.copy_from_slice(&[&length.to_le_bytes()[..], &(!length).to_le_bytes(), &entry::hash(body)].concat());
    file.write_all(&frame)
}

fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index as Position;

    use super::super::entry::{Entry, Extent, Reason, Stamp, State};
    use super::*;

    fn checkpoint(step: u32) -> Record {
        let stamp = Stamp { inode: 1, size: 2, modified: 3, changed: 4 };
        let file = State::File { mode: 0o600, hash: [7; 16], extent: Some(Extent { pack: 5, offset: 6, length: 2 }) };
        let [before, after] =
            [file, State::Unsaved(Reason::Secret)].map(|state| Some(Entry { state, stamp, settled: true }));
        let change = Change { step, path: "a".into(), before, after: after.clone(), doubt: Some(Reason::Moved) };
        Record::Checkpoint {
            at: 8,
            updates: vec![("a".into(), after)],
            changes: vec![change],
            open: Some(OpenCall { step, pack: 5 }),
        }
    }

    /// A log of three checkpoints, and where each ends.
    fn sample() -> (Vec<u8>, Vec<usize>) {
        let mut bytes = [FORMAT, VERSION].concat().into_bytes();
        let ends = (1..=3).map(|step| append(&mut bytes, &checkpoint(step)).map(|()| bytes.len()).unwrap()).collect();
        (bytes, ends)
    }

    #[test]
    fn the_bytes_of_version_1_stay_as_they_are() {
        let mut bytes = Vec::new();
        append(&mut bytes, &checkpoint(1)).unwrap();
        assert_eq!(blake3::hash(&bytes).to_hex()[..16], *"ed63bdb1f6963fb7");
    }

    #[test]
    fn a_newer_version_is_refused() {
        assert!(Log::parse(b"detent checkpoints 2\nanything").unwrap_err().to_string().contains("newer release"));
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn a_log_that_is_cut_off_keeps_its_whole_frames(cut: Position) {
            let (bytes, ends) = sample();
            let cut = cut.index(bytes.len() + 1);
            let whole = ends.iter().filter(|&&end| end <= cut).count();
            prop_assert_eq!(Log::parse(&bytes[..cut]).unwrap().changes.len(), whole);
        }

        #[test]
        fn damage_before_the_last_frame_is_never_taken_for_the_end(at: Position, flip in 1_u8..) {
            let (mut bytes, ends) = sample();
            bytes[at.index(ends[1])] ^= flip;
            prop_assert!(Log::parse(&bytes).is_err());
        }
    }
}
