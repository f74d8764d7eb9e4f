//! The softwarp command.
