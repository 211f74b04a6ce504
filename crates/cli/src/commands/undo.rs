//! `detent undo`

use std::collections::BTreeMap;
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

const MOST_LISTED: usize = 20;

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
fn shown(path: &Path) -> String {
    path.to_string_lossy().replace('\n', "\\n")
}

/// A line for each path and its reason, but one for a whole top folder where many share a reason, as after a build.
pub(super) fn folded<'a>(paths: impl Iterator<Item = (&'a Path, String)>) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<&Path>>::new();
    for (path, reason) in paths {
        groups.entry((path.iter().next().map_or(path, Path::new), reason)).or_default().push(path);
    }
    let lines = groups.into_iter().flat_map(|((folder, reason), paths)| match paths.len() > MOST_LISTED {
        true => vec![format!("{} in {}/: {reason}", count(paths.len(), "file"), shown(folder))],
        false => paths.into_iter().map(|path| format!("{}: {reason}", shown(path))).collect(),
    });
    lines.collect()
}

fn tell(Undone { restored, removed, left, unwatched }: &Undone) {
    restored.iter().for_each(|path| say(&format!("restored    {}", shown(path))));
    removed.iter().for_each(|path| say(&format!("removed     {}", shown(path))));
    let reasons = left.iter().map(|(path, cause)| (path.as_path(), cause.to_string()));
    folded(reasons).iter().for_each(|line| say(&format!("left alone  {line}")));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_folder_takes_one_line_and_hides_no_other_reason() {
        let built: Vec<_> = (0..30).map(|number| (format!("target/debug/{number}"), "ignored")).collect();
        let others = [("target/key".to_owned(), "secret"), (".env".to_owned(), "ignored")];
        let lines = folded(built.iter().chain(&others).map(|(path, reason)| (Path::new(path), reason.to_string())));
        assert_eq!(lines, [".env: ignored", "30 files in target/: ignored", "target/key: secret"]);
    }
}
