//! Asking a model for vectors, and keeping count of what that costs.

use std::sync::Arc;

use async_trait::async_trait;
use detent_core::{Bill, Charge, Cost, CostSource, Fault, FaultKind, Micros, Origin, Price};
use detent_ports::{Embeddings, Error, Provider};

/// Start and end marks and the like, which a model adds to each text.
const TOKENS_AROUND_A_TEXT: usize = 8;

/// The bill before any request.
pub(crate) const NO_CHARGE: Bill = Bill { usage: None, cost: Cost::NOTHING, balance_micros: None };

/// A model that turns text into vectors.
#[derive(Clone)]
pub struct Embedder {
    /// Its provider.
    pub provider: Arc<dyn Provider>,
    /// Its names. Vectors are kept under `PROVIDER/MODEL`.
    pub origin: Origin,
    /// Its price, if known.
    pub price: Option<Price>,
    /// `None` within a run, which books the bills of its tools itself.
    pub accounts: Option<Arc<dyn Accounts>>,
}

/// Where requests are booked, one at a time.
#[async_trait]
pub trait Accounts: Send + Sync {
    /// Sets the worst case of the next request aside. After an error it is not sent.
    async fn hold(&self, model: &Origin, amount: Micros) -> Result<(), Error>;

    /// Books what that request cost; `None` if it was not billed.
    async fn settle(&self, charge: Option<Charge>) -> Result<(), Error>;
}

impl Embedder {
    /// The most that these texts can cost, at one token a byte.
    pub(crate) fn worst_case(&self, texts: &[String]) -> Option<Micros> {
        let tokens = texts.iter().map(|text| (text.len() + TOKENS_AROUND_A_TEXT) as u64).sum();
        self.price.as_ref().map(|price| price.worst_case(tokens, 0))
    }

    /// One request. It gives a vector of length one per text, or says why not; either way its cost joins `bill`.
    pub(crate) async fn embed(&self, texts: &[String], key: &str, bill: &mut Bill) -> Result<Vec<Vec<f32>>, Fault> {
        let (worst, unbooked) =
            (self.worst_case(texts), |error: Error| Fault::new(FaultKind::Quota, error.to_string()));
        if let Some(accounts) = &self.accounts {
            accounts.hold(&self.origin, worst.unwrap_or_default()).await.map_err(unbooked)?;
        }
        let reply = self.provider.embed(&self.origin.model, texts, key).await;
        let (cost, usage) = (self.cost(&reply, worst), reply.as_ref().ok().and_then(|reply| reply.usage));
        if let Some(cost) = cost {
            let sum = bill.cost.cost_micros.zip(cost.cost_micros).map(|(before, more)| before + more);
            bill.cost = Cost::new(sum, bill.cost.cost_source.max(cost.cost_source));
        }
        if let Some(usage) = usage {
            *bill.usage.get_or_insert_default() += usage;
        }
        if let Some(accounts) = &self.accounts {
            let charge = cost.map(|cost| Charge { usage: usage.unwrap_or_default(), cost: cost.cost_micros });
            accounts.settle(charge).await.map_err(unbooked)?;
        }

        let reply =
            reply.map_err(|fault| Fault { message: format!("`{}` gave no vectors: {fault}", self.origin), ..fault })?;
        let malformed = || Fault::new(FaultKind::Lost, format!("`{}` gave malformed vectors", self.origin));
        of_length_one(reply.vectors).filter(|vectors| vectors.len() == texts.len()).ok_or_else(malformed)
    }

    /// `None` for a request that cannot have been billed.
    fn cost(&self, reply: &Result<Embeddings, Fault>, worst: Option<Micros>) -> Option<Cost> {
        let estimate = Cost::new(worst, CostSource::Estimate);
        match (reply, &self.price) {
            (Ok(Embeddings { cost: Some(cost), .. }), _) => Some(Cost::new(Some(*cost), CostSource::Gateway)),
            (Ok(Embeddings { usage: Some(usage), .. }), Some(price)) => {
                Some(Cost::new(Some(price.cost(usage)), CostSource::Prices))
            }
            (Ok(_), _) => Some(estimate),
            (Err(fault), _) => (fault.began || fault.kind.outcome_unknown()).then_some(estimate),
        }
    }
}

/// `None` unless all have one size and a finite length.
fn of_length_one(mut vectors: Vec<Vec<f32>>) -> Option<Vec<Vec<f32>>> {
    let size = vectors.first().map(Vec::len).filter(|&size| size > 0)?;
    for vector in &mut vectors {
        let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
        (vector.len() == size && length.is_finite()).then_some(())?;
        vector.iter_mut().for_each(|part| *part /= length.max(f32::MIN_POSITIVE));
    }
    Some(vectors)
}
