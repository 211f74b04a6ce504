//! An evaluation in the journal: its suite, its models, and the names that tell one measurement from another.

mod judge;
mod scratch;
mod trial;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use detent_core::Pool;
use detent_eval::{Case, Fixture, Outcome, Report, Suite, Trial};
use detent_ports::settings::unknown;
use detent_ports::{Error, Journal, JournalError};
use detent_runtime::Binding;
use detent_sandbox::Tier;
use serde_json::{Value, json};

use super::Bulk;
use super::batch::standing;
use super::meter::Meter;
use super::names::Name;
use super::shift::{Halt, Lane, Shift};
use super::total::LastTotal;
use crate::app::App;
use crate::config::layers;
use crate::config::money::Dollars;
use crate::session::{Flags, Session};
use crate::setup;
use crate::terminal::note;
use judge::Judge;
use trial::Attempt;

/// Settings that cannot change what a model does, or that count in another way.
const BESIDE_THE_POINT: [&str; 6] = ["model", "fallback", "providers", "limits", "retry", "store"];

/// A suite and its models, checked whole.
pub(crate) struct Evaluation<'a> {
    app: &'a App,
    pub name: Name,
    pub journal: Arc<dyn Journal>,
    suite: Suite,
    /// One for each case.
    fixtures: Vec<Arc<Fixture>>,
    entrants: Vec<Entrant<'a>>,
    judge: Option<Judge<'a>>,
    pool: Pool,
    /// The pool's limit, if the user has set it, now or before.
    total: Option<Dollars>,
}

/// A model that is measured.
struct Entrant<'a> {
    session: Session<'a>,
    /// The model alone, with no fallback.
    chain: Vec<Binding>,
    label: String,
    /// The settings that steer its runs.
    settings: Value,
}

/// What the user asks for.
pub(crate) struct Request {
    pub name: Name,
    pub suite: PathBuf,
    /// The flags of each model's runs.
    pub entrants: Vec<Flags>,
    pub judge: Option<String>,
}

/// A session in which the one model takes every step, so that a result is that model's.
fn alone<'a>(app: &'a App, flags: &Flags) -> Result<Session<'a>, Error> {
    let mut session = flags.clone().session(app)?;
    session.setup.config.fallback = Some(Vec::new());
    Ok(session)
}

impl<'a> Entrant<'a> {
    fn new(app: &'a App, flags: &Flags, capped: bool) -> Result<Self, Error> {
        let session = alone(app, flags)?;
        let (chain, mut config) = (session.chain(capped)?, session.setup.layers.to_json()?);
        let origin = &chain[0].profile.origin;
        let provider = config["providers"][&*origin.provider].clone();
        if let Some(table) = config.as_object_mut() {
            table.retain(|key, _| !BESIDE_THE_POINT.contains(&key.as_str()));
        }
        let launch = session.launch()?;
        let launch = ["agent", "flow", "no_workspace_config"].map(|flag| &launch[flag]);
        let mut settings = json!([origin, provider, config, session.limits(), session.plan.demands, launch]);
        settings.sort_all_objects();
        Ok(Self { label: origin.to_string(), session, chain, settings })
    }

    /// A hash of all that steers a run of this case. What is read from the journal afterwards is left out, so that
    /// changing such an expectation costs no new run.
    fn fingerprint(&self, case: &Case, fixture: &Fixture) -> blake3::Hash {
        blake3::hash(json!([self.settings, case.task, case.expect.command, fixture.hash()]).to_string().as_bytes())
    }

    /// What the names of its runs of this case start with. The repeat's number follows.
    fn stem(&self, evaluation: &Name, case: &Case, fixture: &Fixture) -> Name {
        let model = Name::hashed(&self.chain[0].profile.origin.model, self.fingerprint(case, fixture));
        evaluation.part(&case.id).part(&model.to_string())
    }
}

impl<'a> Evaluation<'a> {
    /// Refuses all that can be known to be wrong before anything is spent.
    pub async fn plan(app: &'a App, request: Request, bulk: &Bulk) -> Result<Self, Error> {
        let in_suite = |error: Error| error.within(request.suite.display());
        let suite = Suite::parse(&layers::read(&request.suite)?).map_err(in_suite)?;
        let fixtures = fixtures(app, &suite, request.suite.parent().unwrap_or(Path::new(""))).map_err(in_suite)?;
        let (capped, mut entrants) = (bulk.max_total_cost.is_some(), Vec::<Entrant>::new());
        for flags in &request.entrants {
            let entrant = Entrant::new(app, flags, capped)?;
            if entrants.iter().all(|earlier| earlier.label != entrant.label) {
                entrants.push(entrant);
            }
        }
        let first = &entrants[0];
        let session = &first.session;
        check_expectations(&suite, first).await.map_err(in_suite)?;

        // An evaluation that measures anything else has a total of its own.
        let mut whole = blake3::Hasher::new();
        for entrant in &entrants {
            for (case, fixture) in suite.cases.iter().zip(&fixtures) {
                whole.update(entrant.fingerprint(case, fixture).as_bytes());
            }
        }
        let (journal, mut total) = (session.setup.journal()?, bulk.max_total_cost);
        if total.is_none() {
            total = last_total(&*journal, &request.name, &entrants, &suite, &fixtures).await.map_err(Error::new)?;
            // A model with no price has been let through so far.
            total.map(|_| entrants.iter().try_for_each(|entrant| entrant.session.chain(true).map(drop))).transpose()?;
        }
        let pool = super::pool(&request.name.part(&whole.finalize().to_hex()), total);
        let judge = match suite.cases.iter().any(|case| case.expect.judge.is_some()) {
            true => {
                let named = request.judge.or(suite.judge_model.clone()).or(session.setup.config.model.clone());
                let model = named.unwrap_or_else(|| first.label.clone());
                let judge = Judge::new(app, &request.entrants[0].place, model, total.is_some(), pool.clone()).await;
                Some(judge.map_err(|error| error.within("the judge"))?)
            }
            false => None,
        };
        Ok(Self { app, name: request.name, journal, suite, fixtures, entrants, judge, pool, total })
    }

    /// How many trials it has.
    pub fn size(&self) -> u64 {
        (self.entrants.len() * self.suite.cases.len()) as u64 * u64::from(self.suite.repeat)
    }

    /// Runs what is left, a model at a time, so that no model's rate limit or outage slows another.
    /// Returns the report, and each halt that there was.
    pub async fn run(&self, shift: &mut Shift, title: String) -> (Report, Vec<Halt>) {
        let Suite { cases, repeat, .. } = &self.suite;
        let mut report = Report::new(title, &self.suite, self.judge.as_ref().map(Judge::label));
        let mut halts = Vec::new();
        for entrant in &self.entrants {
            let mut by_case = vec![Vec::from_iter((1..=*repeat).map(Trial::unbegun)); cases.len()];
            // Every case has its first run before any has its second, in case the money ends early.
            let places = (1..=*repeat).flat_map(|repeat| (0..cases.len()).map(move |case| (case, repeat)));
            let work = async |&(case, repeat): &(usize, u32), lane: &Lane| {
                Attempt::new(self, entrant, case, repeat).trial(lane).await
            };
            let finish = |meter: &Meter, (case, repeat): (usize, u32), trial: Trial| {
                let failed = !matches!(trial.outcome, Outcome::Passed | Outcome::Unfinished);
                if failed {
                    let why = detent_core::text::excerpt(&trial.reasons.join("; "), 200);
                    meter.above(|| note(&format!("{} #{repeat} on {}: {why}", cases[case].id, entrant.label)));
                }
                by_case[case][repeat as usize - 1] = trial;
                failed
            };
            halts.extend(shift.work(places, work, finish).await);
            report.add(&entrant.label, by_case);
        }
        halts.dedup();
        (report, halts)
    }
}

/// The total that the user set when any of these trials last ran.
async fn last_total(
    journal: &dyn Journal,
    name: &Name,
    entrants: &[Entrant<'_>],
    suite: &Suite,
    fixtures: &[Arc<Fixture>],
) -> Result<Option<Dollars>, JournalError> {
    let mut last = LastTotal::default();
    for entrant in entrants {
        for stem in suite.cases.iter().zip(fixtures).map(|(case, fixture)| entrant.stem(name, case, fixture)) {
            // Repeats begin in their order, so a new evaluation costs one look a case.
            for repeat in 1..=suite.repeat {
                let Some(run) = standing(journal, stem.part(&repeat.to_string()).run()).await? else { break };
                last.consider(&run);
            }
        }
    }
    last.find(journal).await
}

/// Each case's fixture. Cases that name one folder share its survey.
fn fixtures(app: &App, suite: &Suite, base: &Path) -> Result<Vec<Arc<Fixture>>, Error> {
    let mut surveyed = HashMap::<PathBuf, Arc<Fixture>>::new();
    let mut of = |path: &Path| {
        let root = setup::folder(&base.join(path))
            .map_err(|error| error.hint("a relative one starts at the suite's folder"))?;
        if let Some(fixture) = surveyed.get(&root) {
            return Ok(fixture.clone());
        }
        let holds_data =
            [&app.data, &app.config_home].iter().flat_map(|own| own.canonicalize()).any(|own| own.starts_with(&root));
        let fixture = match holds_data {
            true => {
                Err(Error::new("it holds Detent's own data, which no run may read").hint("name a folder inside it"))
            }
            false => Fixture::survey(&root),
        };
        let fixture =
            Arc::new(fixture.map_err(|error| error.within(format_args!("the workspace {}", root.display())))?);
        surveyed.insert(root, fixture.clone());
        Ok(fixture)
    };
    let of_case = |case: &Case| {
        case.workspace.as_deref().map_or_else(|| Ok(Arc::default()), &mut of).map_err(|error| in_case(case, error))
    };
    suite.cases.iter().map(of_case).collect()
}

fn in_case(case: &Case, error: Error) -> Error {
    error.within(format_args!("case `{}`", case.id))
}

/// Refuses expectations that no run could meet here.
async fn check_expectations(suite: &Suite, Entrant { session, chain, .. }: &Entrant<'_>) -> Result<(), Error> {
    let agent = session.agent_with(chain.clone(), SystemTime::now()).await?;
    let offered = || agent.opening.tools.iter().map(|tool| tool.name.as_str());
    for case in &suite.cases {
        if let Some(tool) = case.expect.tools.iter().find(|tool| offered().all(|name| name != *tool)) {
            return Err(in_case(case, unknown("tool", tool, offered())));
        }
    }
    match suite.cases.iter().find(|case| case.expect.command.is_some()) {
        Some(case) if detent_sandbox::probe(&session.setup.config.sandbox).tier == Tier::None => {
            let error = Error::new("its `command` would run on what a model wrote, and no sandbox can be had here");
            Err(in_case(case, error.hint("`detent doctor` says why")))
        }
        _ => Ok(()),
    }
}
