//! The driver's own duties: writing ahead, syncing, and surviving its adapters. The core's tests cover the decisions.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use detent_core::approval::{Intent, Policy, Subject};
use detent_core::{
    Call, Fact, Fault, ModelProfile, Opening, Origin, Part, Reason, Reply, RunId, Status, Stop, Summary, ToolSpec, Turn,
};
use detent_ports::{
    Arguments, BoxFuture, Completion, Conversation, Dispatch, Error, FunctionTool, Journal, Model, Prepared, Provider,
    Tool, ToolContext, ToolOutput, Unattended, async_trait,
};
use detent_testkit::fakes::{MemoryJournal, RecordingObserver, Scene};

use crate::{Agent, Binding, Cue, Run, Surroundings};

/// Calls `pay`, then answers with its result.
#[derive(Clone, Default)]
struct Payer {
    requests: Arc<AtomicUsize>,
    result: Option<String>,
}

fn origin() -> Origin {
    Origin { provider: "test".into(), api: "test".into(), model: "payer".into() }
}

impl Provider for Payer {
    fn open(&self, _: &Model, _: &Opening) -> Box<dyn Conversation> {
        Box::new(self.clone())
    }
}

impl Conversation for Payer {
    fn push(&mut self, turn: &Turn) {
        if let Turn::Step { results, .. } = turn {
            self.result = results.first().map(|result| result.text.to_string());
        }
    }

    fn prepare(&mut self) -> Prepared {
        Prepared { hash: format!("{:?}", self.result), size: 10 }
    }

    fn send(&mut self, _: Dispatch) -> BoxFuture<'static, Result<Completion, Fault>> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        let call = Part::Call(Call { name: "pay".into(), arguments: "{}".into(), ..Call::default() });
        let parts = vec![self.result.as_ref().map_or(call, Part::text)];
        let reply = Reply { origin: origin(), parts, stop: Stop::End, detail: None };
        Box::pin(async { Ok(Completion { reply, usage: None, cost: None, balance: None }) })
    }
}

#[derive(Default)]
struct Bench {
    journal: Arc<MemoryJournal>,
    payer: Payer,
    observer: Arc<RecordingObserver>,
}

fn name() -> RunId {
    "run".parse().unwrap()
}

impl Bench {
    async fn drive(&self, pay: impl Fn() -> String + Send + Sync + 'static) -> Summary {
        let pay = Arc::new(pay);
        let pay = move |_: Arguments, _: ToolContext| {
            let pay = pay.clone();
            async move { Ok::<_, Error>(pay()) }
        };
        let policy = Policy { allow: vec!["pay".to_owned().try_into().unwrap()], ..Policy::default() };
        self.drive_with(Arc::new(FunctionTool::new("pay", "Pays.", pay)), policy).await
    }

    async fn drive_with(&self, pay: Arc<dyn Tool>, policy: Policy) -> Summary {
        let (provider, scene) = (Arc::new(self.payer.clone()), Scene::default());
        let profile = ModelProfile {
            origin: origin(),
            context_window: None,
            max_output_tokens: 10,
            price: None,
            idempotent: false,
        };
        let agent = Agent {
            models: vec![Binding { profile, request: Default::default(), provider: provider.clone(), plain: provider }],
            other_models: Vec::new(),
            flow: None,
            demands: Default::default(),
            own_tools: Vec::new(),
            opening: Arc::new(detent_core::Opening { system: String::new(), tools: vec![pay.spec().clone()] }),
            tools: vec![pay],
            policy,
            screen: scene.context.screen.clone(),
            tool_output_bytes: 1000,
            limits: Default::default(),
            retry: Default::default(),
            context: Default::default(),
            daily_cost: None,
            pool: None,
            shelf: Arc::default(),
        };
        let (exec, workspace) = (scene.context.exec.clone(), scene.context.workspace.clone());
        let surroundings =
            Surroundings { exec, workspace, approver: Arc::new(Unattended), observer: self.observer.clone() };
        let run = Run::create(&(self.journal.clone() as Arc<dyn Journal>), Some(name())).await.unwrap();
        run.drive(Arc::new(agent), surroundings, Cue::saying(Some("Pay.".into())), std::future::pending()).await
    }
}

#[tokio::test]
async fn a_call_is_on_disk_before_it_runs_and_the_end_before_it_is_reported() {
    let (bench, synced_at_call) = (Bench::default(), Arc::new(Mutex::new(0)));
    let (journal, seen) = (bench.journal.clone(), synced_at_call.clone());
    let pay = move || {
        *seen.lock().unwrap() = journal.synced_events(&name());
        "paid".into()
    };
    assert_eq!(bench.drive(pay).await.answer.as_deref(), Some("paid"));
    let events = bench.observer.events();
    assert!(matches!(events[*synced_at_call.lock().unwrap() - 1].fact, Fact::CallStarted { .. }));
    assert_eq!(bench.journal.synced_events(&name()), events.len());
}

#[tokio::test]
async fn no_effect_follows_an_append_that_failed() {
    // Two steps take four transactions: a request, a call, a request, the end.
    for (appends, effects) in [(0, (0, 0)), (1, (1, 0)), (2, (1, 1)), (3, (2, 1))] {
        let (bench, payments) = (Bench::default(), Arc::new(AtomicUsize::new(0)));
        bench.journal.fail_after(Some(appends));
        let counted = payments.clone();
        let summary = bench.drive(move || counted.fetch_add(1, Ordering::Relaxed).to_string()).await;
        assert_eq!((summary.status, summary.reason), (Status::Failed, Some(Reason::Store)));
        assert_eq!((bench.payer.requests.load(Ordering::Relaxed), payments.load(Ordering::Relaxed)), effects);
    }
}

#[tokio::test]
async fn a_tool_that_panics_fails_its_call_and_leaves_its_outcome_unknown() {
    let bench = Bench::default();
    assert!(bench.drive(|| panic!("a bug")).await.answer.unwrap().contains("the tool crashed"));
    let events = bench.observer.events();
    assert!(events.iter().find_map(|event| event.fact.output()).unwrap().1.outcome_unknown);
}

/// It can say nothing of a call without a panic.
struct Inscrutable(ToolSpec);

#[async_trait]
impl Tool for Inscrutable {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn review(&self, _: &Arguments, _: &ToolContext) -> Result<Intent, Error> {
        Ok(Intent::READS)
    }

    fn subjects(&self, _: &Arguments) -> Vec<Subject> {
        panic!("a bug")
    }

    async fn preview(&self, _: &Arguments, _: &ToolContext) -> Option<String> {
        panic!("a bug")
    }

    async fn call(&self, _: &Arguments, _: &ToolContext) -> Result<ToolOutput, Error> {
        Ok(ToolOutput::default())
    }
}

#[tokio::test]
async fn a_call_that_its_tool_panics_in_describing_asks() {
    let spec = ToolSpec { name: "pay".into(), description: "Pays.".into(), parameters: serde_json::json!({}) };
    let policy = Policy { deny: vec!["pay(bob)".to_owned().try_into().unwrap()], ..Policy::default() };
    assert_eq!(Bench::default().drive_with(Arc::new(Inscrutable(spec)), policy).await.reason, Some(Reason::Approval));
}
