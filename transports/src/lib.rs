//! The backends of rcoll, and how ranks find and trust each other.

pub mod backend;
pub mod blame;
pub mod conformance;
pub mod cycle;
pub mod endpoint;
pub mod fabric;
pub mod handshake;
pub mod net;
pub mod pmi;
pub mod rendezvous;
pub mod router;
pub mod service;
pub mod shm;
pub mod sim;
pub mod sys;
pub mod tcp;
