//! Masks secrets and applies guardrails for Detent.
