//! `write_file`, and what it shares with `edit_file`.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use detent_core::approval::{Intent, Subject};
use detent_ports::{Error, Screen, ToolContext, ToolOutput, Workspace, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;

use super::Root;
use crate::blocking::blocking;
use crate::builtin::Builtin;

const LARGEST_FILE: u64 = 32_000_000;
/// Past this time the diff is still right, but longer than it need be.
const DIFF_TIME: Duration = Duration::from_millis(500);

pub(super) struct WriteFile(pub Root);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: String,
    content: String,
}

impl Arguments {
    fn check(&self, screen: &dyn Screen) -> Result<(), Error> {
        crate::refuse(&[
            (self.path.trim().is_empty(), "`path` is empty"),
            (self.path.ends_with('/'), "`path` names a folder"),
            (
                screen.holds_mask(&self.content),
                "`content` holds a mask, which would replace the real value; use edit_file on the text around it",
            ),
        ])
    }
}

#[async_trait]
impl Builtin for WriteFile {
    type Arguments = Arguments;
    const NAME: &str = "write_file";
    const DESCRIPTION: &str = "Creates or replaces a file, and makes its folders.";

    async fn review(&self, arguments: Arguments, context: &ToolContext) -> Result<Intent, Error> {
        arguments.check(&*context.screen).map(|()| Intent::WRITES)
    }

    fn subjects(&self, arguments: Arguments) -> Vec<Subject> {
        self.0.subjects(&arguments.path)
    }

    async fn preview(&self, Arguments { path, content }: Arguments, context: &ToolContext) -> Option<String> {
        let (workspace, screen) = (context.workspace.clone(), context.screen.clone());
        let work = move |_: &_| {
            let exists = workspace.resolve(Path::new(&path)).is_ok();
            let before = if exists { read_whole(&*workspace, &path)? } else { Vec::new() };
            Ok(diff(&path, &before, content.as_bytes(), &*screen))
        };
        blocking(context.deadline, work).await.ok()
    }

    async fn call(&self, arguments: Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        arguments.check(&*context.screen)?;
        let Arguments { path, content } = arguments;
        let workspace = context.workspace.clone();
        let write = blocking(context.deadline, move |stop| {
            stop.check().map_err(Error::new)?;
            workspace.write(Path::new(&path), content.as_bytes())?;
            Ok(format!("Wrote {} byte{} to {path}", content.len(), if content.len() == 1 { "" } else { "s" }))
        });
        Ok(write.await?.into())
    }
}

pub(super) fn read_whole(workspace: &dyn Workspace, path: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let mut file = workspace.open(Path::new(path))?.take(LARGEST_FILE + 1);
    file.read_to_end(&mut bytes).map_err(|fault| Error::new(fault).within(path))?;
    match bytes.len() as u64 > LARGEST_FILE {
        true => Err(Error::new(format!("{path} is over 32 MB")).hint("change it with a command")),
        false => Ok(bytes),
    }
}

/// A unified diff for a person. Both sides are masked first, since a diff parts the lines of a secret.
pub(super) fn diff(path: &str, before: &[u8], after: &[u8], screen: &dyn Screen) -> String {
    let [old, new] = [before, after].map(|bytes| screen.mask(&encoding_rs::UTF_8.decode(bytes).0).into_owned());
    if old == new {
        let what =
            if before == after { "the content stays as it is" } else { "only masked or unprintable parts change" };
        return format!("{path}: {what}");
    }
    TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new).unified_diff().header(path, path).to_string()
}
