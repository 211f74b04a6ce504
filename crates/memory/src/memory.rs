//! The port. Work on the file runs on a blocking thread, and the file is never open while a model is asked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use detent_core::{Bill, Micros, Spend};
use detent_ports::{Billed, Error, Hit, Indexed, Memory, Screen, Source};
use rusqlite::Connection;

use crate::embedder::{Embedder, NO_CHARGE};
use crate::files::Indexer;
use crate::sources::{self, Entry, NOTE, WITHIN};
use crate::vectors::{self, Pending};
use crate::{chunks, digest, index, search};

const LONGEST_NOTE_BYTES: usize = 16_000;
/// The rest of a longer query is not read.
const LONGEST_QUERY_BYTES: usize = 16_000;
/// Local servers refuse more by default.
const TEXTS_PER_REQUEST: u32 = 32;
const CATCH_UP: &str = "`detent memory add PATH` embeds what is missing";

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
enum IfAbsent {
    Create,
    TakeAsEmpty,
}

impl Sqlite {
    /// Runs `work` with the open index and the workspace's canonical path.
    async fn with_index<T: Send + 'static>(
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

    fn unbilled<T>(&self, value: T) -> Billed<T> {
        Billed { value, bill: self.embedder.as_ref().map(|_| NO_CHARGE), warning: None }
    }

    /// Gives a vector to each passage that has none, of one source or of all, until the model fails or `max_cost`
    /// would be passed. Each request's vectors are saved at once. It returns how many there were.
    async fn embed_pending(&self, of: Option<&str>, key: &str, max_cost: Micros) -> Result<Billed<usize>, Error> {
        let mut done = self.unbilled(0);
        let (Some(embedder), Some(bill)) = (&self.embedder, &mut done.bill) else { return Ok(done) };
        let (mut after, mut may_restart) = (0, true);
        for request in 0.. {
            let (model, of) = (embedder.origin.to_string(), of.map(str::to_owned));
            let find = move |index: &_, _: &_| vectors::pending(index, &model, of.as_deref(), after, TEXTS_PER_REQUEST);
            let mut pending = self.with_index(IfAbsent::TakeAsEmpty, find).await?;
            let Some(last) = pending.last() else { break };
            after = last.chunk;
            pending.sort_by_key(|passage| passage.hash);
            pending.dedup_by_key(|passage| passage.hash);
            let vectors = match self.embed(embedder, &pending, &format!("{key}-{request}"), max_cost, bill).await {
                Ok(vectors) => vectors,
                Err(why) => {
                    done.warning =
                        Some(format!("{why}; some passages can be found by keywords only, until {CATCH_UP}"));
                    break;
                }
            };
            done.value += vectors.len();
            let model = embedder.origin.to_string();
            let replaced = self.with_index(IfAbsent::Create, move |index, _| vectors::put(index, &model, &vectors));
            if replaced.await? && std::mem::take(&mut may_restart) {
                after = 0;
            }
        }
        Ok(done)
    }

    async fn embed(
        &self,
        embedder: &Embedder,
        pending: &[Pending],
        key: &str,
        max_cost: Micros,
        bill: &mut Bill,
    ) -> Result<Vec<(i64, Vec<f32>)>, String> {
        // A secret may have become known since its passage was stored.
        let texts: Vec<_> = pending.iter().map(|passage| self.place.screen.mask(&passage.text).into_owned()).collect();
        if bill.cost.cost_micros.unwrap_or_default() + embedder.worst_case(&texts).unwrap_or_default() > max_cost {
            return Err(format!("embedding stopped at the cost limit of {max_cost}"));
        }
        let vectors =
            embedder.embed(&texts, key, bill).await.map_err(|why| self.place.screen.mask(&why).into_owned())?;
        Ok(pending.iter().map(|passage| passage.hash).zip(vectors).collect())
    }

    /// The model and the query's vector, if the memory has vectors to compare it with.
    async fn meaning(&self, query: &str, key: &str) -> Result<Billed<Option<(String, Vec<f32>)>>, Error> {
        let mut found = self.unbilled(None);
        let (Some(embedder), Some(bill)) = (&self.embedder, &mut found.bill) else { return Ok(found) };
        let model = embedder.origin.to_string();
        let has_vectors = move |index: &Connection, _: &_| {
            Ok(index.prepare("SELECT 1 FROM vectors WHERE model = ?")?.exists([model])?)
        };
        if let Some(start) = chunks::split(query, false).into_iter().next()
            && self.with_index(IfAbsent::TakeAsEmpty, has_vectors).await?
        {
            match embedder.embed(&[start.text], key, bill).await {
                Ok(mut vectors) => found.value = vectors.pop().map(|vector| (embedder.origin.to_string(), vector)),
                Err(why) => {
                    found.warning = Some(format!("{}; searched by keywords only", self.place.screen.mask(&why)))
                }
            }
        }
        Ok(found)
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
        let passages = sources::passages(None, &text);
        let note = Entry { name: name.clone(), root: name.clone(), stamp: None, hash, passages };
        let write = move |index: &_, _: &_| {
            let transaction = index::begin(index)?;
            sources::put(index, &note)?;
            Ok(transaction.commit()?)
        };
        self.with_index(IfAbsent::Create, write).await?;
        let Billed { bill, warning, .. } = self.embed_pending(Some(&name), key, Micros(u64::MAX)).await?;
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
