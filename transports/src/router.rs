//! Sends each peer's frames over the transport that suits it.
