//! Detent's long-term memory on SQLite.
