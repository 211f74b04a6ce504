//! Detent's journal on embedded SQLite.
