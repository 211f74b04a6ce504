//! `list_files`: the files under a folder, or as many of the shallowest as fit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use detent_core::approval::Subject;
use detent_ports::{Error, ToolContext, ToolOutput, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Root;
use super::walk::Walk;
use crate::blocking::{Stop, blocking};
use crate::builtin::Builtin;
use crate::text;

const MOST_FILES: usize = 1000;
const MOST_FOLDERS_NAMED: usize = 40;

pub(super) struct ListFiles(pub Root);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: Option<String>,
    glob: Option<String>,
}

#[async_trait]
impl Builtin for ListFiles {
    type Arguments = Arguments;
    const NAME: &str = "list_files";
    const DESCRIPTION: &str = "Lists files at any depth, except those that git ignores.";

    fn subjects(&self, arguments: Arguments) -> Vec<Subject> {
        self.0.subjects(&arguments.path.unwrap_or_default())
    }

    async fn call(&self, Arguments { path, glob }: Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let (workspace, room) = (context.workspace.clone(), text::page_bytes(context.output_bytes));
        let work = move |stop: &Stop| Ok(list(&Walk::new(workspace, path.as_deref(), glob.as_deref())?, room, stop));
        Ok(blocking(context.deadline, work).await?.into())
    }
}

#[derive(Default)]
struct Found {
    /// Each file's depth and name.
    shallowest: BTreeSet<(usize, String)>,
    /// How many files lie under each folder at the top.
    folders: BTreeMap<String, usize>,
    total: usize,
}

fn list(walk: &Walk, room: usize, stop: &Stop) -> String {
    let shared = Mutex::new(Found::default());
    let found = &shared;
    walk.run(stop, || {
        move |entry: &ignore::DirEntry| {
            let name = walk.name(entry.path());
            let top = entry.path().ancestors().nth(entry.depth().saturating_sub(1)).filter(|_| entry.depth() > 1);
            let top = top.map(|folder: &Path| walk.name(folder));
            let mut found = crate::lock(found);
            found.total += 1;
            if let Some(top) = top {
                *found.folders.entry(top).or_default() += 1;
            }
            found.shallowest.insert((entry.depth(), name));
            if found.shallowest.len() > MOST_FILES {
                found.shallowest.pop_last();
            }
        }
    });
    crate::lock(&shared).report(room)
}

impl Found {
    fn report(&self, room: usize) -> String {
        if self.total == 0 {
            return "[no files]".into();
        }
        let whole = self.names(room);
        if whole.len() == self.total {
            return whole.join("\n");
        }
        let counts = self.folders.iter().take(MOST_FOLDERS_NAMED).map(|(folder, count)| format!("{folder}/ {count}"));
        let counts = counts.collect::<Vec<_>>().join(", ");
        let names = self.names(room.saturating_sub(counts.len()));
        let mut report = names.join("\n");
        let (shown, total) = (names.len(), self.total);
        text::note(
            &mut report,
            format_args!("the {shown} shallowest of {total} files; narrow it with `path` or `glob`"),
        );
        if !counts.is_empty() {
            text::note(&mut report, format_args!("files by folder: {counts}"));
        }
        report
    }

    fn names(&self, room: usize) -> Vec<&str> {
        let mut names: Vec<&str> = text::fitting(self.shallowest.iter().map(|(_, name)| name.as_str()), room).collect();
        names.sort_unstable();
        names
    }
}
