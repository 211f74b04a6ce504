//! Notices two runs that may change one workspace at the same time.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use detent_core::{Fact, Reach};

/// Whether an event starts a call that may change files.
pub(super) fn may_write(fact: &Fact) -> bool {
    match fact {
        // A command with the network reaches outside, and a program is what has a sandbox.
        Fact::CallStarted { reach, sandbox, .. } => {
            *reach == Reach::Inside || (*reach == Reach::Outside && sandbox.is_some())
        }
        _ => false,
    }
}

#[derive(Default)]
pub(super) struct Sharing {
    /// The workspaces of the runs in flight that have begun to write.
    written: HashSet<PathBuf>,
    has_clashed: bool,
    /// What the user is yet to be told. That happens once.
    pub warning: Option<String>,
}

impl Sharing {
    /// A run makes its first call that may write.
    pub fn enter(&mut self, workspace: &Path) {
        if !self.written.insert(workspace.into()) && !std::mem::replace(&mut self.has_clashed, true) {
            self.warning = Some(format!(
                "warning: two tasks may be changing {} at once, and their edits, `--verify` and `undo` would mix; \
                 give each line its own `workspace`, or pass `-j 1`",
                workspace.display()
            ));
        }
    }

    /// A run that has entered ends.
    pub fn leave(&mut self, workspace: &Path) {
        self.written.remove(workspace);
    }
}
