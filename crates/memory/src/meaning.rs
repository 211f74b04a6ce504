//! Getting vectors for passages and queries. Where the model fails, keywords do the work and a warning says so.

use detent_core::text::excerpt;
use detent_core::{Bill, Fault, FaultKind, Micros};
use detent_ports::{Billed, Error};
use rusqlite::Connection;

use crate::embedder::{Embedder, NO_CHARGE};
use crate::memory::{CATCH_UP, IfAbsent, Sqlite};
use crate::{chunks, vectors};

/// Local servers refuse more by default.
const TEXTS_PER_REQUEST: u32 = 32;
/// A text that every working model takes.
const PROBE: &str = "a";

/// The requests of one operation.
struct Requests<'a> {
    embedder: &'a Embedder,
    key: &'a str,
    max_cost: Micros,
    bill: &'a mut Bill,
    sent: usize,
    /// For each text that the model refuses, its start and the reason.
    refused: Vec<String>,
}

impl Requests<'_> {
    async fn send(&mut self, texts: &[String]) -> Result<Vec<Vec<f32>>, Fault> {
        let (spent, worst) = (self.bill.cost.cost_micros, self.embedder.worst_case(texts));
        if spent.unwrap_or_default() + worst.unwrap_or_default() > self.max_cost {
            let why = format!("embedding stopped at the cost limit of {}", self.max_cost);
            return Err(Fault::new(FaultKind::Quota, why));
        }
        self.sent += 1;
        self.embedder.embed(texts, &format!("{}-{}", self.key, self.sent), self.bill).await
    }

    /// A vector for each text that the model takes. One that it refuses would otherwise hold up all later ones for good.
    async fn sift(&mut self, texts: &[String]) -> Result<Vec<Option<Vec<f32>>>, Fault> {
        let is_refusal = |fault: &Fault| matches!(fault.kind, FaultKind::Fatal | FaultKind::Overflow) && !fault.began;
        match self.send(texts).await {
            Err(fault) if is_refusal(&fault) => self.send(&[PROBE.into()]).await.map_err(|_| fault)?,
            outcome => return Ok(outcome?.into_iter().map(Some).collect()),
        };
        let mut vectors = Vec::new();
        for text in texts.chunks(1) {
            vectors.push(match self.send(text).await {
                Err(fault) if is_refusal(&fault) => {
                    self.refused.push(format!("`{}`: {fault}", excerpt(&text[0], 60)));
                    None
                }
                outcome => outcome?.pop(),
            });
        }
        Ok(vectors)
    }
}

impl Sqlite {
    fn unbilled<T>(&self, value: T) -> Billed<T> {
        Billed { value, bill: self.embedder.as_ref().map(|_| NO_CHARGE), warning: None }
    }

    /// Gives a vector to each passage that has none, of one source or of all, until the model fails or `max_cost`
    /// would be passed. Each request's vectors are saved at once. It returns how many there were.
    pub(crate) async fn embed_pending(
        &self,
        of: Option<&str>,
        key: &str,
        max_cost: Micros,
    ) -> Result<Billed<usize>, Error> {
        let mut done = self.unbilled(0);
        let (Some(embedder), Some(bill)) = (&self.embedder, &mut done.bill) else { return Ok(done) };
        let mut requests = Requests { embedder, key, max_cost, bill, sent: 0, refused: Vec::new() };
        let (mut after, mut may_restart) = (0, true);
        let warning = loop {
            let (model, of) = (embedder.origin.to_string(), of.map(str::to_owned));
            let find = move |index: &_, _: &_| vectors::pending(index, &model, of.as_deref(), after, TEXTS_PER_REQUEST);
            let mut pending = self.with_index(IfAbsent::TakeAsEmpty, find).await?;
            let Some(last) = pending.last() else {
                let count = requests.refused.len();
                let tell = |first| format!("passages refused and left to keywords: {count}, such as {first}");
                break requests.refused.first().map(tell);
            };
            after = last.chunk;
            pending.sort_by_key(|passage| passage.hash);
            pending.dedup_by_key(|passage| passage.hash);
            // A secret may have become known since its passage was stored.
            let texts: Vec<_> =
                pending.iter().map(|passage| self.place.screen.mask(&passage.text).into_owned()).collect();
            let made = match requests.sift(&texts).await {
                Ok(made) => pending.iter().zip(made).filter_map(|(passage, vector)| Some((passage.hash, vector?))),
                Err(why) => {
                    break Some(format!("{why}; some passages can be found by keywords only, until {CATCH_UP}"));
                }
            };
            let (model, made) = (embedder.origin.to_string(), Vec::from_iter(made));
            done.value += made.len();
            let replaced = self.with_index(IfAbsent::Create, move |index, _| vectors::put(index, &model, &made));
            if replaced.await? && std::mem::take(&mut may_restart) {
                after = 0;
            }
        };
        Ok(Billed { warning: warning.map(|warning| self.place.screen.mask(&warning).into_owned()), ..done })
    }

    /// The model and the query's vector, if the memory has vectors to compare it with.
    pub(crate) async fn meaning(&self, query: &str, key: &str) -> Result<Billed<Option<(String, Vec<f32>)>>, Error> {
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
                    found.warning = Some(format!("{}; searched by keywords only", self.place.screen.mask(&why.message)))
                }
            }
        }
        Ok(found)
    }
}
