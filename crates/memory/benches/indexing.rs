//! How indexing and searching grow with the memory. Vectors come from a stand-in model that takes no time.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use detent_core::{Fault, Micros, Opening, Origin};
use detent_memory::{Embedder, Settings};
use detent_ports::{Conversation, Embeddings, Host, Indexed, Memory, Model, Provider, async_trait};
use detent_testkit::fakes::OpenScreen;
use tempfile::TempDir;

const CHUNKS_PER_FILE: usize = 10;
const WORDS_PER_CHUNK: usize = 100;

struct Noise;

#[async_trait]
impl Provider for Noise {
    fn open(&self, _: &Model, _: &Opening) -> Box<dyn Conversation> {
        unreachable!("a memory holds no conversation")
    }

    async fn embed(&self, _model: &str, texts: &[String], _key: &str) -> Result<Embeddings, Fault> {
        let vector = |_| (0..384).map(|_| fastrand::f32() - 0.5).collect();
        Ok(Embeddings { vectors: texts.iter().map(vector).collect(), usage: None, cost: None })
    }
}

/// One of 50,000 made-up words, the first far more often than the last, as in real text.
fn word(random: &mut fastrand::Rng) -> String {
    let mut letters = fastrand::Rng::with_seed(50_000f64.powf(random.f64()) as u64);
    (0..letters.usize(3..10)).map(|_| letters.lowercase()).chain([' ']).collect()
}

fn words(random: &mut fastrand::Rng, count: usize) -> String {
    (0..count).map(|_| word(random)).collect()
}

async fn add(memory: &dyn Memory) -> (Indexed, Duration) {
    let start = Instant::now();
    (memory.add(&[".".into()], Micros(0)).await.unwrap().value, start.elapsed())
}

async fn search(memory: &dyn Memory, host: &Host) {
    let (mut random, mut times) = (fastrand::Rng::with_seed(2), Vec::new());
    for _ in 0..21 {
        let start = Instant::now();
        assert_eq!(memory.search(&words(&mut random, 5), 5, "key").await.unwrap().value.len(), 5);
        times.push(start.elapsed());
    }
    times.sort();
    let file = fs::read_dir(host.data.join("memory")).unwrap().next().unwrap().unwrap();
    println!("    a search {:.1?}, the file {} MB", times[times.len() / 2], file.metadata().unwrap().len() / 1_000_000);
}

async fn measure(chunks: usize) -> Duration {
    let (root, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let host = Host { data: root.path().join("data"), workspace: root.path().join("work"), ..Host::default() };
    let files = chunks / CHUNKS_PER_FILE;
    for file in 0..files {
        let folder = host.workspace.join((file / 100).to_string());
        let section = |_| format!("# {}\n\n{}\n\n", words(&mut random, 3), words(&mut random, WORDS_PER_CHUNK));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{file}.md")), (0..CHUNKS_PER_FILE).map(section).collect::<String>()).unwrap();
    }
    // The times of a file that was written in the last three seconds are not trusted.
    tokio::time::sleep(Duration::from_secs(3)).await;

    let memory = detent_memory::open(&Settings::default(), &host, None, Arc::new(OpenScreen)).unwrap();
    let ((_, first), (second_report, second)) = (add(&*memory).await, add(&*memory).await);
    assert_eq!(second_report.unchanged, files);
    assert_eq!(memory.sources().await.unwrap().iter().map(|source| source.chunks).sum::<usize>(), chunks);

    let share = second.div_duration_f64(first);
    println!("{chunks} chunks\n  indexing {first:.2?}, again unchanged {second:.1?} ({share:.3} of it)");
    search(&*memory, &host).await;

    let origin = Origin { provider: "stand-in".into(), api: "noise".into(), model: "384".into() };
    let embedder = Embedder { provider: Arc::new(Noise), origin, price: None };
    let memory = detent_memory::open(&Settings::default(), &host, Some(embedder), Arc::new(OpenScreen)).unwrap();
    let (report, time) = add(&*memory).await;
    assert_eq!(report.embedded, chunks);
    println!("  storing vectors {time:.2?}");
    search(&*memory, &host).await;
    first
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (small, large) = (measure(10_000).await, measure(100_000).await);
    println!("ten times the chunks take {:.1} times as long", large.div_duration_f64(small));
}
