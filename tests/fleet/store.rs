//! Ordinary commands on a journal in PostgreSQL.

use detent_testkit::gateway::{Cue, Gate};
use detent_tests::fleet::{Postgres, world_on};

#[test]
fn a_run_parked_on_one_machine_is_seen_and_approved_on_another() {
    let postgres = Postgres::launch();
    let (mut one, other) = (world_on(&postgres), world_on(&postgres));
    one.set("approval.mode", "ask").run("--id r", [Cue::shell("echo once >> effects")]).ends("approval");
    assert_eq!(other.json("runs").exits(0).json()[0]["status"], "parked");
    other.gateway.script([Cue::say("Done.")]);
    let result = other.json("approve r").answered();
    assert_eq!(one.lines("effects"), ["once"]);
    assert_eq!(result["cost_micros"], (one.gateway.billed() + other.gateway.billed()).0);
    assert_eq!(one.events("r"), other.events("r"));
    one.detent("usage").exits(0).prints("gw/first");
    one.detent("resume r").exits(0).prints("Done.");
}

#[test]
fn an_outage_is_waited_for_and_then_named() {
    let (mut postgres, gate) = (Postgres::launch(), Gate::default());
    let mut world = world_on(&postgres);
    world.gateway.script([Cue::shell("echo once >> effects").held(&gate), Cue::say("Done.")]);
    let run = world.start("");
    world.gateway.wait_for_requests(1);
    postgres.stop();
    gate.open();
    postgres.start();
    run.wait().answered();
    assert_eq!((world.lines("effects").len(), world.gateway.requests().len()), (1, 2));

    postgres.stop();
    let outcome = world.set("store.outage", "300ms").detent("runs");
    outcome.is_refused().says("PostgreSQL at 127.0.0.1:").says("out of reach");
    assert!(!outcome.stderr.contains("password"), "{outcome}");
}

#[test]
fn tls_and_passwords_are_checked_and_not_waited_for() {
    let postgres = Postgres::launch();
    let mut world = world_on(&postgres);
    world.set("store.outage", "1h");
    world.export("DATABASE_URL", &postgres.url().replace("-password", "-guess"));
    world.detent("runs").is_refused().says("password authentication failed");
    world.export("DATABASE_URL", &format!("{}?sslmode=verify-full", postgres.url()));
    world.detent("runs").is_refused().says("ca_file");
    world.set("store.ca_file", postgres.authority().to_str().unwrap()).run("", [Cue::say("Done.")]).answered();
    world.export("DATABASE_URL", &format!("{}?sslmode=require", postgres.url().replace("127.0.0.1", "localhost")));
    world.detent("runs").is_refused().says("not valid for name");
}
