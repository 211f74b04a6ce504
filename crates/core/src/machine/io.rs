//! What goes into the machine and what comes out.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::approval::Intent;
use crate::{
    Call, CallOutput, Event, Fault, Hold, Opening, Origin, Reach, Reply, Reported, RunId, Settings, Settlement,
    Shortfall, Text, ThreadId, Timestamp,
};

/// Something that happened outside the machine.
#[derive(Debug, Clone)]
pub enum Input {
    /// Begin a run. It is the first input of a new state.
    Start(Box<Start>),
    /// Take up a run. It is the first input of a state that was folded from a journal.
    Resume(Box<Resume>),
    /// An effect is done.
    Done(EffectId, Outcome),
    /// The journal's word on [`Output::claim`]: written, or refused for this shortfall.
    Claimed(Option<Shortfall>),
    /// [`Output::wake`] has come.
    Tick,
    /// A signal arrived.
    Interrupt,
}

/// A new run.
#[derive(Debug, Clone)]
pub struct Start {
    /// A random value that no other run has.
    pub nonce: String,
    /// The folder that it works in.
    pub workspace: String,
    /// What steers it.
    pub settings: Settings,
    /// What the front end needs in order to resume it.
    pub launch: Value,
    /// The system prompt and the tools.
    pub opening: Arc<Opening>,
    /// The task.
    pub task: Said,
}

/// A run that is taken up again.
#[derive(Debug, Clone)]
pub struct Resume {
    /// The folder that it works in from here on.
    pub workspace: String,
    /// What steers it from here on.
    pub settings: Settings,
    /// What the front end needs in order to resume it.
    pub launch: Value,
    /// The run whose events the state was folded from, if it is another, and this run's own nonce.
    pub fork: Option<(RunId, String)>,
    /// A decision on the waiting call with this id.
    pub decision: Option<(String, Decision)>,
    /// A follow-up.
    pub message: Option<Said>,
}

/// The user's words, or the reason for which a guardrail withheld them.
pub type Said = Result<Text, String>;

/// A person's answer to a call that asks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    /// Whether the call may run, once.
    pub approved: bool,
    /// Their words to the model.
    pub reason: Option<String>,
}

/// All that there is to do after an input.
#[derive(Debug, Default)]
pub struct Output {
    /// To write, in order, before any effect that [acts](Action::acts).
    pub events: Vec<Event>,
    /// To book with those events.
    pub settlements: Vec<Settlement>,
    /// An event to write after the others, only if this money can be set aside. The next input must be
    /// [`Input::Claimed`].
    pub claim: Option<(Event, Hold)>,
    /// To carry out. Once the run has ended, all that are still under way must be cancelled.
    pub effects: Vec<Effect>,
    /// When to send [`Input::Tick`], unless another input comes first.
    pub wake: Timestamp,
}

/// Matches an outcome to its effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EffectId(pub(super) u64);

/// Something for the driver to do.
#[derive(Debug, Clone)]
pub struct Effect {
    /// Its outcome comes back under this id.
    pub id: EffectId,
    /// The thread that it is for.
    pub thread: ThreadId,
    /// What to do.
    pub action: Action,
}

/// Whom to ask, and what.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prompt {
    /// The model.
    pub model: Origin,
    /// One message, with no system prompt or tools, in place of the thread's view.
    pub aside: Option<Text>,
}

/// A call's arguments.
pub type Arguments = Map<String, Value>;

/// The kinds of effect. The list is closed, so that a new kind breaks every driver at compile time.
#[derive(Debug, Clone)]
pub enum Action {
    /// Encode a request. Gives [`Outcome::Prepared`].
    Prepare(Prompt),
    /// Have the provider count a request's tokens. Gives [`Outcome::Counted`].
    Count(Prompt),
    /// Make one attempt at a request. Gives [`Outcome::Replied`] or [`Outcome::Failed`].
    Send {
        /// The request.
        prompt: Prompt,
        /// Its `Idempotency-Key`.
        key: String,
        /// Its output limit.
        max_output_tokens: u64,
    },
    /// Check a call against its tool, the guardrails and the rules. Gives [`Outcome::Reviewed`].
    Review(Call),
    /// Ask a person about a call. Gives [`Outcome::Decided`].
    Ask {
        /// The call.
        call: Call,
        /// Its arguments as reviewed, which are those that would run.
        arguments: Arc<Arguments>,
        /// Why it asks.
        why: String,
    },
    /// Run a call. Gives [`Outcome::Ran`].
    Run {
        /// The call.
        call: Call,
        /// Its arguments as reviewed.
        arguments: Arc<Arguments>,
        /// Its `DETENT_CALL_KEY`.
        key: String,
        /// What it can change.
        reach: Reach,
        /// See [`Intent::pure`].
        pure: bool,
        /// The run's latest step, under which its changes are recorded.
        step: u32,
    },
}

impl Action {
    /// Whether the world can see it, so that the events before it must be written first.
    pub fn acts(&self) -> bool {
        !matches!(self, Self::Prepare(_) | Self::Review(_) | Self::Run { pure: true, reach: Reach::Reads, .. })
    }

    /// Whether it must never happen twice, so that those events must be on disk first.
    pub fn has_side_effects(&self) -> bool {
        matches!(self, Self::Run { reach, .. } if *reach != Reach::Reads)
    }
}

/// How an effect went.
#[derive(Debug, Clone)]
pub enum Outcome {
    /// The request is encoded.
    Prepared {
        /// A hash of its body.
        hash: String,
        /// Its size, as a bound on its tokens.
        size: u64,
    },
    /// The provider's count, if it gave one.
    Counted(Option<u64>),
    /// The model replied.
    Replied {
        /// What it said, less anything that a guardrail withheld.
        reply: Box<Reply>,
        /// What the provider reported with it.
        reported: Reported,
        /// A guardrail's objection to the answer.
        objection: Option<Objection>,
    },
    /// The request failed.
    Failed(Fault),
    /// The call was checked.
    Reviewed(Review),
    /// A person's answer; `None` if no one is there.
    Decided(Option<Decision>),
    /// The call ended.
    Ran {
        /// Its result.
        output: CallOutput,
        /// A guardrail stops the run, for this reason.
        stop: Option<String>,
    },
}

/// Why something may not go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Objection {
    /// What the model is told.
    pub reason: String,
    /// Whether the run stops too.
    pub stops: bool,
}

/// What became of a call's review.
#[derive(Debug, Clone)]
pub enum Review {
    /// It can run.
    Valid {
        /// Its arguments.
        arguments: Arc<Arguments>,
        /// What it would do.
        intent: Intent,
        /// Why it needs a person first, if it does.
        asks: Option<String>,
    },
    /// It never runs.
    Refused(Objection),
}
