//! Short programs that use the platform through the ICD loader.
