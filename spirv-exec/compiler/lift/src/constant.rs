//! Constants, as operands and as the bytes of tables.

use crate::function::FunctionLifter;
use crate::slots::{Scalars, slots};
use crate::{Result, unsupported};
use smallvec::smallvec;
use softwarp_ir::{Function, Op, Storage, Type};
use softwarp_llvm::{self as llvm, TypeKind, ValueKind};

fn elements(constant: llvm::Value<'_>) -> Result<Vec<llvm::Value<'_>>> {
    constant.elements().map_or_else(|| unsupported(format_args!("the constant `{constant}`")), Ok)
}

fn is_zero_or_unset(constant: llvm::Value) -> bool {
    use ValueKind::*;
    matches!(
        constant.kind(),
        LLVMUndefValueValueKind
            | LLVMPoisonValueKind
            | LLVMConstantAggregateZeroValueKind
            | LLVMConstantPointerNullValueKind
    )
}

/// Writes a constant at the start of `bytes`, which are zero.
pub fn write_constant(constant: llvm::Value, bytes: &mut [u8]) -> Result<()> {
    let ty = constant.ty();
    match (constant.raw_elements(), ty.kind()) {
        _ if is_zero_or_unset(constant) => {}
        (Some(data), _) => bytes[..data.len()].copy_from_slice(&data),
        (_, TypeKind::Vector(element, _)) if slots(element)?.iter().any(|slot| slot.bits != slot.ty.bytes() * 8) => {
            return unsupported(format_args!("`{ty}` in a table"));
        }
        (_, TypeKind::Array(..) | TypeKind::Vector(..) | TypeKind::Struct(_)) => {
            for (index, value) in elements(constant)?.into_iter().enumerate() {
                write_constant(value, &mut bytes[ty.offset_of(index) as usize..])?;
            }
        }
        _ => {
            let Some(words) = constant.words() else { return unsupported(format_args!("`{constant}` in a table")) };
            let data = words.into_iter().flat_map(u64::to_le_bytes).take(ty.size() as usize);
            bytes.iter_mut().zip(data).for_each(|(byte, value)| *byte = value);
        }
    }
    Ok(())
}

impl<'m> FunctionLifter<'_, 'm> {
    pub fn constant(&mut self, constant: llvm::Value<'m>) -> Result<Scalars> {
        use ValueKind::*;
        let slots = slots(constant.ty())?;
        match (constant.kind(), constant.ty().kind()) {
            _ if constant.is_undefined() => Ok(slots.iter().map(|slot| self.code.leaf(Op::Unset, slot.ty)).collect()),
            _ if is_zero_or_unset(constant) => Ok(slots.iter().map(|slot| self.code.constant(slot.ty, 0)).collect()),
            (LLVMGlobalVariableValueKind, _) => self.global(constant),
            (LLVMGlobalAliasValueKind, _) => self.scalars(constant.operand(0)),
            (LLVMConstantExprValueKind, _) => self.constant_expression(constant),
            (LLVMFunctionValueKind, _) => unsupported(format_args!("a pointer to `{}`", constant.name())),
            (LLVMInstructionValueKind, _) => unsupported("a value that is used before it is defined"),
            (_, TypeKind::Vector(..) | TypeKind::Array(..) | TypeKind::Struct(_)) => {
                self.all_scalars(&elements(constant)?)
            }
            (_, kind) => match (constant.words(), kind) {
                (Some(words), TypeKind::Integer(bits)) => Ok(self.code.int_from_words(bits, words.into_iter()).limbs),
                (Some(words), _) => Ok(smallvec![self.code.constant(slots[0].ty, words[0])]),
                (None, _) => unsupported(format_args!("the constant `{constant}`")),
            },
        }
    }

    fn global(&mut self, global: llvm::Value<'m>) -> Result<Scalars> {
        let id = self.shared.global(global)?;
        if self.shared.kernel.variables[id].storage == Storage::Local {
            self.require_entry(&global.name())?;
        }
        Ok(smallvec![self.code.leaf(Op::Variable(id), Type::Ptr)])
    }

    /// Computes it in the first block, where it serves all of its uses.
    fn constant_expression(&mut self, expression: llvm::Value<'m>) -> Result<Scalars> {
        let resume = (self.code.block, self.code.location.take());
        self.code.block = Function::START;
        let scalars = self.operation(expression);
        (self.code.block, self.code.location) = resume;
        scalars
    }
}
