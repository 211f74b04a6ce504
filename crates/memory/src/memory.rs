//! The port. Work on the file runs on a blocking thread, and the file is never open while a model is asked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use detent_core::{Micros, Spend};
use detent_ports::{Billed, Error, Hit, Indexed, Memory, Screen, Source};
use rusqlite::Connection;

use crate::embedder::Embedder;
use crate::files::Indexer;
use crate::sources::{self, Entry, NOTE, WITHIN};
use crate::terms::Stems;
use crate::{chunks, digest, index, search, vectors};

pub(crate) const CATCH_UP: &str = "`detent memory add PATH` embeds what is missing";
const LONGEST_NOTE_BYTES: usize = 16_000;
/// The rest of a longer query is not read.
const LONGEST_QUERY_BYTES: usize = 16_000;

/// Where a memory is.
pub(crate) struct Place {
    pub(crate) data: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) shared: Option<String>,
    pub(crate) screen: Arc<dyn Screen>,
}

pub(crate) struct Sqlite {
    pub(crate) place: Arc<Place>,
    pub(crate) embedder: Option<Embedder>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfAbsent {
    Create,
    TakeAsEmpty,
}

impl Sqlite {
    /// Runs `work` with the open index and the workspace's canonical path.
    pub(crate) async fn with_index<T: Send + 'static>(
        &self,
        if_absent: IfAbsent,
        work: impl FnOnce(&Connection, &Path) -> index::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let place = self.place.clone();
        let blocking = move || {
            let workspace = absolute(&place.workspace);
            let file = absolute(&place.data).join("memory").join(match &place.shared {
                Some(name) => format!("shared-{}.db", name.to_ascii_lowercase()),
                None => format!("workspace-{:016x}.db", digest(workspace.as_os_str().as_encoded_bytes())),
            });
            let outcome = index::open(&file, if_absent == IfAbsent::Create).and_then(|index| work(&index, &workspace));
            outcome.map_err(|failure| failure.explain(&file))
        };
        tokio::task::spawn_blocking(blocking).await.map_err(Error::new)?
    }
}

#[async_trait]
impl Memory for Sqlite {
    async fn add(&self, paths: &[PathBuf], max_cost: Micros) -> Result<Billed<Indexed>, Error> {
        let (paths, place) = (paths.to_vec(), self.place.clone());
        let sync = move |index: &_, workspace: &_| {
            Indexer { index, workspace, data: &absolute(&place.data), screen: &*place.screen }.add(&paths)
        };
        let indexed = self.with_index(IfAbsent::Create, sync).await?;
        let key = format!("memory-{:032x}", fastrand::u128(..));
        let Billed { value: embedded, bill, warning } = self.embed_pending(None, &key, max_cost).await?;
        Ok(Billed { value: Indexed { embedded, ..indexed }, bill, warning })
    }

    async fn remember(&self, text: &str, key: &str) -> Result<Billed<String>, Error> {
        check_note(text)?;
        let text = self.place.screen.mask(text);
        let hash = digest(text.trim().as_bytes());
        let name = format!("{NOTE}{:012x}", hash.cast_unsigned() >> 16);
        let passages = sources::passages(None, &text, &mut Stems::default());
        let note = Entry { name: name.clone(), root: name.clone(), stamp: None, hash, passages };
        let write = move |index: &_, _: &_| {
            let transaction = index::begin(index)?;
            sources::put(index, &note)?;
            Ok(transaction.commit()?)
        };
        self.with_index(IfAbsent::Create, write).await?;
        let announced = self.spend(&text).and_then(|spend| spend.reserved_micros).unwrap_or(Micros(u64::MAX));
        let Billed { bill, warning, .. } = self.embed_pending(Some(&name), key, announced).await?;
        Ok(Billed { value: name, bill, warning })
    }

    async fn search(&self, query: &str, limit: usize, key: &str) -> Result<Billed<Vec<Hit>>, Error> {
        let mut query = self.place.screen.mask(query).into_owned();
        query.truncate(query.floor_char_boundary(LONGEST_QUERY_BYTES));
        let Billed { value: meaning, bill, warning } = self.meaning(&query, key).await?;
        let model = self.embedder.as_ref().map(|embedder| embedder.origin.to_string());
        let find = move |index: &_, workspace: &_| {
            let meaning = meaning.as_ref().map(|(model, vector)| (model.as_str(), vector.as_slice()));
            meaning.map(|(model, vector)| vectors::drop_other_sizes(index, model, vector.len())).transpose()?;
            let missing = model.map(|model| vectors::count_pending(index, &model)).transpose()?;
            Ok((search::hits(index, &query, meaning, limit, workspace)?, missing.filter(|&missing| missing > 0)))
        };
        let (mut hits, missing) = self.with_index(IfAbsent::TakeAsEmpty, find).await?;
        for hit in &mut hits {
            hit.text = self.place.screen.mask(&hit.text).into_owned();
        }
        let missing = missing.map(|count| format!("passages searched by keywords only: {count}; {CATCH_UP}"));
        Ok(Billed { value: hits, bill, warning: warning.or(missing) })
    }

    async fn sources(&self) -> Result<Vec<Source>, Error> {
        self.with_index(IfAbsent::TakeAsEmpty, sources::list).await
    }

    async fn forget(&self, source: &str) -> Result<usize, Error> {
        let source = source.to_owned();
        let remove = move |index: &_, workspace: &Path| {
            let transaction = index::begin(index)?;
            // As written first, because a file may have become a link since it was added.
            let path = workspace.join(&source);
            let spellings = [path.display().to_string(), sources::resolve(&path).display().to_string()];
            let query = format!("SELECT name FROM sources WHERE {WITHIN}");
            let mut names = Vec::<String>::new();
            for name in source.starts_with(NOTE).then_some(&source).into_iter().chain(&spellings) {
                if names.is_empty() && !source.is_empty() {
                    names = sources::all(index, &query, [name], |row| row.get(0))?;
                }
            }
            names.iter().try_for_each(|name| sources::remove(index, name))?;
            vectors::drop_unused(index)?;
            transaction.commit()?;
            Ok(names.len())
        };
        self.with_index(IfAbsent::TakeAsEmpty, remove).await
    }

    fn spend(&self, text: &str) -> Option<Spend> {
        let embedder = self.embedder.as_ref()?;
        // A query sends the first of these, and a note all. Each is rounded up, as if it were sent alone.
        let chunks = chunks::split(&self.place.screen.mask(text), false);
        let each = chunks.into_iter().map(|chunk| embedder.worst_case(&[chunk.text]).unwrap_or_default());
        Some(Spend { model: embedder.origin.clone(), reserved_micros: embedder.price.as_ref().map(|_| each.sum()) })
    }
}

pub(crate) fn check_note(text: &str) -> Result<(), Error> {
    match text.trim().len() {
        0 => Err(Error::new("`text` is empty").hint("write what should be remembered")),
        1..=LONGEST_NOTE_BYTES => Ok(()),
        _ => Err(Error::new(format!("`text` is over {LONGEST_NOTE_BYTES} bytes")).hint("keep one fact to a note")),
    }
}

fn absolute(path: &Path) -> PathBuf {
    sources::resolve(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}
