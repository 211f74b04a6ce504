//! Errors of the set-up.

use std::fmt::Display;
use std::io;

/// Says which part of the set-up failed.
pub fn at<E: Display>(part: impl Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{part}: {error}"))
}
