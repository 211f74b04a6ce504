//! File contents, end to end. Each process writes one pack, and runs share packs through hard links, so deleting a
//! run's folder frees exactly what no other run needs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::LARGEST_FILE;
use super::entry::{self, Entry, Extent, Hash, State};
use super::index::{Index, Update};

/// Less than this is quicker to copy again than to carry from run to run.
const WORTH_SHARING: u64 = 64 << 10;

pub fn path(folder: &Path, pack: u64) -> PathBuf {
    folder.join(format!("{pack:016x}.pack"))
}

pub struct Writer {
    pack: u64,
    file: BufWriter<File>,
    length: u64,
    stored: HashMap<Hash, Extent>,
    is_synced: bool,
}

impl Writer {
    pub fn open(folder: &Path, pack: u64, index: &Index) -> io::Result<Self> {
        let file = File::options().append(true).create(true).mode(0o600).open(path(folder, pack))?;
        let entries = index.listings.values().flat_map(|listing| listing.entries.values());
        let stored = entries.filter_map(content).collect();
        Ok(Self { pack, length: file.metadata()?.len(), file: BufWriter::new(file), stored, is_synced: true })
    }

    pub fn find(&self, hash: &Hash) -> Option<Extent> {
        self.stored.get(hash).copied()
    }

    pub fn add(&mut self, hash: Hash, content: &[u8]) -> io::Result<Extent> {
        self.file.write_all(content)?;
        let extent = Extent { pack: self.pack, offset: self.length, length: content.len() as u64 };
        self.length += extent.length;
        self.stored.insert(hash, extent);
        self.is_synced = false;
        Ok(extent)
    }

    /// Puts what was added on the disk, and says whether there was any.
    pub fn sync(&mut self) -> io::Result<bool> {
        if std::mem::replace(&mut self.is_synced, true) {
            return Ok(false);
        }
        self.file.flush()?;
        self.file.get_ref().sync_data().map(|()| true)
    }
}

/// The stored content of a file, checked against its hash.
pub fn read(folder: &Path, entry: &Entry) -> io::Result<Vec<u8>> {
    let (hash, extent) = content(entry).ok_or_else(|| io::Error::other("its content was not saved"))?;
    let mut bytes = vec![0; extent.length.min(LARGEST_FILE) as usize];
    let pack = path(folder, extent.pack);
    match File::open(&pack).and_then(|file| file.read_exact_at(&mut bytes, extent.offset)) {
        Ok(()) if entry::hash(&bytes) == hash => Ok(bytes),
        Ok(()) => Err(io::Error::other(format!("{} is damaged", pack.display()))),
        Err(error) => Err(io::Error::other(format!("{}: {error}", pack.display()))),
    }
}

/// Links the packs of another run that are still mostly in use, and returns the entries that can be taken over.
pub fn inherit(index: &Index, from: &Path, to: &Path) -> Vec<Update> {
    let mut in_use: HashMap<u64, u64> = HashMap::new();
    for (_, extent) in index.entries().filter_map(|(_, entry)| content(entry)) {
        *in_use.entry(extent.pack).or_default() += extent.length;
    }
    in_use.retain(|&pack, &mut used| {
        let (source, link) = (path(from, pack), path(to, pack));
        let is_worth_it = fs::metadata(&source).is_ok_and(|found| used >= WORTH_SHARING.max(found.len() / 2));
        is_worth_it && (link.exists() || fs::hard_link(source, link).is_ok())
    });
    let is_at_hand = |entry: &Entry| content(entry).is_none_or(|(_, extent)| in_use.contains_key(&extent.pack));
    let usable = index.entries().filter(|(_, entry)| is_at_hand(entry));
    usable.map(|(path, entry)| (path.into(), Some(entry.clone()))).collect()
}

fn content(entry: &Entry) -> Option<(Hash, Extent)> {
    if let State::File { hash, extent, .. } = entry.state { Some((hash, extent?)) } else { None }
}
