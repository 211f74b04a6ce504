//! `detent eval`

use std::fs::{self, File};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use detent_core::{Micros, Status};
use detent_eval::{CaseScore, ModelScore, Report, starter};
use detent_ports::Error;

use crate::app::App;
use crate::bulk::Bulk;
use crate::bulk::evaluation::{Evaluation, Request};
use crate::bulk::names::Name;
use crate::bulk::shift::{Halt, Shift};
use crate::failure::{Exit, FAILED, exit_code};
use crate::session::{Flags, Place, RunFlags};
use crate::terminal::figures::{count, table};
use crate::terminal::{json, note, say, say_json};

const EXAMPLES: &str = "\
Examples:
  detent eval --starter my-suite
  detent eval suite.toml -m anthropic/claude-sonnet-5 -m openai/gpt-5.6-sol --report report.html
  detent eval suite.toml --min-rate 0.9 --report junit.xml

Run the same command again to go on: it repeats no run whose case and settings are as they were.";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Eval {
    /// The suite, a TOML file
    #[arg(required_unless_present = "starter")]
    suite: Option<PathBuf>,
    /// Write a small suite into this folder, and run it offline on two scripted models
    #[arg(long, value_name = "DIR", conflicts_with_all = ["suite", "model", "config", "workspace"])]
    starter: Option<PathBuf>,
    /// A model to measure; repeat it to compare several [default: the configured one]
    #[arg(short, long, value_name = "PROVIDER/MODEL")]
    model: Vec<String>,
    /// The model that decides `judge` expectations [default: the suite's, or the configured one]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    judge: Option<String>,
    /// Exit with 1 if a model's success rate is below this, such as 0.9 or 90%
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_rate: Option<f64>,
    /// Measure everything again, under a new name
    #[arg(long, conflicts_with = "id")]
    fresh: bool,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Form,
    /// Also write a report: a .json, .xml (JUnit) or .html file; repeat it for several
    #[arg(long, value_name = "FILE", value_parser = report_file)]
    report: Vec<(PathBuf, Form)>,
    #[command(flatten)]
    bulk: Bulk,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Form {
    /// Tables
    #[default]
    Text,
    /// One object
    Json,
    /// JUnit XML
    Junit,
    /// One self-contained page
    Html,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let rate = number.trim().parse::<f64>().map(|number| number / whole);
    rate.ok().filter(|rate| (0.0..=1.0).contains(rate)).ok_or("a rate is from 0 to 1, or from 0% to 100%")
}

fn report_file(text: &str) -> Result<(PathBuf, Form), &'static str> {
    let path = PathBuf::from(text);
    let form = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("json") => Form::Json,
        Some("xml") => Form::Junit,
        Some("html" | "htm") => Form::Html,
        _ => return Err("its name must end in .json, .xml or .html"),
    };
    Ok((path, form))
}

impl Eval {
    pub async fn execute(mut self, app: &App) -> Exit {
        if let Some(folder) = self.starter.take() {
            starter::write(&folder)?;
            (self.suite, self.model) = (Some(folder.join(starter::SUITE)), starter::MODELS.map(Into::into).into());
            self.place = Place {
                config: Some(folder.join(starter::CONFIG)),
                workspace: Some(folder),
                no_workspace_config: true,
            };
        }
        let request = self.request()?;
        let title = request.suite.display().to_string();
        let evaluation = Evaluation::plan(app, request, &self.bulk).await?;
        let _occupied = evaluation.name.occupy(&*evaluation.journal).await?;
        for (path, _) in &self.report {
            let folder = fs::create_dir_all(path.parent().unwrap_or(path));
            let opened = folder.and_then(|()| File::options().append(true).create(true).open(path));
            opened.map_err(|fault| Error::new(fault).within(format_args!("`--report {}`", path.display())))?;
        }
        note(&format!("note: evaluation {} has {}", evaluation.name, count(evaluation.size(), "run")));

        let mut shift = Shift::new(&self.bulk, evaluation.size(), Micros(0))?;
        let (report, halts) = evaluation.run(&mut shift, title).await;
        let (signal, worked) = (shift.signal(), shift.meter.worked());
        drop(shift);

        let is_written = self.publish(&report);
        let earlier = report.models.iter().map(|model| model.score.runs).sum::<u64>().saturating_sub(worked);
        if earlier > 0 {
            note(&format!("note: {earlier} of the results are from earlier runs; `--fresh` measures everything again"));
        }
        halts.iter().for_each(|halt| note(halt.advice()));
        if self.fresh && report.models.iter().any(|model| model.score.undecided() > 0) {
            note(&format!("to go on, pass `--id {}` in place of `--fresh`", evaluation.name));
        }
        let code = exit_code(self.status(&report, &halts), signal);
        Ok(if is_written { code } else { code.max(FAILED) })
    }

    fn request(&self) -> Result<Request, Error> {
        let suite = self.suite.clone().expect("clap asks for a suite or the starter");
        let name = match &self.bulk.id {
            Some(name) => name.clone(),
            None if self.fresh => Name::fresh("fresh"),
            None => Name::of_file(&suite)?,
        };
        let flags = Flags { run: self.run.clone(), place: self.place.clone(), ..Flags::default() };
        let entrants = match self.model.is_empty() {
            true => vec![flags],
            false => self.model.iter().map(|model| Flags { model: Some(model.clone()), ..flags.clone() }).collect(),
        };
        Ok(Request { name, suite, entrants, judge: self.judge.clone() })
    }

    /// Prints the report and writes its files. False if one could not be written.
    fn publish(&self, report: &Report) -> bool {
        match self.output {
            Form::Json => say_json(report),
            form => say(&render(report, form)),
        }
        let written = self.report.iter().map(|(path, form)| {
            fs::write(path, render(report, *form) + "\n")
                .inspect_err(|fault| note(&format!("error: {}: {fault}", path.display())))
        });
        written.filter(Result::is_err).count() == 0
    }

    /// How a single run would stand that ended as the evaluation did.
    fn status(&self, report: &Report, halts: &[Halt]) -> Status {
        if halts.contains(&Halt::Signal) {
            return Status::Interrupted;
        }
        let mut is_below = false;
        for ModelScore { model, score } in &report.models {
            if let Some(least) = self.min_rate.filter(|&least| score.falls_below(least)) {
                note(&format!("{model} passed {} of {}, below `--min-rate {least}`", score.passed, score.runs));
                is_below = true;
            }
        }
        let scores = || report.models.iter().map(|model| &model.score);
        if is_below || scores().any(|score| score.errors > 0) {
            Status::Failed
        } else if scores().all(|score| score.undecided() == 0) {
            Status::Answered
        } else if halts.contains(&Halt::TotalCap) {
            Status::Stopped
        } else {
            Status::Parked
        }
    }
}

fn render(report: &Report, form: Form) -> String {
    match form {
        Form::Text => tables(report),
        Form::Json => json(report),
        Form::Junit => report.junit(),
        Form::Html => report.html(detent_report::BASE_STYLE),
    }
}

/// The cases that not every trial passed, then the models.
fn tables(report: &Report) -> String {
    let lapses = |case: &CaseScore| {
        let cells = case.models.iter().filter(|cell| cell.total.score.passed < cell.trials.len() as u64);
        let row = |ModelScore { model, score }: &ModelScore| {
            [case.id.clone(), model.clone(), score.shown().passed, score.shown().undecided]
        };
        cells.map(|cell| row(&cell.total)).collect::<Vec<_>>()
    };
    let lapses: Vec<_> = report.cases.iter().flat_map(lapses).collect();
    let models = report.models.iter().map(|ModelScore { model, score }| {
        let shown = score.shown();
        [
            model.clone(),
            shown.passed,
            shown.rate,
            shown.interval,
            shown.cost,
            shown.cost_per_pass,
            shown.steps,
            shown.time,
            shown.undecided,
        ]
    });
    // The last column is for the trials without a verdict, which are rare.
    let last = if report.models.iter().any(|model| model.score.undecided() > 0) { "NOT COUNTED" } else { "" };
    let models = table(["MODEL", "PASSED", "RATE", "95% INTERVAL", "COST", "A PASS", "STEPS", "TIME", last], models);
    match lapses.is_empty() {
        true => models,
        false => format!("{}\n\n{models}", table(["CASE", "MODEL", "PASSED", last], lapses)),
    }
}

#[cfg(test)]
mod tests {
    use super::rate;

    #[test]
    fn a_rate_is_a_share_or_a_percentage() {
        assert_eq!(["0.9", "90%", " 90 % "].map(rate), [Ok(0.9); 3]);
        assert!(["90", "-0.1", "101%", "NaN", "0,9", ""].iter().all(|text| rate(text).is_err()));
    }
}
