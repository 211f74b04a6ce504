//! The async driver of Detent: it carries out the core's effects through the ports, and decides nothing.
//!
//! Make an [`Agent`] from adapters, take a [`Run`] from a journal, and [drive](Run::drive) it.

mod agent;
mod clock;
mod driver;
mod models;
mod reading;
mod recall;
mod run;
mod screening;
mod shelf;
#[cfg(test)]
mod tests;
mod toolbox;

pub use agent::{Agent, Binding, Surroundings};
pub use clock::now;
pub use reading::{Reader, load};
pub use run::{Cue, Run};
pub use shelf::Shelf;
