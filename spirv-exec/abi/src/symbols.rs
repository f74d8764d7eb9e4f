//! What a debugger needs to know of a kernel's source, beyond the kernel IR's locations and names.

use serde::{Deserialize, Serialize};

/// The name of the file of a program that was given as a string.
pub const PROGRAM_SOURCE: &str = "<source>";

/// A kernel as it was written: every variable is still in memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lifted {
    /// The kernel IR, in postcard's encoding.
    #[serde(with = "serde_bytes")]
    pub ir: Vec<u8>,
    pub symbols: Symbols,
}

/// An index into [`Symbols::types`].
pub type TypeId = usize;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbols {
    pub types: Vec<SourceType>,
    /// The type of each of the IR's source variables.
    pub variables: Vec<TypeId>,
    /// The `local`, `constant` and `global` variables.
    pub statics: Vec<Static>,
    /// For each of the IR's locations, a number for each block around it, from the innermost out.
    pub scopes: Vec<Vec<u32>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Static {
    pub name: String,
    pub ty: TypeId,
    /// The index of the IR's variable.
    pub variable: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceType {
    pub name: String,
    pub size: u64,
    pub kind: SourceTypeKind,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum SourceTypeKind {
    #[default]
    Opaque,
    Bool,
    Signed,
    Unsigned,
    Real,
    Pointer(TypeId),
    Reference(TypeId),
    Array {
        element: TypeId,
        count: u64,
        is_vector: bool,
    },
    Record(Vec<Member>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// Empty for a base class or an anonymous union.
    pub name: String,
    pub offset: u64,
    pub ty: TypeId,
}
