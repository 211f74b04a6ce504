//! Text such as agents meet: this repository's code and docs, logs, and prose in four scripts.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, iter};

use detent_tests::World;
use fastrand::Rng;

const SYLLABLES: [&str; 4] = [
    "ра бо та ние ско пре до ли вать мен ст го ка ре ше ю ны за по ём",
    "mü ße schö ver ung ei ré à ça tion ge lich né que an ö ñe der",
    "κα λό γος με τρο πο ση αν θρώ νι δια ος",
    "設 定 の を 実 行 し た 記 録 は 検 索 す る 時 間 に 結 果 が 🙂",
];

static SOURCES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folders = ["../crates", "../docs"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let files = folders.into_iter().flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name()).flatten();
    let is_source = |path: &Path| path.extension().is_some_and(|kind| kind == "rs" || kind == "md");
    files.filter(|file| is_source(file.path())).map(|file| fs::read_to_string(file.path()).unwrap()).collect()
});

/// The same seed gives the same texts.
pub struct Corpus(Rng);

impl Corpus {
    pub fn new(seed: usize) -> Self {
        Self(Rng::with_seed(seed as u64))
    }

    /// Pages of any kind, to this size.
    pub fn text(&mut self, bytes: usize) -> String {
        fill(bytes, || self.page())
    }

    /// From 200 bytes to 20 kB, and 4 kB on average.
    pub fn page(&mut self) -> String {
        let bytes = (200.0 * 100f64.powf(self.0.f64())) as usize;
        match self.0.u8(..4) {
            0 => fill(bytes, || self.log_line()),
            1 => self.prose(bytes),
            _ => fill(bytes, || self.0.choice(&*SOURCES).unwrap().clone()),
        }
    }

    /// In one script. As in real text, a few words are common and most are rare.
    pub fn prose(&mut self, bytes: usize) -> String {
        let syllables: Vec<&str> = self.0.choice(SYLLABLES).unwrap().split(' ').collect();
        fill(bytes, || {
            let mut word = Rng::with_seed(20_000f64.powf(self.0.f64()) as u64);
            let letters = (0..word.usize(1..5)).map(|_| *word.choice(&syllables).unwrap());
            letters.chain(self.0.choice([" ", " ", " ", " ", " ", " ", ", ", ". ", ".\n"])).collect()
        })
    }

    fn log_line(&mut self) -> String {
        let level = self.0.choice(["INFO", "INFO", "DEBUG", "\x1b[33mWARN\x1b[0m", "ERROR"]).unwrap();
        let (minute, millis, order, trace) = (self.0.u8(10..60), self.0.u16(..), self.0.u32(..99_999), self.0.u64(..));
        format!("2026-03-04T09:{minute}:00Z {level}\t\"GET /orders/{order}?a=1&b=<2>\" {millis}ms trace={trace:x}\n")
    }

    /// Writes `pages/0` and so on, each with its [`mark`] first.
    pub fn write_pages(&mut self, world: &World, count: usize) {
        for number in 0..count {
            world.write(format!("pages/{number}"), format!("{}\n{}", mark(number), self.page()));
        }
    }
}

pub fn mark(page: usize) -> String {
    format!("This is page {page}.")
}

fn fill(bytes: usize, more: impl FnMut() -> String) -> String {
    let (mut text, mut pieces) = (String::new(), iter::repeat_with(more));
    while text.len() < bytes {
        text.extend(pieces.next());
    }
    text.truncate(text.floor_char_boundary(bytes));
    text
}
