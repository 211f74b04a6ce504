//! Asking a model for vectors, and keeping count of what that costs.

use std::sync::Arc;

use detent_core::{Bill, Cost, CostSource, Micros, Origin, Price};
use detent_ports::Provider;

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
}

impl Embedder {
    /// The most that these texts can cost, at one token a byte.
    pub(crate) fn worst_case(&self, texts: &[String]) -> Option<Micros> {
        let tokens = texts.iter().map(|text| (text.len() + TOKENS_AROUND_A_TEXT) as u64).sum();
        self.price.as_ref().map(|price| price.worst_case(tokens, 0))
    }

    /// One request. It gives a vector of length one per text, or says why not; either way its cost joins `bill`.
    pub(crate) async fn embed(&self, texts: &[String], key: &str, bill: &mut Bill) -> Result<Vec<Vec<f32>>, String> {
        let estimate = Cost::new(self.worst_case(texts), CostSource::Estimate);
        let reply = self.provider.embed(&self.origin.model, texts, key).await.map_err(|fault| {
            if fault.began || fault.kind.outcome_unknown() {
                charge(bill, estimate);
            }
            format!("`{}` gave no vectors: {fault}", self.origin)
        })?;

        let priced = self.price.as_ref().zip(reply.usage).map(|(price, usage)| price.cost(&usage));
        let reported = [(reply.cost, CostSource::Gateway), (priced, CostSource::Prices)];
        let known = reported.into_iter().find(|(amount, _)| amount.is_some());
        charge(bill, known.map_or(estimate, |(amount, source)| Cost::new(amount, source)));
        if let Some(usage) = reply.usage {
            *bill.usage.get_or_insert_default() += usage;
        }

        let size = reply.vectors.first().map(Vec::len);
        let unit = |vector: Vec<f32>| {
            let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
            let is_sound = Some(vector.len()) == size && size != Some(0) && length.is_finite();
            is_sound.then(|| vector.iter().map(|part| part / length.max(f32::MIN_POSITIVE)).collect())
        };
        let vectors: Option<Vec<_>> = reply.vectors.into_iter().map(unit).collect();
        vectors
            .filter(|vectors| vectors.len() == texts.len())
            .ok_or_else(|| format!("`{}` gave malformed vectors", self.origin))
    }
}

fn charge(bill: &mut Bill, cost: Cost) {
    let sum = bill.cost.cost_micros.zip(cost.cost_micros).map(|(before, more)| before + more);
    bill.cost = Cost::new(sum, bill.cost.cost_source.max(cost.cost_source));
}
