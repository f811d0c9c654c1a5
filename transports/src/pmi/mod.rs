//! The PMI wire protocols of Slurm and MPICH's launchers.
