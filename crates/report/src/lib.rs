//! A run's events as Markdown, an ATIF trajectory or one HTML page.
//!
//! Push each event into a [`Transcript`], then ask it for a form. Time and memory are linear in the events.

mod atif;
mod chart;
mod html;
mod markdown;
mod outline;
mod transcript;
pub mod wording;

use detent_core::Summary;

pub use crate::transcript::Transcript;

/// The colours and type of every page that Detent makes.
pub const BASE_STYLE: &str = include_str!("base.css");

impl Transcript {
    /// CommonMark, in which all that a user, a model or a tool wrote stays text.
    pub fn markdown(&self, summary: &Summary) -> String {
        markdown::render(&outline::of(self, summary))
    }

    /// One page that runs no script and makes no request.
    pub fn html(&self, summary: &Summary) -> String {
        html::render(&outline::of(self, summary), &chart::all(self))
    }

    /// A trajectory in the Agent Trajectory Interchange Format. Sub-agents and nodes are embedded in it.
    pub fn atif(&self, summary: &Summary) -> serde_json::Value {
        atif::trajectory(self, summary)
    }
}
