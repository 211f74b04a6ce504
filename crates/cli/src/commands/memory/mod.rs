//! `detent memory add`, `search`, `list` and `forget`

mod tab;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use clap::{Args, Subcommand};
use detent_core::text::excerpt;
use detent_core::{FORMAT, Micros};
use detent_memory::Embedder;
use detent_ports::{Billed, Error, Indexed, Memory, Source};
use serde_json::json;

use self::tab::Tab;
use crate::app::App;
use crate::config::money::Dollars;
use crate::failure::{Exit, FAILED, SUCCESS};
use crate::session::Place;
use crate::terminal::figures::{self, count};
use crate::terminal::{Form, note, say, say_json};

#[derive(Debug, Args)]
pub(crate) struct ManageMemory {
    #[command(subcommand)]
    action: Action,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true, global = true)]
    output: Form,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Index files and folders. Run again, it reads what changed and drops what is gone
    Add {
        /// Files and folders; relative ones start at the workspace
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// The most dollars to spend on embeddings [default: `limits.max_cost`]
        #[arg(long, value_name = "USD")]
        max_cost: Option<Dollars>,
    },
    /// Print the passages that match best
    Search {
        /// Plain words, any of which may match
        #[arg(allow_hyphen_values = true)]
        query: String,
        /// The most passages
        #[arg(short = 'k', long, value_name = "N", default_value = "5")]
        limit: NonZeroUsize,
    },
    /// List the files and notes
    List,
    /// Drop a note, a file or a folder from the memory. The files themselves stay
    Forget {
        /// As `list` and `search` name it
        source: String,
    },
}

impl ManageMemory {
    pub async fn execute(self, app: &App) -> Exit {
        let setup = self.place.setup(app)?;
        let embeds = matches!(self.action, Action::Add { .. } | Action::Search { .. });
        let limits = setup.config.limits.over(detent_core::Limits::default());
        let tab = Arc::new(Tab::new(setup.journal()?, setup.config.limits.daily_cost.map(|dollars| dollars.0)));
        let is_add_capped = |flag: Option<Dollars>| flag.or(setup.config.limits.max_cost).is_some();
        if embeds {
            let capped = matches!(self.action, Action::Add { max_cost, .. } if is_add_capped(max_cost));
            setup.admit_embeddings(capped || setup.config.limits.daily_cost.is_some())?;
        }
        let embedder = if embeds { setup.embedder()? } else { None };
        let embedder = embedder.map(|embedder| Embedder { accounts: Some(tab.clone()), ..embedder });
        let memory = setup.memory(embedder, setup.screen(SystemTime::now())?)?;
        let exit = match &self.action {
            Action::Add { paths, max_cost } => {
                self.add(&*memory, paths, max_cost.map_or(limits.max_cost, |dollars| dollars.0)).await
            }
            Action::Search { query, limit } => self.search(&*memory, query, limit.get()).await,
            Action::List => self.list(&*memory).await,
            Action::Forget { source } => self.forget(&*memory, source).await,
        };
        tab.close().await?;
        exit
    }

    async fn add(&self, memory: &dyn Memory, paths: &[PathBuf], max_cost: Micros) -> Exit {
        let Billed { value: report, bill, warning } = memory.add(paths, max_cost).await?;
        let Indexed { indexed, unchanged, removed, embedded, skipped } = &report;
        skipped.iter().for_each(|file| note(&format!("skipped {}: {}", file.source, file.reason)));
        match self.output {
            Form::Json => say_json(&json!({
                "v": FORMAT, "type": "memory_added", "indexed": indexed, "unchanged": unchanged, "removed": removed,
                "skipped": skipped, "embedded": embedded, "bill": bill,
            })),
            Form::Text => {
                let (files, skipped) = (count(*indexed, "file"), skipped.len());
                note(&format!("indexed {files}; {unchanged} unchanged, {removed} removed, {skipped} skipped"));
                if let Some(bill) = bill {
                    note(&format!("embedded {} ({})", count(*embedded, "passage"), figures::cost(bill.cost)));
                }
            }
        }
        Ok(warning.inspect(|warning| note(&format!("error: {warning}"))).map_or(SUCCESS, |_| FAILED))
    }

    async fn search(&self, memory: &dyn Memory, query: &str, limit: usize) -> Exit {
        let key = format!("search-{}-{}", detent_runtime::now().0, std::process::id());
        let Billed { value: hits, warning, .. } = memory.search(query, limit, &key).await?;
        warning.iter().for_each(|warning| note(&format!("warning: {warning}")));
        match self.output {
            Form::Json => say_json(&hits),
            Form::Text if hits.is_empty() => note("nothing matches; `detent memory list` shows what is searched"),
            Form::Text => {
                let passages = hits.iter().map(|hit| format!("{}  ({:.2})\n{}", hit.place(), hit.score, hit.text));
                say(&passages.collect::<Vec<_>>().join("\n\n"));
            }
        }
        Ok(SUCCESS)
    }

    async fn list(&self, memory: &dyn Memory) -> Exit {
        let sources = memory.sources().await?;
        let row = |Source { source, chunks, note }: Source| {
            [source, chunks.to_string(), excerpt(&note.unwrap_or_default(), 60)]
        };
        match self.output {
            Form::Json => say_json(&sources),
            Form::Text if sources.is_empty() => note("the memory is empty; `detent memory add PATH` fills it"),
            Form::Text => say(&figures::table(["SOURCE", "PASSAGES", "NOTE"], sources.into_iter().map(row))),
        }
        Ok(SUCCESS)
    }

    async fn forget(&self, memory: &dyn Memory, source: &str) -> Exit {
        match (memory.forget(source).await?, self.output) {
            (0, _) => {
                let error = Error::new(format!("the memory has nothing named `{source}`"));
                return Err(error.hint("`detent memory list` shows what it has").into());
            }
            (removed, Form::Json) => say_json(&json!({"v": FORMAT, "type": "memory_forgotten", "removed": removed})),
            (removed, Form::Text) => note(&format!("forgot {}", count(removed, "source"))),
        }
        Ok(SUCCESS)
    }
}
