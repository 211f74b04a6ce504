//! Tests of the whole crate, through its ports, in scratch folders with made-up credentials.

/// Makes a test of each case for each tier.
macro_rules! on_tiers {
    ($($tier:ident),+ => $cases:tt) => {$( on_tiers!(@ $tier $cases); )+};
    (@ $tier:ident [$($case:ident),+ $(,)?]) => {
        mod $tier {$(
            #[test]
            fn $case() {
                if let Some(world) = crate::tests::World::$tier().if_supported() {
                    detent_testkit::suites::block_on(super::$case(world));
                }
            }
        )+}
    };
}

mod confinement;
mod files;
mod repositories;
mod undo;
mod world;

use detent_testkit::suites::exec::Site;
use proptest::test_runner::{Config, RngSeed};

use self::world::World;

crate::enter_before_main!();

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, cases: 128, ..Config::default() }
}

/// Where the kernel lacks the tier, that is reported and the suite runs on the next.
fn site(world: World) -> Site {
    world.report_if_unsupported();
    Site { exec: world.open().exec, workspace: world.work.clone(), keep: Box::new(world) }
}

detent_testkit::exec_suite!(exec_full, site(World::full()));
detent_testkit::exec_suite!(exec_basic, site(World::basic()));
detent_testkit::exec_suite!(exec_none, site(World::none()));
detent_testkit::workspace_suite!(workspace, &*World::none().open().workspace);
