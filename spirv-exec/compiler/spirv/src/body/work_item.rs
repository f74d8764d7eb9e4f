//! Built-in variables. They have no storage: a pointer into one is followed to its loads, which become calls.

use super::Body;
use super::builder::emit;
use crate::error::{Result, unsupported};
use crate::input::{Id, Instruction};
use crate::llvm::mangle::Argument;
use crate::llvm::{Type, Value};
use rspirv::spirv::{BuiltIn, Op};

#[derive(Clone)]
pub struct BuiltInPointer {
    built_in: BuiltIn,
    /// The type of the variable's address, and that of this pointer.
    variable: Type,
    ty: Type,
    /// In bytes; `None` for the start.
    offset: Option<Value>,
}

enum Shape {
    ByDimension,
    Size,
    Count,
    Mask,
}

fn function(built_in: BuiltIn) -> Result<(&'static str, Shape)> {
    use BuiltIn::*;
    Ok(match built_in {
        GlobalInvocationId => ("get_global_id", Shape::ByDimension),
        LocalInvocationId => ("get_local_id", Shape::ByDimension),
        WorkgroupId => ("get_group_id", Shape::ByDimension),
        GlobalSize => ("get_global_size", Shape::ByDimension),
        WorkgroupSize => ("get_local_size", Shape::ByDimension),
        EnqueuedWorkgroupSize => ("get_enqueued_local_size", Shape::ByDimension),
        NumWorkgroups => ("get_num_groups", Shape::ByDimension),
        GlobalOffset => ("get_global_offset", Shape::ByDimension),
        GlobalLinearId => ("get_global_linear_id", Shape::Size),
        LocalInvocationIndex => ("get_local_linear_id", Shape::Size),
        WorkDim => ("get_work_dim", Shape::Count),
        SubgroupSize => ("get_sub_group_size", Shape::Count),
        SubgroupMaxSize => ("get_max_sub_group_size", Shape::Count),
        NumSubgroups => ("get_num_sub_groups", Shape::Count),
        NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", Shape::Count),
        SubgroupId => ("get_sub_group_id", Shape::Count),
        SubgroupLocalInvocationId => ("get_sub_group_local_id", Shape::Count),
        SubgroupEqMask => ("get_sub_group_eq_mask", Shape::Mask),
        SubgroupGeMask => ("get_sub_group_ge_mask", Shape::Mask),
        SubgroupGtMask => ("get_sub_group_gt_mask", Shape::Mask),
        SubgroupLeMask => ("get_sub_group_le_mask", Shape::Mask),
        SubgroupLtMask => ("get_sub_group_lt_mask", Shape::Mask),
        _ => return Err(unsupported!("the built-in variable {built_in:?}")),
    })
}

impl Body<'_, '_> {
    pub(super) fn built_in_pointer(&self, id: Id) -> Option<BuiltInPointer> {
        self.built_in_pointers.get(&id).cloned().or_else(|| {
            let (built_in, ty) = self.unit.built_in_variables.get(&id)?;
            Some(BuiltInPointer { built_in: *built_in, variable: ty.clone(), ty: ty.clone(), offset: None })
        })
    }

    /// Handles an instruction that casts, indexes or loads such a pointer, and says whether it was one.
    pub(super) fn follow_built_in(&mut self, instruction: &Instruction) -> Result<bool> {
        let Some(mut pointer) = instruction.optional(0).and_then(|id| self.built_in_pointer(id)) else {
            return Ok(false);
        };
        match instruction.op {
            Op::Load => {
                let value = self.load_built_in(&pointer, &self.result_type(instruction)?)?;
                self.values.insert(instruction.id, value);
                return Ok(true);
            }
            Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric | Op::GenericCastToPtr => {}
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                pointer.offset = Some(self.offset_after(&pointer, &self.chain_indices(instruction)?)?);
            }
            _ => return Ok(false),
        }
        pointer.ty = self.result_type(instruction)?;
        self.built_in_pointers.insert(instruction.id, pointer);
        Ok(true)
    }

    fn offset_after(&mut self, pointer: &BuiltInPointer, indices: &[Value]) -> Result<Value> {
        let mut offset = pointer.offset.clone().unwrap_or(Value::zero(&Type::LONG));
        let mut stepped = Type::Array(self.unit.pointee(&pointer.ty)?.into(), 0);
        for index in indices {
            stepped = stepped.member(0)?.clone();
            let index = self.resize(index, &Type::LONG, true);
            let bytes = self.with_number("mul", &index, stepped.layout().size);
            offset = self.binary("add", &offset, &bytes);
        }
        Ok(offset)
    }

    fn load_built_in(&mut self, pointer: &BuiltInPointer, ty: &Type) -> Result<Value> {
        let stored = self.unit.pointee(&pointer.variable)?;
        let whole = self.query(pointer.built_in)?;
        let whole = self.resize(&whole, &stored.scalar().times(whole.ty.lanes()), false);
        let part = match &pointer.offset {
            Some(offset) if whole.ty.lanes() > 1 && ty.lanes() == 1 => {
                let lane = self.with_number("udiv", offset, stored.scalar().layout().size);
                emit!(self, stored.scalar(), "extractelement {whole}, {lane}")
            }
            _ => self.with_lanes(&whole, ty.lanes()),
        };
        Ok(self.resize(&part, ty, false))
    }

    pub(super) fn query(&mut self, built_in: BuiltIn) -> Result<Value> {
        let (name, shape) = function(built_in)?;
        match shape {
            Shape::Size => self.built_in(name, &Type::LONG, &[]),
            Shape::Count => self.built_in(name, &Type::INT, &[]),
            Shape::Mask => self.built_in(name, &Type::INT.times(4), &[]),
            Shape::ByDimension => {
                let calls =
                    (0..3).map(|axis| self.built_in(name, &Type::LONG, &[Argument::unsigned(&Value::int(axis))]));
                let components = calls.collect::<Result<Vec<_>>>()?;
                Ok(self.assemble(&Type::LONG.times(3), &components))
            }
        }
    }
}
