//! Detent's built-in tools.
