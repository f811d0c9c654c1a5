//! What tells hosts apart.
