//! Detent's built-in tools. Each public module has a `factory` that builds its tools from `[tools.NAME]`.

mod blocking;
mod builtin;
pub mod calc;
pub mod command;
pub mod fetch;
pub mod files;
pub mod lookup;
pub mod recall;
pub mod shell;
#[cfg(test)]
mod testing;
mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

use detent_ports::Error;

/// The variable that gives a program its call's key.
const CALL_KEY: &str = "DETENT_CALL_KEY";

/// Refuses arguments, naming each fault whose condition holds.
fn refuse(faults: &[(bool, &str)]) -> Result<(), Error> {
    let found: Vec<&str> = faults.iter().filter(|(holds, _)| *holds).map(|(_, fault)| *fault).collect();
    if found.is_empty() { Ok(()) } else { Err(Error::new(format!("invalid arguments: {}", found.join("; ")))) }
}

/// A panic in one thread of a walk fails the whole call, so what it left behind is never shown.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
