//! What a run works with.

use std::sync::Arc;

use detent_core::approval::Policy;
use detent_core::{Demands, Flow, Limits, Micros, ModelProfile, Opening, Pool, RetryPolicy, Settings, Strategy};
use detent_ports::{Approver, Exec, Model, Observer, Provider, RequestSettings, Screen, Tool, Workspace};

use crate::Shelf;

/// Models, tools and rules. Many runs can share one.
#[derive(Clone)]
pub struct Agent {
    /// The model, then its fallbacks.
    pub models: Vec<Binding>,
    /// Models that only some sub-agents or nodes use.
    pub other_models: Vec<Binding>,
    /// The graph that a run follows in place of one conversation.
    pub flow: Option<Arc<dyn Flow>>,
    /// What a run's final answer must meet.
    pub demands: Demands,
    /// Tools that the core calls and no model is offered, such as [`Demands::VERIFY_TOOL`].
    pub own_tools: Vec<Arc<dyn Tool>>,
    /// The system prompt of a new run and the tools that it is offered, with their secrets masked.
    pub opening: Arc<Opening>,
    /// The tools. A resumed run is offered those that it started with.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Which calls run, ask or are refused.
    pub policy: Policy,
    /// Secret masking and guardrails.
    pub screen: Arc<dyn Screen>,
    /// A longer tool result is cut to this size.
    pub tool_output_bytes: usize,
    /// Limits on each run.
    pub limits: Limits,
    /// Retries.
    pub retry: RetryPolicy,
    /// Context planning.
    pub context: Strategy,
    /// The cap on all runs of the journal, by UTC day.
    pub daily_cost: Option<Micros>,
    /// A further cap that its runs share with others, such as a batch's total.
    pub pool: Option<Pool>,
    /// The results that its runs have in common. It starts empty.
    pub shelf: Arc<Shelf>,
}

/// A model and the way to it.
#[derive(Clone)]
pub struct Binding {
    /// What the core knows of it.
    pub profile: ModelProfile,
    /// The user's settings for its requests.
    pub request: RequestSettings,
    /// Carries the conversation, in whichever protocol the model needs for its tools.
    pub provider: Arc<dyn Provider>,
    /// Carries requests that have no tools, such as a summary.
    pub plain: Arc<dyn Provider>,
}

/// What belongs to one run alone.
pub struct Surroundings {
    /// Runs its commands.
    pub exec: Arc<dyn Exec>,
    /// Holds its files.
    pub workspace: Arc<dyn Workspace>,
    /// Decides its calls that ask.
    pub approver: Arc<dyn Approver>,
    /// Watches it.
    pub observer: Arc<dyn Observer>,
}

impl Agent {
    /// What the core is told.
    pub fn settings(&self) -> Settings {
        let profiles = |models: &[Binding]| models.iter().map(|binding| binding.profile.clone()).collect();
        Settings {
            models: profiles(&self.models),
            other_models: profiles(&self.other_models),
            demands: self.demands.clone(),
            limits: self.limits,
            retry: self.retry,
            context: self.context,
            daily_cost: self.daily_cost,
            pool: self.pool.clone(),
        }
    }
}

impl Binding {
    /// The model as its provider needs it.
    pub fn model(&self) -> Model {
        let cache = self.profile.price.as_ref().is_some_and(|price| price.cache_is_cheaper());
        Model { origin: self.profile.origin.clone(), request: self.request.clone(), cache, output_schema: None }
    }
}
