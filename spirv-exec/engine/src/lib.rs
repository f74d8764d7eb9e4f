//! Builds programs, loads their code and runs work-groups.
