//! Confines Detent's commands and file access, and undoes their changes.
