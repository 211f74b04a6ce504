//! These need the server that `cargo xtask fleet-test` starts. Each test has a schema of its own.

use std::sync::atomic::{AtomicBool, Ordering};

use detent_core::Micros;
use detent_testkit::suites::journal::{Scribe, hold, name, texts};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_postgres::config::SslMode;

use super::*;

fn url() -> String {
    std::env::var("FLEET_POSTGRES").expect("run these tests with `cargo xtask fleet-test`")
}

fn host(url: &str) -> Host {
    Host { env: [("DATABASE_URL".into(), url.into())].into(), ..Host::default() }
}

struct Schema(String);

impl Schema {
    fn new() -> Self {
        Self(format!("test_{}", fastrand::u64(..)))
    }

    fn settings(&self) -> Settings {
        Settings { schema: self.0.clone(), connections: 2.try_into().unwrap(), ..Settings::default() }
    }

    /// As another process would open it.
    fn journal(&self) -> Arc<dyn Journal> {
        open(self.settings(), &host(&url())).unwrap()
    }

    async fn sql(&self, sql: &str) {
        let pool = Pool::new(Arc::new(Address::new(&self.settings(), &host(&url())).unwrap()), 1, Duration::ZERO);
        pool.query(sql, &[]).await.unwrap();
    }

    /// As if every writer had been silent for a long time.
    async fn expire_leases(&self) {
        self.sql("UPDATE leases SET term = '0'").await;
    }
}

detent_testkit::journal_suite!(suite, Schema::new().journal());

#[tokio::test]
async fn a_writer_is_fenced_off_only_once_another_has_its_run() {
    let schema = Schema::new();
    let (one, other) = (schema.journal(), schema.journal());
    let mut sleeper = Scribe::create(&*one, "r").await;
    sleeper.say("one").await;
    schema.expire_leases().await;
    sleeper.say("two").await;

    let successor = Scribe::acquire(&*other, "r").await;
    let conflict = Err(JournalError::Conflict(name("r")));
    assert_eq!(sleeper.append(sleeper.claiming(&["late"], hold(0, 5))).await, conflict);
    drop(sleeper);
    assert_eq!(one.acquire(&name("r")).await.err(), Some(JournalError::Held(name("r"))), "it released another's");
    drop(successor);
    assert_eq!((texts(&*one, "r").await, one.accounts(Day(0)).await), (vec!["one".into(), "two".into()], Ok(vec![])));
}

#[tokio::test]
async fn a_silent_writer_keeps_its_run_past_the_term_and_frees_it_at_its_end() {
    let schema = Schema::new();
    let journal = open(Settings { lease: "1s".parse().unwrap(), ..schema.settings() }, &host(&url())).unwrap();
    let mut scribe = Scribe::create(&*journal, "r").await;
    scribe.say("one").await;
    schema.sql("UPDATE leases SET renewed_at = '2000-01-01'").await;
    let renewed = "DO $$ BEGIN WHILE (SELECT renewed_at FROM leases) < '2001-01-01' LOOP PERFORM pg_sleep(0.01); \
        END LOOP; END $$";
    schema.sql(renewed).await;
    drop((journal, scribe));
    schema.sql("DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM leases); END $$").await;
}

/// Stands between a journal and the server, and tampers with the next answer once it is armed.
#[derive(Default)]
struct Wire {
    loses: AtomicBool,
    delays: AtomicBool,
    has_answer: tokio::sync::Notify,
    delivers: tokio::sync::Notify,
}

impl Wire {
    /// The URL that leads through it.
    async fn lay(self: &Arc<Self>) -> String {
        let (listener, wire) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), self.clone());
        let server = format!("127.0.0.1:{}", address::parse(&url()).unwrap().get_ports()[0]);
        let url = url().replace(&server, &listener.local_addr().unwrap().to_string());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(wire.clone().carry(client, TcpStream::connect(&server).await.unwrap()));
            }
        });
        url
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream, mut server: TcpStream) -> std::io::Result<()> {
        let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
        let answers = async {
            let mut buffer = vec![0; 65_536];
            loop {
                let length = from_server.read(&mut buffer).await?;
                let is_append = buffer[..length].windows(9).any(|bytes| bytes == b"room_left");
                if length == 0 || (is_append && self.loses.swap(false, Ordering::Relaxed)) {
                    return Ok(());
                }
                if is_append && self.delays.swap(false, Ordering::Relaxed) {
                    self.has_answer.notify_one();
                    self.delivers.notified().await;
                }
                to_client.write_all(&buffer[..length]).await?;
            }
        };
        tokio::select! {
            sent = tokio::io::copy(&mut from_client, &mut to_server) => sent.map(drop),
            ended = answers => ended,
        }
    }
}

#[tokio::test]
async fn an_append_whose_answer_is_lost_is_resolved_and_not_repeated() {
    let wire = Arc::new(Wire::default());
    let journal = open(Schema::new().settings(), &host(&wire.lay().await)).unwrap();
    let mut scribe = Scribe::create(&*journal, "r").await;
    for (id, room) in [(0, None), (1, Some(Micros(100)))] {
        wire.loses.store(true, Ordering::Relaxed);
        let batch = scribe.claiming(&["said"], detent_core::Hold { daily_cost: Some(Micros(100)), ..hold(id, 60) });
        assert_eq!(scribe.append(batch).await.unwrap().map(|shortfall| shortfall.room), room);
        assert!(!wire.loses.load(Ordering::Relaxed), "no answer was lost");
    }
    assert_eq!(texts(&*journal, "r").await, ["said", "claimed", "said"]);
    assert_eq!(journal.accounts(Day(0)).await.unwrap()[0].held, Micros(60));
}

#[tokio::test]
async fn an_answer_that_outlasts_the_lease_lets_no_effect_start() {
    let (schema, wire) = (Schema::new(), Arc::new(Wire::default()));
    let settings = Settings { lease: "1s".parse().unwrap(), ..schema.settings() };
    let (slow, other) = (open(settings, &host(&wire.lay().await)).unwrap(), schema.journal());
    let mut scribe = Scribe::create(&*slow, "r").await;
    wire.delays.store(true, Ordering::Relaxed);
    let take_over = async {
        wire.has_answer.notified().await;
        // The delay is what is tested: a real lease cannot run out sooner.
        tokio::time::sleep(SHORTEST_LEASE).await;
        schema.expire_leases().await;
        let successor = Scribe::acquire(&*other, "r").await;
        wire.delivers.notify_one();
        successor
    };
    let (outcome, _successor) = tokio::join!(scribe.append(scribe.batch(&["a call starts"])), take_over);
    assert_eq!(outcome, Err(JournalError::Conflict(name("r"))));
    assert_eq!(texts(&*other, "r").await, ["a call starts"]);
}

#[tokio::test]
async fn processes_that_start_together_migrate_once_and_share_a_cap() {
    let (schema, mut claims) = (Schema::new(), tokio::task::JoinSet::new());
    for number in 0..8 {
        let (journal, hold) = (schema.journal(), detent_core::Hold { daily_cost: Some(Micros(100)), ..hold(0, 30) });
        claims.spawn(async move { Scribe::create(&*journal, &format!("r{number}")).await.claim(hold).await });
    }
    assert_eq!(claims.join_all().await.iter().filter(|shortfall| shortfall.is_none()).count(), 3);
}

#[tokio::test]
async fn a_damaged_or_newer_journal_is_named() {
    let schema = Schema::new();
    let journal = schema.journal();
    let mut scribe = Scribe::create(&*journal, "r").await;
    scribe.append(scribe.batch(&["one", "two"])).await.unwrap();
    schema.sql("DELETE FROM events WHERE seq = 1").await;
    assert!(journal.events(&name("r"), 1, 9).await.unwrap_err().to_string().contains("event 1 of `r` is missing"));
    schema.sql("UPDATE format SET version = 99").await;
    assert!(schema.journal().accounts(Day(0)).await.unwrap_err().to_string().contains("newer release"));
}

#[test]
fn only_this_machine_is_reached_without_tls_unless_the_url_says_so() {
    let mode = |rest: &str| address::parse(&format!("postgresql://u:p@{rest}")).unwrap().get_ssl_mode();
    for rest in ["db.example/d", "db.example/d?sslmode=prefer", "localhost,db.example/d", "[::1]/d?sslmode=verify-ca"] {
        assert_eq!(mode(rest), SslMode::Require, "{rest}");
    }
    for rest in ["localhost/d", "127.0.0.1:1/d", "%2Frun%2Fpostgresql/d", "db.example/d?sslmode=disable"] {
        assert_eq!(mode(rest), SslMode::Disable, "{rest}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_message_shows_a_password(before in "[a-z@:/?&=%#,]{0,4}", after in "[a-z@:/?&=%#,]{0,4}") {
        let url = format!("postgres://user:{before}SECRET{after}@db.example/detent");
        let said = Address::new(&Settings::default(), &host(&url)).map_or_else(|error| error.to_string(), |it| it.label);
        prop_assert!(!said.contains("SECRET"), "{url} gives {said}");
    }
}
