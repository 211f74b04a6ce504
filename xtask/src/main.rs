//! Development tasks for Detent.

fn main() {}
