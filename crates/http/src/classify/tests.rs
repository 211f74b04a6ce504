//! Errors in the words of the vendors.
