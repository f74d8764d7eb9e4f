//! Constants, as operands and as the bytes of tables.

use crate::function::FunctionLifter;
use crate::llvm::{Kind, Module, Shape, Val};
use crate::slots::{Scalars, slots};
use crate::{Result, unsupported};
use smallvec::smallvec;
use softwarp_ir::{Function, Op, Storage, Type};

/// The bits of a constant integer or real, the least significant word first.
fn words(constant: Val) -> Option<Vec<u64>> {
    if let Some(word) = constant.as_u64().or_else(|| constant.real_bits()) {
        return Some(vec![word]);
    }
    let (Kind::LLVMConstantIntValueKind, Shape::Integer(bits)) = (constant.kind(), constant.ty().shape()) else {
        return None;
    };
    // LLVM's C interface gives a wide integer only as text.
    let text = constant.to_string();
    let number = text.rsplit(' ').next()?;
    let sign = if number.starts_with('-') { -1 } else { 1 };
    let mut words = vec![0; bits.div_ceil(64) as usize];
    for digit in number.chars().filter_map(|digit| digit.to_digit(10)) {
        let mut carry = sign * i128::from(digit);
        for word in &mut words {
            carry += i128::from(*word) * 10;
            *word = carry as u64;
            carry >>= 64;
        }
    }
    Some(words)
}

fn elements<'m>(constant: Val<'m>, count: usize) -> Result<Vec<Val<'m>>> {
    let elements: Option<_> = (0..count).map(|index| constant.element(index)).collect();
    elements.map_or_else(|| unsupported(format_args!("the constant `{constant}`")), Ok)
}

fn is_zero_or_unset(constant: Val) -> bool {
    use Kind::*;
    matches!(
        constant.kind(),
        LLVMUndefValueValueKind
            | LLVMPoisonValueKind
            | LLVMConstantAggregateZeroValueKind
            | LLVMConstantPointerNullValueKind
    )
}

/// Writes a constant at the start of `bytes`, which are zero.
pub fn write_constant(module: Module, constant: Val, bytes: &mut [u8]) -> Result<()> {
    let ty = constant.ty();
    match (constant.raw_data(), ty.shape()) {
        _ if is_zero_or_unset(constant) => {}
        (Some(data), _) => bytes[..data.len()].copy_from_slice(data),
        (_, Shape::Vector(element, _)) if slots(element)?.iter().any(|slot| slot.bits != slot.ty.bytes() * 8) => {
            return unsupported(format_args!("`{ty}` in a table"));
        }
        (_, Shape::Array(element, count) | Shape::Vector(element, count)) => {
            for (index, value) in elements(constant, count)?.into_iter().enumerate() {
                write_constant(module, value, &mut bytes[index * module.size_of(element) as usize..])?;
            }
        }
        (_, Shape::Struct(fields)) => {
            for (index, value) in elements(constant, fields.len())?.into_iter().enumerate() {
                write_constant(module, value, &mut bytes[module.field_offset(ty, index) as usize..])?;
            }
        }
        _ => {
            let Some(words) = words(constant) else { return unsupported(format_args!("`{constant}` in a table")) };
            let data = words.into_iter().flat_map(u64::to_le_bytes).take(module.size_of(ty) as usize);
            bytes.iter_mut().zip(data).for_each(|(byte, value)| *byte = value);
        }
    }
    Ok(())
}

impl<'m> FunctionLifter<'_, 'm> {
    pub fn constant(&mut self, constant: Val<'m>) -> Result<Scalars> {
        use Kind::*;
        let slots = slots(constant.ty())?;
        let count = match (constant.kind(), constant.ty().shape()) {
            (LLVMUndefValueValueKind | LLVMPoisonValueKind, _) => {
                return Ok(slots.iter().map(|slot| self.code.leaf(Op::Unset, slot.ty)).collect());
            }
            _ if is_zero_or_unset(constant) => {
                return Ok(slots.iter().map(|slot| self.code.constant(slot.ty, 0)).collect());
            }
            (LLVMGlobalVariableValueKind, _) => return self.global(constant),
            (LLVMGlobalAliasValueKind, _) => return self.scalars(constant.operands()[0]),
            (LLVMConstantExprValueKind, _) => return self.constant_expression(constant),
            (LLVMFunctionValueKind, _) => return unsupported(format_args!("a pointer to `{}`", constant.name())),
            (LLVMInstructionValueKind, _) => return unsupported("a value that is used before it is defined"),
            (_, Shape::Vector(_, count) | Shape::Array(_, count)) => count,
            (_, Shape::Struct(fields)) => fields.len(),
            (_, shape) => {
                return match (words(constant), shape) {
                    (Some(words), Shape::Integer(bits)) => Ok(self.code.int_from_words(bits, words.into_iter()).limbs),
                    (Some(words), _) => Ok(smallvec![self.code.constant(slots[0].ty, words[0])]),
                    (None, _) => unsupported(format_args!("the constant `{constant}`")),
                };
            }
        };
        self.all_scalars(&elements(constant, count)?)
    }

    fn global(&mut self, global: Val<'m>) -> Result<Scalars> {
        let id = self.shared.global(global)?;
        if self.shared.kernel.variables[id].storage == Storage::Local {
            self.require_entry(&global.name())?;
        }
        Ok(smallvec![self.code.leaf(Op::Variable(id), Type::Ptr)])
    }

    /// Computes it in the first block, where it serves all of its uses.
    fn constant_expression(&mut self, expression: Val<'m>) -> Result<Scalars> {
        let resume = (self.code.block, self.code.location.take());
        self.code.block = Function::START;
        let scalars = self.operation(expression);
        (self.code.block, self.code.location) = resume;
        scalars
    }
}
