//! What every [`Workspace`] must do. See [`workspace_suite!`](crate::workspace_suite).

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use detent_ports::Workspace;
use tempfile::TempDir;

/// Gives a workspace the port's tests, in a module of this name. The expression makes a reference to an empty
/// workspace, anew for each test.
#[macro_export]
macro_rules! workspace_suite {
    ($name:ident, $workspace:expr) => {
        mod $name {
            use super::*;
            $crate::cases!(workspace, $workspace;
                writing_creates_folders_and_leaves_nothing_else,
                writing_keeps_the_mode,
                a_link_inside_is_followed,
                nothing_is_written_outside,
                only_regular_files_are_opened,
                a_missing_file_is_an_error_that_names_it,
                checkpoints_leave_the_files_alone,
            );
        }
    };
}

fn read(workspace: &dyn Workspace, path: impl AsRef<Path>) -> String {
    io::read_to_string(workspace.open(path.as_ref()).unwrap()).unwrap()
}

fn count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

/// Relative and absolute paths name the same file.
pub async fn writing_creates_folders_and_leaves_nothing_else(workspace: &dyn Workspace) {
    let absolute = workspace.root().join("new/deep/a.txt");
    workspace.write("new/deep/a.txt".as_ref(), b"the longer one").unwrap();
    workspace.write(&absolute, b"two").unwrap();
    assert_eq!([read(workspace, "./new/../new/deep/a.txt"), read(workspace, &absolute)], ["two", "two"]);
    assert_eq!(count(&workspace.root().join("new/deep")), 1);
}

/// A script stays executable, and a private file private.
pub async fn writing_keeps_the_mode(workspace: &dyn Workspace) {
    let path = workspace.root().join("run.sh");
    for mode in [0o755, 0o600] {
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        workspace.write(&path, b"new").unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, mode);
    }
}

/// It is resolved and written through, and stays a link.
pub async fn a_link_inside_is_followed(workspace: &dyn Workspace) {
    let (target, link) = (workspace.root().join("target"), workspace.root().join("link"));
    fs::write(&target, "old").unwrap();
    symlink("target", &link).unwrap();
    workspace.write(&link, b"new").unwrap();
    assert_eq!((workspace.resolve("link".as_ref()).unwrap(), read(workspace, &link)), (target.clone(), "new".into()));
    assert!(link.is_symlink() && workspace.is_readable(&target));
}

/// Neither by name, nor through a link to a folder or to a file.
pub async fn nothing_is_written_outside(workspace: &dyn Workspace) {
    let (outside, root) = (TempDir::new().unwrap(), workspace.root());
    let old = outside.path().join("old");
    fs::write(&old, "kept").unwrap();
    symlink(outside.path(), root.join("folder")).unwrap();
    symlink(&old, root.join("file")).unwrap();
    let climbing = Path::new(&"../".repeat(root.iter().count())).join(old.strip_prefix("/").unwrap());
    for path in [old.as_path(), &climbing, "folder/old".as_ref(), "folder/new/deep".as_ref(), "file".as_ref()] {
        assert!(workspace.write(path, b"changed").is_err(), "{}", path.display());
    }
    assert_eq!((fs::read_to_string(old).unwrap().as_str(), count(outside.path())), ("kept", 1));
}

/// A pipe with no writer would block for ever.
pub async fn only_regular_files_are_opened(workspace: &dyn Workspace) {
    assert!(std::process::Command::new("mkfifo").arg(workspace.root().join("pipe")).status().unwrap().success());
    for path in ["pipe", ".", "/dev/zero"] {
        assert!(workspace.open(path.as_ref()).is_err(), "{path}");
    }
}

/// So is a loop of links.
pub async fn a_missing_file_is_an_error_that_names_it(workspace: &dyn Workspace) {
    symlink("circle", workspace.root().join("circle")).unwrap();
    for path in ["absent.txt", "circle"] {
        for error in [workspace.open(path.as_ref()).unwrap_err(), workspace.resolve(path.as_ref()).unwrap_err()] {
            assert!(error.message.contains(path), "{error}");
        }
    }
}

/// They are kept elsewhere.
pub async fn checkpoints_leave_the_files_alone(workspace: &dyn Workspace) {
    workspace.before_change(1).await.unwrap();
    workspace.write("a.txt".as_ref(), b"one").unwrap();
    workspace.after_change(1).await.unwrap();
    assert_eq!((read(workspace, "a.txt").as_str(), count(workspace.root())), ("one", 1));
}

#[cfg(test)]
mod tests {
    use crate::fakes::FolderWorkspace;

    crate::workspace_suite!(fake, &FolderWorkspace::default());
}
