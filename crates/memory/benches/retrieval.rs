//! Recall at 5 on the Debian FAQ: each numbered heading that asks something is a question, and the text under it,
//! indexed without the heading, is its answer.
//!
//! `cargo bench -p detent-memory --bench retrieval -- FOLDER URL MODEL...`, where the folder holds
//! `debian-faq.en.txt` and `debian-faq.ru.txt`, and the URL is an endpoint like `http://127.0.0.1:8080/v1/embeddings`.
//!
//! To get those files:
//!
//! ```sh
//! apt-get download debian-faq debian-faq-ru && for deb in *.deb; do dpkg -x "$deb" .; done
//! for code in en ru; do zcat usr/share/doc/debian/FAQ/debian-faq.$code.txt.gz > debian-faq.$code.txt; done
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bm25::{Language, SearchEngineBuilder};
use detent_core::{Fault, Micros, Opening, Origin};
use detent_memory::{Embedder, Settings};
use detent_ports::{Conversation, Embeddings, Memory, Model, Provider, async_trait};
use detent_testkit::suites::memory::Desk;
use serde::Deserialize;
use serde_json::json;

const DEPTH: usize = 5;

struct Section {
    heading: String,
    body: String,
}

/// In the text edition, headings start at the margin and all else is indented.
fn sections(faq: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let faq = faq.replace('\u{a0}', " ");
    let is_chapter = |block: &str| block.starts_with("Chapter ") || block.starts_with("Глава ");
    for block in faq.split("\n\n").skip_while(|block| !is_chapter(block)) {
        let is_number = |word: &str| word.ends_with('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.');
        match block.split_once(' ').filter(|(first, _)| is_number(first) || is_chapter(block)) {
            Some((_, heading)) => sections.push(Section { heading: heading.replace('\n', " "), body: String::new() }),
            None => sections
                .last_mut()
                .unwrap()
                .body
                .extend(block.lines().flat_map(|line| [line.trim(), "\n"]).chain(["\n"])),
        }
    }
    sections.retain(|section| !section.body.trim().is_empty());
    sections
}

/// An OpenAI-style endpoint. It keeps what it was asked, so that the baselines rank the very same chunks.
struct Endpoint {
    client: reqwest::Client,
    url: String,
    seen: Mutex<BTreeMap<String, Vec<f32>>>,
}

#[async_trait]
impl Provider for Endpoint {
    fn open(&self, _: &Model, _: &Opening) -> Box<dyn Conversation> {
        unreachable!("a memory holds no conversation")
    }

    async fn embed(&self, model: &str, texts: &[String], _key: &str) -> Result<Embeddings, Fault> {
        #[derive(Deserialize)]
        struct Reply {
            data: Vec<Item>,
        }
        #[derive(Deserialize)]
        struct Item {
            embedding: Vec<f32>,
        }
        let request = self.client.post(&self.url).header("content-type", "application/json");
        let response = request.body(json!({"model": model, "input": texts}).to_string()).send().await.unwrap();
        let reply: Reply = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
        let vectors: Vec<_> = reply.data.into_iter().map(|item| item.embedding).collect();
        self.seen.lock().unwrap().extend(texts.iter().cloned().zip(vectors.clone()));
        Ok(Embeddings { vectors, usage: None, cost: None })
    }
}

fn cosine(one: &[f32], other: &[f32]) -> f32 {
    let dot = |one: &[f32], other: &[f32]| one.iter().zip(other).map(|(a, b)| a * b).sum::<f32>();
    dot(one, other) / (dot(one, one) * dot(other, other)).sqrt()
}

async fn finds(memory: &dyn Memory, question: &str, file: &str) -> bool {
    let found = memory.search(question, DEPTH, "key").await.unwrap();
    assert_eq!(found.warning, None);
    found.value.iter().any(|hit| hit.source == file)
}

async fn measure(sections: &[Section], language: Language, url: &str, model: &str) {
    let endpoint = Arc::new(Endpoint { client: reqwest::Client::new(), url: url.into(), seen: Mutex::default() });
    let origin = Origin { provider: "endpoint".into(), api: "openai-chat".into(), model: model.into() };
    let embedder = Embedder { provider: endpoint.clone(), origin, price: None, accounts: None };
    let desk =
        Desk::new(|host, screen| detent_memory::open(&Settings::default(), host, Some(embedder), screen).unwrap());
    let keywords = detent_memory::open(&Settings::default(), &desk.host, None, desk.screen.clone()).unwrap();
    let file = |number: usize| format!("s{number}");
    for (number, section) in sections.iter().enumerate() {
        desk.write(&file(number), &section.body);
    }
    assert_eq!(desk.memory.add(&[".".into()], Micros(0)).await.unwrap().warning, None);
    let chunks = std::mem::take(&mut *endpoint.seen.lock().unwrap());
    let library = SearchEngineBuilder::<u32>::with_corpus(language, chunks.keys().cloned()).build();

    // Per question, whether the library, keywords, embeddings and both found its answer.
    let mut found = Vec::new();
    for (number, Section { heading: question, .. }) in sections.iter().enumerate() {
        if !question.contains('?') {
            continue;
        }
        let file = file(number);
        // What is embedded starts with the file's name.
        let answers = |chunk: &String| chunk.lines().next() == Some(&file);
        let both = finds(&*desk.memory, question, &file).await;
        let (_, vector) = endpoint.seen.lock().unwrap().pop_first().unwrap();
        let mut closest: Vec<_> = chunks.iter().map(|(text, other)| (cosine(&vector, other), text)).collect();
        closest.sort_by(|one, other| other.0.total_cmp(&one.0));
        found.push([
            library.search(question, DEPTH).iter().any(|hit| answers(&hit.document.contents)),
            finds(&*keywords, question, &file).await,
            closest[..DEPTH].iter().any(|(_, chunk)| answers(chunk)),
            both,
        ]);
    }

    let count = |holds: &dyn Fn(&[bool; 4]) -> bool| found.iter().filter(|methods| holds(methods)).count();
    let recall = [0, 1, 2, 3].map(|method| count(&|found| found[method]) as f64 / found.len() as f64);
    let better = if recall[1] > recall[2] { 1 } else { 2 };
    println!("  {model}: {} questions, {} chunks", found.len(), chunks.len());
    println!(
        "    library {:.3}  keywords {:.3}  embeddings {:.3}  both {:.3}",
        recall[0], recall[1], recall[2], recall[3]
    );
    let (wins, losses) = (count(&|found| found[3] && !found[better]), count(&|found| !found[3] && found[better]));
    println!("    against the better of its parts, both wins {wins} questions and loses {losses}");
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [folder, url, models @ ..] = &arguments[..] else {
        return println!("retrieval was not measured: it needs FOLDER URL MODEL... (see docs/context-and-memory.md)");
    };
    #[allow(deprecated, reason = "reqwest wants a TLS provider even for plain HTTP, and this one is linked")]
    rustls::crypto::ring::default_provider().install_default().unwrap();
    for (code, language) in [("en", Language::English), ("ru", Language::Russian)] {
        println!("{language:?}");
        let sections = sections(&fs::read_to_string(Path::new(folder).join(format!("debian-faq.{code}.txt"))).unwrap());
        for model in models {
            measure(&sections, language.clone(), url, model).await;
        }
    }
}
