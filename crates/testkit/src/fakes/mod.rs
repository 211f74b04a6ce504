//! Stand-ins for the ports, for tests of whatever uses them.

mod exec;
mod journal;
mod observer;
mod scene;
mod screen;
mod workspace;

pub use exec::FakeExec;
pub use journal::MemoryJournal;
pub use observer::RecordingObserver;
pub use scene::Scene;
pub use screen::{OneSecret, OpenScreen};
pub use workspace::FolderWorkspace;
