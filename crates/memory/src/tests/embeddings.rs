//! Search by meaning, with a model that knows three subjects.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use detent_core::{Cost, CostSource, Fault, FaultKind, Micros, Opening, Origin, Price, Rates, Usage};
use detent_ports::{Conversation, Embeddings, Host, Memory, Model, Provider, Screen};
use detent_testkit::fakes::Scene;
use detent_testkit::suites::memory::{Desk, SECRET};
use serde_json::json;

use crate::{Embedder, Settings};

const SUBJECTS: [[&str; 2]; 3] = [["refund", "money"], ["kitchen", "lunch"], ["parcel", "shipping"]];

type Twist = fn(Embeddings) -> Result<Embeddings, Fault>;

/// It bills a token a byte, at a micro-dollar each.
#[derive(Default)]
struct Subjects {
    sent: Mutex<Vec<String>>,
    twist: Mutex<Option<Twist>>,
}

#[async_trait]
impl Provider for Subjects {
    fn open(&self, _: &Model, _: &Opening) -> Box<dyn Conversation> {
        unreachable!("a memory holds no conversation")
    }

    async fn embed(&self, _model: &str, texts: &[String], _key: &str) -> Result<Embeddings, Fault> {
        self.sent.lock().unwrap().extend_from_slice(texts);
        let vector = |text: &String| SUBJECTS.map(|words| f32::from(words.iter().any(|word| text.contains(word))));
        let usage = Some(Usage { input_tokens: texts.concat().len() as u64, ..Usage::default() });
        let reply = Embeddings { vectors: texts.iter().map(|text| vector(text).into()).collect(), usage, cost: None };
        self.twist.lock().unwrap().unwrap_or(Ok)(reply)
    }
}

impl Subjects {
    fn memory(self: &Arc<Self>, model: &str, host: &Host, screen: Arc<dyn Screen>) -> Arc<dyn Memory> {
        let origin = Origin { provider: "gw".into(), api: "openai-chat".into(), model: model.into() };
        let price = Some(Price { base: Rates { input: 1_000_000, ..Rates::default() }, tiers: vec![] });
        let embedder = Embedder { provider: self.clone(), origin, price, accounts: None };
        crate::open(&Settings::default(), host, Some(embedder), screen).unwrap()
    }

    fn take_sent(&self) -> Vec<String> {
        std::mem::take(&mut self.sent.lock().unwrap())
    }

    fn twist(&self, twist: Twist) {
        *self.twist.lock().unwrap() = Some(twist);
    }
}

async fn indexed() -> (Desk, Arc<Subjects>) {
    let model = Arc::<Subjects>::default();
    let desk = Desk::new(|host, screen| model.memory("small", host, screen));
    desk.write("a.md", "# One\nA refund takes days.\n# Two\nThe kitchen is upstairs.\n# Three\nA parcel takes days.\n");
    assert_eq!(desk.add(".").await.embedded, 3);
    model.take_sent();
    (desk, model)
}

#[tokio::test]
async fn meaning_and_keywords_both_count() {
    let (desk, _) = indexed().await;
    assert_eq!(desk.places("lunch").await, ["a.md:3-4"]);
    assert_eq!(desk.places("upstairs").await, ["a.md:3-4"]);
    assert_eq!(desk.places("days until my money").await, ["a.md:1-2", "a.md:5-6"]);
}

#[tokio::test]
async fn only_changed_passages_are_sent_and_never_a_secret() {
    let (desk, model) = indexed().await;
    desk.write("a.md", format!("# Two\nThe kitchen is upstairs.\n# One\nA refund needs {SECRET}.\n"));
    desk.add(".").await;
    desk.add(".").await;
    desk.hits(SECRET).await;
    assert_eq!(model.take_sent(), ["a.md\n# One\nA refund needs [masked].", "[masked]"]);
    assert_eq!(desk.places("lunch").await, ["a.md:1-2"]);
    assert_eq!(desk.hits("shipping").await, []);
}

#[tokio::test]
async fn another_model_never_meets_the_old_vectors() {
    let (mut desk, model) = indexed().await;
    let first = std::mem::replace(&mut desk.memory, model.memory("large", &desk.host, desk.screen.clone()));
    model.twist(|mut reply| {
        reply.vectors.iter_mut().for_each(|vector| vector.rotate_left(1));
        Ok(reply)
    });
    let found = desk.memory.search("lunch parcel", 5, "key").await.unwrap();
    assert!(found.value.len() == 1 && found.warning.unwrap().contains("keywords only: 3"));
    assert_eq!(desk.add(".").await.embedded, 3);
    assert_eq!(desk.places("lunch").await, ["a.md:3-4"]);

    model.twist(Ok);
    desk.memory = first;
    assert_eq!(desk.add(".").await.embedded, 0);
    assert_eq!(desk.places("lunch").await, ["a.md:3-4"]);
}

#[tokio::test]
async fn vectors_of_another_size_replace_the_old_ones() {
    for noticed_by_search in [true, false] {
        let (desk, model) = indexed().await;
        model.twist(|mut reply| {
            reply.vectors.iter_mut().for_each(|vector| vector.insert(0, 0.0));
            Ok(reply)
        });
        desk.write("b", "Nothing of note.");
        if noticed_by_search {
            assert_eq!(desk.hits("lunch").await, []);
        }
        assert_eq!(desk.add(".").await.embedded, 4);
        assert_eq!(desk.places("lunch").await, ["a.md:3-4"]);
    }
}

#[tokio::test]
async fn a_failing_model_leaves_keywords_a_warning_and_a_true_bill() {
    let failures: [(Twist, Cost); 4] = [
        (|_| Err(Fault::new(FaultKind::Unreached, "no route")), Cost::NOTHING),
        (|_| Err(Fault::new(FaultKind::Lost, "cut off")), Cost::new(Some(Micros(15)), CostSource::Estimate)),
        (|reply| Ok(Embeddings { vectors: vec![], ..reply }), Cost::new(Some(Micros(7)), CostSource::Prices)),
        (
            |reply| Ok(Embeddings { vectors: vec![vec![f32::NAN; 3]], cost: Some(Micros(2)), ..reply }),
            Cost::new(Some(Micros(2)), CostSource::Gateway),
        ),
    ];
    for (failure, cost) in failures {
        let (desk, model) = indexed().await;
        model.twist(failure);
        let found = desk.memory.search("kitchen", 5, "key").await.unwrap();
        assert_eq!((found.value.len(), found.bill.unwrap().cost), (1, cost));
        assert!(found.warning.unwrap().contains("gw/small"));
        assert!(desk.memory.remember("Money is kept in a safe: money.", "key").await.unwrap().warning.is_some());
        assert_eq!(desk.hits("safe").await.len(), 1);

        model.twist(Ok);
        assert_eq!(desk.add(".").await.embedded, 1);
    }
}

#[tokio::test]
async fn a_refused_passage_holds_up_no_other() {
    let (desk, model) = indexed().await;
    model.twist(|reply| match reply.vectors.contains(&vec![1.0; 3]) {
        true => Err(Fault::new(FaultKind::Fatal, "too many subjects")),
        false => Ok(reply),
    });
    desk.write("0", "A refund for the kitchen's parcel.");
    (10..50).for_each(|number| _ = desk.write(&format!("{number}"), "Ten bytes."));
    for embedded in [40, 0] {
        let added = desk.memory.add(&[".".into()], Micros(u64::MAX)).await.unwrap();
        assert_eq!(added.value.embedded, embedded);
        assert!(added.warning.unwrap().contains("1, such as `0 A refund"));
    }
    assert_eq!(desk.places("lunch").await, ["a.md:3-4"]);

    model.twist(|_| Err(Fault::new(FaultKind::Fatal, "wrong key")));
    desk.write("new", "More bytes.");
    model.take_sent();
    assert!(desk.memory.add(&[".".into()], Micros(u64::MAX)).await.unwrap().warning.unwrap().contains("wrong key"));
    assert_eq!(model.take_sent().len(), 3, "two passages and one probe");
}

#[tokio::test]
async fn adding_stops_at_its_cost_limit_and_goes_on_later() {
    let (desk, _) = indexed().await;
    for number in 10..90 {
        desk.write(&format!("{number}"), "Ten bytes.");
    }
    let added = desk.memory.add(&[".".into()], Micros(1000)).await.unwrap();
    assert_eq!((added.value.indexed, added.value.embedded), (80, 32));
    assert_eq!(added.bill.unwrap().cost.cost_micros, Some(Micros(32 * 13)));
    assert!(added.warning.unwrap().contains("$0.001"));
    assert_eq!(desk.add(".").await.embedded, 48);
}

#[tokio::test]
async fn a_tool_pays_no_more_than_it_announced() {
    let (desk, model) = indexed().await;
    desk.write("unembedded", "x ".repeat(5000));
    desk.memory.add(&[".".into()], Micros(0)).await.unwrap();
    let (scene, text) = (Scene::default(), "Возврат: refund. ".repeat(200));
    for (tool, arguments) in
        crate::tools(desk.memory.clone()).iter().zip([json!({"query": text}), json!({"text": text})])
    {
        let spend = tool.review(arguments.as_object().unwrap(), &scene.reviewing()).await.unwrap().spend.unwrap();
        let paid = scene.call(&**tool, arguments).await.unwrap().bill.unwrap().cost.cost_micros;
        assert_eq!(paid, Some(Micros(model.take_sent().concat().len() as u64)));
        assert!(Some(Micros(0)) < paid && paid <= spend.reserved_micros, "{paid:?} against {spend:?}");
    }
}
