//! A [`Workspace`] that is a plain temporary folder.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use detent_ports::{Error, Workspace};
use tempfile::TempDir;

/// A fresh folder, removed when this is dropped. Nothing outside it is read or written, and no checkpoint is kept.
pub struct FolderWorkspace {
    root: PathBuf,
    _folder: TempDir,
}

impl FolderWorkspace {
    fn inside(&self, path: &Path, resolved: PathBuf) -> Result<PathBuf, Error> {
        match self.is_readable(&resolved) {
            true => Ok(resolved),
            false => Err(Error::new("it is outside the workspace").within(path.display())),
        }
    }
}

impl Default for FolderWorkspace {
    fn default() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        Self { root: folder.path().canonicalize().expect("the folder was just made"), _folder: folder }
    }
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    |fault| Error::new(fault).within(path.display())
}

#[async_trait]
impl Workspace for FolderWorkspace {
    fn root(&self) -> &Path {
        &self.root
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf, Error> {
        self.inside(path, self.root.join(path).canonicalize().map_err(at(path))?)
    }

    fn is_readable(&self, resolved: &Path) -> bool {
        resolved.starts_with(&self.root) && !resolved.components().any(|part| part == Component::ParentDir)
    }

    fn open(&self, path: &Path) -> Result<File, Error> {
        let resolved = self.resolve(path)?;
        match resolved.is_file() {
            true => File::open(resolved).map_err(at(path)),
            false => Err(Error::new("it is no regular file").within(path.display())),
        }
    }

    fn write(&self, path: &Path, content: &[u8]) -> Result<(), Error> {
        let given = self.root.join(path);
        let resolve = |existing: &Path| {
            let missing = given.strip_prefix(existing).ok()?;
            Some(missing.iter().fold(existing.canonicalize().ok()?, |known, name| known.join(name)))
        };
        let file = self.inside(path, given.ancestors().find_map(resolve).unwrap_or_default())?;
        file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, content)).map_err(at(path))
    }

    async fn before_change(&self, _step: u32) -> Result<(), Error> {
        Ok(())
    }

    async fn after_change(&self, _step: u32) -> Result<(), Error> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_creates_folders_and_stays_inside() {
        let (workspace, other) = (FolderWorkspace::default(), FolderWorkspace::default());
        workspace.write(Path::new("a/b.txt"), b"one").unwrap();
        workspace.write(Path::new("a/b.txt"), b"two").unwrap();
        assert_eq!(io::read_to_string(workspace.open(Path::new("a/b.txt")).unwrap()).unwrap(), "two");
        let outside = workspace.root().join("a/b.txt");
        assert!(other.open(&outside).is_err() && other.write(&outside, b"three").is_err());
    }
}
