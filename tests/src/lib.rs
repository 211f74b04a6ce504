//! Runs the real detent binary against the fake gateway.
