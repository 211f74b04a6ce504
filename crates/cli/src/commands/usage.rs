//! `detent usage`

use std::num::NonZeroU32;

use clap::Args;
use detent_core::{Day, FORMAT, Micros};
use detent_ports::{Account, Report};
use serde_json::json;

use super::balance::Balance;
use crate::app::App;
use crate::failure::{Exit, SUCCESS};
use crate::terminal::figures::{self, count, date};
use crate::terminal::{Form, note, say, say_json};

#[derive(Debug, Args)]
pub(crate) struct Usage {
    /// How many UTC days to cover, today included
    #[arg(long, value_name = "N", default_value = "30")]
    days: NonZeroU32,
    /// Show the gateway's own figures instead, as its JSON comes
    #[arg(long, conflicts_with = "days")]
    remote: bool,
    #[command(flatten)]
    gateway: Balance,
}

impl Usage {
    pub async fn execute(self, app: &App) -> Exit {
        if self.remote {
            return self.gateway.report(app, Report::Usage).await;
        }
        let since = Day(detent_runtime::now().day().0.saturating_sub(self.days.get() - 1));
        let accounts = self.gateway.place.journal(app)?.accounts(since).await?;
        let (cost, held) = (accounts.iter().map(|one| one.cost).sum(), accounts.iter().map(|one| one.held).sum());
        let unpriced: u64 = accounts.iter().map(|one| one.unpriced).sum();
        match self.gateway.output {
            Form::Json => say_json(&json!({
                "v": FORMAT, "type": "usage", "since": date(since), "accounts": Vec::from_iter(accounts.iter().map(object)),
                "cost_micros": cost, "reserved_micros": held, "unpriced_requests": unpriced,
            })),
            Form::Text if accounts.is_empty() => note(&format!("nothing was spent since {}", date(since))),
            Form::Text => {
                let heading = ["DAY", "MODEL", "REQUESTS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"];
                say(&figures::table(heading, accounts.iter().map(row)));
                say(&format!("total since {}: {}", date(since), amount(cost, unpriced, held)));
            }
        }
        Ok(SUCCESS)
    }
}

fn amount(cost: Micros, unpriced: u64, held: Micros) -> String {
    let unpriced = (unpriced > 0).then(|| format!(", and {} of unknown cost", count(unpriced, "request")));
    let held = (held > Micros(0)).then(|| format!(", and {held} reserved"));
    format!("{cost}{}{}", unpriced.unwrap_or_default(), held.unwrap_or_default())
}

fn row(Account { day, model, requests, unpriced, usage, cost, held }: &Account) -> [String; 8] {
    let [requests, input, read, written, output] =
        [*requests, usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.output_tokens]
            .map(|figure| figure.to_string());
    [date(*day), model.clone(), requests, input, read, written, output, amount(*cost, *unpriced, *held)]
}

fn object(Account { day, model, requests, unpriced, usage, cost, held }: &Account) -> serde_json::Value {
    let known = (*unpriced == 0 || unpriced < requests).then_some(cost);
    json!({
        "day": date(*day), "model": model, "requests": requests, "unpriced_requests": unpriced, "usage": usage,
        "cost_micros": known, "reserved_micros": held,
    })
}
