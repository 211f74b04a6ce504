//! Writing a batch: one statement, which is safe to send again.

use std::time::{Duration, Instant, SystemTime};

use detent_core::{Cap, Micros, Settlement, Shortfall};
use detent_ports::{Batch, Claim, Error, JournalError};
use serde_json::{Value, json};
use tokio_postgres::types::Type;

use super::leases::Lease;
use super::pool::Parameters;
use super::{Answer, Store};

/// `number` counts this writer's appends. By it the server knows one that it has written already.
pub(super) async fn write(store: &Store, lease: &Lease, number: i64, batch: &Batch) -> Answer<Option<Shortfall>> {
    let events: Vec<_> = batch.events.iter().chain(batch.claim.iter().map(|claim| &claim.event)).collect();
    if !events.windows(2).all(|pair| pair[0].seq.checked_add(1) == Some(pair[1].seq)) {
        return Err(JournalError::Conflict(lease.run.clone()));
    }
    let head = json!({
        "first_seq": events.first().map(|event| event.seq),
        "status": batch.summary.status,
        "workspace": batch.summary.workspace,
        "started_at": batch.summary.started_at.0,
        "updated_at": batch.summary.updated_at.0,
        "settlements": batch.settlements.iter().map(settlement).collect::<Value>(),
        "hold": batch.claim.as_ref().map(hold),
    });
    let summary = serde_json::to_string(&batch.summary).map_err(Error::new)?;
    let events = events.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>().map_err(Error::new)?;
    let (names, contents): (Vec<&str>, Vec<&[u8]>) =
        batch.blobs.iter().map(|blob| (blob.name.as_str(), blob.text.as_bytes())).unzip();
    let parameters: &Parameters = &[
        (&lease.run.as_str(), Type::TEXT),
        (&lease.fence, Type::INT8),
        (&number, Type::INT8),
        (&head.to_string(), Type::TEXT),
        (&summary, Type::TEXT),
        (&events, Type::TEXT_ARRAY),
        (&names, Type::TEXT_ARRAY),
        (&contents, Type::BYTEA_ARRAY),
    ];

    // Whether a hold is a dead one depends on the releases.
    let pool = if batch.claim.is_some() { store.current().await? } else { &store.pool };
    let mut asked = Moment::now();
    let rows = pool.query("CALL append($1, $2, $3, $4::jsonb, $5, $6, $7, $8)", parameters).await?;
    // Effects start on this answer. One that was long on its way may be of a lease that has since gone to another.
    let answered = Instant::now();
    while asked.age() > store.leases.term / 2 {
        if answered.elapsed() > pool.patience.max(store.leases.term) {
            return Err(pool.blame(Error::new("it answers too slowly to hold a lease").hint("raise `lease`")));
        }
        asked = Moment::now();
        lease.confirm(pool).await?;
    }
    Ok(rows[0].get::<_, Option<&str>>(0).map(|cap| Shortfall {
        cap: if cap == "daily" { Cap::Daily } else { Cap::Pool },
        room: Micros(rows[0].get::<_, i64>(1).cast_unsigned()),
    }))
}

fn settlement(settlement: &Settlement) -> Value {
    let charge = settlement.charge.map(|charge| json!({"usage": charge.usage, "cost": charge.cost}));
    json!({"hold": settlement.hold, "charge": charge})
}

fn hold(Claim { hold, .. }: &Claim) -> Value {
    json!({
        "id": hold.id,
        "day": hold.day.0,
        "model": hold.model.to_string(),
        "amount": hold.amount,
        "daily_cap": hold.daily_cost,
        "pool": hold.pool.as_ref().map(|pool| &pool.name),
        "pool_cap": hold.pool.as_ref().map(|pool| pool.limit),
    })
}

/// A time by both clocks: the steady one stands still while a machine sleeps, and the other can be set back.
struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn age(&self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}
