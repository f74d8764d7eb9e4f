//! A lockstep interpreter of the kernel IR.
