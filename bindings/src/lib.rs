//! The collective part of the MPI-5 standard ABI.
