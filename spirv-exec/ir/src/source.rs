//! Where instructions and variables came from.

use crate::{Arena, LocationId, SourceVariableId};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceMap {
    pub locations: Arena<LocationId, Location>,
    pub variables: Arena<SourceVariableId, SourceVariable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub file: Arc<str>,
    pub function: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// The call that this function was inlined into.
    pub inlined_at: Option<LocationId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceVariable {
    pub name: String,
    pub declared_at: LocationId,
}
