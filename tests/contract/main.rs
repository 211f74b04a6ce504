//! The user's contract, tested through the real binary. One module per area.
