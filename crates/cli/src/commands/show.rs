//! `detent show`

use std::io::{BufWriter, Write};
use std::time::Duration;

use clap::{Args, ValueEnum};
use detent_core::{Event, RunId, Status, Summary};
use detent_ports::{Error, Journal, JournalError};
use detent_report::Transcript;
use detent_runtime::Reader;

use super::runs::summary_of;
use crate::app::App;
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::terminal::narrate::{self, Detail};
use crate::terminal::{self, clean, note};

const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Args)]
pub(crate) struct Show {
    /// The run's name
    run: RunId,
    /// What goes to stdout
    #[arg(long, alias = "output", value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Go on printing until the run ends or crashes. As `json`, that is one event a line
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// For the terminal
    #[default]
    Text,
    /// The array of events
    Json,
    /// One event a line
    Jsonl,
    /// For an issue or a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page with charts, which needs no network
    Html,
    /// The Agent Trajectory Interchange Format
    Atif,
}

/// Why printing stopped short.
enum Halt {
    Journal(JournalError),
    Output,
}

impl From<JournalError> for Halt {
    fn from(fault: JournalError) -> Self {
        Self::Journal(fault)
    }
}

impl From<std::io::Error> for Halt {
    fn from(_: std::io::Error) -> Self {
        Self::Output
    }
}

impl Show {
    pub async fn execute(mut self, app: &App) -> Exit {
        let is_report = matches!(self.format, Format::Markdown | Format::Html | Format::Atif);
        if self.follow && is_report {
            return Err(Error::new("`--follow` prints only text or JSON").hint("leave out `--format`").into());
        }
        if self.follow && self.format == Format::Json {
            self.format = Format::Jsonl;
        }
        let (journal, mut out) = (self.place.journal(app)?, BufWriter::with_capacity(1 << 16, terminal::Stdout));
        match self.print(&*journal, &mut out).await {
            Err(Halt::Journal(fault)) => Err(fault.into()),
            // `Stdout` has noted whether that is a failure.
            Ok(()) | Err(Halt::Output) => Ok(SUCCESS),
        }
    }

    async fn print(&self, journal: &dyn Journal, out: &mut impl Write) -> Result<(), Halt> {
        let (mut reader, mut transcript) = (Reader::new(journal, &self.run), Transcript::default());
        let summary = loop {
            // The summary is read first: if it says that the run is over, the events that follow are all there are.
            let summary = summary_of(journal, &self.run).await?;
            while let Some(event) = reader.next().await? {
                self.take(&event, &mut transcript, out)?;
            }
            out.flush()?;
            if !self.follow || summary.status != Status::Running {
                break summary;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        };
        match self.format {
            Format::Text => writeln!(out, "{}", clean::text(&closing_lines(&summary)))?,
            Format::Json => writeln!(out, "\n]")?,
            Format::Jsonl if self.follow => note(&narrate::ending(&summary)),
            Format::Jsonl => {}
            Format::Markdown => write_page(out, &transcript.markdown(&summary))?,
            Format::Html => write_page(out, &transcript.html(&summary))?,
            Format::Atif => writeln!(out, "{}", terminal::json(&transcript.atif(&summary)))?,
        }
        Ok(out.flush()?)
    }

    fn take(&self, event: &Event, transcript: &mut Transcript, out: &mut impl Write) -> std::io::Result<()> {
        match self.format {
            Format::Text => {
                narrate::event(event, Detail::Whole).map_or(Ok(()), |lines| writeln!(out, "{}", clean::text(&lines)))
            }
            Format::Json => write!(out, "{}\n{}", if event.seq == 0 { "[" } else { "," }, terminal::json(event)),
            Format::Jsonl => writeln!(out, "{}", terminal::json(event)),
            Format::Markdown | Format::Html | Format::Atif => {
                transcript.push(event);
                Ok(())
            }
        }
    }
}

/// A line at a time, so that a long run's page is not held twice.
fn write_page(out: &mut impl Write, page: &str) -> std::io::Result<()> {
    page.split_inclusive('\n').chain(["\n"]).try_for_each(|line| out.write_all(clean::text(line).as_bytes()))
}

/// Where the run has ended, its last event has said how, and only the totals are left to say.
fn closing_lines(summary: &Summary) -> String {
    let ending = narrate::ending(summary);
    match summary.status {
        Status::Running | Status::Crashed => ending,
        _ => ending.lines().last().unwrap_or_default().into(),
    }
}
