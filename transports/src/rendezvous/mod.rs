//! How ranks learn each other's addresses.
