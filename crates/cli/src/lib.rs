//! The detent command: LLM agents that can be left alone.
