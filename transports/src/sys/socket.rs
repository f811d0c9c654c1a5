//! What sockets and interfaces tell only Linux.
