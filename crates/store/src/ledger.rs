//! Holds, and the running totals by day, model and pool that a claim is judged against.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use detent_core::{Cap, Charge, Day, Hold, Micros, Settlement, Shortfall, Usage};
use detent_ports::Account;
use rusqlite::types::{ToSql, Value};
use rusqlite::{OptionalExtension, Row, params_from_iter};

use crate::database::Database;
use crate::failure::Result;
use crate::leases::Slot;
use crate::signed;

/// About $280 million. Totals of holds must be exact, since they go down again, so a wild one is booked as this.
const LARGEST_HOLD: u64 = 1 << 48;

const ACCOUNTS: &str = "SELECT * FROM accounts WHERE day BETWEEN ? AND ? ORDER BY day, model";

/// The totals within one transaction. Each is read once and written once, however many appends move it.
pub(crate) struct Ledger<'a> {
    database: &'a Database,
    days: BTreeMap<Day, Vec<Account>>,
    /// The accounts that were moved, by their day and their place in it.
    moved: BTreeSet<(Day, usize)>,
    pools: BTreeMap<String, Total>,
}

#[derive(Default, Clone, Copy)]
struct Total {
    cost: Micros,
    held: Micros,
}

impl<'a> Ledger<'a> {
    /// Runs `work` within a write transaction, and stores the totals as it leaves them.
    pub(crate) fn keep<T>(database: &'a Database, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut ledger = Self { database, days: BTreeMap::new(), moved: BTreeSet::new(), pools: BTreeMap::new() };
        let value = work(&mut ledger)?;
        for (day, place) in ledger.moved {
            let Account { model, requests, unpriced, usage, cost, held, .. } = ledger.days[&day][place].clone();
            let Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens } = usage;
            let figures = [requests, unpriced, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens];
            let figures = figures.into_iter().chain([cost.0, held.0]).map(|figure| signed(figure).into());
            let row = [Value::from(day.0), model.into()].into_iter().chain(figures);
            database.execute("REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", params_from_iter(row))?;
        }
        for (name, Total { cost, held }) in ledger.pools {
            database.execute("REPLACE INTO pools VALUES (?, ?, ?)", (name, signed(cost.0), signed(held.0)))?;
        }
        Ok(value)
    }

    /// Why the hold would pass a cap, if it would.
    pub(crate) fn judge(&mut self, hold: &Hold) -> Result<Option<Shortfall>> {
        let mut shortfalls = Vec::new();
        if let Some(limit) = hold.daily_cost {
            let accounts = self.day(hold.day)?.iter();
            let total =
                Total { cost: accounts.clone().map(|one| one.cost).sum(), held: accounts.map(|one| one.held).sum() };
            let room =
                self.too_little(hold, limit, total, "SELECT slot, amount FROM holds WHERE day = ?", &hold.day.0)?;
            shortfalls.extend(room.map(|room| Shortfall { cap: Cap::Daily, room }));
        }
        if let Some(pool) = &hold.pool {
            let total = *self.pool(&pool.name)?;
            let room =
                self.too_little(hold, pool.limit, total, "SELECT slot, amount FROM holds WHERE pool = ?", &pool.name)?;
            shortfalls.extend(room.map(|room| Shortfall { cap: Cap::Pool, room }));
        }
        Ok(shortfalls.into_iter().min_by_key(|shortfall| shortfall.room))
    }

    /// If the hold does not fit a cap: the room that is left once the requests in flight are set aside.
    fn too_little(
        &self,
        hold: &Hold,
        limit: Micros,
        total: Total,
        holds: &str,
        key: &dyn ToSql,
    ) -> Result<Option<Micros>> {
        let mut room = limit - total.cost;
        if room > total.held && hold.amount <= room - total.held {
            return Ok(None);
        }
        for standing in
            self.database.statement(holds)?.query_map([key], |row| Ok((Slot(row.get(0)?), money(row, 1)?)))?
        {
            let (slot, amount) = standing?;
            if !self.database.leases.is_taken(slot)? {
                room = room - amount;
            }
        }
        Ok(Some(room))
    }

    /// Sets the money aside. False if the run has a hold with this id already.
    pub(crate) fn hold(&mut self, run: i64, slot: Slot, hold: &Hold) -> Result<bool> {
        let (model, amount) = (hold.model.to_string(), Micros(hold.amount.0.min(LARGEST_HOLD)));
        let pool = hold.pool.as_ref().map(|pool| &pool.name);
        let row = (run, hold.id.cast_signed(), slot.0, hold.day.0, &model, pool, signed(amount.0));
        if self.database.execute("INSERT OR IGNORE INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)", row)? == 0 {
            return Ok(false);
        }
        self.account(hold.day, model)?.held += amount;
        if let Some(pool) = pool {
            self.pool(pool)?.held += amount;
        }
        Ok(true)
    }

    /// Ends a hold. One that does not stand changes nothing.
    pub(crate) fn settle(&mut self, run: i64, settlement: &Settlement) -> Result<()> {
        let key = (run, settlement.hold.cast_signed());
        let standing = (self
            .database
            .statement("SELECT day, model, pool, amount FROM holds WHERE run = ? AND id = ?")?)
        .query_row(key, |row| Ok((Day(row.get(0)?), row.get(1)?, row.get::<_, Option<String>>(2)?, money(row, 3)?)))
        .optional()?;
        let Some((day, model, pool, amount)) = standing else { return Ok(()) };
        self.database.execute("DELETE FROM holds WHERE run = ? AND id = ?", key)?;

        let cost = settlement.charge.and_then(|charge| charge.cost).unwrap_or_default();
        let account = self.account(day, model)?;
        (account.held, account.cost) = (account.held - amount, account.cost + cost);
        if let Some(charge) = settlement.charge {
            account.requests += 1;
            account.unpriced += u64::from(charge.cost.is_none());
            account.usage += charge.usage;
        }
        if let Some(pool) = pool {
            let total = self.pool(&pool)?;
            *total = Total { held: total.held - amount, cost: total.cost + cost };
        }
        Ok(())
    }

    /// Books each of a run's standing holds as spent. A hold of zero was for a model with no price.
    pub(crate) fn forfeit(&mut self, run: i64) -> Result<()> {
        let as_spent = |row: &Row| {
            let cost = Some(money(row, 1)?).filter(|amount| amount.0 > 0);
            Ok(Settlement { hold: count(row, 0)?, charge: Some(Charge { usage: Usage::default(), cost }) })
        };
        let mut holds = self.database.statement("SELECT id, amount FROM holds WHERE run = ?")?;
        let settlements: Vec<_> = holds.query_map([run], as_spent)?.collect::<rusqlite::Result<_>>()?;
        settlements.iter().try_for_each(|settlement| self.settle(run, settlement))
    }

    fn day(&mut self, day: Day) -> Result<&mut Vec<Account>> {
        Ok(match self.days.entry(day) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(stored_accounts(self.database, day, day)?),
        })
    }

    fn account(&mut self, day: Day, model: String) -> Result<&mut Account> {
        let accounts = self.day(day)?;
        let place = accounts.iter().position(|account| account.model == model).unwrap_or_else(|| {
            let (usage, cost, held) = Default::default();
            accounts.push(Account { day, model, requests: 0, unpriced: 0, usage, cost, held });
            accounts.len() - 1
        });
        self.moved.insert((day, place));
        Ok(&mut self.day(day)?[place])
    }

    fn pool(&mut self, name: &str) -> Result<&mut Total> {
        Ok(match self.pools.entry(name.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let mut by_name = self.database.statement("SELECT cost, held FROM pools WHERE name = ?")?;
                let total = by_name.query_row([name], |row| Ok(Total { cost: money(row, 0)?, held: money(row, 1)? }));
                place.insert(total.optional()?.unwrap_or_default())
            }
        })
    }
}

/// The accounts that have anything to show.
pub(crate) fn accounts(database: &Database, since: Day) -> Result<Vec<Account>> {
    let mut accounts = database.read(|| stored_accounts(database, since, Day(u32::MAX)))?;
    accounts.retain(|account| account.requests > 0 || account.held.0 > 0);
    Ok(accounts)
}

fn stored_accounts(database: &Database, first: Day, last: Day) -> Result<Vec<Account>> {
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
    Ok(database.statement(ACCOUNTS)?.query_map([first.0, last.0], account)?.collect::<rusqlite::Result<_>>()?)
}

fn count(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

fn money(row: &Row, column: usize) -> rusqlite::Result<Micros> {
    count(row, column).map(Micros)
}
