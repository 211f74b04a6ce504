//! A fake gateway, in-memory fakes and a conformance suite for each of Detent's ports.
