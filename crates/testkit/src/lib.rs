//! A fake gateway, in-memory fakes and a conformance suite for each of Detent's ports.
//!
//! It knows the core and the ports, and no adapter: an adapter is finished when it passes its port's suite.

pub mod fakes;
pub mod gateway;
pub mod suites;
