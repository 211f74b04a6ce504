//! The async driver that carries out the effects of Detent's core.
