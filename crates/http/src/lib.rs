//! HTTP support for Detent providers: client, event streams, limits and error classes.
