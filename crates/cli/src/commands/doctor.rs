//! `detent doctor`

use std::time::{Duration, SystemTime};

use clap::Args;
use detent_core::{Fault, FaultKind, Opening, Turn};
use detent_ports::{Error, RunFilter};
use detent_runtime::Binding;
use serde::Serialize;

use crate::app::App;
use crate::failure::{Exit, FAILED, Failure, SUCCESS};
use crate::session::Place;
use crate::setup::Setup;
use crate::terminal::{Form, say, say_json};

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Debug, Args)]
pub(crate) struct Doctor {
    /// The model to check
    #[arg(short, long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// `json` is an array of findings
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Form,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Grade {
    Ok,
    Note,
    Fault,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    grade: Grade,
    message: String,
    hint: Option<String>,
}

impl Finding {
    fn new(check: &'static str, grade: Grade, Error { message, hint }: Error) -> Self {
        Self { check, grade, message, hint }
    }

    fn of(check: &'static str, outcome: Result<String, Error>) -> Self {
        outcome.map_or_else(
            |error| Self::new(check, Grade::Fault, error),
            |good| Self::new(check, Grade::Ok, Error::new(good)),
        )
    }
}

impl Doctor {
    pub async fn execute(self, app: &App) -> Exit {
        let findings = match self.place.setup(app) {
            Ok(setup) => {
                let mut findings = configuration(&setup).await;
                findings.push(keys(&setup));
                findings.extend(models(&setup, self.model.as_deref()).await);
                findings.push(Finding::of("store", store(&setup).await.map_err(|failure| failure.error)));
                findings.extend(sandbox(&setup));
                findings
            }
            Err(error) => vec![Finding::of("config", Err(error))],
        };
        match self.output {
            Form::Json => say_json(&findings),
            Form::Text => {
                for Finding { check, grade, message, hint } in &findings {
                    let hint = hint.as_ref().map(|hint| format!("\n{:16}to do: {hint}", "")).unwrap_or_default();
                    say(&format!("{:7}{check:9}{message}{hint}", format!("{grade:?}").to_lowercase()));
                }
            }
        }
        Ok(if findings.iter().any(|finding| finding.grade == Grade::Fault) { FAILED } else { SUCCESS })
    }
}

async fn configuration(setup: &Setup<'_>) -> Vec<Finding> {
    let (tools, idle_rules) = match setup.assemble(Vec::new(), SystemTime::now()).await {
        Ok((agent, _, idle_rules)) => (agent.tools.len(), idle_rules),
        Err(error) => return vec![Finding::of("config", Err(error))],
    };
    let files: Vec<String> = setup.layers.files.iter().map(|file| file.display().to_string()).collect();
    let absent = || format!("no file (yours would be {})", setup.app.user_config().display());
    let summary = format!("{}; {tools} tools", if files.is_empty() { absent() } else { files.join(", then ") });
    let notes = idle_rules.into_iter().map(|idle| Finding::new("config", Grade::Note, idle.error));
    [Finding::of("config", Ok(summary))].into_iter().chain(notes).collect()
}

fn keys(setup: &Setup) -> Finding {
    let is_set = |variable: &&str| setup.host.env.get(*variable).is_some_and(|key| !key.trim().is_empty());
    match Vec::from_iter(std::collections::BTreeSet::from_iter(setup.key_variables().filter(is_set))).join(", ") {
        none if none.is_empty() => Finding::new("keys", Grade::Note, Error::new("no provider's key variable is set")),
        set => Finding::of("keys", Ok(format!("set: {set}"))),
    }
}

async fn models(setup: &Setup<'_>, flag: Option<&str>) -> Vec<Finding> {
    let chain = match setup.chain(flag) {
        Ok(chain) => chain,
        Err(error) => return vec![Finding::of("model", Err(error))],
    };
    let mut findings = Vec::new();
    for binding in &chain {
        let origin = &binding.profile.origin;
        let silent = |_| Err(Fault::new(FaultKind::Timeout, format!("no answer in {} seconds", PATIENCE.as_secs())));
        findings.push(match tokio::time::timeout(PATIENCE, reach(binding)).await.unwrap_or_else(silent) {
            Ok(()) => Finding::of("model", Ok(format!("{origin}: its provider answers"))),
            Err(fault) => {
                let hint = match fault.kind {
                    FaultKind::Fatal => {
                        "check the key and the model's name; a server with no list of models can still work"
                    }
                    FaultKind::Quota => "add credit, or raise the key's limit",
                    _ => "check `base_url`, the network and the proxy variables",
                };
                Finding::of("model", Err(Error::new(fault).within(origin).hint(hint)))
            }
        });
        if binding.profile.price.is_none() {
            let error = Error::new(format!("{origin}: no known price, so only its steps are bounded"));
            findings.push(Finding::new("model", Grade::Note, error.hint("set its `price`")));
        }
    }
    findings
}

/// Asks only what is free.
async fn reach(binding: &Binding) -> Result<(), Fault> {
    let mut conversation = binding.plain.open(&binding.model(), &Opening::default());
    conversation.push(&Turn::User("Hello.".into()));
    match conversation.count_tokens().await? {
        Some(_) => Ok(()),
        None => binding.plain.models().await.map(drop),
    }
}

async fn store(setup: &Setup<'_>) -> Result<String, Failure> {
    let journal = setup.journal()?;
    journal.runs(&RunFilter { limit: Some(1), ..RunFilter::default() }).await?;
    // Taking a name shows that the store can be written, and with no event it leaves no run behind.
    detent_runtime::Run::create(&journal, None).await?;
    Ok(format!("readable and writable; the data folder is {}", setup.app.data.display()))
}

fn sandbox(setup: &Setup) -> Vec<Finding> {
    let report = detent_sandbox::probe(&setup.config.sandbox);
    let causes = report.causes.iter().map(|cause| format!("; {cause}")).collect::<String>();
    let grade = if report.advice.is_some() { Grade::Note } else { Grade::Ok };
    let tier = Finding::new(
        "sandbox",
        grade,
        Error { message: format!("tier: {}{causes}", report.tier), hint: report.advice },
    );
    let gaps = report.gaps.into_iter().map(|gap| Finding::new("sandbox", Grade::Note, Error::new(gap)));
    [tier].into_iter().chain(gaps).collect()
}
