//! The processes behind a run's commands.
//!
//! ```text
//! detent ── supervisor ── init ── keeper ── command
//!               │         └────── confined ───────┘
//!               └── keeper ── unconfined command
//! ```
//!
//! The supervisor is this binary run again, with one thread, so it can fork freely. It stays outside the sandbox,
//! and clears up once its socket to Detent closes, however Detent ended. `init` confines itself once, and all that
//! it forks inherits that. A keeper runs one command at a time and adopts its orphans, so it knows the whole tree.

mod keeper;
pub(crate) mod process;

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::SystemTime;

use self::process::Alarm;
use crate::git::Guard;
use crate::policy::Policy;
use crate::tier::{Attained, Tier};
use crate::wire::{self, Bounds, Lamp, Order, Plan};
use crate::{checkpoint, confine, scratch};

/// The `argv[0]` that makes this binary a supervisor.
pub const NAME: &str = "detent-supervisor";

/// Serves the socket on stdin until it closes.
pub fn main() -> ! {
    // SAFETY: nothing else in this process uses stdin.
    let control = unsafe { UnixStream::from_raw_fd(0) };
    process::detach();
    process::exit(serve(&control))
}

fn serve(control: &UnixStream) -> io::Result<()> {
    let (plan, mut attached) = wire::receive::<Plan>(control)?;
    let lamp = Lamp(attached.pop().ok_or(io::ErrorKind::InvalidData)?);
    let started = SystemTime::now();
    let _lock = match scratch::occupy(&plan.policy.scratch) {
        Ok(lock) => lock,
        Err(error) => {
            let refusal = format!("{}: {error}", plan.policy.scratch.display());
            return wire::send(control, &Err::<Attained, _>(refusal), &[]);
        }
    };
    let (attained, init) = start_init(&plan);
    let mut guard = Guard::default();
    let served = wire::send(control, &Ok::<_, String>(attained), &[])
        .and_then(|()| follow_orders(control, init.as_ref(), &plan, &lamp, &mut guard));

    if let Some(init) = init {
        // Killing it would do, but what it reaps itself counts towards Detent's CPU time, as `time` should show.
        let _ = init.shutdown(Shutdown::Write);
        wire::ready([init.as_fd()], Some(1));
    }
    process::kill_descendants();
    checkpoint::beat(&plan.heartbeat);
    if lamp.is_lit() {
        guard.mend_after_crash(&plan.policy, started);
    }
    scratch::vacate(&plan.policy.scratch);
    served
}

fn follow_orders(
    control: &UnixStream,
    init: Option<&UnixStream>,
    plan: &Plan,
    lamp: &Lamp,
    guard: &mut Guard,
) -> io::Result<()> {
    loop {
        let [has_order, init_is_gone] = match init {
            Some(init) => wire::ready([control.as_fd(), init.as_fd()], Some(1)),
            None => [wire::ready([control.as_fd()], Some(1)) == [true], false],
        };
        process::reap(None);
        if lamp.is_lit() {
            checkpoint::beat(&plan.heartbeat);
        }
        if init_is_gone {
            return Ok(());
        }
        if !has_order {
            continue;
        }
        match (wire::receive(control)?, init) {
            ((Order::Keeper(bounds), socket), Some(init)) if bounds != Bounds::Unconfined => {
                wire::send(init, &bounds, &socket.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
            }
            ((Order::Keeper(bounds), socket), _) => start_keeper(socket, &plan.policy, bounds),
            ((Order::Guard(news), _), _) => *guard = news,
        }
    }
}

/// Tries each tier in turn, and returns the socket of the first `init` that could confine itself.
fn start_init(plan: &Plan) -> (Attained, Option<UnixStream>) {
    let landlock = confine::landlock_version().min(plan.newest_landlock);
    let mut refusals = Vec::new();
    for &tier in confine::tiers(plan.ceiling) {
        let attempt = || {
            let near = confine::start(tier, &plan.policy, landlock, |socket| init(socket, &plan.policy))?;
            let (confined, _) = wire::receive::<Result<(), String>>(&near)?;
            confined.map(|()| near).map_err(io::Error::other)
        };
        match attempt() {
            Ok(init) => return (Attained { tier, landlock, refusals }, Some(init)),
            Err(error) => refusals.push(format!("the {tier} tier cannot be had: {error}")),
        }
    }
    (Attained { tier: Tier::None, landlock, refusals }, None)
}

fn init(orders: &UnixStream, policy: &Policy) -> io::Result<()> {
    process::adopt_orphans();
    let alarm = Alarm::on_child_exit()?;
    loop {
        let [has_order, has_exit] = wire::ready([orders.as_fd(), alarm.as_fd()], None);
        if has_exit {
            alarm.reset();
            process::reap(None);
        }
        if has_order {
            let (bounds, socket) = wire::receive(orders).inspect_err(|_| process::kill_descendants())?;
            start_keeper(socket, policy, bounds);
        }
    }
}

/// If it cannot be started, Detent learns that from the closed socket.
fn start_keeper(mut attached: Vec<OwnedFd>, policy: &Policy, bounds: Bounds) {
    let keep = |socket: &UnixStream| {
        if bounds == Bounds::ReadOnly {
            confine::forbid_writing(policy)?;
        }
        keeper::serve(socket, &policy.workspace)
    };
    if let Some(socket) = attached.pop() {
        let _ = process::fork(process::plain_fork, socket.into(), keep);
    }
}
