//! Bringing the index in line with files on disk.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use detent_ports::{Error, Indexed, Screen, Skipped};
use ignore::{DirEntry, WalkBuilder};
use rusqlite::Connection;

use crate::index::{self, Failure, Result};
use crate::sources::{self, Entry, WITHIN};
use crate::terms::Stems;
use crate::{digest, vectors};

const LARGEST_FILE_BYTES: u64 = 8_000_000;
/// Bounds memory, and how long other processes wait for a commit.
const ROWS_PER_COMMIT: usize = 2000;
/// A file can change twice within one tick of its file system's clock, which is at most this long.
const TICK_SECONDS: i64 = 2;

/// What the index knows of a file.
struct Known {
    root: String,
    stamp: Option<i64>,
    hash: i64,
}

enum Change {
    Put(Entry),
    Restamp(String, Option<i64>),
    Remove(String),
}

pub(crate) struct Indexer<'a> {
    pub(crate) index: &'a Connection,
    pub(crate) workspace: &'a Path,
    /// Detent's own files are never read: closing one would drop this process's locks on it.
    pub(crate) data: &'a Path,
    pub(crate) screen: &'a dyn Screen,
}

#[derive(Default)]
struct Progress {
    report: Indexed,
    changes: Vec<Change>,
    rows: usize,
    stems: Stems,
}

impl Indexer<'_> {
    pub(crate) fn add(&self, paths: &[PathBuf]) -> Result<Indexed> {
        let mut roots = Vec::new();
        for path in paths {
            let root = sources::resolve(&self.workspace.join(path));
            if is_gone(&root) && self.known(&root)?.is_empty() {
                let missing = Error::new(format!("there is no file or folder at {}", root.display()));
                return Err(Failure::Refused(missing.hint("check the path; nothing was added")));
            }
            roots.push(root);
        }
        roots.sort();
        roots.dedup();
        let mut progress = Progress::default();
        for root in &roots {
            self.walk(root, &mut progress)?;
        }
        if progress.report.indexed + progress.report.removed > 0 {
            vectors::drop_unused(self.index)?;
        }
        Ok(progress.report)
    }

    fn known(&self, root: &Path) -> Result<HashMap<String, Known>> {
        let query = format!("SELECT name, root, stamp, hash FROM sources WHERE {WITHIN}");
        let rows = sources::all(self.index, &query, [root.to_string_lossy()], |row| {
            Ok((row.get(0)?, Known { root: row.get(1)?, stamp: row.get(2)?, hash: row.get(3)? }))
        })?;
        Ok(rows.into_iter().collect())
    }

    fn walk(&self, root: &Path, progress: &mut Progress) -> Result<()> {
        let mut unseen = self.known(root)?;
        let data = self.data.to_owned();
        let mut walker = WalkBuilder::new(root);
        walker.require_git(false).sort_by_file_name(Ord::cmp).filter_entry(move |entry| entry.path() != data);
        for entry in (!is_gone(root)).then(|| walker.build()).into_iter().flatten() {
            let (path, outcome) = match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => continue,
                Ok(entry) => (entry.path().to_owned(), self.visit(&entry, root, &mut unseen, progress)),
                Err(ignore::Error::WithPath { path, err }) => (path, Err(io::Error::other(cause(*err)))),
                Err(error) => (root.to_owned(), Err(io::Error::other(error))),
            };
            if let Err(why) = outcome {
                let source = sources::shown(&path, self.workspace);
                progress.report.skipped.push(Skipped { source, reason: why.to_string() });
            }
            if progress.rows >= ROWS_PER_COMMIT {
                self.commit(progress)?;
            }
        }
        for (name, known) in unseen {
            // What the user named further down, such as a hidden file, stays although this walk passes it by.
            let named_below = Path::new(&known.root).parent().is_some_and(|parent| parent.starts_with(root));
            if !named_below || is_gone(name.as_ref()) {
                progress.report.removed += 1;
                progress.changes.push(Change::Remove(name));
            }
        }
        self.commit(progress)
    }

    /// An error is the reason to skip the file.
    fn visit(
        &self,
        entry: &DirEntry,
        root: &Path,
        unseen: &mut HashMap<String, Known>,
        progress: &mut Progress,
    ) -> io::Result<()> {
        let name = entry.path().to_str().ok_or_else(|| io::Error::other("its name is not UTF-8"))?.to_owned();
        let known = unseen.remove(&name);
        let (stamp, text) = self.read_if_changed(entry.path(), known.as_ref()).inspect_err(|_| {
            progress.report.removed += usize::from(known.is_some());
            progress.changes.extend(known.as_ref().map(|_| Change::Remove(name.clone())));
        })?;
        let hashed = text.map(|text| (digest(text.as_bytes()), text));
        match hashed.filter(|(hash, _)| known.as_ref().is_none_or(|known| known.hash != *hash)) {
            Some((hash, text)) => {
                let (file_name, text) = (entry.file_name().to_string_lossy(), self.screen.mask(&text));
                let passages = sources::passages(Some(&self.screen.mask(&file_name)), &text, &mut progress.stems);
                progress.report.indexed += 1;
                progress.rows += 1 + passages.len();
                progress.changes.push(Change::Put(Entry {
                    name,
                    root: root.display().to_string(),
                    stamp,
                    hash,
                    passages,
                }));
            }
            None => {
                progress.report.unchanged += 1;
                progress
                    .changes
                    .extend(known.filter(|known| known.stamp != stamp).map(|_| Change::Restamp(name, stamp)));
            }
        }
        Ok(())
    }

    /// The file's stamp, and its text unless the stamp shows that it is as before.
    fn read_if_changed(&self, path: &Path, known: Option<&Known>) -> io::Result<(Option<i64>, Option<String>)> {
        let metadata = path.symlink_metadata()?;
        let refusals = [
            (path.starts_with(self.data), "it is Detent's own data"),
            (metadata.is_symlink(), "it is a symbolic link; name it to add what it points to"),
            (!metadata.is_file(), "it is not a regular file"),
            (metadata.len() > LARGEST_FILE_BYTES, "it is larger than 8 MB"),
        ];
        if let Some((_, why)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Err(io::Error::other(why));
        }
        let stamp = stamp(&metadata);
        if stamp.is_some() && known.is_some_and(|known| known.stamp == stamp) {
            return Ok((stamp, None));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(path)?.take(LARGEST_FILE_BYTES).read_to_end(&mut bytes)?;
        // A byte-order mark overrides the encoding.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') { Err(io::Error::other("it is binary")) } else { Ok((stamp, Some(text.into_owned()))) }
    }

    fn commit(&self, progress: &mut Progress) -> Result<()> {
        if progress.changes.is_empty() {
            return Ok(());
        }
        let transaction = index::begin(self.index)?;
        progress.rows = 0;
        for change in progress.changes.drain(..) {
            match change {
                Change::Put(entry) => sources::put(self.index, &entry)?,
                Change::Remove(name) => sources::remove(self.index, &name)?,
                Change::Restamp(name, stamp) => {
                    self.index.prepare_cached("UPDATE sources SET stamp = ? WHERE name = ?")?.execute((stamp, name))?;
                }
            }
        }
        Ok(transaction.commit()?)
    }
}

/// `None` for a file so fresh that it could change again and keep its times. No program can set the change time back.
fn stamp(metadata: &Metadata) -> Option<i64> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs().cast_signed();
    let figures = [metadata.len().cast_signed(), metadata.mtime(), metadata.ctime(), metadata.ctime_nsec()];
    (now - metadata.ctime() > TICK_SECONDS).then(|| digest(figures.map(i64::to_le_bytes).as_flattened()))
}

fn is_gone(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() != io::ErrorKind::PermissionDenied)
}

/// A walk's error without the path, which is reported beside it.
fn cause(error: ignore::Error) -> String {
    error.io_error().map_or_else(|| error.to_string(), |error| error.kind().to_string())
}
