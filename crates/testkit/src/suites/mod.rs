//! One suite per port. A suite is a macro that gives every adapter the same named tests; none can be skipped.

pub mod exec;
pub mod journal;
pub mod memory;
pub mod provider;
pub mod tool;
pub mod wire;
pub mod workspace;

use crate::gateway::PATIENCE;

/// Makes one test of each async function named, from the suite's module. Each gets a fresh subject.
#[doc(hidden)]
#[macro_export]
macro_rules! cases {
    ($suite:ident, $subject:expr; $($case:ident),+ $(,)?) => {$(
        #[test]
        fn $case() {
            $crate::suites::block_on(async { $crate::suites::$suite::$case($subject).await });
        }
    )+};
}

/// Runs one case on a runtime of its own. A case that hangs fails.
pub fn block_on<T>(case: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async { tokio::time::timeout(PATIENCE, case).await.expect("the case did not end") })
}
