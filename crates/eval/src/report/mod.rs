//! The trials of an evaluation, added up by model and by case.

mod pages;
mod score;
#[cfg(test)]
mod tests;

use detent_core::{FORMAT, Micros, RunId};
use serde::Serialize;

pub use score::{Score, Shown};

use crate::Suite;

/// How a trial came out. Only the first two say anything about the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It met every expectation.
    Passed,
    /// It missed one, or ended without an answer.
    Failed,
    /// A provider was down or out of quota.
    Outage,
    /// A provider refused the request, or the trial could not be set up or checked.
    Error,
    /// A signal or the total cap cut it short, or it never began.
    Unfinished,
}

/// One run of one case on one model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Trial {
    /// Which of the case's repeats it is, from 1.
    pub repeat: u32,
    /// Its run; null if none began.
    pub run: Option<RunId>,
    /// How it came out.
    pub outcome: Outcome,
    /// Why it did not pass.
    pub reasons: Vec<String>,
    /// The answer or the partial result, cut if it is long.
    pub answer: Option<String>,
    /// The run's steps.
    pub steps: u32,
    /// The time that the run spent running.
    pub time_ms: u64,
    /// What the run cost; null if that is unknown.
    pub cost_micros: Option<Micros>,
    /// The run in which a model judged the answer.
    pub judge_run: Option<RunId>,
    /// What that cost; null if that is unknown.
    pub judge_cost_micros: Option<Micros>,
}

impl Trial {
    /// One that never began.
    pub fn unbegun(repeat: u32) -> Self {
        Self {
            repeat,
            run: None,
            outcome: Outcome::Unfinished,
            reasons: vec!["it never began".into()],
            answer: None,
            steps: 0,
            time_ms: 0,
            cost_micros: Some(Micros(0)),
            judge_run: None,
            judge_cost_micros: Some(Micros(0)),
        }
    }
}

/// One model on all cases.
#[derive(Debug, Serialize)]
pub struct ModelScore {
    /// `PROVIDER/MODEL`.
    pub model: String,
    /// Its figures.
    #[serde(flatten)]
    pub score: Score,
}

/// All models on one case.
#[derive(Debug, Serialize)]
pub struct CaseScore {
    /// The case's id.
    pub id: String,
    /// Its task.
    pub task: String,
    /// In the order of the report's models.
    pub models: Vec<Cell>,
}

/// One model on one case.
#[derive(Debug, Serialize)]
pub struct Cell {
    /// The model and its figures.
    #[serde(flatten)]
    pub total: ModelScore,
    /// Each repeat.
    pub trials: Vec<Trial>,
}

/// An evaluation's results. Its JSON is what `detent eval --output json` prints.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename = "evaluation")]
pub struct Report {
    /// The format version.
    pub v: u32,
    /// The suite's file.
    pub suite: String,
    /// The model that decided `judge` expectations, if there are any.
    pub judge_model: Option<String>,
    /// In the order that they were given.
    pub models: Vec<ModelScore>,
    /// In the order of the suite.
    pub cases: Vec<CaseScore>,
}

impl Report {
    /// With no model yet.
    pub fn new(file: String, suite: &Suite, judge_model: Option<String>) -> Self {
        let cases = suite.cases.iter();
        let cases = cases.map(|case| CaseScore { id: case.id.clone(), task: case.task.clone(), models: Vec::new() });
        Self { v: FORMAT, suite: file, judge_model, models: Vec::new(), cases: cases.collect() }
    }

    /// Adds a model, with its trials of each case in the suite's order.
    pub fn add(&mut self, model: &str, by_case: Vec<Vec<Trial>>) {
        self.models.push(ModelScore { model: model.into(), score: Score::of(by_case.iter().flatten()) });
        for (case, trials) in self.cases.iter_mut().zip(by_case) {
            let total = ModelScore { model: model.into(), score: Score::of(trials.iter()) };
            case.models.push(Cell { total, trials });
        }
    }
}
