//! The file tools. They reach files only under the workspace's policy.

mod edit;
mod list;
mod read;
mod search;
#[cfg(test)]
mod tests;
mod walk;
mod write;

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use detent_core::approval::Subject;
use detent_ports::{Factory, Tool};

use crate::blocking::Stop;
use crate::builtin::{Builtin, NoSettings};

/// Builds `read_file`, `write_file`, `edit_file`, `list_files` and `search_files`.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("files", |NoSettings {}, host| {
        let root = || Root(host.workspace.clone());
        Ok(vec![
            read::ReadFile(root()).offer(),
            write::WriteFile(root()).offer(),
            edit::EditFile(root()).offer(),
            list::ListFiles(root()).offer(),
            search::SearchFiles::new(root(), &host.policy).offer(),
        ])
    })
}

/// The workspace's folder.
struct Root(PathBuf);

impl Root {
    /// A path as a rule such as `write_file(docs/*)` sees it: from the workspace, with no `.` or `..`.
    fn subjects(&self, path: &str) -> Vec<Subject> {
        let (given, plain) = (self.0.join(path), self.plain(path));
        // A file that is yet to be made lies wherever its nearest folder really is.
        let real = given.ancestors().find_map(|existing| {
            Some(existing.canonicalize().ok()?.iter().chain(given.strip_prefix(existing).ok()?).collect::<PathBuf>())
        });
        let words = |path: &PathBuf| vec![shown(path, &self.0)];
        // A link is judged by its name and by its target.
        let target = real.filter(|real| *real != plain && self.0.canonicalize().is_ok_and(|root| root == self.0));
        [plain].iter().chain(&target).map(words).map(Subject::plain).collect()
    }

    /// The whole path by its spelling, with no `.` or `..`.
    fn plain(&self, path: &str) -> PathBuf {
        let mut plain = PathBuf::new();
        for step in self.0.join(path).components() {
            match step {
                Component::ParentDir => drop(plain.pop()),
                step => plain.push(step),
            }
        }
        plain
    }
}

/// A path from the workspace's root, if it lies inside.
fn shown(path: &Path, root: &Path) -> String {
    match path.strip_prefix(root).unwrap_or(path).to_string_lossy() {
        empty if empty.is_empty() => ".".into(),
        name => name.into_owned(),
    }
}

/// A reader that fails once its call has ended, so that no file keeps a thread busy for longer.
struct Stoppable<'a, R>(R, &'a Stop);

impl<R: Read> Read for Stoppable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check()?;
        self.0.read(buffer)
    }
}
