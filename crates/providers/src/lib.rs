//! Detent's model providers: wire formats, ReAct, the scripted model and vendor data.

pub mod anthropic;
pub mod catalogue;
pub mod chat;
pub mod presets;
pub mod react;
pub mod responses;
pub mod scripted;
mod wire;
