//! How LLVM's types split into scalars.
//!
//! An integer of an odd width lives zero-extended in the next wider type, and one of more than 64 bits in several
//! `I64`, the least significant first. Vectors, arrays and structs are their elements in order.

use crate::{Result, unsupported};
use smallvec::{SmallVec, smallvec};
use softwarp_ir::{Space, Type, Value};
use softwarp_llvm::{self as llvm, TypeKind};

pub type Scalars = SmallVec<[Value; 4]>;
pub type Slots = SmallVec<[Slot; 4]>;

/// Bounds the work for one instruction.
const MAX_SLOTS: usize = 1 << 16;
const MAX_INTEGER_BITS: u32 = 4096;

/// One scalar, of which the low `bits` are in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub ty: Type,
    pub bits: u32,
}

impl Slot {
    pub fn whole(ty: Type) -> Self {
        Self { ty, bits: ty.bits() }
    }
}

/// The narrowest integer type that holds `bits`, or `I64`.
pub fn container(bits: u32) -> Type {
    match bits {
        ..=8 => Type::I8,
        9..=16 => Type::I16,
        17..=32 => Type::I32,
        _ => Type::I64,
    }
}

/// Whether the kernel IR has arithmetic of this width.
pub fn is_natural(bits: u32) -> bool {
    container(bits).bits() == bits
}

pub fn integer_slots(bits: u32) -> Slots {
    match bits {
        1 => smallvec![Slot::whole(Type::Bool)],
        _ => (0..bits).step_by(64).map(|low| Slot { ty: container(bits), bits: (bits - low).min(64) }).collect(),
    }
}

pub fn slots(ty: llvm::Type) -> Result<Slots> {
    let all = match ty.kind() {
        TypeKind::Void => Slots::new(),
        TypeKind::Integer(bits @ ..=MAX_INTEGER_BITS) => integer_slots(bits),
        TypeKind::Real(16) => smallvec![Slot::whole(Type::F16)],
        TypeKind::Real(32) => smallvec![Slot::whole(Type::F32)],
        TypeKind::Real(_) => smallvec![Slot::whole(Type::F64)],
        TypeKind::Pointer(_) => smallvec![Slot::whole(Type::Ptr)],
        TypeKind::Vector(element, count) | TypeKind::Array(element, count) => {
            let one = slots(element)?;
            one.iter().copied().cycle().take(one.len().saturating_mul(count).min(MAX_SLOTS + 1)).collect()
        }
        TypeKind::Struct(fields) => {
            fields.into_iter().map(slots).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()
        }
        TypeKind::Integer(_) | TypeKind::Function | TypeKind::Other => {
            return unsupported(format_args!("the type `{ty}`"));
        }
    };
    match all.len() {
        ..=MAX_SLOTS => Ok(all),
        _ => unsupported(format_args!("a value of more than {MAX_SLOTS} scalars outside memory")),
    }
}

/// The width of an integer, or of the integers of a vector. Pointers have 64.
pub fn integer_bits(ty: llvm::Type) -> Result<u32> {
    match ty.scalar().kind() {
        TypeKind::Integer(bits) => Ok(bits),
        TypeKind::Pointer(_) => Ok(64),
        _ => unsupported(format_args!("`{ty}` in place of an integer")),
    }
}

/// The position of a nested member's scalars among those of an aggregate.
pub fn member_start(mut ty: llvm::Type, path: &[u32]) -> Result<usize> {
    let mut start = 0;
    for &index in path {
        ty = match ty.kind() {
            TypeKind::Struct(fields) => {
                for &field in &fields[..index as usize] {
                    start += slots(field)?.len();
                }
                fields[index as usize]
            }
            TypeKind::Array(element, _) => {
                start += slots(element)?.len() * index as usize;
                element
            }
            _ => return unsupported(format_args!("a member of `{ty}`")),
        };
    }
    Ok(start)
}

/// Where a pointer of this type points; `Private` for any other type.
pub fn space(ty: llvm::Type) -> Result<Space> {
    let TypeKind::Pointer(number) = ty.scalar().kind() else { return Ok(Space::Private) };
    Ok(match number {
        0 => Space::Private,
        // SYCL divides the global space into device and host memory.
        1 | 5 | 6 => Space::Global,
        2 => Space::Constant,
        3 => Space::Local,
        4 => Space::Generic,
        _ => return unsupported(format_args!("address space {number}")),
    })
}
