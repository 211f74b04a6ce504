//! Carries out model requests, and keeps each thread's encoding so that a step encodes only what is new.

use std::collections::HashMap;
use std::sync::Arc;

use detent_core::machine::{Outcome, Prompt};
use detent_core::{Opening, Origin, Reported, State, ThreadId, Turn};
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
    conversation: Box<dyn Conversation>,
    epoch: u32,
    turns: usize,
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
        self.encodings.retain(|(owner, _), encoding| {
            state.conversation(*owner).is_some_and(|(_, view)| view.epoch() == encoding.epoch)
        });
        let model = || Model { output_schema: state.demands(thread).output_schema.clone(), ..binding.model() };
        let encoding = self.encodings.entry((thread, prompt.model.clone())).or_insert_with(|| Encoding {
            conversation: binding.provider.open(&model(), &brief.opening),
            epoch: view.epoch(),
            turns: 0,
        });
        view.turns()[encoding.turns..].iter().for_each(|turn| encoding.conversation.push(turn));
        encoding.turns = view.turns().len();
        use_it(&mut *encoding.conversation)
    }
}
