//! The last defence against a process that cannot end its run, such as one whose output no one reads.
//!
//! An alarm kills it, which leaves the run as any crash does: it can be resumed.

use std::time::Duration;

use detent_ports::Error;

const GRACE_SECONDS: u32 = 20;

/// Until it is dropped, the process outlives its time limit by the grace at most. After a signal, that holds for good.
pub(crate) struct Backstop;

fn alarm(seconds: u32) -> u32 {
    // SAFETY: `alarm` takes no pointer, and may be called from a signal handler.
    unsafe { libc::alarm(seconds) }
}

impl Backstop {
    pub fn arm(time_limit: Duration) -> Result<Self, Error> {
        for signal in [libc::SIGINT, libc::SIGTERM] {
            // SAFETY: the handler calls `alarm` and nothing else.
            let registered = unsafe { signal_hook_registry::register(signal, || _ = alarm(GRACE_SECONDS)) };
            registered.map_err(|fault| Error::new(fault).within("cannot listen for signals"))?;
        }
        alarm(u32::try_from(time_limit.as_secs()).unwrap_or(u32::MAX).min(i32::MAX.cast_unsigned()) + GRACE_SECONDS);
        Ok(Self)
    }
}

impl Drop for Backstop {
    /// A run that has ended may wait for its reader, as any program does.
    fn drop(&mut self) {
        let left = alarm(0);
        if left <= GRACE_SECONDS {
            alarm(left);
        }
    }
}
