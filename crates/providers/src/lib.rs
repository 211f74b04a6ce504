//! Detent's model providers: wire formats, ReAct, the scripted model and vendor data.

pub mod catalogue;
pub mod react;
pub mod scripted;
