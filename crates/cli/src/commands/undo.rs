//! `detent undo`

use std::path::Path;

use clap::Args;
use detent_core::RunId;
use detent_ports::Error;
use detent_sandbox::history::{self, Cause, Undone};
use serde_json::{Value, json};

use crate::app::App;
use crate::failure::{Exit, FAILED, SUCCESS};
use crate::session::Place;
use crate::terminal::figures::count;
use crate::terminal::{Form, note, say, say_json};

#[derive(Debug, Args)]
pub(crate) struct Undo {
    /// The run's name
    run: RunId,
    /// Keep the changes of this many steps
    #[arg(long, value_name = "STEP", default_value_t = 0)]
    to: u32,
    /// `json` is one object that lists the paths
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Form,
    #[command(flatten)]
    place: Place,
}

impl Undo {
    pub async fn execute(self, app: &App) -> Exit {
        let journal = self.place.journal(app)?;
        // Nothing may resume the run while its files go back.
        let _lease = journal.acquire(&self.run).await?;
        let state = detent_runtime::load(&*journal, &self.run).await?;
        let steps = state.summary().steps;
        if self.to > steps {
            let error = Error::new(format!("`{}` has only {}", self.run, count(steps, "step")));
            return Err(error.hint(format!("pass `--to` with a step from 0 to {steps}")).into());
        }
        let undone = history::undo(&app.data, state.nonce(), self.to)?;
        match self.output {
            Form::Text => tell(&undone),
            Form::Json => say_json(&as_json(&undone)),
        }
        Ok(if undone.left.iter().any(|(_, cause)| matches!(cause, Cause::Failed(_))) { FAILED } else { SUCCESS })
    }
}

/// On one line, whatever the name holds.
pub(super) fn shown(path: &Path) -> String {
    path.to_string_lossy().replace('\n', "\\n")
}

fn tell(Undone { restored, removed, left, unwatched }: &Undone) {
    restored.iter().for_each(|path| say(&format!("restored    {}", shown(path))));
    removed.iter().for_each(|path| say(&format!("removed     {}", shown(path))));
    left.iter().for_each(|(path, cause)| say(&format!("left alone  {}: {cause}", shown(path))));
    if let Some(first) = unwatched.first() {
        let folders = count(unwatched.len(), "folder");
        note(&format!(
            "warning: the workspace was too large to watch whole, so changes inside {folders} stay, such as {}; \
             `--output json` lists them",
            shown(first)
        ));
    }
    match (restored.len(), removed.len(), left.len()) {
        (0, 0, 0) => note("nothing to undo"),
        (restored, removed, left) => note(&format!("{restored} restored, {removed} removed, {left} left alone")),
    }
}

fn as_json(Undone { restored, removed, left, unwatched }: &Undone) -> Value {
    let [restored, removed, unwatched] =
        [restored, removed, unwatched].map(|paths| paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>());
    let left: Vec<Value> =
        left.iter().map(|(path, cause)| json!({"path": path.to_string_lossy(), "reason": cause.to_string()})).collect();
    json!({"restored": restored, "removed": removed, "left": left, "unwatched": unwatched})
}
