//! Work on a thread that ends with its call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use detent_ports::Error;

/// Tells blocking work that nobody waits for it any longer.
#[derive(Clone, Default)]
pub(crate) struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> std::io::Result<()> {
        if self.is_set() { Err(std::io::Error::other("it was stopped")) } else { Ok(()) }
    }
}

struct StopOnDrop(Stop);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

/// Runs `work` off the runtime's thread. Its [`Stop`] is set at the deadline, or when this future is dropped.
pub(crate) async fn blocking<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce(&Stop) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let stop = Stop::default();
    let _stop_on_drop = StopOnDrop(stop.clone());
    match tokio::time::timeout_at(deadline.into(), tokio::task::spawn_blocking(move || work(&stop))).await {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => Err(Error::new("the tool failed unexpectedly on this input")),
        Err(_) => Err(Error::new("it took too long and was stopped")),
    }
}

#[cfg(test)]
mod tests {
    use detent_testkit::suites::block_on;

    use super::*;

    #[test]
    fn work_is_stopped_at_its_deadline() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let endless = move |stop: &Stop| {
            while !stop.is_set() {
                std::thread::yield_now();
            }
            sender.send(()).map_err(Error::new)
        };
        block_on(async {
            assert!(blocking(Instant::now(), endless).await.unwrap_err().message.contains("too long"));
            receiver.recv().unwrap();
        });
    }
}
