//! Holds, and the running totals by day, model and pool that a claim is judged against.

use detent_core::{Cap, Charge, Day, Hold, Micros, Settlement, Shortfall, Usage};
use detent_ports::Account;
use rusqlite::types::ToSql;
use rusqlite::{OptionalExtension, Row, params};

use crate::database::Database;
use crate::failure::Result;
use crate::leases::Slot;
use crate::signed;

/// About $280 million. Totals of holds must be exact, since they go down again, so a wild one is booked as this.
const LARGEST_HOLD: u64 = 1 << 48;

/// Why the hold would pass a cap, if it would.
pub(crate) fn judge(database: &Database, hold: &Hold) -> Result<Option<Shortfall>> {
    let daily = hold.daily_cost.map(|limit| (Cap::Daily, limit, &hold.day.0 as &dyn ToSql));
    let pool = hold.pool.as_ref().map(|pool| (Cap::Pool, pool.limit, &pool.name as &dyn ToSql));
    let mut shortfalls = Vec::new();
    for (cap, limit, key) in daily.into_iter().chain(pool) {
        let (totals, holds) = match cap {
            Cap::Daily => {
                ("SELECT cost, held FROM accounts WHERE day = ?", "SELECT slot, amount FROM holds WHERE day = ?")
            }
            Cap::Pool => {
                ("SELECT cost, held FROM pools WHERE name = ?", "SELECT slot, amount FROM holds WHERE pool = ?")
            }
        };
        let (mut room, mut held) = (limit, Micros(0));
        for total in database.statement(totals)?.query_map([key], |row| Ok((money(row, 0)?, money(row, 1)?)))? {
            let total = total?;
            (room, held) = (room - total.0, held + total.1);
        }
        if room > held && hold.amount <= room - held {
            continue;
        }
        for standing in database.statement(holds)?.query_map([key], |row| Ok((Slot(row.get(0)?), money(row, 1)?)))? {
            let (slot, amount) = standing?;
            if !database.leases.is_taken(slot)? {
                room = room - amount;
            }
        }
        shortfalls.push(Shortfall { cap, room });
    }
    Ok(shortfalls.into_iter().min_by_key(|shortfall| shortfall.room))
}

/// Sets the money aside. False if the run has a hold with this id already.
pub(crate) fn hold(database: &Database, run: i64, slot: Slot, hold: &Hold) -> Result<bool> {
    let (model, amount) = (hold.model.to_string(), signed(hold.amount.0.min(LARGEST_HOLD)));
    let pool = hold.pool.as_ref().map(|pool| &pool.name);
    let row = (run, hold.id.cast_signed(), slot.0, hold.day.0, &model, pool, amount);
    if database.execute("INSERT OR IGNORE INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)", row)? == 0 {
        return Ok(false);
    }
    database.execute(
        "INSERT INTO accounts (day, model, held) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET held = held + ?3",
        (hold.day.0, &model, amount),
    )?;
    if let Some(pool) = pool {
        database.execute(
            "INSERT INTO pools (name, held) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET held = held + ?2",
            (pool, amount),
        )?;
    }
    Ok(true)
}

/// Ends a hold. One that does not stand changes nothing.
pub(crate) fn settle(database: &Database, run: i64, settlement: &Settlement) -> Result<()> {
    let key = (run, settlement.hold.cast_signed());
    let standing = database
        .statement("SELECT day, model, pool, amount FROM holds WHERE run = ? AND id = ?")?
        .query_row(key, |row| <(u32, String, Option<String>, i64)>::try_from(row))
        .optional()?;
    let Some((day, model, pool, amount)) = standing else { return Ok(()) };
    database.execute("DELETE FROM holds WHERE run = ? AND id = ?", key)?;

    let charge = settlement.charge;
    let usage = charge.map(|charge| charge.usage).unwrap_or_default();
    let cost = signed(charge.and_then(|charge| charge.cost).unwrap_or_default().0);
    // A sum that overflows becomes a float, which `min` turns back into the largest integer.
    database.execute(
        "UPDATE accounts SET held = held - ?4, requests = requests + ?5, unpriced = unpriced + ?6,
             cost = min(cost + ?7, ?3), input_tokens = min(input_tokens + ?8, ?3),
             cache_read_tokens = min(cache_read_tokens + ?9, ?3),
             cache_write_tokens = min(cache_write_tokens + ?10, ?3), output_tokens = min(output_tokens + ?11, ?3)
         WHERE day = ?1 AND model = ?2",
        params![
            day,
            model,
            i64::MAX,
            amount,
            charge.is_some(),
            charge.is_some_and(|charge| charge.cost.is_none()),
            cost,
            signed(usage.input_tokens),
            signed(usage.cache_read_tokens),
            signed(usage.cache_write_tokens),
            signed(usage.output_tokens),
        ],
    )?;
    if let Some(pool) = pool {
        let update = "UPDATE pools SET held = held - ?, cost = min(cost + ?, ?) WHERE name = ?";
        database.execute(update, (amount, cost, i64::MAX, pool))?;
    }
    Ok(())
}

/// Books each of a run's standing holds as spent. A hold of zero was for a model with no price.
pub(crate) fn forfeit(database: &Database, run: i64) -> Result<()> {
    let as_spent = |row: &Row| {
        let cost = Some(money(row, 1)?).filter(|amount| amount.0 > 0);
        Ok(Settlement { hold: count(row, 0)?, charge: Some(Charge { usage: Usage::default(), cost }) })
    };
    let mut holds = database.statement("SELECT id, amount FROM holds WHERE run = ?")?;
    let settlements: Vec<_> = holds.query_map([run], as_spent)?.collect::<rusqlite::Result<_>>()?;
    settlements.iter().try_for_each(|settlement| settle(database, run, settlement))
}

pub(crate) fn accounts(database: &Database, since: Day) -> Result<Vec<Account>> {
    let account = |row: &Row| {
        Ok(Account {
            day: Day(row.get(0)?),
            model: row.get(1)?,
            requests: count(row, 2)?,
            unpriced: count(row, 3)?,
            usage: Usage {
                input_tokens: count(row, 4)?,
                cache_read_tokens: count(row, 5)?,
                cache_write_tokens: count(row, 6)?,
                output_tokens: count(row, 7)?,
            },
            cost: money(row, 8)?,
            held: money(row, 9)?,
        })
    };
    database.read(|| {
        let mut accounts = database.statement(
            "SELECT day, model, requests, unpriced, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
                 cost, held
             FROM accounts WHERE day >= ? AND (requests > 0 OR held > 0) ORDER BY day, model",
        )?;
        Ok(accounts.query_map([since.0], account)?.collect::<rusqlite::Result<_>>()?)
    })
}

fn count(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

fn money(row: &Row, column: usize) -> rusqlite::Result<Micros> {
    count(row, column).map(Micros)
}
