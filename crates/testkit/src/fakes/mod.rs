//! Stand-ins for the ports, for tests of whatever uses them.

mod exec;
mod front;
mod journal;
mod scene;
mod workspace;

pub use exec::FakeExec;
pub use front::{RecordingObserver, ScriptedApprover};
pub use journal::MemoryJournal;
pub use scene::{MapRecall, OpenScreen, Scene};
pub use workspace::FolderWorkspace;
