//! Carries out model requests, and keeps each thread's encoding so that a step encodes only what is new.

use std::collections::HashMap;
use std::sync::Arc;

use detent_core::machine::{Outcome, Prompt};
use detent_core::{Opening, Origin, Reported, State, ThreadId, Turn, View};
use detent_ports::{Completion, Conversation, Dispatch, Model, Observer, Prepared, TextSink};
use futures_util::FutureExt;

use crate::Agent;
use crate::screening::Screener;

pub(crate) struct Models {
    agent: Arc<Agent>,
    screener: Screener,
    observer: Arc<dyn Observer>,
    encodings: HashMap<(ThreadId, Origin), Encoding>,
}

struct Encoding {
    whole: Encoded,
    /// The view's settled turns alone, so that a trim costs only what it changed.
    settled: Option<Encoded>,
    epoch: u32,
    summaries: u32,
}

/// The first turns of a view.
struct Encoded {
    conversation: Box<dyn Conversation>,
    turns: usize,
}

impl Encoded {
    fn catch_up(&mut self, turns: &[Turn]) {
        turns[self.turns..].iter().for_each(|turn| self.conversation.push(turn));
        self.turns = turns.len();
    }
}

impl Encoding {
    /// For the view's present epoch, from what is still true of an earlier one.
    fn of(view: &View, earlier: Option<Self>, open: impl FnOnce() -> Box<dyn Conversation>) -> Self {
        let kept = earlier.filter(|earlier| earlier.summaries == view.summaries()).and_then(|earlier| earlier.settled);
        let mut settled = kept.unwrap_or_else(|| Encoded { conversation: open(), turns: 0 });
        settled.catch_up(view.settled());
        let (whole, settled) = match (settled.turns > 0).then(|| settled.conversation.fork()).flatten() {
            Some(conversation) => (Encoded { conversation, turns: settled.turns }, Some(settled)),
            None => (settled, None),
        };
        Self { whole, settled, epoch: view.epoch(), summaries: view.summaries() }
    }
}

impl Models {
    pub fn new(agent: Arc<Agent>, screener: Screener, observer: Arc<dyn Observer>) -> Self {
        Self { agent, screener, observer, encodings: HashMap::new() }
    }

    pub fn prepare(&mut self, state: &State, thread: ThreadId, prompt: &Prompt) -> Outcome {
        let Prepared { hash, size } = self.with(state, thread, prompt, |conversation| conversation.prepare());
        Outcome::Prepared { hash, size }
    }

    pub fn count(&mut self, state: &State, thread: ThreadId, prompt: &Prompt) -> impl Future<Output = Outcome> + use<> {
        self.with(state, thread, prompt, |conversation| conversation.count_tokens()).map(|count| {
            let count = count.inspect_err(|fault| tracing::debug!(%fault, "tokens were not counted"));
            Outcome::Counted(count.ok().flatten())
        })
    }

    pub fn send(
        &mut self,
        state: &State,
        thread: ThreadId,
        prompt: &Prompt,
        key: String,
        max_output_tokens: u64,
    ) -> impl Future<Output = Outcome> + use<> {
        let (screener, is_step) = (self.screener.clone(), prompt.aside.is_none());
        let on_text = (is_step && self.observer.wants_text() && screener.allows_streaming()).then(|| {
            let observer = self.observer.clone();
            Arc::new(move |piece: &str| observer.text(thread, piece)) as TextSink
        });
        let dispatch = Dispatch { key, max_output_tokens, on_text };
        let sending = self.with(state, thread, prompt, |conversation| conversation.send(dispatch));
        async move {
            let sent = sending.await.inspect_err(|fault| tracing::debug!(kind = ?fault.kind, "failed"));
            let Completion { mut reply, usage, cost, balance } = match sent {
                Ok(completion) => completion,
                Err(fault) => return Outcome::Failed(screener.fault(fault)),
            };
            tracing::debug!(stop = ?reply.stop, ?usage, "replied");
            screener.mask_reply(&mut reply);
            let objection = if is_step { screener.answer(&mut reply).await } else { None };
            Outcome::Replied { reply: Box::new(reply), reported: Reported { usage, cost, balance }, objection }
        }
    }

    /// Brings the prompt's encoding up to date, and lends it out.
    fn with<T>(
        &mut self,
        state: &State,
        thread: ThreadId,
        prompt: &Prompt,
        use_it: impl FnOnce(&mut dyn Conversation) -> T,
    ) -> T {
        let binding = self
            .agent
            .models
            .iter()
            .chain(&self.agent.other_models)
            .find(|binding| binding.profile.origin == prompt.model);
        let binding = binding.expect("the core asks only the models that it was given");
        if let Some(text) = &prompt.aside {
            // It is sent once, so a cache would only add the price of writing to it.
            let model = Model { cache: false, ..binding.model() };
            let mut conversation = binding.plain.open(&model, &Opening::default());
            conversation.push(&Turn::User(text.clone()));
            return use_it(&mut *conversation);
        }
        let (brief, view) = state.conversation(thread).expect("the core asks only for threads that it started");
        let key = (thread, prompt.model.clone());
        let earlier = self.encodings.remove(&key);
        self.encodings.retain(|(owner, _), encoding| {
            state.conversation(*owner).is_some_and(|(_, view)| view.epoch() == encoding.epoch)
        });
        let model = || Model { output_schema: state.demands(thread).output_schema.clone(), ..binding.model() };
        let mut encoding = match earlier {
            Some(encoding) if encoding.epoch == view.epoch() => encoding,
            earlier => Encoding::of(view, earlier, || binding.provider.open(&model(), &brief.opening)),
        };
        encoding.whole.catch_up(view.turns());
        let value = use_it(&mut *encoding.whole.conversation);
        self.encodings.insert(key, encoding);
        value
    }
}
